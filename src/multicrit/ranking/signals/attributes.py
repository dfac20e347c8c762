"""Whether an item is of the kinds that a user picks."""

import numpy as np

from multicrit.algorithms.accumulator import accumulator
from multicrit.algorithms.passes import Run
from multicrit.algorithms.top_k import top_k_by_group
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Search, Signal, strongest_targets
from multicrit.ranking.signals.histories import ALL, LATEST, LATEST_REVIEWS, Histories

SMOOTH, SHARP = 60.0, 6.0  # how many of everyone's reviews a user's are mixed with
_ITEMS_A_VALUE = 32


class AttributeLifts(Block):
    """For each attribute, the log of how much more often this user picks the item's value than everyone does.

    That is a naive Bayes profile with Dirichlet smoothing (Pazzani and Billsus, 1997): heavily smoothed, lightly
    smoothed, and over the latest reviews. Tags give their mean. Each value keeps its most reviewed items, to retrieve.
    """

    stored = Stored("attribute-lifts", 1, count="count_", share="share_", items="items_", strength="strength_")

    def signals(self) -> list[Signal]:
        kinds = [("smooth", 0.3), ("sharp", 0.0), *[("latest", 0.0)] * self.dated]
        return [Signal(f"{kind} {attribute}", usual) for kind, usual in kinds for attribute in range(self.count_)]

    def learn(self, run: Run, table: Table, seed: int) -> None:
        features = table.features
        self.count_ = len(features.is_number)
        reviews = np.bincount(
            features.value.ravel(), table.item_count.repeat(len(features.attribute)), features.n_values
        )
        self.share_ = ((reviews + 1) / (table.item_count.sum() + 1)).astype(np.float32)
        self.items_, self.strength_ = (np.zeros((len(reviews), _ITEMS_A_VALUE), one) for one in (np.uint32, np.float32))
        self._index(table, np.arange(1, features.n_values))

    def update(self, table: Table, change: Change) -> None:
        row, slot = np.nonzero(table.features.value[change.items])
        item, value = change.items[row], table.features.value[change.items[row], slot]
        listed = ((self.items_[value] == item[:, None]) & (self.strength_[value] > 0)).any(axis=1)
        due = ~listed & (self._strength(table, item, value) > 1.25 * self.strength_[value, -1])
        if due.any():
            self.items_, self.strength_ = self.items_.copy(), self.strength_.copy()
            self._index(table, value[due])

    def _strength(self, table: Table, item: Array, value: Array) -> Array:
        """In proportion to the item's share of the value's reviews."""
        return (table.item_count[item] + 1) / self.share_[value]

    def _index(self, table: Table, values: Array) -> None:
        wanted = np.zeros(len(self.share_), bool)
        wanted[values], self.items_[values], self.strength_[values] = True, 0, 0
        item, slot = np.nonzero(wanted[table.features.value])
        order = np.argsort(table.features.value[item, slot])
        item, value = item[order], table.features.value[item[order], slot[order]]
        strength = self._strength(table, item, value)
        best, rank = top_k_by_group(value, strength, item, _ITEMS_A_VALUE)
        self.items_[value[best], rank - 1], self.strength_[value[best], rank - 1] = item[best], strength[best]

    def retrieve(self, table: Table, histories: Histories, search: Search) -> Array:
        values = table.features.value.take(histories.item, axis=0)
        return strongest_targets(histories, values, self.items_, self.strength_, search)

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        features, kinds = table.features, 2 + self.dated
        lifts = accumulator("values", kinds * len(self.share_)).totals[: kinds * len(self.share_)].reshape(-1, kinds)
        out = out.reshape(kinds, self.count_, -1)
        _lifts(features.value, features.attribute, self.share_, histories, candidates, out, lifts)
        out[1] -= out[0]


@kernel(fastmath=True)
def _lifts(
    value: Array, attribute: Array, share: Array, histories: Histories, candidates: Candidates, out: Array, lifts: Array
) -> None:
    """`lifts` (values, kinds) is scratch, zero before and after.

    It first holds a user's counts, negated, and then how far each lift is above that of a value that they never picked.
    """
    kinds, slots, never = len(out), len(attribute), np.empty(3, np.float32)
    for user in range(len(histories.user)):
        entries = range(histories.bounds[user], histories.bounds[user + 1])
        reviews, damping = (len(entries), len(entries), min(len(entries), LATEST_REVIEWS)), (SMOOTH, SHARP, SMOOTH)
        for kind in range(kinds):
            never[kind] = -np.log(1 + reviews[kind] / damping[kind])
            for entry in entries:
                for slot in range(slots):
                    weight = histories.weights[LATEST if kind == 2 else ALL, entry]
                    lifts[value[histories.item[entry], slot], kind] -= reviews[kind] * weight
        for entry in entries:
            for slot in range(slots):
                own = value[histories.item[entry], slot]
                for kind in range(kinds):
                    if lifts[own, kind] < 0:
                        lifts[own, kind] = np.log(1 - lifts[own, kind] / (share[own] * damping[kind]))
        for pair in range(candidates.bounds[user], candidates.bounds[user + 1]):
            tags = 0
            for slot in range(slots):
                tags = tags + 1 if slot and attribute[slot] == attribute[slot - 1] else 1
                own = value[candidates.item[pair], slot]
                if own:  # an attribute's blank slots are its last
                    for kind in range(kinds):
                        mean = out[kind, attribute[slot], pair]
                        out[kind, attribute[slot], pair] += (lifts[own, kind] + never[kind] - mean) / np.float32(tags)
        for entry in entries:
            for slot in range(slots):
                for kind in range(kinds):
                    lifts[value[histories.item[entry], slot], kind] = 0
