"""The evidence that a user will pick an item, kept up to date with the table."""

import numpy as np

from multicrit.algorithms import directions, links, pick_rate, votes
from multicrit.algorithms.tally import kept_tally
from multicrit.compute import Array
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Part

_TELLING = 4  # with so few raters left, an item's direction would tell of one who has gone
_RARE = 20  # up to this many raters, an item's links follow every review
_SETTLED = 1024  # up to this many, they are renewed whenever its reviews double
_REVIEWS_A_BLOCK = 1 << 18


class PickSignals(Part):
    """What `algorithms.pick_rate.signals` reads. Of a user it keeps one number, which their review count sets."""

    per_user = ("user_weight_",)
    per_item = ("item_weight_", "praise_", "directions_", "firmness_", "mass_", "source_", "together_", "pull_")

    def fit(self, table: Table, seed: int) -> None:
        self.user_weight_ = votes.user_weights(table.user_count)
        self.item_weight_ = votes.item_weights(table.item_count)
        self._fit_praise(table)
        self.directions_, self.firmness_ = directions.item_directions(table.by_user, table.item_count, seed)
        self.unit_ = (
            float(self.user_weight_ @ table.user_count / max(table.user_count @ (self.user_weight_ > 0), 1)) or 1.0
        )
        self.mass_, self.source_, self.together_, self.pull_ = links.no_links(table.n_items)
        links.relink(self.graph(table), self.unit_, np.arange(table.n_items, dtype=np.int32), self._links())

    def _fit_praise(self, table: Table) -> None:
        item, position = table.by_item.entries()
        blocks = np.array_split(position, len(position) // _REVIEWS_A_BLOCK + 1)
        ratings = np.concatenate([_mean_rating(table, table.by_item.values.take(block, axis=0)) for block in blocks])
        self.reviews_ = len(ratings)
        self.rating_mean_ = float(ratings.mean()) if len(ratings) else 0.0
        self.rating_spread_ = max(float(ratings.std()) if len(ratings) else 0.0, 0.05)
        self.praise_ = np.bincount(item, self._standardised(ratings), table.n_items).astype(float)

    def _standardised(self, ratings: Array) -> Array:
        return (ratings - self.rating_mean_) / self.rating_spread_

    def update(self, table: Table, change: Change) -> None:
        both = self._standardised(_mean_rating(table, np.concatenate([change.before, change.after]))).reshape(2, -1)
        existed, exists = given = ~np.isnan(both)
        before, after = np.where(given, both, 0)
        counts = table.item_count[change.items]
        np.add.at(self.praise_, change.item, after - before)
        for learnt in (self.praise_, self.firmness_):
            learnt[change.items[counts == 0]] = 0
        self.reviews_ += int(exists.sum() - existed.sum())
        self.user_weight_[change.users] = votes.user_weights(table.user_count[change.users])
        self.item_weight_[change.items] = votes.item_weights(counts)
        self._renew_items(table, change.items, np.searchsorted(change.items, change.item), existed, exists)

    def _renew_items(self, table: Table, items: Array, place: Array, existed: Array, exists: Array) -> None:
        """`place` gives each changed review's position among the `items`."""
        gained, lost = (
            np.bincount(place[kind], minlength=len(items)) for kind in (exists & ~existed, existed & ~exists)
        )
        now = table.item_count[items]
        before = now - gained + lost
        doubled = (np.frexp(now)[1] > np.frexp(before)[1]) & (before < _SETTLED)
        moved = doubled | ((gained + lost > 0) & (now <= _RARE))
        # A fitted direction is better than a folded one, even when it is out of date.
        if (folded := (moved & (self.firmness_[items] == 0)) | ((lost > 0) & (now <= _TELLING))).any():
            directions.fold_in(table.by_user, table.by_item, items[folded].astype(np.int32), self.directions_)
        # A link may rest on one user alone, so none may outlive a forgotten user.
        if (stale := moved | (lost > 0)).any():
            links.relink(self.graph(table), self.unit_, items[stale].astype(np.int32), self._links())

    def graph(self, table: Table) -> votes.Graph:
        return votes.Graph(table.by_user, table.by_item, self.user_weight_, self.item_weight_, table.span)

    def catalogue(self, table: Table) -> pick_rate.Catalogue:
        return pick_rate.Catalogue(
            table.item_count, self.praise_, self.directions_, self.firmness_, self._links(), self.reviews_
        )

    def _links(self) -> links.Links:
        return links.Links(self.mass_, self.source_, self.together_, self.pull_)

    def of(self, table: Table, rows: Rows, bounds: Array, item: Array, vote: Array | None = None) -> Array:
        """The signals (pairs, SIGNALS) of row r with `item[bounds[r]:bounds[r + 1]]`, given their votes if known."""
        if vote is None:
            vote = votes.votes_for(self.graph(table), rows, bounds, item)
        seen = kept_tally("items", table.n_items).totals
        return pick_rate.signals(self.catalogue(table), rows, bounds, item, vote, seen)


def _mean_rating(table: Table, values: Array) -> Array:
    """Each review's mean rating, with every scale brought to 0..1; NaN for an absent review."""
    given = ~np.isnan(values)
    count = given @ np.ones(len(table.span))
    return np.where(given, values - table.low, 0) @ (1 / table.span) / np.where(count, count, np.nan)
