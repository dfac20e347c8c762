"""Users' reviews as implicit feedback: items with confidence weights (Hu, Koren and Volinsky, 2008)."""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms.accumulator import accumulator, as_int, keep_largest
from multicrit.compute import Array, kernel
from multicrit.data.table import Profiles, Rows, Table

ALL, LATEST = 0, 1
LATEST_REVIEWS = 5
LEAST_WEIGHT = 0.1  # of a review at the bottom of the scale
_EARLIER_WEIGHT = 0.01  # among the latest, of an earlier review
_FULL_HEIGHT = 0.5  # of the way from the bottom of the scale to a liked rating


class Histories(NamedTuple):
    """User u has the entries `bounds[u]:bounds[u + 1]`, and each row of `weights` sums to 1 over them.

    In the row `ALL`, a review counts fully unless its rating is low, so lists lead away from what a user hated. The
    row `LATEST`, which only dated ratings have, is the same over the user's latest reviews.
    """

    user: Array  # int32 (users,): the code in the table, or -1
    bounds: Array  # int64 (users + 1,)
    item: Array  # int32 (entries,)
    weights: Array  # float32 (1 or 2, entries)

    @classmethod
    def of(cls, table: Table, profiles: Profiles, like: float, dated: bool) -> Histories:
        rows = table.picks_of(profiles)
        rows = Rows(np.ascontiguousarray(rows.start), np.ascontiguousarray(rows.stop), *rows[2:])  # one signature
        bounds = np.zeros(len(rows.start) + 1, np.int64)
        np.add.accumulate(rows.stop - rows.start, out=bounds[1:])
        item, weights = np.empty(bounds[-1], np.int32), np.empty((1 + dated, bounds[-1]), np.float32)
        _, codes, keys = accumulator("items", table.n_items)
        low, rise = table.low[0], _FULL_HEIGHT * (like - table.low[0])
        _weigh(rows, bounds, low, rise, item, weights, codes, keys)
        return cls(np.array(profiles.code, np.int32), bounds, item, weights)

    def one_by_one(self) -> Histories:
        """Each entry of one user, as the whole history of that user."""
        count = len(self.item)
        return Histories(self.user.repeat(count), np.arange(count + 1), self.item, np.ones_like(self.weights))


@kernel
def _weigh(
    rows: Rows, bounds: Array, low: float, rise: float, item: Array, weights: Array, codes: Array, keys: Array
) -> None:
    for user in range(len(bounds) - 1):
        first, count, start, newest = bounds[user], bounds[user + 1] - bounds[user], rows.start[user], -np.inf
        for at in range(count):
            item[first + at] = rows.other[start + at]
            height = (rows.values[start + at, 0] - low) / rise  # a blank, being NaN, counts fully
            weights[ALL, first + at] = LEAST_WEIGHT + (1 - LEAST_WEIGHT) * height * height if height < 1 else 1
            if rows.time[start + at] > newest:
                newest = rows.time[start + at]
        if len(weights) > LATEST:
            for at in range(count):
                age = 0 if rows.time[start + at] == newest else newest - rows.time[start + at]
                codes[at], keys[at] = at, 1 / (1 + age) if age >= 0 else 0
                weights[LATEST, first + at] = _EARLIER_WEIGHT * weights[ALL, first + at]
            for at in range(keep_largest(codes, keys, count, as_int(LATEST_REVIEWS))):
                weights[LATEST, first + codes[at]] = weights[ALL, first + codes[at]]
        for kind in range(len(weights)):
            total = 0.0
            for at in range(first, first + count):
                total += weights[kind, at]
            for at in range(first, first + count):
                weights[kind, at] /= total
