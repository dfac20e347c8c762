"""User-neighbour prediction of all rating columns in one pass, with no user × user matrix.

For each user asked about, one sweep over the raters of their items gives their similarity to everyone, in scratch
space with a row for each user. It is used for that user's pairs and then cleared.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Rows, row_totals

SIMILARITIES = ("pearson", "minimum", "mean", "manhattan", "euclidean", "chebyshev")
_PEARSON, _MINIMUM, _MEAN, _MANHATTAN, _EUCLIDEAN, _CHEBYSHEV = range(len(SIMILARITIES))
_PRODUCT, _OWN_SQUARE, _OTHER_SQUARE, _COMMON = range(4)

# Unsigned indices spare the compiler a test for a negative index in the innermost loops.
_index = np.uint64


class Options(NamedTuple):
    k: int
    similarity: int  # a position in SIMILARITIES
    shrinkage: float
    candidates: int  # only this many raters of an item are looked at
    first: int  # the columns to predict are first:last
    last: int


def centres(rows: Rows, z_score: bool) -> tuple[Array, Array]:
    """Each row's mean in each column (NaN if it has no rating there), and the unit that its deviations count in."""
    counts, sums = row_totals(rows)
    means = sums / np.where(counts > 0, counts, np.nan)
    if not z_score:
        return means, np.ones_like(means)
    row, position = rows.entries()
    squares = np.nan_to_num((rows.values[position] - means[row]) ** 2)
    totals = np.stack([np.bincount(row, column, len(means)) for column in squares.T], axis=1)
    return means, np.sqrt(totals / np.maximum(counts, 1))


def neighbour_deviations(
    by_item: Rows, means: Array, units: Array, pairs: Pairs, own_means: Array, options: Options
) -> tuple[Array, Array]:
    """For each pair (u, i) and column: Σ s(u,v) · (r(v,i) − mean(v)) / unit(v) / Σ s(u,v), and the number of terms.

    The sums run over the k raters v of i with the highest positive similarity. Raters tied for the last place share
    it equally, so the order of users never matters. `means` and `units` are (users, columns), `own_means` is
    (profiles, columns), and the results are (pairs, columns), with NaN and 0 where there is no neighbour.
    """
    deviations = np.full((len(pairs.who), means.shape[1]), np.nan)
    support = np.zeros_like(deviations)
    width = options.last - options.first
    sums, similarity = np.zeros((len(means), width, 4)), np.zeros((len(means), width), np.float32)
    own = pairs.profiles.code, pairs.profiles.rows, own_means, pairs.bounds(), pairs.item
    _predict(by_item, means, units, *own, options, sums, similarity, deviations, support)
    return deviations, support


@kernel
def _predict(
    by_item: Rows,
    means: Array,
    units: Array,
    codes: Array,
    own: Rows,
    own_means: Array,
    bounds: Array,
    items: Array,
    options: Options,
    sums: Array,
    similarity: Array,
    deviations: Array,
    support: Array,
) -> None:
    met = np.empty(len(means) + 1, np.int32)
    is_met = np.zeros(len(means), np.uint8)
    heap = np.empty(options.k, np.float32)
    rated = np.empty(1024, np.float32)
    for who in range(len(bounds) - 1):
        if bounds[who] == bounds[who + 1]:
            continue
        n_met = 0
        for review in range(own.start[who], own.stop[who]):
            start = by_item.start[own.other[review]]
            stop = min(by_item.stop[own.other[review]], start + options.candidates)
            for position in range(_index(start), _index(stop)):
                rater = _index(by_item.other[position])
                met[_index(n_met)] = rater
                n_met += 1 - is_met[rater]
                is_met[rater] = 1
            if options.similarity < _MANHATTAN:
                _add_products(by_item, start, stop, means, own.values[review], own_means[who], options, sums)
            else:
                _add_distances(by_item, start, stop, own.values[review], options, sums)
        _finish_similarities(met[:n_met], options, sums, similarity)
        if codes[who] >= 0:
            similarity[codes[who]] = 0
        for pair in range(bounds[who], bounds[who + 1]):
            start = by_item.start[items[pair]]
            stop = min(by_item.stop[items[pair]], start + options.candidates)
            if stop - start > len(rated):
                rated = np.empty(2 * (stop - start), np.float32)
            for column in range(options.first, options.last):
                deviations[pair, column], support[pair, column] = _weighted_deviation(
                    by_item, start, stop, column, column - options.first, similarity, means, units, heap, rated
                )
        for rater in met[:n_met]:
            is_met[rater] = 0
            for lane in range(similarity.shape[1]):
                similarity[rater, lane] = 0


@kernel
def _add_products(
    by_item: Rows, start: int, stop: int, means: Array, own: Array, own_means: Array, options: Options, sums: Array
) -> None:
    """Add one item's share of the Pearson sums (users, columns, 4) between one user and each of its raters."""
    for lane in range(_index(options.last - options.first)):
        column = lane + _index(options.first)
        mine = own[column] - own_means[column]
        if np.isnan(mine):
            continue
        for position in range(_index(start), _index(stop)):
            rater = _index(by_item.other[position])
            theirs = by_item.values[position, column] - means[rater, column]
            if not np.isnan(theirs):
                sums[rater, lane, _PRODUCT] += mine * theirs
                sums[rater, lane, _OWN_SQUARE] += mine * mine
                sums[rater, lane, _OTHER_SQUARE] += theirs * theirs
                sums[rater, lane, _COMMON] += 1


@kernel
def _add_distances(by_item: Rows, start: int, stop: int, own: Array, options: Options, sums: Array) -> None:
    """Add the distance between one user's review of an item and each other rater's, over the columns both gave."""
    for position in range(start, stop):
        distance, compared = 0.0, False
        for column in range(options.first, options.last):
            gap = abs(np.float64(by_item.values[position, column]) - own[column])
            if not np.isnan(gap):
                compared = True
                if options.similarity == _CHEBYSHEV:
                    distance = max(distance, gap)
                else:
                    distance += gap * gap if options.similarity == _EUCLIDEAN else gap
        sums[by_item.other[position], 0, _PRODUCT] += (
            np.sqrt(distance) if options.similarity == _EUCLIDEAN else distance
        )
        sums[by_item.other[position], 0, _COMMON] += compared


@kernel
def _finish_similarities(met: Array, options: Options, sums: Array, similarity: Array) -> None:
    """Turn the sums of the users met into similarities, and clear them.

    Pearson is Σxy / √(Σx² Σy²), times n / (n + shrinkage) for n items in common; a mean distance d gives 1 / (1 + d).
    Rounding to float32 makes equal similarities tie whatever order they were summed in.
    """
    for at in range(len(met)):
        rater = _index(met[at])
        lowest, total, defined = 1.0, 0.0, 0
        for lane in range(_index(sums.shape[1])):
            product, common = sums[rater, lane, _PRODUCT], sums[rater, lane, _COMMON]
            lengths = sums[rater, lane, _OWN_SQUARE] * sums[rater, lane, _OTHER_SQUARE]
            if options.similarity >= _MANHATTAN:
                value = common / (common + product) if common else 0.0
            else:
                value = product / np.sqrt(lengths) if abs(product) > 1e-9 else 0.0
            if options.shrinkage:
                value *= common / (common + options.shrinkage)
            similarity[rater, lane] = value
            if common:
                lowest, total, defined = min(lowest, value), total + value, defined + 1
            for part in range(4):
                sums[rater, lane, part] = 0
        if options.similarity != _PEARSON and defined:
            combined = lowest if options.similarity == _MINIMUM else total / defined
            for lane in range(_index(sums.shape[1])):
                similarity[rater, lane] = combined if combined > 1e-9 else 0.0


@kernel
def _weighted_deviation(
    by_item: Rows,
    start: int,
    stop: int,
    column: int,
    lane: int,
    similarity: Array,
    means: Array,
    units: Array,
    heap: Array,
    rated: Array,
) -> tuple[float, int]:
    """One item's weighted mean deviation in one column, and the number of neighbours."""
    count = _index(stop - start)
    for at in range(count):
        position = _index(start) + at
        blank = np.isnan(by_item.values[position, _index(column)])
        rated[at] = 0 if blank else similarity[_index(by_item.other[position]), _index(lane)]
    cut_off = _kth_highest(rated[:count], heap)
    above_sum = above_weight = tied_sum = 0.0
    above = tied = 0
    for at in range(count):
        if rated[at] >= cut_off:
            position = _index(start) + at
            rater = _index(by_item.other[position])
            unit = units[rater, column]
            deviation = (by_item.values[position, column] - means[rater, column]) / unit if unit else 0.0
            if rated[at] > cut_off:
                above_sum, above_weight, above = above_sum + rated[at] * deviation, above_weight + rated[at], above + 1
            else:
                tied_sum, tied = tied_sum + deviation, tied + 1
    places = min(len(heap) - above, tied)
    total = above_sum + (cut_off * places * tied_sum / tied if tied else 0.0)
    return total / (above_weight + np.float64(cut_off) * places), above + places


@kernel
def _kth_highest(values: Array, heap: Array) -> float:
    """The k-th highest value for k = len(heap), or the smallest positive number if fewer are positive."""
    size = _index(len(heap))
    lowest = np.float32(1e-30)
    if len(values) <= len(heap):
        return lowest
    for at in range(size):
        heap[at] = lowest
    for at in range(_index(len(values))):
        value = values[at]
        if value > heap[0]:
            parent, child = _index(0), _index(1)
            while child < size:
                sibling = min(child + _index(1), size - _index(1))
                child = child + _index(heap[sibling] < heap[child])
                if heap[child] >= value:
                    break
                heap[parent] = heap[child]
                parent, child = child, _index(2) * child + _index(1)
            heap[parent] = value
    return heap[0]
