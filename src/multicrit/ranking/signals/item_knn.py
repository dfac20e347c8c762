"""The items that reviewers of a user's items have also reviewed."""

import numpy as np

from multicrit.algorithms.accumulator import Accumulator, accumulator, add, as_int, keep_largest
from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Search, Signal, strongest_targets
from multicrit.ranking.signals.histories import ALL, Histories
from multicrit.ranking.signals.user_knn import rater_weight

NEIGHBOURS = 64
DAMPING = 5.0
MOST_RATERS = 2048  # of one item are visited
_PLACES_A_CANDIDATE = 4
_RENEWALS_A_DOUBLING = 8
_ITEMS_A_BLOCK = 512


class ItemKnn(Block):
    """Item-kNN by conditional probability (Deshpande and Karypis, 2004).

        together(j, i) = Σ rater_weight(v) over the users v who reviewed both, and mass(j) = together(j, j)
        chance(j → i) = together(j, i) / (mass(j) + 5)

    An item keeps the 64 neighbours with the highest damped cosine. Raters' weights are scaled to a mean of 1.
    """

    stored = Stored("item-knn", 1, unit="unit_", mass="mass_", neighbour="neighbour_", chance="chance_")
    per_item = ("mass_", "neighbour_", "chance_")

    def signals(self) -> list[Signal]:
        latest = [Signal("latest", 0.0, never_negative=True)] * self.dated
        return [Signal("closest", 0.5, never_negative=True), Signal("lift", 0.35, never_negative=True), *latest]

    def fit(self, table: Table, seed: int) -> None:
        weights = rater_weight(table.user_count)
        self.unit_ = float(weights @ table.user_count / max(table.user_count @ (weights > 0), 1)) or 1.0
        self.mass_ = np.zeros(table.n_items, np.float32)
        self.neighbour_, self.chance_ = (np.zeros((table.n_items, NEIGHBOURS), one) for one in (np.uint32, np.float32))
        self._renew(table, np.arange(table.n_items))

    def update(self, table: Table, change: Change) -> None:
        """An item is renewed when its reviews have grown by a tenth, and when it loses one: a link may rest on it."""
        existed, exists = (~np.isnan(values).all(axis=1) for values in (change.before, change.after))
        now = table.item_count[change.items]
        place = np.searchsorted(change.items, change.item)
        before = now - np.bincount(place[exists & ~existed], minlength=len(now))
        stale = np.not_equal(*np.floor(_RENEWALS_A_DOUBLING * np.log2(np.maximum([now, before], 0.5))))
        stale[place[existed & ~exists]] = True
        if stale.any():
            self._renew(table, change.items[stale].astype(np.int64))

    def _renew(self, table: Table, items: Array) -> None:
        def weigh(first: int, last: int) -> None:
            row, position = table.by_item.pick(items[first:last]).entries()
            weights = rater_weight(table.user_count[table.by_item.other[position]])
            self.mass_[items[first:last]] = np.bincount(row, weights, last - first) / self.unit_

        def link(first: int, last: int) -> None:
            learnt, sums = (self.mass_, self.neighbour_, self.chance_), accumulator("items", table.n_items)
            _link(table.by_user, table.by_item, self.unit_, items[first:last], *learnt, sums)

        for step in (weigh, link):
            in_parallel(step, len(items), _ITEMS_A_BLOCK)

    def retrieve(self, table: Table, histories: Histories, search: Search) -> Array:
        search = Search(_PLACES_A_CANDIDATE * search.size, *search[1:])
        return strongest_targets(histories, histories.item.reshape(-1, 1), self.neighbour_, self.chance_, search)

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        """The strongest single link, less one rater for luck; and the log of the mean chance over the item's share."""
        sums = accumulator("links", 4 * table.n_items).keys[: 4 * table.n_items].reshape(-1, 4)
        _gather(self.mass_, self.neighbour_, self.chance_, histories, candidates, out, sums)
        np.log1p(out[1:], out=out[1:])
        out[2:] -= out[1]


@kernel(fastmath=True)
def _gather(
    mass: Array, neighbour: Array, chance: Array, histories: Histories, candidates: Candidates, out: Array, sums: Array
) -> None:
    """`sums` (items, 4) is scratch. Every link is added without a branch, and only the candidates' rows are cleared."""
    weights, damping = histories.weights, np.float32(DAMPING)
    for user in range(len(histories.user)):
        pairs = range(candidates.bounds[user], candidates.bounds[user + 1])
        for pair in pairs:
            for column in range(4):
                sums[candidates.item[pair], column] = 0
        count = np.float32(histories.bounds[user + 1] - histories.bounds[user])
        for entry in range(histories.bounds[user], histories.bounds[user + 1]):
            source, weight, latest = np.uint32(histories.item[entry]), weights[ALL, entry], weights[-1, entry]
            luck = np.float32(1) / (mass[source] + damping)
            for link in range(NEIGHBOURS):
                target, amount = neighbour[source, link], chance[source, link]
                sums[target, 0] = max(sums[target, 0], weight * (amount - luck))
                sums[target, 1] += weight * amount
                sums[target, 2] += latest * amount
        for pair in pairs:
            item = candidates.item[pair]
            out[0, pair] = sums[item, 0] * count * np.float32(10) / np.sqrt(np.sqrt(mass[item] + damping))
            for kind in range(1, len(out)):
                out[kind, pair] = sums[item, kind] * np.float32(0.2) / candidates.share[pair]


@kernel(fastmath=True)
def _link(
    by_user: Rows,
    by_item: Rows,
    unit: float,
    items: Array,
    mass: Array,
    neighbour: Array,
    chance: Array,
    sums: Accumulator,
) -> None:
    (totals, codes, keys), damping = sums, np.float32(DAMPING)
    for item in items:
        count, stride = as_int(0), (by_item.stop[item] - by_item.start[item]) // MOST_RATERS + 1
        for position in range(by_item.start[item], by_item.stop[item], stride):
            first, last = by_user.start[by_item.other[position]], by_user.stop[by_item.other[position]]
            weight = np.float32(stride * rater_weight(last - first) / unit)
            if weight > 0:
                count = add(sums, count, by_user.other, first, last, weight)
        totals[item] = 0
        for at in range(count):
            keys[at], totals[codes[at]] = totals[codes[at]] / np.sqrt(mass[codes[at]] + damping), 0
        kept = keep_largest(codes, keys, count, as_int(NEIGHBOURS))
        for at in range(NEIGHBOURS):
            neighbour[item, at] = codes[at] if at < kept else 0
            chance[item, at] = (
                keys[at] * np.sqrt(mass[codes[at]] + damping) / (mass[item] + damping) if at < kept else 0
            )
