"""How much each criterion counts in the overall rating, for a user, for an item and in the whole data."""

import numpy as np

from multicrit.aggregators.base import shares
from multicrit.aggregators.regression import Regression
from multicrit.algorithms.staleness import items_due
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Part

_PRIOR_REVIEWS = 30.0


class Emphasis(Part):
    """Regressions of the overall rating on the criteria; each user's and item's is drawn toward the whole data's."""

    per_item = ("item_coefficients_", "item_changes_")

    def fit(self, table: Table, seed: int) -> None:
        self.regression_ = Regression(prior_reviews=_PRIOR_REVIEWS)
        self.regression_.fit(table, seed)
        self.item_coefficients_ = self.regression_.fit_rows(table, table.by_item)
        self.item_changes_ = np.zeros(table.n_items, np.int32)

    def update(self, table: Table, change: Change) -> None:
        due = items_due(self.item_changes_, table, change)
        if len(due):
            self.item_coefficients_[due] = self.regression_.fit_rows(table, table.by_item.pick(due))

    def coefficients(self, table: Table, pairs: Pairs) -> tuple[Array, Array, Array]:
        """The whole data's (1 + criteria,), and each pair's user's and item's (pairs, 1 + criteria). See `linear`."""
        usual = self.regression_.coefficients_
        known = (pairs.item >= 0) & (table.item_count[pairs.item] > 0)
        user = self.regression_.fit_rows(table, pairs.profiles.rows)[pairs.who]
        return usual, user, np.where(known[:, None], self.item_coefficients_[pairs.item], usual)

    def slopes(self, table: Table, pair: Pairs) -> Array:
        """For one pair, the overall's move over each criterion's, both as shares of their scales; never negative."""
        usual, user, item = self.coefficients(table, pair)
        return np.maximum(user + item - usual, 0)[0, 1:]

    def weights(self, table: Table, pair: Pairs) -> Array:
        return shares(self.slopes(table, pair))
