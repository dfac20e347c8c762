"""What `auto` knows of a pair before its heads weigh it: factors, habits and emphasis, as arrays of clues."""

from dataclasses import dataclass

import numpy as np

from multicrit.aggregators import linear
from multicrit.aggregators.emphasis import Emphasis
from multicrit.aggregators.ordinal import Clues
from multicrit.algorithms.levels import Levels
from multicrit.algorithms.posteriors import DOUBT, WEIGHT
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Part
from multicrit.predictors.factors import Factors, Rank, Sweeps
from multicrit.predictors.habits import Habits


@dataclass(eq=False)
class Evidence(Part):
    """Two factorisations: of all columns, and of the overall rating alone, so that odd criteria cannot mislead."""

    rank: Rank
    sweeps: Sweeps

    def gather(self, table: Table, levels: Levels, seed: int) -> None:
        self.together_, self.alone_ = Factors(self.rank, self.sweeps), Factors(self.rank, self.sweeps, "overall")
        self.habits_, self.emphasis_ = Habits(), Emphasis()
        self.together_.fit(table, seed)
        self.alone_.fit(table, seed + 1)
        self.habits_.count(table, levels.value)
        if table.n_criteria:
            self.emphasis_.fit(table, seed)

    def update(self, table: Table, change: Change) -> None:
        for part in (self.together_, self.alone_, self.habits_, *([self.emphasis_] if table.n_criteria else [])):
            part.update(table, change)

    def clues(self, table: Table, pairs: Pairs) -> tuple[Array, Clues]:
        """The factors' ratings (pairs, 1 + criteria), within the scales, and the clues to the overall rating."""
        items, place = np.unique(pairs.item, return_inverse=True)
        features = []
        for factors in (self.alone_, self.together_):
            shared, users, of_items = (
                factors.shared,
                factors.of_users(table, pairs.profiles),
                factors.of_items(table, items),
            )
            user, item = users.state.take(pairs.who, axis=0), of_items.state.take(place, axis=0)
            terms = shared.terms(user, item)
            total = terms.sum(axis=0)
            features += [terms[:, 0], total[:1], np.log(user[:, [DOUBT, WEIGHT]].T), np.log(item[:, [DOUBT, WEIGHT]].T)]
            if factors is self.alone_:
                features.append(
                    factors.lookalikes(0, pairs.profiles.rows, users.state, pairs.bounds(), of_items.traits[place])
                )
                order, rows = np.argsort(place, kind="stable"), table.by_item.pick(items)
                rows.stop[items < 0] = rows.start[items < 0]
                bounds = np.searchsorted(place[order], np.arange(len(items) + 1))
                found = factors.lookalikes(1, rows, of_items.state, bounds, users.traits[pairs.who[order]])
                features.append(np.empty_like(found))
                features[-1][:, order] = found
        features += [terms.mean(axis=1), total[1:]]
        ratings = np.clip(shared.centre + shared.unit * total.T, table.low, table.high)
        of_user, of_item = self.habits_.of_pairs(table, pairs)
        features += [of_user.features, of_item.features]
        return ratings, Clues(np.concatenate(features), np.concatenate([of_user.hints, of_item.hints]))

    def clues_with(self, table: Table, pairs: Pairs, criteria: Array, levels: Levels, clues: Clues) -> Clues:
        """Those clues, and what the review's own criteria (pairs, criteria) add to them."""
        design, given = linear.features(table, criteria), ~np.isnan(criteria)
        usual, user, item = ((design * one).sum(axis=1) for one in self.emphasis_.coefficients(table, pairs))
        filled = design[:, 1:].T
        on_overall = table.low[0] + table.span[0] * (filled + 0.5)
        votes = sum(levels.spread(ratings) * rated for ratings, rated in zip(on_overall, given.T, strict=True))
        votes /= given.sum(axis=1)
        summary = [usual, user - usual, item - usual, filled.min(0), filled.max(0), filled.std(0), votes[0], votes[-1]]
        features = np.concatenate([clues.features, filled, given.T, summary])
        closeness = -np.abs((levels.value[:, None] - table.low[0]) / table.span[0] - 0.5 - (user + item - usual))
        return Clues(features, np.concatenate([clues.hints, [votes, votes > 0, votes > 0.99, 10 * closeness]]))
