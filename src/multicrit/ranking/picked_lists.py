"""Lists ranked by the chance that the user picks the item and likes it."""

from collections.abc import Callable

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.parts import Names, Notes
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker, Request
from multicrit.ranking.picks import Picks

_CANDIDATES_A_PLACE = 2
_STEERED_CANDIDATES_A_PLACE = 15
_FEWEST_PLACES = 10  # so that a shorter list is the head of the usual one
_STEERING = 5.0  # doubling one of four weights then doubles the score for each standard deviation, about
_SURVEYED_ITEMS = 50
_LEAST_SPREAD = 0.01  # of the scale
_SURVEYED_USERS = 200


class PickedLists(Ranker):
    """The list side of a method whose `estimate` gives "p_like". Call this class's `fit` once `estimate` works.

    score = P(pick) × p_like. The caller's weights multiply it by exp(shift), which grows with the criteria that were
    raised above the lowest weight. It falls with none, so no item gains by being worse on the others.
    """

    def fit(self, table: Table, seed: int) -> None:
        self.picks_ = Picks()
        self.picks_.fit(table, seed)

    def survey_criteria(self, table: Table, estimate: Callable[[Table, Pairs], Estimate]) -> None:
        """Each predicted criterion's mean over some users' candidates, and its standard deviation within one user's."""
        users = np.flatnonzero(table.user_count)
        users = np.append(users[:: len(users) // _SURVEYED_USERS + 1], -1).astype(np.int32)
        pairs, _ = self.picks_.best(table, table.profiles(users), _SURVEYED_ITEMS, table.item_count > 0)
        criteria = estimate(table, pairs).values[:, 1:]
        steps = np.diff(criteria, axis=0)[np.diff(pairs.who) == 0]
        spread = np.sqrt(np.square(steps).sum(axis=0) / max(2 * len(steps), 1))
        self.usual_criteria_, self.criteria_spread_ = (
            criteria.mean(axis=0),
            np.maximum(spread, _LEAST_SPREAD * table.span[1:]),
        )

    def update(self, table: Table, change: Change) -> None:
        self.picks_.update(table, change)

    def ranked_by(self) -> str:
        return "the chance that the user picks the item, times the chance that they like it"

    def shortlist_size(self, request: Request) -> int | None:
        if request.by_rating:
            return None
        steered = request.tilt is not None or request.minimum is not None
        return max(request.n, _FEWEST_PLACES) * (_STEERED_CANDIDATES_A_PLACE if steered else _CANDIDATES_A_PLACE)

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        return self.picks_.best(table, profiles, self.shortlist_size(request) or 0, request.allowed)

    def shift(self, table: Table, estimate: Estimate, request: Request) -> Array | float:
        """In standard deviations, so that a weight steers as firmly however little the items differ."""
        if request.tilt is None:
            return 0.0
        raised = request.tilt - request.tilt.min()
        strength = _STEERING * request.tilt.clip(0).sum() / (raised.sum() or 1)
        return ((estimate.values[:, 1:] - self.usual_criteria_) * (strength * raised / self.criteria_spread_)).sum(
            axis=1
        )

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        if request.by_rating:
            return super().score(table, pairs, estimate, request, prior)
        shift = self.shift(table, estimate, request)
        chance = (self.picks_.chance(table, pairs) if prior is None else prior) * estimate.extras["p_like"]
        if not isinstance(shift, np.ndarray):
            return chance
        # Near the product itself while that is small, and below 1 without ever rounding to a tie.
        steered = np.logaddexp(0, np.log(chance) + shift)
        return steered / (1 + steered)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        return Notes([], self.picks_.describe(table, pair, names).details)

    def similarity(self, table: Table, item: int) -> Array:
        return self.picks_.similarity(table, item)
