"""What an aggregator must do."""

from typing import ClassVar

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Pairs, Table
from multicrit.parts import Names, Notes, Part
from multicrit.predictors.base import Predictor


class Aggregator(Part):
    """The second step of a method: from criteria to the overall rating. Only `combine` has to be written."""

    calibrates: ClassVar[bool] = False

    def pair_with(self, predictor: Predictor) -> None:
        """Called when the two steps are put together, before fitting and on loading."""

    def combine(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        """The overall rating (pairs,) from criteria (pairs, criteria), each on its own scale.

        A criterion is NaN where a review left it blank, but every row has at least one. Users may have no reviews and
        items may be -1. A NaN in the result is replaced by the model's fallback.
        """
        raise NotImplementedError

    def calibrate(self, table: Table, pairs: Pairs, predicted: Array, overall: Array) -> None:
        """Called after `fit` if `calibrates`, with predictions (pairs, 1 + criteria) of held-out overall ratings."""

    def combine_predicted(self, table: Table, pairs: Pairs, predicted: Array) -> Array:
        """The overall rating from a predictor's estimates (pairs, 1 + criteria), which are smoother than reviews."""
        return self.combine(table, pairs, predicted[:, 1:])

    def weights(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        """Each criterion's share (pairs, criteria) in the overall rating, summing to 1.

        By default, its share of how far `combine` moves when the criterion moves by a tenth of its scale.
        """
        moves = np.empty_like(criteria, float)
        for criterion, nudge in enumerate(np.diag(table.span[1:] / 20)):
            above, below = (self.combine(table, pairs, criteria + sign * nudge) for sign in (1, -1))
            moves[:, criterion] = np.abs(above - below)
        return shares(np.nan_to_num(moves))

    def describe(self, table: Table, pair: Pairs, criteria: Array, names: Names) -> Notes:
        """How one pair's criteria (1, criteria) were combined."""
        return Notes([], {})


def shares(amounts: Array) -> Array:
    """Non-negative amounts scaled to sum to 1 along the last axis; equal shares where all are 0."""
    total = amounts.sum(axis=-1, keepdims=True)
    return np.where(total > 0, amounts / np.where(total > 0, total, 1), 1 / max(amounts.shape[-1], 1))
