"""What a predictor must do."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.item_similarity import adjusted_cosine
from multicrit.compute import Array
from multicrit.data.table import Pairs, Table
from multicrit.parts import Names, Notes, Part


class Estimate(NamedTuple):
    """Predicted ratings of some pairs."""

    values: Array  # float64 (pairs, 1 + criteria), the overall first, each on its own scale; NaN where unknown
    support: Array  # the same shape: how many reviews each value rests on; 0 where it is a fallback
    extras: Mapping[str, Array] = MappingProxyType({})  # further result columns, each (pairs,)

    @classmethod
    def of_overall(cls, table: Table, overall: Array, support: Array) -> Estimate:
        """An estimate of the overall rating (pairs,) that leaves the criteria to the model's fallback."""
        shape = len(overall), len(table.scales)
        estimate = cls(np.full(shape, np.nan), np.zeros(shape))
        estimate.values[:, 0], estimate.support[:, 0] = overall, support
        return estimate


class Predictor(Part):
    """The first step of a method: from a user and an item to a rating in each column."""

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """Predict pairs whose user and item both have reviews. Other profiles may be empty.

        Leave NaN where there is no evidence, and in columns that this predictor does not cover: the model fills those
        in and clips everything to the scales. Unless `pairs.profiles.stored`, work from the profiles' rows. Several
        threads call this at once, each with its own users.
        """
        raise NotImplementedError

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        """The evidence behind one pair's prediction."""
        return Notes([], {})

    def item_similarity(self, table: Table, item: int) -> Array:
        """How alike each item is to this one; by default, in how the same users rate them."""
        return adjusted_cosine(table, item)
