"""The same ratings for every user."""

from dataclasses import dataclass

import numpy as np

from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.means import DampedMeans


@dataclass(eq=False)
class ItemMeans(Predictor):
    """The item's damped mean in each column, whoever asks."""

    stored = Stored("item-means", 1, means="means_")

    def fit(self, table: Table, seed: int) -> None:
        self.means_ = DampedMeans()
        self.means_.fit(table, seed)

    def update(self, table: Table, change: Change) -> None:
        self.means_.update(table, change)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        nobody = Pairs(table.profiles(np.array([-1], np.int32)), np.zeros_like(pairs.who), pairs.item)
        return self.means_.predict(table, nobody)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        count = int(table.item_count[pair.item[0]])
        return Notes([f"The same for every user, from its {count:,} review{'s' * (count != 1)}."], {"raters": count})
