"""Passes over one side of the ratings, written so that the blocks may run here or on a cluster.

A step is a pure function. It gets some rows of one side, those rows' own arrays, and the other side's whole arrays.
It returns new arrays for those rows, and statistics that add up over blocks.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Rows, Table

Arrays = tuple[Array, ...]
Step = Callable[[Rows, Arrays, Arrays], tuple[Arrays, Arrays]]
# run(side, step, own, other): the new arrays of every code of a side, and the sum of the statistics.
Run = Callable[[int, Step, Arrays, Arrays], tuple[Arrays, Arrays]]

USERS, ITEMS = 0, 1
_ROW_COST = 20  # a row costs about as much as this many reviews
_BLOCK_COST = 100_000


def run_here(table: Table) -> Run:
    """Run steps on this machine's threads. The blocks depend on the table alone, and so do the results."""

    def run(side: int, step: Step, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
        rows = (table.by_user, table.by_item)[side]
        blocks = _blocks(rows)
        results = each_in_parallel(lambda block: step(rows.pick(block), tuple(a[block] for a in own), other), blocks)
        return assemble(len(rows.start), blocks, results)

    return run


def assemble(codes: int, blocks: list[slice], results: Iterable[tuple[Arrays, Arrays]]) -> tuple[Arrays, Arrays]:
    """A pass's result from those of its blocks."""
    arrays: Arrays = ()
    totals: Arrays = ()
    for block, (pieces, statistics) in zip(blocks, results, strict=True):
        arrays = arrays or tuple(np.empty((codes, *piece.shape[1:]), piece.dtype) for piece in pieces)
        totals = tuple(map(np.add, totals, statistics, strict=False)) if totals else statistics
        for array, piece in zip(arrays, pieces, strict=True):
            array[block] = piece
    return arrays, totals


def each_row(run: Run, side: int, work: Callable[[Rows], Array]) -> Array:
    """An array with a row for each code of a side, from a function that gives one for any rows."""
    return run(side, lambda rows, *_: ((work(rows),), ()), (), ())[0][0]


def total(run: Run, side: int, work: Callable[[Rows], Array]) -> Array:
    """The sum of a function of rows over all the blocks of a side."""
    return run(side, lambda rows, *_: ((), (work(rows),)), (), ())[1][0]


def _blocks(rows: Rows) -> list[slice]:
    """An even number of ranges of about equal cost, or one range if the rows are few."""
    cost = np.cumsum(rows.stop - rows.start + _ROW_COST)
    count = max(1, 2 * round(cost[-1] / (2 * _BLOCK_COST)))
    cuts = np.searchsorted(cost, np.arange(1, count) * (cost[-1] / count))
    return [slice(*ends) for ends in pairwise(np.unique([0, *cuts, len(cost)]).tolist())]
