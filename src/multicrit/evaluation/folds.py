"""A split as it is scored: what is measured, and what that needs to know of the test rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ids import Ids, id_texts
from multicrit.data.ratings import Schema
from multicrit.data.scales import like_threshold
from multicrit.errors import MulticritError
from multicrit.evaluation.splits import Split
from multicrit.evaluation.statistics import Mean
from multicrit.parts import Count, Seed, Settings

Task = Literal["predict", "complete"]

# The fewest training reviews of a user in each band of activity.
ACTIVITY = {"0": 0, "1–2": 1, "3–5": 3, "6–10": 6, "11–20": 11, "21–50": 21, "51–100": 51, "101+": 101}
_MOST_CLUSTERS = 1 << 14  # past this, users share sums: groups of independent users are independent too


@dataclass(eq=False, kw_only=True)
class Scoring(Settings):
    """What is measured.

    k           the cut-offs for ranking a user's held-out items
    n           the length of lists from the whole catalogue
    like        the worst overall rating that makes an item relevant to those lists; by default, as for `Auto`
    list_users  how many returning users' lists are scored, drawn at random and shared among the splits; none means all
    """

    task: Task = "predict"
    k: tuple[int, ...] = (5,)
    n: Count = 10
    like: Annotated[float, -1e12, 1e12] | None = None
    list_users: Annotated[int, 0, 10**9] | None = 2500
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(k, int) and 0 < k <= 10**6 for k in self.k):
            raise MulticritError(f"k must be whole numbers from 1 to 1,000,000, not {self.k}.")

    @property
    def has_lists(self) -> bool:
        return self.task == "predict" and self.list_users != 0

    def for_one_of(self, splits: int) -> Scoring:
        return replace(self, list_users=self.list_users and math.ceil(self.list_users / splits))


class Fold:
    """Every model is evaluated on the same one. `everyone` numbers the test users of all the folds."""

    def __init__(self, split: Split, scoring: Scoring, everyone: Ids) -> None:
        self.train, self.rows, self.scoring = replace(split.train, library="polars"), split.test, scoring
        if scoring.task == "complete":
            self.rows = _completable(self.rows, self.train.schema)
        self.scale = self.train.schema.scales[0]
        self.like = like_threshold(self.scale, scoring.like)
        self.dislike = min(self.like, (self.scale.low + self.scale.high) / 2)  # anything worse is disliked
        self.overall = self.rows["overall"].to_numpy()
        self.everyone, self.user = everyone, everyone.codes(self.rows["user"])
        self._code = self.train.users.codes(self.rows["user"])
        self.returning, self.new_item = self._code >= 0, self.train.items.codes(self.rows["item"]) < 0
        self.cold = ~self.returning | self.new_item
        activity = np.where(self.returning, np.bincount(self.train.user)[self._code], 0)
        self.band = np.searchsorted(list(ACTIVITY.values()), activity, side="right") - 1

    def mean(self, values: Array, user: Array | None = None, weights: Array | float = 1.0, root: bool = False) -> Mean:
        """Of a value for each test row, or for each of these users."""
        clusters = min(len(self.everyone), _MOST_CLUSTERS)
        cluster = (self.user if user is None else user) % clusters
        return Mean.of(np.asarray(values, float), cluster, clusters, weights, root)

    @cached_property
    def above_own_mean(self) -> Array:
        """The papers' relevance. A user with no training rating is held against the mean of all."""
        overall = self.train.values[:, 0].astype(float)
        rated = ~np.isnan(overall)
        counts, sums = (np.bincount(self.train.user, weights) for weights in (rated, np.nan_to_num(overall)))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), everyone := sums.sum() / max(counts.sum(), 1))
        return self.scale.mirror(self.overall) > np.where(self.returning, means[self._code], everyone)

    @cached_property
    def opinions(self) -> pl.DataFrame:
        """The liked and disliked test pairs of the users whose lists are scored: all new ones, and some others.

        `weight` is how many users one stands for.
        """
        overall = self.scale.mirror(self.overall)
        liked, disliked = overall >= np.float32(self.like), overall < np.float32(self.dislike)
        users = np.unique(self.user[(liked | disliked) & self.returning])
        sample = np.random.default_rng(self.scoring.seed).permutation(users)[: self.scoring.list_users]
        weight = np.where(self.returning, len(users) / max(len(sample), 1), 1.0)
        ids = [id_texts(self.rows[side]) for side in ("user", "item")]
        pairs = pl.DataFrame(ids).with_columns(code=self.user, liked=liked, returning=self.returning, weight=weight)
        return pairs.filter((liked | disliked) & (~self.returning | np.isin(self.user, sample)))


def _completable(rows: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """A row with no criterion would be predicted, and the two tasks must not mix."""
    if schema.overall_is_mean:
        raise MulticritError("The overall rating is the criteria's mean, which gives it away. Use the task predict.")
    if criteria := schema.criteria:
        rows = rows.filter(
            pl.col("overall").is_not_null() & pl.any_horizontal(pl.selectors.by_name(criteria).is_not_null())
        )
    if not criteria or rows.is_empty():
        raise MulticritError("To score complete, test rows need an overall rating and criteria. Use the task predict.")
    return rows
