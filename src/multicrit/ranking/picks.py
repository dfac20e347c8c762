"""The chance that a user's next review is of an item, which is what makes a list worth showing."""

import numpy as np

from multicrit.algorithms import directions, pick_rate, votes
from multicrit.compute import Array, one_blas_thread
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Names, Notes, Part
from multicrit.ranking.pick_lesson import hold_out, learn_weights
from multicrit.ranking.pick_signals import PickSignals

_SPARE_CANDIDATES = 60
_FOLDED_SHARE = 0.005  # so few held-out reviews are folded back in, which saves large data a second fit
_DRIVERS_SHOWN = 10


class Picks(Part):
    """chance = 1 − exp(−rate), where log(rate) is a weighted sum of signals; a user with no reviews gets popularity.

    The signals are the votes of the user's neighbours (`algorithms.votes`), the item's links with the user's items
    (`algorithms.links`), how well it suits their taste (`algorithms.directions`), and its popularity and ratings.
    Every answer rests on the profile's rows and the live table, so a history or a new review counts at once.
    """

    def fit(self, table: Table, seed: int) -> None:
        with one_blas_thread():
            random = np.random.default_rng(seed)
            rest, held = hold_out(table, random)
            self.signals_ = PickSignals()
            self.signals_.fit(rest, seed)
            self.weights_ = learn_weights(rest, self.signals_, held, random)
            if len(held.item) > _FOLDED_SHARE * table.item_count.sum():
                self.signals_.fit(table, seed)
            else:
                self.signals_.update(table, held)

    def update(self, table: Table, change: Change) -> None:
        self.signals_.update(table, change)

    def best(self, table: Table, profiles: Profiles, k: int, allowed: Array) -> tuple[Pairs, Array]:
        """Each profile's k likeliest items among the allowed and unseen, best first, and their chances.

        They are the best of a longer shortlist by votes, so the work does not grow with the catalogue.
        """
        rows, size = _contiguous(profiles.rows), min(k + k // 2 + _SPARE_CANDIDATES, table.n_items)
        item, vote = votes.shortlists(self.signals_.graph(table), rows, size, allowed)
        bounds = np.arange(len(item) + 1) * size
        chance = self._chances(table, rows, bounds, item.ravel(), vote.ravel()).reshape(item.shape)
        chance[item < 0] = 0
        order = np.argsort(-chance, axis=1)[:, :k] + bounds[:-1, None]
        order = order[item.ravel()[order] >= 0]
        return Pairs(profiles, (order // size).astype(np.int32), item.ravel()[order]), chance.ravel()[order]

    def chance(self, table: Table, pairs: Pairs) -> Array:
        """The chance of each pair, always above 0. An item that the user has reviewed gets no votes."""
        return self._chances(table, _contiguous(pairs.profiles.rows), pairs.bounds(), np.array(pairs.item, np.int32))

    def _chances(self, table: Table, rows: Rows, bounds: Array, item: Array, vote: Array | None = None) -> Array:
        return pick_rate.chances(self.weights_, rows, bounds, self.signals_.of(table, rows, bounds, item, vote))

    def drivers(self, table: Table, pair: Pairs) -> tuple[Array, Array, int]:
        """For one pair: the user's past items, what each adds to log(rate), and how many neighbours vote for the item.

        The contributions sum to all the terms of log(rate) that depend on which items the user reviewed.
        """
        row, item = _contiguous(pair.profiles.rows.pick(pair.who)), int(pair.item[0])
        past = row.other[row.start[0] : row.stop[0]]
        if item < 0 or not len(past):
            return past, np.zeros(len(past)), 0
        shares, voters = votes.credit(self.signals_.graph(table), row, item)
        (signal,) = self.signals_.of(table, row, np.arange(2), np.array([item], np.int32))
        (weights,) = pick_rate.knot_shares(row) @ self.weights_
        return (
            past,
            pick_rate.contributions(self.signals_.catalogue(table), weights, signal, past, shares, item),
            voters,
        )

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        past, contributions, voters = self.drivers(table, pair)
        strongest = np.argsort(-contributions, kind="stable")[:_DRIVERS_SHOWN]
        strongest = strongest[contributions[strongest] > 0]
        sentences = []
        if len(strongest) and contributions.sum() > 0:
            titles = ", ".join(names.title(item) for item in past[strongest[:3]])
            sentences.append(f"It is a likelier pick because this user reviewed {titles}.")
        if voters:
            sentences.append(f"{voters} of the users with the most items in common with this one reviewed it.")
        details = {
            "pick_chance": float(self.chance(table, pair)[0]),
            "pick_neighbours": voters,
            "pick_contribution": float(contributions.sum()),
            "past_items": [
                {"item": names.item(past[at]), "contribution": float(contributions[at])} for at in strongest
            ],
        }
        return Notes(sentences, details)

    def similarity(self, table: Table, item: int) -> Array:
        """For every item, from 0 to 1: the damped cosine of its raters with this item's, times the match in taste."""
        raters = table.by_user.pick(table.by_item.other[table.by_item.start[item] : table.by_item.stop[item]])
        common = np.bincount(raters.other[raters.entries()[1]], minlength=table.n_items).astype(float)
        linked = np.flatnonzero(common)
        counts = table.item_count + directions.DAMPING
        match = (2 + self.signals_.directions_[linked] @ self.signals_.directions_[item]) / 4
        common[linked] *= match.clip(0.01, 1) / np.sqrt(counts[linked] * counts[item])
        return common


def _contiguous(rows: Rows) -> Rows:
    """Strided rows would make every kernel compile a second time."""
    return Rows(np.ascontiguousarray(rows.start), np.ascontiguousarray(rows.stop), *rows[2:])
