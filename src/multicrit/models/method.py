"""The seam between the shared model, which knows ids and frames, and a method, which knows codes and arrays."""

from typing import ClassVar

import numpy as np

from multicrit.algorithms.levels import Levels
from multicrit.compute import Array
from multicrit.data.table import Pairs, Table, row_totals
from multicrit.errors import MulticritError
from multicrit.parts import Names, Notes, Part
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker


class Method(Part):
    """A whole recommending method. Queries come in blocks of users, from several threads at once."""

    personal: ClassVar[bool] = True  # false if every user gets the same answers

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        """Every rating of any pairs, within the scales and never NaN. Users may have no reviews, and items may be -1.

        The extras "median", "low" and "high" are on the overall's scale.
        """
        raise NotImplementedError

    def chances(self, table: Table, pairs: Pairs) -> tuple[Levels, Array]:
        """The levels of the overall rating, and the chance of each (levels, pairs)."""
        raise MulticritError("This model gives one rating and no chances. The model auto gives both.")

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        """The overall rating of reviews with these criteria (pairs, criteria), of which at least one is not NaN."""
        raise NotImplementedError

    @property
    def ranker(self) -> Ranker:
        """What makes lists of the estimates; by default, the expected rating."""
        return Ranker()

    def notes(self, table: Table, pair: Pairs, estimate: Estimate, names: Names) -> Notes:
        """What the method adds to one pair's explanation, which otherwise rests on the reviews and on `estimate`."""
        return self.ranker.describe(table, pair, names)

    def states_weights(self, table: Table) -> bool:
        """Whether explanations should report `weights`, and not measure importance from the reviews."""
        return False

    def weights(self, table: Table, pairs: Pairs, criteria: Array | None = None) -> Array:
        """The shares (pairs, criteria) that the method gives to these values of the criteria, or to typical ones."""
        raise MulticritError("This model applies no weights of its own. Leave out `source` to measure them.")

    def like_setting(self) -> float | None:
        """The `like` that one of its parts was given, in the user's numbers."""
        return next((like for part in self.family() if (like := part.settings.get("like")) is not None), None)

    def totals(self, table: Table, items: Array | None = None) -> tuple[Array, Array]:
        """Each column's count and sum of ratings: of all reviews, or a row for each of these items."""
        return table.totals() if items is None else row_totals(table.by_item.pick(items))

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
