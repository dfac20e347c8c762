"""The overall rating from the average differences between items."""

from dataclasses import dataclass

from multicrit.algorithms.neighbours import centres
from multicrit.algorithms.slope_one import mean_deviations
from multicrit.data.table import Pairs, Table
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.overall import overall_only


@dataclass(eq=False)
class ItemDeviations(Predictor):
    """Slope One (Lemire and Maclachlan): r̂(u,i) = mean(u) + the mean of dev(i,j) over u's items j.

    dev(i,j) is the mean of r(v,i) − r(v,j) over the users who rated both, and items j with no such user are left out.
    Nothing is learnt ahead, so an update gives exactly what a refit would.
    """

    stored = Stored("slope-one", 1)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        deviations, support = mean_deviations(table, pairs)
        means = centres(pairs.profiles.rows, z_score=False)
        return overall_only(table, means[pairs.who, 0] + deviations, support)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        deviation, count = (values.item() for values in mean_deviations(table, pair))
        deviation *= -1 if table.scales[0].lower_is_better else 1
        sentence = f"Others rate it {deviation:+z.2f} against {count:,.0f} of the items that this user has rated."
        return Notes([sentence], {"deviation": deviation, "items_compared": int(count)})
