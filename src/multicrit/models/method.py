"""The seam between the shared model, which knows ids and frames, and a method, which knows codes and arrays."""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Rows, Table
from multicrit.parts import Names, Notes, Part
from multicrit.predictors.base import Estimate


class Request(NamedTuple):
    """What a list should be like."""

    n: int
    by_rating: bool
    allowed: Array  # bool (items,)
    tilt: Array | None  # (criteria,), summing to 0: the caller's weights minus equal weights
    minimum: Array | None  # (criteria + 1,), the overall first; -inf where there is none
    pareto: bool
    text_order: Array  # (items,): of equal scores, the lower here comes first


class Account(NamedTuple):
    """Why one pair has its overall rating. The contributions are on the overall's scale."""

    weights: Array  # (criteria,)
    contributions: Array  # (criteria,); what they leave of the overall rating is reported as the base
    notes: Notes


class Method(Part):
    """A whole recommending method. Queries come in blocks of users, from several threads at once."""

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        """Every rating of any pairs, within the scales and never NaN. Users may have no reviews, and items may be -1.

        The extras "median", "low" and "high" are on the overall's scale.
        """
        raise NotImplementedError

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        """The overall rating of reviews with these criteria (pairs, criteria), of which at least one is not NaN."""
        raise NotImplementedError

    def shortlist_size(self, request: Request) -> int | None:
        """How many items for each user `shortlist` gives, or None if every allowed item must be scored."""
        return None

    def shortlist(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        """Each user's most promising items among the allowed and unseen, and a number for each that `score` gets back.

        A user for whom fewer than `request.n` pass the minimums gets longer shortlists, and at last every item.
        """
        raise NotImplementedError

    def shift(self, table: Table, estimate: Estimate, request: Request) -> Array | float:
        """How far the caller's weights move each overall rating."""
        if request.tilt is None:
            return 0.0
        return (table.on_overall_scale(estimate.values[:, 1:]) * request.tilt).sum(axis=1)

    def score(
        self, table: Table, pairs: Pairs, estimate: Estimate, shift: Array | float, by_rating: bool, prior: Array | None
    ) -> Array:
        """What lists are ranked by. `shift` is 0.0 where the caller gave no weights.

        `prior` comes from `shortlist`, and is None where every allowed item is being scored.
        """
        return estimate.values[:, 0] + shift

    def account(self, table: Table, pair: Pairs, estimate: Estimate, names: Names) -> Account:
        """Explain one pair."""
        raise NotImplementedError

    def importance(self, table: Table, user: int | None, item: int | None) -> Array:
        """The criteria's weights, summing to 1, for a known user, a known item, both, or the whole data."""
        raise NotImplementedError

    def similarity(self, table: Table, item: int) -> Array:
        """How alike each item is to this one; items at or below 0 are never listed."""
        raise NotImplementedError


def has_reviews(table: Table, pairs: Pairs) -> tuple[Array, Array]:
    """For each pair, whether anything is known of its user, and of its item."""
    code, rows, _ = pairs.profiles
    user = (rows.stop > rows.start) | ((code >= 0) & (table.user_count[code] > 0))
    return user[pairs.who], (pairs.item >= 0) & (table.item_count[pairs.item] > 0)


def stranger(table: Table, items: Array) -> Pairs:
    """These items, each paired with a user who has no reviews."""
    return table.pairs(np.full(len(items), -1), items)


def first_unseen(ranked: Array, rows: Rows, size: int, n_items: int) -> Array:
    """For each row, the first `size` of the items `ranked` that it lacks, (rows, size); -1 where they run out."""
    place_of = np.full(n_items, len(ranked))
    place_of[ranked] = np.arange(len(ranked))
    who, position = rows.entries()
    unseen = np.ones((len(rows.start), len(ranked) + 1), bool)
    unseen[who, place_of[rows.other[position]]] = False
    chosen = np.full((len(unseen), size), -1, np.int32)
    for row, mask in zip(chosen, unseen[:, :-1], strict=True):
        first = ranked[mask][:size]
        row[: len(first)] = first
    return chosen
