"""Which items a user's neighbours have reviewed, found by two hops over the live table. Nothing is fitted.

    overlap(u, v) = Σ over items j that both reviewed: item_weight[j] × (1 + agreement(u, v, j))
    closeness(u, v) = overlap(u, v) × user_weight[v]
    vote(u, i) ∝ Σ over the closest neighbours v who reviewed i: closeness(u, v)^1.5

A user's votes sum to 1 over the items that they have not reviewed. Whatever the size of the table, one query reads
at most VISITS reviews to find the neighbours, and then NEIGHBOURS rows of at most LONGEST_ROW.
"""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms import lanes
from multicrit.algorithms.prefetching import fetch
from multicrit.algorithms.tally import Tally, add, as_int, clear, keep_largest, kept_tally, new_tally
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

NEIGHBOURS = 300
VISITS = 8000  # reviews read in search of neighbours
LONGEST_ROW = 2000  # a user with more reviews is nobody's neighbour
FEW_RATERS = 32  # ratings are compared only on items this rare, where it costs little
AGREEMENT = 6.0  # the bonus for identical ratings
HALF_AGREEMENT = 0.005  # the mean difference, as a share of the scales, that halves the bonus


class Graph(NamedTuple):
    """The table, and how much each of its users and items counts."""

    by_user: Rows
    by_item: Rows
    user_weight: Array  # float32 (users,)
    item_weight: Array  # float32 (items,)
    span: Array  # float64 (columns,)


def user_weights(counts: Array) -> Array:
    """Sharing an item with someone who reviews everything says little; someone with one review has nothing to add."""
    return np.where((counts > 1) & (counts <= LONGEST_ROW), (counts + 5.0) ** -0.75, 0).astype(np.float32)


def item_weights(counts: Array) -> Array:
    return ((counts + 1.0) ** -0.25).astype(np.float32)


def _tallies(graph: Graph) -> tuple[Tally, Tally]:
    return kept_tally("users", len(graph.user_weight)), kept_tally("items", len(graph.item_weight))


def votes_for(graph: Graph, rows: Rows, bounds: Array, item: Array) -> Array:
    """The votes of row r's neighbours for the items `item[bounds[r]:bounds[r + 1]]`; 0 for the item -1."""
    vote = np.zeros(len(item), np.float32)
    _look_up(graph, rows, bounds, item, vote, *_tallies(graph))
    return vote


def shortlists(graph: Graph, rows: Rows, size: int, allowed: Array) -> tuple[Array, Array]:
    """For each row, the unseen allowed items with the most vote × item_weight, and their votes: both (rows, size).

    Where too few have a vote, those with the most reviews fill the list, and after them the item -1.
    """
    item, vote = np.full((len(rows.start), size), -1, np.int32), np.zeros((len(rows.start), size), np.float32)
    popular, done = np.empty(0, np.int32), 0
    while (done := _shortlist(graph, rows, allowed, popular, done, item, vote, *_tallies(graph))) < len(item):
        # This row is the first that needs so many popular items. Most queries need none, and skip this scan.
        popular = _most_reviewed(graph.by_item, allowed, 2 * (size + rows.stop[done] - rows.start[done]))
    return item, vote


def _most_reviewed(by_item: Rows, allowed: Array, count: int) -> Array:
    """The `count` allowed items with the most reviews, in that order and then by code; padded with -1."""
    items = np.flatnonzero(allowed)
    order = ((by_item.start - by_item.stop)[items] << 32) + items
    if len(order) > count:
        order = np.partition(order, count)[:count]
    popular = np.full(count, -1, np.int32)
    popular[: len(order)] = np.sort(order) & 0xFFFFFFFF
    return popular


def credit(graph: Graph, row: Rows, item: int) -> tuple[Array, int]:
    """Each of one row's reviews' share of the vote for `item`, and the number of neighbours who cast it.

    A neighbour's vote is divided among the shared items as they make up the overlap.
    """
    users = new_tally(len(graph.user_weight))
    count = _find_neighbours(graph, row, 0, users)
    neighbours, closeness = users.codes[:count].copy(), users.keys[:count].astype(float)
    voted = np.isin(neighbours, graph.by_item.other[graph.by_item.start[item] : graph.by_item.stop[item]])
    voters = neighbours[voted]
    vote_per_overlap = np.sqrt(closeness[voted]) * graph.user_weight[voters]
    visits = _plan_visits(graph.by_item, row.other[row.start[0] : row.stop[0]])
    shares = np.zeros(len(visits))
    for review in np.flatnonzero(visits):
        count = _add_overlaps(graph, row, row.start[0] + review, visits[review : review + 1], users)
        shares[review] = users.totals[voters] @ vote_per_overlap
        users.totals[users.codes[:count]] = 0
    return shares / (shares.sum() or 1), len(voters)


@kernel
def _plan_visits(by_item: Rows, items: Array) -> Array:
    """How many of each item's raters to visit: VISITS in all, spent on the rarest items first (to a factor of 2)."""
    visits = np.zeros(len(items), np.int64)
    left, waiting, limit = VISITS, len(items), FEW_RATERS
    while left and waiting:
        waiting = 0
        for at in range(len(items)):
            raters = by_item.stop[items[at]] - by_item.start[items[at]]
            if raters > limit:
                waiting += 1
            elif not visits[at]:
                visits[at] = min(raters, left)
                left -= visits[at]
        limit *= 2
    return visits


@kernel
def _add_overlaps(graph: Graph, rows: Rows, first: int, visits: Array, users: Tally) -> int:
    """Tally the overlaps through the reviews of `rows` from position `first` on. Returns how many users are listed.

    Each review reaches the last of its item's raters, as many as `visits` says.
    """
    (start, stop, rater, ratings, _), span = graph.by_item, graph.span
    own, totals, count = rows.values, users.totals, as_int(0)
    for review in range(first, first + len(visits)):
        item = rows.other[review]
        begin, end, weight = stop[item] - visits[review - first], stop[item], graph.item_weight[item]
        count = add(users, count, rater[begin:end], weight)
        if end - start[item] > FEW_RATERS:
            continue
        departures = 0  # reviews that give everything the same mark agree too easily
        for column in range(len(span)):
            departures += abs(own[review, column] - own[review, 0]) > 0
        bonus = np.float32(weight * AGREEMENT * min(departures, 2) / 2)
        for position in range(begin, end if departures else 0):
            distance = compared = np.float32(0)
            for column in range(len(span)):
                difference = abs(own[review, column] - ratings[position, column])
                if not np.isnan(difference):
                    distance += difference / np.float32(span[column] * HALF_AGREEMENT)
                    compared += np.float32(1)
            if compared:
                totals[rater[position]] += bonus * compared / (compared + distance)
    return count


@kernel
def _find_neighbours(graph: Graph, rows: Rows, row: int, users: Tally) -> int:
    """List a row's neighbours in `users.codes`, and their closeness in `users.keys`. Returns how many there are."""
    visits = _plan_visits(graph.by_item, rows.other[rows.start[row] : rows.stop[row]])
    count = _add_overlaps(graph, rows, rows.start[row], visits, users)
    totals, codes, keys = users
    for at in range(count):
        lanes.prefetch(graph.user_weight, codes[min(at + 32, count)])
        keys[at] = totals[codes[at]] * graph.user_weight[codes[at]]
        totals[codes[at]] = 0
    return keep_largest(users, count, as_int(NEIGHBOURS))


@kernel
def _cast_votes(graph: Graph, rows: Rows, row: int, users: Tally, items: Tally) -> tuple[int, float]:
    """Tally the votes for a row's unseen items. Returns how many are listed, and what makes the votes sum to 1."""
    by_user, count, cast = graph.by_user, as_int(0), 0.0
    neighbours = _find_neighbours(graph, rows, row, users)
    for at in range(neighbours):
        lanes.prefetch(by_user.start, users.codes[at])
        lanes.prefetch(by_user.stop, users.codes[at])
    for at in range(neighbours):
        coming = users.codes[min(at + 8, neighbours - 1)]
        fetch(by_user.other, by_user.start[coming], min(by_user.stop[coming] - by_user.start[coming], 128))
        reviewed = by_user.other[by_user.start[users.codes[at]] : by_user.stop[users.codes[at]]]
        vote = users.keys[at] * np.sqrt(users.keys[at])
        count = add(items, count, reviewed, vote)
        cast += vote * len(reviewed)
    for position in range(rows.start[row], rows.stop[row]):
        cast -= items.totals[rows.other[position]]
        items.totals[rows.other[position]] = 0
    return count, 1 / max(cast, 1e-9)


@kernel
def _look_up(graph: Graph, rows: Rows, bounds: Array, item: Array, vote: Array, users: Tally, items: Tally) -> None:
    for row in range(len(rows.start)):
        if bounds[row] < bounds[row + 1]:
            count, scale = _cast_votes(graph, rows, row, users, items)
            for pair in range(bounds[row], bounds[row + 1]):
                if item[pair] >= 0:
                    vote[pair] = items.totals[item[pair]] * scale
            clear(items, count)


@kernel
def _shortlist(
    graph: Graph,
    rows: Rows,
    allowed: Array,
    popular: Array,
    first: int,
    item: Array,
    vote: Array,
    users: Tally,
    items: Tally,
) -> int:
    """Write the shortlists from row `first` on. Returns the row that `popular` is too short for, or else the end."""
    (totals, codes, keys), size = items, item.shape[1]
    for row in range(first, len(item)):
        count, scale = _cast_votes(graph, rows, row, users, items)
        for at in range(count):
            keys[at] = totals[codes[at]] * graph.item_weight[codes[at]] * allowed[codes[at]]
        kept = keep_largest(items, count, size)
        for at in range(kept):
            item[row, at], vote[row, at] = codes[at], totals[codes[at]] * scale
        if kept < size:
            seen = rows.other[rows.start[row] : rows.stop[row]]
            if len(popular) < size + len(seen):
                clear(items, count)
                return row
            for code in seen:
                totals[code] = 1
            for filler in popular:
                if filler < 0 or kept == size:
                    break
                if totals[filler] == 0:
                    item[row, kept] = filler
                    kept += 1
            for code in seen:
                totals[code] = 0
        clear(items, count)
    return len(item)
