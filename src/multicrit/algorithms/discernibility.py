"""Absorbed discernibility functions (Skowron and Rauszer, 1992) and their weights, with no object × object matrix.

A clause is a bit mask of attributes. Pairs of rows are compared one at a time and absorbed at once, and the search
ends as soon as every attribute that varies is a clause of its own, since nothing can change after that. On popular
items this happens early.
"""

import itertools

import numpy as np

from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Rows

_MAX_SUBSET_ATTRIBUTES = 10
_MAX_CLAUSES = 1 << 16
# Work is counted in comparisons of two values or two clauses.
_QUICK_WORK_A_ROW = 1500
_WORK_A_ROW = 20_000


def published_weights(rows: Rows, drop_blanks: bool = False) -> Array:
    """For each row's table of reviews × criteria: each criterion's count of literals in the absorbed function."""
    literals = np.zeros((len(rows.start), rows.values.shape[1] - 1))

    def count_range(first: int, last: int) -> None:
        for row in first + np.flatnonzero(_count_literals(rows, first, last, drop_blanks, literals)):
            clauses, _ = row_clauses(rows, int(row), drop_blanks)
            literals[row] = (clauses[:, None] >> np.arange(literals.shape[1]) & 1).sum(axis=0)

    in_parallel(count_range, len(literals), 1024, "Weighing criteria")
    return literals


def row_clauses(rows: Rows, row: int, drop_blanks: bool) -> tuple[Array, bool]:
    """`minimal_clauses` of one row's reviews, with work in proportion to their number."""
    table = rows.values[rows.start[row] : rows.stop[row], 1:]
    if drop_blanks:
        table = table[~np.isnan(table).any(axis=1)]
    return minimal_clauses(table, _WORK_A_ROW * len(table))


def minimal_clauses(table: Array, work: int) -> tuple[Array, bool]:
    """The absorbed function of a table (objects, attributes), and whether it is exact.

    If the work runs out, it is that of the pairs compared so far: those nearest each other in sorted order.
    """
    if not table.size:
        return np.zeros(0, np.int64), True
    blank = np.isnan(table)
    ranks = np.stack([np.unique(column, return_inverse=True)[1] for column in table.T], axis=1)
    order = np.lexsort(ranks.T)
    order = order[np.r_[True, (ranks[order[1:]] != ranks[order[:-1]]).any(axis=1)]]
    few_subsets = table.shape[1] <= _MAX_SUBSET_ATTRIBUTES and len(order) > 2 << table.shape[1]
    if few_subsets and not blank.any():
        return _clauses_by_subsets(ranks[order]), True
    clauses = np.empty(_MAX_CLAUSES, np.int64)
    distinct = np.c_[order, np.where(blank, np.nan, ranks)[order]].astype(np.float32)
    count, exact = _compare_pairs(distinct, 0, len(distinct), False, work, clauses)
    if not exact and table.shape[1] <= _MAX_SUBSET_ATTRIBUTES and not blank.any():
        return _clauses_by_subsets(ranks[order]), True
    return clauses[:count].copy(), exact


def _clauses_by_subsets(ranks: Array) -> Array:
    """The same for distinct rows with no blanks, in 2^attributes sorts.

    Some pair differs only within a set of attributes exactly when two rows become equal without that set. Rows are
    compared by 64-bit sums of random keys, so a false match has a chance below 1e-9 for 100,000 rows.
    """
    keys = np.random.default_rng(0).integers(2**64, size=(ranks.shape[1], ranks.max() + 1), dtype=np.uint64)
    keys = np.take_along_axis(keys, ranks.T, axis=1)
    whole = keys.sum(axis=0)
    clauses: list[int] = []
    for size in range(1, len(keys) + 1):
        for subset in itertools.combinations(range(len(keys)), size):
            mask = sum(1 << attribute for attribute in subset)
            if not any(clause & mask == clause for clause in clauses):
                rest = np.sort(whole - keys[list(subset)].sum(axis=0))
                if (rest[1:] == rest[:-1]).any():
                    clauses.append(mask)
    return np.array(clauses, np.int64)


@kernel
def _count_literals(rows: Rows, first: int, last: int, drop_blanks: bool, literals: Array) -> Array:
    """Fill `literals` for the rows that a quick search settles, and flag the others."""
    clauses = np.empty(_MAX_CLAUSES, np.int64)
    unsettled = np.empty(last - first, np.bool_)
    for row in range(first, last):
        start, stop = rows.start[row], rows.stop[row]
        work = _QUICK_WORK_A_ROW * (stop - start)
        count, exact = _compare_pairs(rows.values, start, stop, drop_blanks, work, clauses)
        unsettled[row - first] = not exact
        for at in range(count):
            for criterion in range(literals.shape[1]):
                literals[row, criterion] += clauses[at] >> criterion & 1
    return unsettled


@kernel
def _compare_pairs(
    values: Array, start: int, stop: int, drop_blanks: bool, work: int, clauses: Array
) -> tuple[int, bool]:
    """Absorb the clauses of all pairs in `values[start:stop, 1:]`, near rows first.

    Returns how many of `clauses` are in use, and whether the search ended before the work ran out.
    """
    width = values.shape[1] - 1
    varying = 0
    for attribute in range(width):
        first_seen = np.nan
        for row in range(start, stop):
            if np.isnan(first_seen):
                first_seen = values[row, attribute + 1]
            elif abs(values[row, attribute + 1] - first_seen) > 0:
                varying |= 1 << attribute
                break
    count, alone = 0, 0
    for gap in range(1, stop - start):
        for row in range(start, stop - gap):
            if alone == varying or work < 0 or count == len(clauses):
                return count, alone == varying
            clause, blank = 0, False
            for attribute in range(width):
                difference = values[row, attribute + 1] - values[row + gap, attribute + 1]
                clause |= (abs(difference) > 0) << attribute
                blank |= np.isnan(difference)
            work -= width
            if not clause or clause & alone or (blank and drop_blanks):
                continue
            at = 0
            while at < count and clauses[at] & clause != clauses[at]:
                at += 1
            work -= at
            if at < count:
                continue
            kept = 0
            for at in range(count):
                clauses[kept] = clauses[at]
                kept += clauses[at] & clause != clause
            clauses[kept], count = clause, kept + 1
            if not clause & (clause - 1):
                alone |= clause
    return count, True
