"""From each user's scored candidates to their list: minimums, the Pareto front, caps, and the best n.

Each takes positions among the pairs, grouped by user, and returns those that it keeps.
"""

import numpy as np

from multicrit.algorithms.top_k import top_k_by_group
from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs
from multicrit.ranking.base import Cap, Request


def above_minimum(values: Array, minimum: Array | None) -> Array:
    return np.arange(len(values)) if minimum is None else np.flatnonzero((values >= minimum).all(axis=1))


def pareto_front(kept: Array, who: Array, criteria: Array) -> Array:
    """Those for which no other of the same user is as good on every criterion and better on one.

    This is sort-filter-skyline (Chomicki, Godfrey, Gryz and Liang, 2003): in falling lexical order, an item can only
    be beaten by one that is already on the front.
    """
    ordered = kept[np.lexsort((*(-criteria[kept]).T, who[kept]))]
    return ordered[_unbeaten(who[ordered], np.ascontiguousarray(criteria[ordered], float))]


@kernel
def _unbeaten(who: Array, criteria: Array) -> Array:
    front, first, size = np.empty(len(who), np.int64), 0, 0
    for row in range(len(who)):
        if row and who[row] != who[row - 1]:
            first = size
        beaten = False
        for rival in front[first:size]:
            worse = better = False
            for column in range(criteria.shape[1]):
                worse |= criteria[row, column] < criteria[rival, column]
                better |= criteria[row, column] > criteria[rival, column]
            if worse and not better:
                beaten = True
                break
        if not beaten:
            front[size] = row
            size += 1
    return front[:size]


def best(kept: Array, pairs: Pairs, score: Array, request: Request) -> tuple[Array, Array]:
    """Each user's n best within the caps, in order, and their ranks. Ties go to the id that is first as text."""
    # Scores that differ only by rounding count as tied, so that batching cannot reorder a list.
    who, score, tie = pairs.who[kept], score[kept].astype(np.float32), request.text_order[pairs.item[kept]]
    order, rank = top_k_by_group(who, score, tie, len(kept) if request.caps else request.n)
    kept = kept[order]
    if not request.caps:
        return kept, rank
    rank = _capped_ranks(pairs.who[kept], *_values_of(pairs.item[kept], request.caps), request.n)
    return kept[rank > 0], rank[rank > 0]


def _values_of(items: Array, caps: tuple[Cap, ...]) -> tuple[Array, Array, Array]:
    """Item i has the values `value[bounds[i]:bounds[i + 1]]`, numbered across all caps; and each value's limit."""
    owners, values, first = [], [], 0
    for cap in caps:
        owner, value = cap.values.entries_of(items)
        owners.append(owner)
        values.append(value + first)
        first += len(cap.values.labels)
    order = np.argsort(owner := np.concatenate(owners), kind="stable")
    limit = np.repeat([cap.most for cap in caps], [len(cap.values.labels) for cap in caps])
    return np.searchsorted(owner[order], np.arange(len(items) + 1)), np.concatenate(values)[order], limit


@kernel
def _capped_ranks(who: Array, bounds: Array, value: Array, limit: Array, n: int) -> Array:
    """Going down each user's items, the rank of each one whose values all have room left; 0 for the others."""
    rank, used, first, listed = np.zeros(len(who), np.int64), np.zeros(len(limit), np.int64), 0, 0
    for row in range(len(who)):
        if who[row] != who[first]:
            for entry in range(bounds[first], bounds[row]):
                used[value[entry]] = 0
            first, listed = row, 0
        fits = listed < n
        for entry in range(bounds[row], bounds[row + 1]):
            fits &= used[value[entry]] < limit[value[entry]]
        if fits:
            for entry in range(bounds[row], bounds[row + 1]):
                used[value[entry]] += 1
            listed += 1
            rank[row] = listed
    return rank


def longest_list(request: Request) -> int:
    """No list can be longer than this, so one that reaches it need not look further."""
    longest = request.n
    for index, most in request.caps:
        entries = request.allowed[index.item]
        blanks = len(request.candidates) - np.count_nonzero(np.diff(index.item[entries], prepend=-1))
        longest = min(longest, int(blanks + np.bincount(index.value[entries]).clip(max=most).sum()))
    return longest
