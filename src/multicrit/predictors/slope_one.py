"""Slope One with no item × item matrix: one item's deviations from all others are summed when they are needed."""

from dataclasses import dataclass

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Rows, Table, row_means
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor


@dataclass(eq=False)
class SlopeOnePredictor(Predictor):
    """Slope One (Lemire and Maclachlan, 2005): r̂(u,i) = mean(u) + the mean of dev(i,j) over u's items j.

    dev(i,j) is the mean of r(v,i) − r(v,j) over the users who rated both, and items j with no such user are left out.
    Nothing is learnt ahead, so an update gives exactly what a refit would.
    """

    stored = Stored("slope-one", 1)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        deviations, support = _mean_deviations(table, pairs)
        means = row_means(pairs.profiles.rows)
        return Estimate.of_overall(table, means[pairs.who, 0] + deviations, support)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        deviation, count = (values.item() for values in _mean_deviations(table, pair))
        deviation *= -1 if table.scales[0].lower_is_better else 1
        sentence = f"Others rate it {deviation:+z.2f} against {count:,.0f} of the items that this user has rated."
        return Notes([sentence], {"deviation": deviation, "items_compared": int(count)})


def _mean_deviations(table: Table, pairs: Pairs) -> tuple[Array, Array]:
    """For each pair (u, i): the mean of dev(i, j) over u's items j that share a rater with i, and how many those are.

    dev(i, j) is the mean of r(v,i) − r(v,j) over the users v who gave both an overall rating. It is antisymmetric, so
    it can be summed outward from the items asked about or from the users' own, and the side with fewer items is taken.
    """
    owner, position = pairs.profiles.rows.entries()
    rated = ~np.isnan(pairs.profiles.rows.values[position, 0])
    own = owner[rated], pairs.profiles.rows.other[position[rated]]
    asked = pairs.who, pairs.item
    from_asked = len(np.unique(asked[1])) <= len(np.unique(own[1]))
    (who, item), (far_who, far_item) = (asked, own) if from_asked else (own, asked)
    far_bounds = np.searchsorted(far_who, np.arange(len(pairs.profiles.code) + 1))
    order = np.argsort(item, kind="stable")
    totals, scratch = np.zeros((len(pairs.who), 2)), np.zeros((table.n_items, 2))
    far_item = np.ascontiguousarray(far_item)
    by_user, by_item = table.by_user, table.by_item
    _add_deviations(by_user, by_item, order, who[order], item[order], far_bounds, far_item, from_asked, scratch, totals)
    return totals[:, 0] / np.where(totals[:, 1] > 0, totals[:, 1], np.nan), totals[:, 1]


@kernel
def _add_deviations(
    by_user: Rows,
    by_item: Rows,
    entry: Array,
    who: Array,
    item: Array,
    far_bounds: Array,
    far_item: Array,
    from_asked: bool,
    scratch: Array,
    totals: Array,
) -> None:
    """Add each deviation between a profile's near and far items to `totals` (pairs, 2): its sum and its count.

    The near entries (`entry`, `who`, `item`) are sorted by item. Profile p's far items are at `far_bounds[p:p + 2]`.
    """
    first = 0
    while first < len(item):
        last = first
        # Only the cells that will be read are cleared; what gathers in the others does no harm.
        while last < len(item) and item[last] == item[first]:
            for far in range(far_bounds[who[last]], far_bounds[who[last] + 1]):
                scratch[far_item[far], 0] = scratch[far_item[far], 1] = 0
            last += 1
        _add_differences(by_user, by_item, item[first], scratch)
        for near in range(first, last):
            for far in range(far_bounds[who[near]], far_bounds[who[near] + 1]):
                difference, raters = scratch[far_item[far], 0], scratch[far_item[far], 1]
                if raters:
                    pair = entry[near] if from_asked else far
                    totals[pair, 0] += (difference if from_asked else -difference) / raters
                    totals[pair, 1] += 1
        first = last


@kernel
def _add_differences(by_user: Rows, by_item: Rows, item: int, sums: Array) -> None:
    """For every item j, add Σ r(v,item) − r(v,j) and the number of such raters v to `sums` (items, 2)."""
    for review in range(by_item.start[item], by_item.stop[item]):
        rater, rating = by_item.other[review], np.float64(by_item.values[review, 0])
        for position in range(by_user.start[rater], by_user.stop[rater]):
            difference = rating - by_user.values[position, 0]
            if not np.isnan(difference):
                other = by_user.other[position]
                sums[other, 0] += difference
                sums[other, 1] += 1
