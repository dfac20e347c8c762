"""The ratings as cached blocks of users and of items, and passes over them (see `algorithms.passes`)."""

import gc
import io
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from itertools import batched
from typing import Any

import numpy as np
import polars as pl
from pyspark import RDD, StorageLevel, TaskContext
from pyspark.sql import DataFrame

from multicrit.algorithms.passes import Arrays, Step, assemble
from multicrit.compute import Array, on_one_thread
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.table import Rows, group
from multicrit.spark.batches import map_frames
from multicrit.spark.broadcasts import Broadcasts, received
from multicrit.spark.reading import Reading

_REVIEWS_A_BLOCK = 2_000_000
_PIECES = pl.Schema({"block": pl.Int32, "order": pl.Int64, "reviews": pl.Binary})


class Blocks:
    """With n blocks a side, the code c is row c // n of that side's block c % n. Each block is one partition.

    They stay cached until nothing refers to them, or `cleanup` is closed.
    """

    def __init__(
        self, blocks: RDD[tuple[int, Rows]], sizes: tuple[int, int], broadcasts: Broadcasts, cleanup: ExitStack
    ) -> None:
        self._blocks, self._context = blocks.persist(StorageLevel.MEMORY_AND_DISK), blocks.context
        self.sizes, self._count, self._cleanup = sizes, blocks.getNumPartitions() // 2, cleanup
        self.slices = [slice(block, None, self._count) for block in range(self._count)]
        self._broadcasts = broadcasts
        cleanup.callback(weakref.finalize(self, blocks.unpersist))

    @classmethod
    def of(cls, ratings: DataFrame, reading: Reading, cleanup: ExitStack) -> Blocks:
        context, sizes = ratings.sparkSession.sparkContext, (len(reading.users), len(reading.items))
        count = min(max(context.defaultParallelism, -(-reading.rows // _REVIEWS_A_BLOCK)), *sizes)
        shared = context.broadcast(reading)
        cleanup.callback(shared.destroy)
        pieces = map_frames(ratings, lambda frames: _split(frames, shared.value, count), pl.DataFrame(schema=_PIECES))
        by_block = pieces.rdd.map(lambda row: (row[0], (row[1], row[2]))).partitionBy(2 * count, int)
        blocks = by_block.mapPartitionsWithIndex(lambda at, own: [(at, _join(at, own, sizes, count))])
        return cls(blocks, sizes, Broadcasts(context, cleanup), cleanup)

    def _with_codes[T](self, work: Callable[[int, Array, Rows], T]) -> Callable[[tuple[int, Rows]], tuple[int, T]]:
        count, sizes = self._count, self.sizes

        def on_block(numbered: tuple[int, Rows]) -> tuple[int, T]:
            side, first = divmod(numbered[0], count)
            _spare_the_collector()
            with on_one_thread():
                return numbered[0], work(side, np.arange(first, sizes[side], count, dtype=np.int32), numbered[1])

        return on_block

    def of_each[T](self, work: Callable[[int, Array, Rows], T], *sides: int) -> list[list[T]]:
        """For each of the sides, `work(side, codes, rows)` of each of its blocks, in one job."""
        partitions = [side * self._count + block for side in sides for block in range(self._count)]
        found = self._context.runJob(self._blocks, partial(map, self._with_codes(work)), partitions)
        return [[result for _, result in of_side] for of_side in batched(found, self._count, strict=True)]

    def changed(self, change: Callable[[int, Array, Rows], Rows]) -> Blocks:
        """Other blocks with the same codes: `change(side, codes, rows)` of each of these."""
        return Blocks(self._blocks.map(self._with_codes(change)), self.sizes, self._broadcasts, self._cleanup)

    def run(self, side: int, step: Step, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
        """A `Run`. Steps are pure and their results are taken in block order, so a retried task changes nothing."""
        sent = [list(map(self._broadcasts.of, arrays)) for arrays in (own, other)]

        def on_block(_: int, codes: Array, rows: Rows) -> tuple[Arrays, Arrays]:
            own, other = (tuple(map(received, arrays)) for arrays in sent)
            return step(rows, tuple(array.take(codes, axis=0) for array in own), other)

        return assemble(self.sizes[side], self.slices, *self.of_each(on_block, side))


@cache
def _spare_the_collector() -> None:
    """Spark's Python workers collect garbage after every task, and the modules that are loaded make that slow."""
    gc.freeze()


def _split(frames: Iterator[pl.DataFrame], reading: Reading, count: int) -> Iterator[pl.DataFrame]:
    """Each frame's reviews as one piece for each block, so that Spark shuffles arrays and not single rows."""
    task = TaskContext.get()
    assert task is not None
    for order, frame in enumerate(frames, task.partitionId() << 32):
        user, item, values, time = reading.encode(frame)
        for side, (own, other) in enumerate([(user, item), (item, user)]):
            by_block = np.argsort(own % count, kind="stable")
            for block, rows in enumerate(np.split(by_block, np.cumsum(np.bincount(own % count, minlength=count))[:-1])):
                np.savez(piece := io.BytesIO(), own[rows] // count, other[rows], values[rows], time[rows])
                yield pl.DataFrame([(side * count + block, order, piece.getvalue())], _PIECES, orient="row")


def _join(block: int, pieces: Iterable[tuple[int, Any]], sizes: tuple[int, int], count: int) -> Rows:
    """A block's rows. Its pieces go in the DataFrame's order, so both sides keep the same one of repeated reviews."""
    unpacked = [np.load(io.BytesIO(piece)).values() for _, (_, piece) in sorted(pieces)]
    row, other, values, time = map(np.concatenate, zip(*unpacked, strict=True))
    latest = last_of_each_pair(row, other, time)
    codes = len(range(block % count, sizes[block // count], count))
    return group(row[latest], other[latest], values[latest], codes, time[latest])
