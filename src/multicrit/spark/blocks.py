"""The ratings as cached blocks of users and of items, and passes over them (see `algorithms.passes`)."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from pyspark import Broadcast, StorageLevel, TaskContext
from pyspark.sql import DataFrame

from multicrit.algorithms.passes import Arrays, Step, assemble
from multicrit.compute import Array, on_one_thread
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.table import Rows, group
from multicrit.spark.batches import map_frames
from multicrit.spark.reading import Reading

_REVIEWS_A_BLOCK = 2_000_000
_PIECES = pl.Schema({"block": pl.Int32, "order": pl.Int64, "reviews": pl.Binary})


class Blocks:
    """With n blocks a side, the code c is row c // n of that side's block c % n. Each block is one partition."""

    def __init__(self, ratings: DataFrame, reading: Reading) -> None:
        self._context = ratings.sparkSession.sparkContext
        self._sizes = sizes = len(reading.users), len(reading.items)
        wanted = max(self._context.defaultParallelism, -(-ratings.count() // _REVIEWS_A_BLOCK))
        self._count = count = min(wanted, *sizes)
        self._reading = shared = self._context.broadcast(reading)
        self._sent: dict[bytes, Broadcast[Array]] = {}
        pieces = map_frames(ratings, lambda frames: _split(frames, shared.value, count), pl.DataFrame(schema=_PIECES))
        self._blocks = (
            pieces.rdd.map(lambda row: (row[0], (row[1], row[2])))
            .partitionBy(2 * count, int)
            .mapPartitionsWithIndex(lambda block, pieces: [(block, _join(block, pieces, sizes, count))])
            .persist(StorageLevel.MEMORY_AND_DISK)
        )

    def run(self, side: int, step: Step, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
        """A `Run`. Steps are pure and their results are taken in block order, so a retried task changes nothing."""
        count, sent, owned = self._count, self._send([*own, *other]), len(own)

        def over_block(blocks: Iterable[tuple[int, Rows]]) -> Iterator[tuple[Arrays, Arrays]]:
            for block, rows in blocks:
                mine = tuple(one.value[block % count :: count].copy() for one in sent[:owned])
                with on_one_thread():
                    result = step(rows, mine, tuple(one.value for one in sent[owned:]))
                yield result

        results = self._context.runJob(self._blocks, over_block, list(range(side * count, (side + 1) * count)))
        return assemble(self._sizes[side], [slice(block, None, count) for block in range(count)], results)

    def _send(self, arrays: list[Array]) -> list[Broadcast[Array]]:
        """Broadcast the arrays that the last pass did not use too, and drop those that only it used."""
        keys = [hashlib.sha256(f"{one.shape}{one.dtype}".encode() + one.tobytes()).digest() for one in arrays]
        for key in self._sent.keys() - set(keys):
            self._sent.pop(key).destroy()
        for key, array in zip(keys, arrays, strict=True):
            if key not in self._sent:
                self._sent[key] = self._context.broadcast(array)
        return [self._sent[key] for key in keys]

    def close(self) -> None:
        self._send([])
        self._blocks.unpersist()
        self._reading.destroy()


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
    return group(row[latest], other[latest], values[latest], len(range(block % count, sizes[block // count], count)))
