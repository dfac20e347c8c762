"""The fallback for pairs that a method knows nothing about."""

import numpy as np

from multicrit.algorithms.passes import ITEMS, Run
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table, row_totals
from multicrit.parts import InPasses, Stored
from multicrit.predictors.base import Estimate, Predictor

_DAMPING = 5.0


class DampedMeans(InPasses, Predictor):
    """In each column: the mean, plus the user's and the item's mean deviation, each damped by five average reviews.

    Only counts and sums are kept, so an update gives exactly what a refit would.
    """

    per_item = ("item_counts_", "item_sums_")
    stored = Stored(
        "damped-means", 1, item_counts="item_counts_", item_sums="item_sums_", counts="counts_", sums="sums_"
    )

    def learn(self, run: Run, table: Table, seed: int) -> None:
        (self.item_counts_, self.item_sums_), _ = run(ITEMS, lambda rows, *_: (row_totals(rows), ()), (), ())
        self.counts_, self.sums_ = self.item_counts_.sum(axis=0), self.item_sums_.sum(axis=0)

    def update(self, table: Table, change: Change) -> None:
        was_blank, is_blank = np.isnan(change.before), np.isnan(change.after)
        counts = was_blank.astype(float) - is_blank
        sums = np.where(is_blank, 0, change.after).astype(float) - np.where(was_blank, 0, change.before)
        np.add.at(self.item_counts_, change.item, counts)
        np.add.at(self.item_sums_, change.item, sums)
        self.counts_, self.sums_ = self.counts_ + counts.sum(axis=0), self.sums_ + sums.sum(axis=0)

    def totals(self, items: Array | None) -> tuple[Array, Array]:
        """As `Method.totals`."""
        return (self.counts_, self.sums_) if items is None else (self.item_counts_[items], self.item_sums_[items])

    def means(self, table: Table) -> Array:
        """Each column's mean; the middle of its scale if it has no ratings."""
        return np.where(self.counts_ > 0, self.sums_ / np.maximum(self.counts_, 1), (table.low + table.high) / 2)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """For any pairs, known or not, and never NaN."""
        means = self.means(table)
        counts, sums = row_totals(pairs.profiles.rows)
        values = (means + (sums - counts * means) / (counts + _DAMPING))[pairs.who]
        known = (pairs.item >= 0)[:, None]
        counts, sums = known * self.item_counts_[pairs.item], known * self.item_sums_[pairs.item]
        values += (sums - counts * means) / (counts + _DAMPING)
        if not self.counts_[0] and table.n_criteria:
            values[:, 0] = table.on_overall_scale(values[:, 1:]).mean(axis=1)
        return Estimate(values, counts)
