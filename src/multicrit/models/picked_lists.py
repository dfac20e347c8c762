"""Lists ranked by the chance that the user picks the item and likes it."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.models.method import Method, Request
from multicrit.predictors.base import Estimate
from multicrit.predictors.picks import Picks

_CANDIDATES_A_PLACE = 2
_STEERED_CANDIDATES_A_PLACE = 15
_FEWEST_PLACES = 10  # so that a shorter list is the head of the usual one
_STEERING = 3.5  # log-odds for a usual contrast; doubling one of four weights applies 0.15 of it
_SURVEYED_USERS = 200


class PickedLists(Method):
    """The list side of a method whose `estimate` gives "p_like". Call this class's `fit` once `estimate` works.

    score = P(pick) × p_like. The caller's weights multiply its odds by exp(_STEERING × shift / contrast), where the
    contrast is how far one criterion usually departs from the others among a user's candidates. So a weight steers as
    firmly where the criteria nearly coincide as where they differ widely.
    """

    def fit(self, table: Table, seed: int) -> None:
        self.picks_ = Picks()
        self.picks_.fit(table, seed)
        self.usual_criteria_, self.contrast_ = self._survey_criteria(table)

    def _survey_criteria(self, table: Table) -> tuple[Array, float]:
        """Each predicted criterion's mean among some users' candidates, and the contrast, on the overall's scale."""
        if table.n_criteria < 2:
            return np.zeros(table.n_criteria), 1.0
        users = np.flatnonzero(table.user_count)
        users = np.append(users[:: len(users) // _SURVEYED_USERS + 1], -1).astype(np.int32)
        pairs, _ = self.picks_.best(table, table.profiles(users), 50, table.item_count > 0)
        criteria = table.on_overall_scale(self.estimate(table, pairs).values[:, 1:])
        leads = (criteria - criteria.mean(axis=1, keepdims=True)) * table.n_criteria / (table.n_criteria - 1)
        steps = np.diff(leads, axis=0)[np.diff(pairs.who) == 0]
        contrast = np.sqrt(np.square(steps).sum() / max(2 * steps.size, 1))
        return criteria.mean(axis=0), max(float(contrast), float(table.span[0]) / 500)

    def update(self, table: Table, change: Change) -> None:
        self.picks_.update(table, change)

    def shortlist_size(self, request: Request) -> int | None:
        if request.by_rating:
            return None
        steered = request.tilt is not None or request.minimum is not None
        return max(request.n, _FEWEST_PLACES) * (_STEERED_CANDIDATES_A_PLACE if steered else _CANDIDATES_A_PLACE)

    def shortlist(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        return self.picks_.best(table, profiles, self.shortlist_size(request) or 0, request.allowed)

    def shift(self, table: Table, estimate: Estimate, tilt: Array) -> Array:
        """Without the part that all items share, which would only drive the scores to 0 or 1."""
        return super().shift(table, estimate, tilt) - self.usual_criteria_ @ tilt

    def score(
        self, table: Table, pairs: Pairs, estimate: Estimate, shift: Array | float, by_rating: bool, prior: Array | None
    ) -> Array:
        if by_rating:
            return estimate.values[:, 0] + shift
        chance = (self.picks_.chance(table, pairs) if prior is None else prior) * estimate.extras["p_like"]
        if not isinstance(shift, np.ndarray):
            return chance
        steered = chance * np.exp((shift * (_STEERING / self.contrast_)).clip(-30, 30))
        return steered / (steered + 1 - chance)

    def similarity(self, table: Table, item: int) -> Array:
        return self.picks_.similarity(table, item)
