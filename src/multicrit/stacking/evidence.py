"""What `auto` knows of a pair before its heads weigh it: factors, habits and emphasis, as arrays of clues."""

from dataclasses import dataclass

import numpy as np

from multicrit.aggregators import regression
from multicrit.aggregators.emphasis import Emphasis
from multicrit.aggregators.ordinal import Clues
from multicrit.algorithms.levels import Levels
from multicrit.algorithms.lookalikes import lookalike_residuals
from multicrit.algorithms.passes import ITEMS, USERS
from multicrit.algorithms.posteriors import DOUBT
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Part
from multicrit.predictors.factors import Factors, Known, Rank, Sweeps
from multicrit.predictors.habits import Habits

_MOST_LOOKALIKES = 128, 48  # of a user's reviews, and of an item's
_FURTHER_SWEEPS = 3


@dataclass(eq=False)
class Evidence(Part):
    """Two factorisations: of all columns, and of the overall rating alone, so that odd criteria cannot mislead."""

    rank: Rank
    sweeps: Sweeps

    def gather(self, table: Table, levels: Levels, seed: int) -> None:
        self.together_ = Factors(self.rank, self.sweeps)
        self.alone_ = Factors(self.rank, min(self.sweeps, Factors.sweeps), "overall")  # has no loadings to wait for
        self.together_.fit(table, seed)
        self.alone_.fit(table, seed + 1)
        self._count(table, levels, seed)

    def extend(self, table: Table, levels: Levels, seed: int) -> None:
        """Go on to a table with the same codes and somewhat more reviews."""
        self.together_.resume(table, _FURTHER_SWEEPS)
        self.alone_.resume(table, _FURTHER_SWEEPS)
        self._count(table, levels, seed)

    def _count(self, table: Table, levels: Levels, seed: int) -> None:
        self.habits_, self.emphasis_ = Habits(), Emphasis()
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
        for factors in (self.together_, self.alone_):
            known = factors.of_users(table, pairs.profiles), factors.of_items(table, items)
            user, item = known[USERS].state.take(pairs.who, axis=0), known[ITEMS].state.take(place, axis=0)
            terms = factors.shared.terms(user, item)
            total = terms.sum(axis=0)
            features += [terms[:, 0], total, np.log(user[:, DOUBT:].T), np.log(item[:, DOUBT:].T)]
            if factors is self.together_:
                features.append(terms.mean(axis=1))
                ratings = np.clip(factors.shared.centre + factors.shared.unit * total.T, table.low, table.high)
        features += self._lookalikes(table, pairs, items, place, *known)
        of_user, of_item = self.habits_.of_pairs(table, pairs, items, place)
        features += [of_user.features, of_item.features]
        return ratings, Clues(np.concatenate(features), np.concatenate([of_user.hints, of_item.hints]))

    def _lookalikes(
        self, table: Table, pairs: Pairs, items: Array, place: Array, of_users: Known, of_items: Known
    ) -> list[Array]:
        """From the user's reviews, and from the item's. A pair's item is `items[place]`."""
        item_rows = table.by_item.pick(items)
        item_rows.stop[items < 0] = item_rows.start[items < 0]
        # Each of these is by side: the rows, what is known of them, and each pair's row and code.
        rows, known = (pairs.profiles.rows, item_rows), (of_users, of_items)
        row_of = pairs.who.astype(np.intp), place
        code_of = pairs.profiles.code[pairs.who], pairs.item
        return [
            lookalike_residuals(
                rows[side],
                known[side].state,
                np.argsort(row_of[side], kind="stable"),
                row_of[side],
                code_of[other].astype(np.int32),
                row_of[other],
                known[other].traits,
                *self.alone_.of_side(other),
                self.alone_.shared.centre[0],
                self.alone_.shared.unit[0],
                _MOST_LOOKALIKES[side],
            )
            for side, other in ((USERS, ITEMS), (ITEMS, USERS))
        ]

    def clues_with(self, table: Table, pairs: Pairs, criteria: Array, levels: Levels, clues: Clues) -> Clues:
        """Those clues, and what the review's own criteria (pairs, criteria) add to them."""
        design, given = regression.features(table, criteria), ~np.isnan(criteria)
        usual, user, item = ((design * one).sum(axis=1) for one in self.emphasis_.coefficients(table, pairs))
        filled = np.ascontiguousarray(design[:, 1:].T)
        on_overall = table.low[0] + table.span[0] * (filled + 0.5)
        votes = sum(levels.spread(ratings) * rated for ratings, rated in zip(on_overall, given.T, strict=True))
        votes /= given.sum(axis=1)
        summary = [usual, user - usual, item - usual, filled.min(0), filled.max(0), filled.std(0), votes[0], votes[-1]]
        features = np.concatenate([clues.features, filled, given.T, summary])
        closeness = -np.abs((levels.value[:, None] - table.low[0]) / table.span[0] - 0.5 - (user + item - usual))
        return Clues(features, np.concatenate([clues.hints, [votes, votes > 0, votes > 0.99, 10 * closeness]]))
