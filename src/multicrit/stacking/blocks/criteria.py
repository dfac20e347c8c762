"""What a review's own criteria say of its overall rating, for `complete`."""

import numpy as np

from multicrit.aggregators.regression import Regression, features
from multicrit.algorithms.levels import Levels
from multicrit.algorithms.passes import Run
from multicrit.compute import Array
from multicrit.data.table import Pairs, Table
from multicrit.parts import InPasses, Stored
from multicrit.stacking.features import Features

_PRIOR_REVIEWS = 30.0


class CriteriaWeights(InPasses):
    """Regressions of the overall rating on the criteria (Adomavicius and Kwon, 2007): the site's, and each user's."""

    stored = Stored("criteria-weights", 1, regression="regression_")

    def learn(self, run: Run, table: Table, seed: int) -> None:
        self.regression_ = Regression(prior_reviews=_PRIOR_REVIEWS)
        self.regression_.learn(run, table, seed)

    def resume(self, run: Run, table: Table, seed: int) -> None:
        """A few more reviews would hardly move so few coefficients."""

    def features(self, table: Table, pairs: Pairs, criteria: Array, levels: Levels) -> tuple[Features, Array]:
        """For reviews with these criteria (pairs, criteria), at least one each; and the site's estimate."""
        design, given = features(table, criteria), ~np.isnan(criteria)
        users, who = np.unique(pairs.who, return_inverse=True)
        site = design @ self.regression_.coefficients_
        user = (design * self.regression_.fit_rows(table, pairs.profiles.rows.pick(users))[who]).sum(axis=1)
        filled = np.ascontiguousarray(design[:, 1:].T)
        on_overall = table.low[0] + table.span[0] * (filled + 0.5)
        votes = sum(levels.spread(ratings) * rated for ratings, rated in zip(on_overall, given.T, strict=True))
        votes /= given.sum(axis=1)
        summary = [site, filled.min(0), filled.max(0), filled.std(0), votes[0], votes[-1]]
        closeness = -10 * np.abs((levels.value - table.low[0]) / table.span[0] - 0.5 - user[:, None])
        found = Features(
            {"criteria": np.concatenate([filled, given.T, summary]).T, "user's weights": (user - site)[:, None]},
            {"criteria": np.concatenate([votes, votes > 0, votes > 0.99]).T, "user's weights": closeness},
        )
        return found, table.low[0] + table.span[0] * (site + 0.5)
