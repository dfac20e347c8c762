"""The items that reviewers of a user's items have also reviewed."""

from functools import partial

import numpy as np

from multicrit.algorithms.accumulator import Accumulator, accumulator, add, as_int, keep_largest
from multicrit.algorithms.passes import ITEMS, Arrays, Run
from multicrit.compute import Array, kernel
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

    def learn(self, run: Run, table: Table, seed: int) -> None:
        weights = rater_weight(table.user_count)
        self.unit_ = float(weights @ table.user_count / max(table.user_count @ (weights > 0), 1)) or 1.0
        (self.mass_,), _ = run(ITEMS, partial(_masses, self.unit_), (), (table.user_count,))
        codes, others = np.arange(table.n_items, dtype=np.int32), (*table.picks[:3], self.mass_)
        (self.neighbour_, self.chance_), _ = run(ITEMS, partial(_links, self.unit_), (codes,), others)

    def update(self, table: Table, change: Change) -> None:
        """An item is renewed when its reviews have grown by a tenth, and when it loses one: a link may rest on it."""
        existed, exists = (~np.isnan(values).all(axis=1) for values in (change.before, change.after))
        now = table.item_count[change.items]
        place = np.searchsorted(change.items, change.item)
        before = now - np.bincount(place[exists & ~existed], minlength=len(now))
        stale = np.not_equal(*np.floor(_RENEWALS_A_DOUBLING * np.log2(np.maximum([now, before], 0.5))))
        stale[place[existed & ~exists]] = True
        if stale.any():
            items = change.items[stale].astype(np.int32)
            rows, others = table.by_item.pick(items), (*table.picks[:3], self.mass_)
            (self.mass_[items],), _ = _masses(self.unit_, rows, (), (table.user_count,))
            (self.neighbour_[items], self.chance_[items]), _ = _links(self.unit_, rows, (items,), others)

    def raters_in_common(self, item: int) -> Array:
        """About how many each item shares with this one; 0 for all but its neighbours."""
        return np.bincount(self.neighbour_[item], self.chance_[item] * (self.mass_[item] + DAMPING), len(self.mass_))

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


def _masses(unit: float, rows: Rows, _: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    row, position = rows.entries()
    mass = np.bincount(row, rater_weight(other[0][rows.other[position]]), len(rows.start)) / unit
    return (mass.astype(np.float32),), ()


def _links(unit: float, rows: Rows, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    """From the items' codes; and from every user's picks, and every item's mass."""
    neighbour, chance = (np.zeros((len(rows.start), NEIGHBOURS), one) for one in (np.uint32, np.float32))
    start, stop, picked, mass = other
    _link(rows, own[0], start, stop, picked, mass, unit, neighbour, chance, accumulator("items", len(mass)))
    return (neighbour, chance), ()


@kernel(fastmath=True)
def _link(
    raters: Rows,
    items: Array,
    start: Array,
    stop: Array,
    picked: Array,
    mass: Array,
    unit: float,
    neighbour: Array,
    chance: Array,
    sums: Accumulator,
) -> None:
    (totals, codes, keys), damping = sums, np.float32(DAMPING)
    for row in range(len(items)):
        count, stride = as_int(0), (raters.stop[row] - raters.start[row]) // MOST_RATERS + 1
        for position in range(raters.start[row], raters.stop[row], stride):
            first, last = start[raters.other[position]], stop[raters.other[position]]
            weight = np.float32(stride * rater_weight(last - first) / unit)
            if weight > 0:
                count = add(sums, count, picked, first, last, weight)
        totals[items[row]] = 0
        for at in range(count):
            keys[at], totals[codes[at]] = totals[codes[at]] / np.sqrt(mass[codes[at]] + damping), 0
        for at in range(keep_largest(codes, keys, count, as_int(NEIGHBOURS))):
            neighbour[row, at] = codes[at]
            chance[row, at] = keys[at] * np.sqrt(mass[codes[at]] + damping) / (mass[items[row]] + damping)
