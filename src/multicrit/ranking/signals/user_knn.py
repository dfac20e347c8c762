"""The items of the users who have most in common with a user, found by two hops over the live table."""

from typing import Any

import numpy as np

from multicrit.algorithms.accumulator import Accumulator, accumulator, add, as_int, keep_largest
from multicrit.algorithms.passes import Run
from multicrit.compute import Array, inner_kernel, kernel
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Signal
from multicrit.ranking.signals.histories import Histories

NEIGHBOURS = 40
VISITS = 1500  # reviews read in search of neighbours
LONGEST_ROW = 2000  # a user with more reviews is nobody's neighbour
_FEW_RATERS = 32


@inner_kernel()
def rater_weight(reviews: Any) -> Any:
    """Sharing an item with someone who reviews everything says little; someone with one review has nothing to add."""
    root = np.sqrt(reviews + 5.0)
    return ((reviews > 1) & (reviews <= LONGEST_ROW)) / (root * np.sqrt(root))


class UserKnn(Block):
    """User-kNN with case amplification (Breese, Heckerman and Kadie, 1998). A new review counts at once.

        closeness(u, v) = rater_weight(v) × Σ over the items j that both reviewed: 1 / (raters(j) + 1)^¼
        score(u, i) ∝ Σ closeness(u, v)³ over those of the 40 closest users v who reviewed i

    A user's scores sum to 1 over the items that they have not reviewed. The work is bounded whatever the table's size.
    """

    stored = Stored("user-knn", 1, weight="weight_")
    per_user = ("weight_",)

    def signals(self) -> list[Signal]:
        return [Signal("score", 0.4, never_negative=True), Signal("lift", 0.15, never_negative=True)]

    def learn(self, run: Run, table: Table, seed: int) -> None:
        self.weight_ = rater_weight(table.user_count).astype(np.float32)

    def update(self, table: Table, change: Change) -> None:
        self.weight_[change.users] = rater_weight(table.user_count[change.users])

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        sums = accumulator("users", table.n_users), accumulator("neighbours' items", table.n_items).keys
        _score(table.by_user, table.by_item, self.weight_, histories, candidates, out[0], *sums)
        np.log1p(2.5 * out[0] / candidates.share, out=out[1])
        np.sqrt(9 * out[0], out=out[0])

    def neighbours(self, table: Table, history: Histories) -> Array:
        """The codes of one user's neighbours."""
        users = accumulator("users", table.n_users)
        return users.codes[: _find_neighbours(table.by_item, self.weight_, history, 0, users)].copy()


@kernel(fastmath=True)
def _find_neighbours(by_item: Rows, weight: Array, histories: Histories, user: int, users: Accumulator) -> int:
    """List the neighbours in `users.codes`, with their closeness in `users.keys`. Returns how many there are.

    The visits are spent on the rarest items first, to a factor of 2.
    """
    first, last = histories.bounds[user], histories.bounds[user + 1]
    count, left, waiting, fewest, most = as_int(0), VISITS, True, 0, _FEW_RATERS
    while left and waiting:
        waiting = False
        for entry in range(first, last):
            stop = by_item.stop[histories.item[entry]]
            raters = stop - by_item.start[histories.item[entry]]
            waiting |= raters > most
            if fewest < raters <= most and left:
                amount = np.float32(1 / np.sqrt(np.sqrt(raters + 1.0)))
                count = add(users, count, by_item.other, stop - min(raters, left), stop, amount)
                left -= min(raters, left)
        fewest, most = most, 2 * most
    totals, codes, keys = users
    for at in range(count):
        keys[at], totals[codes[at]] = totals[codes[at]] * weight[codes[at]] * (codes[at] != histories.user[user]), 0
    return keep_largest(codes, keys, count, as_int(NEIGHBOURS))


@kernel(fastmath=True)
def _score(
    by_user: Rows,
    by_item: Rows,
    weight: Array,
    histories: Histories,
    candidates: Candidates,
    scores: Array,
    users: Accumulator,
    votes: Array,
) -> None:
    """`votes` is scratch by item, of which only the cells that will be read are cleared."""
    for user in range(len(histories.user)):
        entries = range(histories.bounds[user], histories.bounds[user + 1])
        pairs = range(candidates.bounds[user], candidates.bounds[user + 1])
        for entry in entries:
            votes[histories.item[entry]] = 0
        for pair in pairs:
            votes[candidates.item[pair]] = 0
        total = 1e-30
        for at in range(_find_neighbours(by_item, weight, histories, user, users)):
            start, stop = by_user.start[users.codes[at]], by_user.stop[users.codes[at]]
            amount = users.keys[at] * users.keys[at] * users.keys[at]
            for position in range(np.uint64(start), np.uint64(stop)):
                votes[np.uint32(by_user.other[position])] += amount
            total += amount * (stop - start)
        unseen = total
        for entry in entries:
            unseen -= votes[histories.item[entry]]
        for pair in pairs:
            scores[pair] = votes[candidates.item[pair]] / max(unseen, 0.01 * total)
