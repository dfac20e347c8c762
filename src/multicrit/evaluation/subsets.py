"""The forms of a data set that the papers report on."""

from dataclasses import replace

import numpy as np

from multicrit.data.ratings import Ratings, Schema
from multicrit.errors import MulticritError


def k_core(ratings: Ratings, k: int) -> Ratings:
    """The largest subset in which every user and every item has at least k reviews."""
    rows = np.arange(len(ratings))
    while len(rows):
        user, item = ratings.user[rows], ratings.item[rows]
        enough = (np.bincount(user)[user] >= k) & (np.bincount(item)[item] >= k)
        if enough.all():
            return ratings.take(rows)
        rows = rows[enough]
    raise MulticritError(f"No reviews are left once every user and item must have {k}. Ask for a smaller core.")


def to_five_grades(ratings: Ratings) -> Ratings:
    """Grades from 1 (F) to 13 (A+) as their letters, from 1 (F) to 5 (A)."""
    scales, given = ratings.schema.scales, ratings.values[~np.isnan(ratings.values)]
    unfit = any(scale.lower_is_better for scale in scales) or max(scale.high for scale in scales) <= 5
    if unfit or not np.isin(given, np.arange(1, 14)).all():
        raise MulticritError("Only whole grades from 1 (worst) to 13 (best) can be converted to five.")
    five = tuple(replace(scale, low=1.0, high=5.0, step=1.0) for scale in scales)
    return replace(ratings, schema=Schema(ratings.criteria, five), values=(ratings.values + 4) // 3)
