"""What a list should be like, and what a ranker must do."""

from typing import NamedTuple

from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.parts import Names, Notes, Part
from multicrit.predictors.base import Estimate


class Request(NamedTuple):
    """What a list should be like."""

    n: int
    by_rating: bool
    allowed: Array  # bool (items,); an allowed item may have no reviews
    tilt: Array | None  # (criteria,), summing to 0: the caller's weights minus equal weights
    minimum: Array | None  # (criteria + 1,), the overall first; -inf where there is none
    pareto: bool
    text_order: Array  # (items,): of equal scores, the lower here comes first
    include_seen: bool = False


class Ranker(Part):
    """Retrieves each user's candidates, and scores them once their ratings are predicted.

    This base retrieves every allowed item and scores by the expected rating.
    """

    def ranked_by(self) -> str:
        """What `score` is before any weights, in plain words that follow "Ranked by"."""
        return "the expected rating"

    def shortlist_size(self, request: Request) -> int | None:
        """How many items for each user `retrieve` gives, or None if every allowed item must be scored."""
        return None

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        """Each user's most promising items among the allowed and unseen, and a number for each that `score` gets back.

        A user for whom fewer than `request.n` pass the rerankers gets longer shortlists, and at last every item.
        """
        raise NotImplementedError

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        """What lists are ranked by. `prior` comes from `retrieve`, and is None where every allowed item is scored."""
        return estimate.values[:, 0] + weighted_shift(table, estimate, request)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        """The evidence behind one pair's score. Explanations cite the liked among a detail called "past_items"."""
        return Notes([], {})


def weighted_shift(table: Table, estimate: Estimate, request: Request) -> Array | float:
    """How far the caller's weights move each overall rating."""
    if request.tilt is None:
        return 0.0
    return (table.on_overall_scale(estimate.values[:, 1:]) * request.tilt).sum(axis=1)
