"""Subtractive clustering (Chiu, 1994): the densest points become centres, and the radius decides how many."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multicrit.algorithms.distinct import distinct_rows
from multicrit.compute import Floats
from multicrit.errors import MulticritError

SQUASH = 1.25  # a centre lowers potentials within this multiple of the radius
ACCEPT = 0.5
REJECT = 0.15
MAX_DISTINCT = 100_000  # every pair of distinct rows is visited
CHUNK_CELLS = 1 << 16


class Centres(NamedTuple):
    """The `rows` (m,) chosen, densest first; their values `points` (m, d); and each column's Gaussian `widths` (d,)."""

    rows: NDArray[np.int64]
    points: Floats
    widths: Floats


def subtractive_clusters(points: ArrayLike, radius: float = 0.5, *, limit: int | None = None) -> Centres:
    """Choose at most `limit` centres among `points` (n, d), with `radius` r a share of each column's range.

    A point's potential is Σ exp(−4d²/r²) over all points. The highest becomes a centre, and every potential falls by
    the centre's × exp(−4d²/(1.25r)²). With q the next potential over the first, a candidate is taken above 0.5, ends
    the search at or below 0.15, and in between is taken if q + (distance to the nearest centre)/r ≥ 1.
    """
    table = np.asarray(points, dtype=np.float64)
    if table.ndim != 2 or table.size == 0 or not np.isfinite(table).all():
        raise MulticritError("Subtractive clustering needs a table of finite numbers. Fill or drop the blanks first.")
    if not 0 < radius < np.inf:
        raise MulticritError(f"The radius must be above 0, not {radius}. Try 0.5, half of each column's range.")
    first, numbers = distinct_rows(table)
    if len(first) > MAX_DISTINCT:
        raise MulticritError(f"{len(first):,} distinct rows are over the limit of {MAX_DISTINCT:,}. Pass a sample.")
    ranges = np.ptp(table, axis=0)
    scaled = (table[first] - table.min(axis=0)) / np.where(ranges > 0, ranges * radius, 1)
    rows = first[_choose(scaled, _potentials(scaled, np.bincount(numbers)), limit or len(first))]
    return Centres(rows, table[rows], radius * ranges / np.sqrt(8))


def _potentials(scaled: Floats, counts: NDArray[np.int64]) -> Floats:
    """Σ count × exp(−4d²) at each of the points `scaled` (m, d), whose unit of length is the radius."""
    squares = (scaled**2).sum(axis=1)
    step = max(CHUNK_CELLS // len(scaled), 1)
    potentials = np.empty(len(scaled))
    for start in range(0, len(scaled), step):
        chunk = slice(start, start + step)
        distances = squares[chunk, None] + squares - 2 * scaled[chunk] @ scaled.T
        potentials[chunk] = np.exp(-4 * distances) @ counts
    return potentials


def _choose(scaled: Floats, potentials: Floats, limit: int) -> list[int]:
    highest = potentials.max()
    to_nearest = np.full(len(scaled), np.inf)
    chosen: list[int] = []
    while len(chosen) < limit:
        candidate = int(potentials.argmax())
        share = potentials[candidate] / highest
        if share <= REJECT:
            break
        if share > ACCEPT or share + to_nearest[candidate] >= 1:
            chosen.append(candidate)
            distances = ((scaled - scaled[candidate]) ** 2).sum(axis=1)
            potentials = potentials - potentials[candidate] * np.exp(-4 * distances / SQUASH**2)
            to_nearest = np.minimum(to_nearest, np.sqrt(distances))
        potentials[candidate] = 0
    return chosen
