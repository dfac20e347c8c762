"""What a list should be like, and what a ranker must do."""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.data.value_index import ValueIndex
from multicrit.parts import Names, Notes, Part
from multicrit.predictors.base import Estimate


class Cap(NamedTuple):
    """A list holds at most `most` items with any one value of an attribute."""

    values: ValueIndex
    most: int


class Request(NamedTuple):
    """What a list should be like. Its arrays are shared between calls, so they are never written to."""

    n: int
    by_rating: bool
    allowed: Array  # bool (items,); an allowed item may have no reviews
    tilt: Array | None  # (criteria,), summing to 0: the caller's weights minus equal weights
    minimum: Array | None  # (criteria + 1,), the overall first; -inf where there is none
    pareto: bool
    text_order: Array  # (items,): of equal scores, the lower here comes first
    include_seen: bool = False
    candidates: Array = np.zeros(0, np.int32)  # the allowed items' codes, rising
    caps: tuple[Cap, ...] = ()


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

        With `request.include_seen`, seen items are among them. No item comes twice for a user.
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
