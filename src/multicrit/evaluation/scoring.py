"""One model on each split: fitting, asking and scoring. Only `answers` shows a model anything of the test rows."""

import copy
import math
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ids import id_texts
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.scales import like_threshold
from multicrit.errors import MulticritError
from multicrit.evaluation.metrics import error_totals, held_out_quality, list_quality
from multicrit.evaluation.splits import Split
from multicrit.models.model import Model
from multicrit.parts import Count, Seed, Settings

Task = Literal["predict", "complete"]

# The fewest training reviews of a user in each band of activity.
ACTIVITY = (0, 1, 3, 6, 11, 21, 51, 101)


@dataclass(eq=False, kw_only=True)
class Scoring(Settings):
    """What is measured.

    k           the cut-offs for ranking a user's held-out items
    n           the length of lists from the whole catalogue
    like        the worst overall rating that makes an item relevant to those lists; by default, as for `Auto`
    list_users  how many users' lists are scored, drawn at random and shared among the splits; none means all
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

    def for_one_of(self, splits: int) -> Scoring:
        return replace(self, list_users=self.list_users and math.ceil(self.list_users / splits))


def answers(model: Model, rows: pl.DataFrame, task: Task) -> pl.DataFrame:
    """A fitted model's results for test rows, of which it gets the ids and, to complete them, the criteria."""
    if task == "predict":
        return model.predict(rows.select("user", "item"))
    schema = model.fitted.schema
    values = np.full((len(rows), len(schema.scales)), np.nan, np.float32)
    for at, (name, scale) in enumerate(zip(schema.criteria, schema.scales[1:], strict=True), 1):
        # The scale is that of the training rows, which a test row may leave.
        values[:, at] = scale.mirror(rows[name].to_numpy()).clip(scale.low, scale.high)
    return model.complete(Reviews(rows["user"], rows["item"], values))


class Exam:
    """A split, with what scoring needs to know of its rows. Every model sits the same one."""

    def __init__(self, split: Split, scoring: Scoring) -> None:
        self.train, self.rows, self.scoring = replace(split.train, library="polars"), split.test, scoring
        if scoring.task == "complete":
            self.rows = _completable(self.rows, self.train.schema)
        self.scale = self.train.schema.scales[0]
        self.like = like_threshold(self.scale, scoring.like)
        self.overall = self.rows["overall"].to_numpy()
        self.users = id_texts(self.rows["user"])
        self._code = self.train.users.codes(self.users)
        activity = np.where(self._code >= 0, np.bincount(self.train.user)[self._code], 0)
        self.band = np.searchsorted(ACTIVITY, activity, side="right") - 1
        self.cold = (self._code < 0) | (self.train.items.codes(self.rows["item"]) < 0)
        self.who = self.users.rank("dense").to_numpy().astype(np.int64) - 1

    @cached_property
    def above_own_mean(self) -> Array:
        """The papers' relevance. A user with no training rating is held against the mean of all."""
        overall = self.train.values[:, 0].astype(float)
        rated = ~np.isnan(overall)
        counts, sums = (np.bincount(self.train.user, weights) for weights in (rated, np.nan_to_num(overall)))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), everyone := sums.sum() / max(counts.sum(), 1))
        return self.scale.mirror(self.overall) > np.where(self._code >= 0, means[self._code], everyone)

    @cached_property
    def liked(self) -> pl.DataFrame:
        """The relevant pairs of the users whose lists are scored."""
        pairs = self.rows.select(self.users, "item").filter(self.scale.mirror(self.overall) >= np.float32(self.like))
        users = pairs["user"].unique().sort()
        chosen = np.random.default_rng(self.scoring.seed).permutation(len(users))[: self.scoring.list_users]
        return pairs.filter(pl.col("user").is_in(users.gather(chosen).implode()))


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


class Mean(NamedTuple):
    """A figure of one split, and what it weighs among those of the others."""

    value: float
    weight: float


@dataclass
class Scores:
    """A model's results, gathered over the splits. `totals` are sums of `error_totals`."""

    model: Model
    totals: dict[str, Array] = field(default_factory=dict)
    means: dict[str, list[Mean]] = field(default_factory=dict)
    seconds: list[tuple[float, float]] = field(default_factory=list)
    _users: list[pl.Series] = field(default_factory=list)
    _user_totals: list[Array] = field(default_factory=list)

    def sit(self, exam: Exam) -> Model:
        """Fit a copy of the model on the training rows, and add its results. Returns that copy."""
        started = time.perf_counter()
        model = copy.copy(self.model).fit(exam.train)
        fitted = time.perf_counter()
        answered = answers(model, exam.rows, exam.scoring.task)
        self.seconds.append((fitted - started, time.perf_counter() - fitted))
        self._score_ratings(exam, answered)
        self._score_order(exam, answered["overall"].to_numpy())
        if exam.scoring.task == "predict":
            self._add_mean("coverage", (answered["basis"] == "personal").to_numpy().mean(), len(answered))
            if exam.scoring.list_users != 0:
                self._score_lists(exam, model)
        return model

    def _score_ratings(self, exam: Exam, answered: pl.DataFrame) -> None:
        predicted = answered["overall"].to_numpy()
        self._users.append(exam.users.unique().sort())
        self._user_totals.append(error_totals(predicted, exam.overall, exam.who, len(self._users[-1])))
        self._add_totals("warm and cold", error_totals(predicted, exam.overall, exam.cold.astype(int), 2))
        self._add_totals("activity", error_totals(predicted, exam.overall, exam.band, len(ACTIVITY)))
        if exam.scoring.task == "predict" and exam.train.criteria:
            by_criterion = [error_totals(answered[name], exam.rows[name]) for name in exam.train.criteria]
            self._add_totals("criteria", np.concatenate(by_criterion))
        if "median" in answered.columns and "median" not in exam.train.criteria:
            self._add_totals("median", error_totals(answered["median"], exam.overall))

    def _score_order(self, exam: Exam, predicted: Array) -> None:
        rated = ~np.isnan(exam.overall)
        for k in dict.fromkeys(exam.scoring.k):
            score = exam.scale.mirror(predicted[rated])
            quality = held_out_quality(exam.who[rated], score, exam.above_own_mean[rated], k)
            for name in ("precision", "recall", "f1"):
                self._add_mean(f"held_out_{name}@{k}", getattr(quality, name), quality.users)

    def _score_lists(self, exam: Exam, model: Model) -> None:
        n = exam.scoring.n
        batches = model.recommend_batches(exam.liked["user"].unique().sort(), n)
        quality = list_quality(pl.concat(batch.select("user", "rank", "item") for batch in batches), exam.liked, n)
        self._add_mean(f"recall@{n}", quality.recall, quality.users)
        self._add_mean(f"ndcg@{n}", quality.ndcg, quality.users)
        self._add_mean(f"catalogue@{n}", quality.items / len(exam.train.items), quality.users)

    def _add_totals(self, name: str, totals: Array) -> None:
        self.totals[name] = self.totals.get(name, 0) + totals

    def _add_mean(self, name: str, value: float, weight: float) -> None:
        self.means.setdefault(name, []).append(Mean(value, weight))

    def mean(self, name: str) -> float:
        counted = [mean for mean in self.means[name] if mean.weight]
        weight = sum(mean.weight for mean in counted)
        return sum(mean.value * mean.weight for mean in counted) / weight if counted else np.nan

    def by_user(self) -> Array:
        """Each user's `error_totals` over all the splits, in the order of their ids."""
        who = pl.concat(self._users).rank("dense").to_numpy().astype(np.int64) - 1
        return np.stack([np.bincount(who, column) for column in np.concatenate(self._user_totals).T], axis=1)


def warm_up(model: Model, train: Ratings, task: Task, reviews: int = 2000) -> None:
    """Run a model on a few training rows, so that importing and compiling are not timed as fitting."""
    few = train.take(np.arange(0, len(train), len(train) // reviews + 1))
    answers(copy.copy(model).fit(few), few.to_polars().head(100), task)
