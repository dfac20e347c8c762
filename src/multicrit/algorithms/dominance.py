"""Criterion weights relative to the overall rating, from the pairs of reviews that it tells apart.

Take every pair of reviews whose overall ratings differ, the better one first, and let d be the difference of their
criteria. Strict dominance would ask for d ≥ 0, which noise soon breaks. The weights are instead the w ≥ 0 that best
give w·d = 1 in least squares: they solve (Σ d dᵀ) w = Σ d. Both sums come from totals for each overall level, in one
pass and without forming a pair.
"""

import numpy as np

from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Rows, Table

_MAX_LEVELS = 32


def pair_sums(rows: Rows, table: Table, drop_blanks: bool = False) -> Array:
    """For each row, [Σ d dᵀ | Σ d] divided by its number of reviews: (rows, criteria, criteria + 1).

    Criteria are scaled to [0, 1]. A blank counts as the mean of the review's other criteria.
    """
    sums = np.zeros((len(rows.start), table.n_criteria, table.n_criteria + 1))
    levels = min(_MAX_LEVELS, round(table.span[0] / table.step[0]) + 1) if table.step[0] else _MAX_LEVELS
    _add_pair_sums(rows, table.low, table.span, levels, drop_blanks, sums)
    return sums


def pooled_sums(rows: Rows, table: Table, drop_blanks: bool = False) -> Array:
    """The total of `pair_sums` over the rows."""
    totals = in_parallel(
        lambda first, last: pair_sums(rows.pick(slice(first, last)), table, drop_blanks).sum(axis=0),
        len(rows.start),
        1024,
    )
    return np.sum(totals, axis=0)


@kernel
def _add_pair_sums(rows: Rows, low: Array, span: Array, levels: int, drop_blanks: bool, sums: Array) -> None:
    """Over n points, Σ over pairs of d dᵀ = n Σxxᵀ − Σx Σxᵀ; pairs within a level are taken out again."""
    width = sums.shape[1]
    point, whole = np.empty(width), np.empty(width)
    counts, totals = np.empty(levels), np.empty((levels, width))
    for row in range(len(sums)):
        counts[:], totals[:], whole[:] = 0, 0, 0
        reviews = 0
        for sweep in range(2):
            for position in range(rows.start[row], rows.stop[row]):
                given, mean = 0, 0.0
                for one in range(width):
                    point[one] = (rows.values[position, one + 1] - low[one + 1]) / span[one + 1]
                    if not np.isnan(point[one]):
                        given, mean = given + 1, mean + point[one]
                if np.isnan(rows.values[position, 0]) or given < (width if drop_blanks else 1):
                    continue
                level = min(max(int((rows.values[position, 0] - low[0]) / span[0] * (levels - 1) + 0.5), 0), levels - 1)
                for one in range(width):
                    if np.isnan(point[one]):
                        point[one] = mean / given
                if sweep == 0:
                    counts[level] += 1
                    reviews += 1
                for one in range(width):
                    if sweep == 0:
                        totals[level, one] += point[one]
                        whole[one] += point[one]
                    else:
                        for other in range(width):
                            sums[row, one, other] += (reviews - counts[level]) * point[one] * point[other] / reviews
        below = 0.0
        for level in range(levels):
            if counts[level]:
                above = reviews - below - counts[level]
                for one in range(width):
                    sums[row, one, width] += (below - above) * totals[level, one] / reviews
                    for other in range(width):
                        sums[row, one, other] -= totals[level, one] * (whole[other] - totals[level, other]) / reviews
                below += counts[level]


@kernel
def solve_weights(sums: Array) -> Array:
    """For each [M | g] of `pair_sums`, the w ≥ 0 that minimises wᵀMw − 2gᵀw, by coordinate descent."""
    width = sums.shape[1]
    weights = np.zeros((len(sums), width))
    for row in range(len(sums)):
        for _ in range(1000):
            moved = 0.0
            for one in range(width):
                if sums[row, one, one] > 1e-12:
                    residual = sums[row, one, width]
                    for other in range(width):
                        residual -= sums[row, one, other] * weights[row, other]
                    move = max(residual / sums[row, one, one], -weights[row, one])
                    weights[row, one] += move
                    moved += abs(move)
            if moved < 1e-7:
                break
    return weights
