"""One model on each fold: fitting, asking and scoring. Only `answers` shows a model anything of the test rows."""

import copy
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Items
from multicrit.data.ids import id_texts
from multicrit.data.ratings import Ratings, Reviews
from multicrit.evaluation.folds import ACTIVITY, Fold, Task
from multicrit.evaluation.metrics import absolute_errors, held_out_scores, list_scores
from multicrit.evaluation.statistics import Mean
from multicrit.models.model import Model

type Measures = Iterator[tuple[str, Mean]]


@dataclass
class Scores:
    """A model's results, gathered over the folds. `counts` are of the lists that were scored, and their contents."""

    model: Model
    items: Items | None = None
    means: dict[str, Mean] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    seconds: list[tuple[float, float]] = field(default_factory=list)

    def evaluate(self, fold: Fold) -> Model:
        """Fit a copy of the model on the training rows, and add its results. Returns that copy."""
        started = time.perf_counter()
        model = self._fitted_on(fold.train)
        fitted = time.perf_counter()
        answered = answers(model, fold.rows, fold.scoring.task)
        self.seconds.append((fitted - started, time.perf_counter() - fitted))
        lists = self._list_measures(fold, model) if fold.scoring.has_lists else ()
        for name, mean in chain(_rating_measures(fold, answered), _order_measures(fold, answered), lists):
            self.means[name] = self.means[name] + mean if name in self.means else mean
        return model

    def warm_up(self, fold: Fold, reviews: int = 2000) -> None:
        """Run the model on a few training rows, so that importing and compiling are not timed as fitting."""
        few = fold.train.take(np.arange(0, len(fold.train), len(fold.train) // reviews + 1))
        with _log_filter(lambda _: False):  # its warnings would be about these few rows
            answers(self._fitted_on(few), few.to_polars().head(100), fold.scoring.task)

    def _fitted_on(self, train: Ratings) -> Model:
        return copy.copy(self.model).fit(train, items=self.items)

    def _list_measures(self, fold: Fold, model: Model) -> Measures:
        n, opinions = fold.scoring.n, fold.opinions
        users = opinions.drop("item", "liked").unique("user").sort("user")
        lists = _lists(model, users, n)
        liked, disliked = (
            list_scores(lists, opinions.filter(liked=wanted), n).join(users, on="user", maintain_order="left")
            for wanted in (True, False)
        )
        for prefix, group in (
            ("", liked),
            ("returning_", liked.filter(returning=True)),
            ("new_", liked.filter(returning=False)),
        ):
            self.counts[f"{prefix}lists"] += len(group)
            code, weight = group["code"].to_numpy(), group["weight"].to_numpy()
            for name in ("recall", "ndcg"):
                yield f"{prefix}{name}@{n}", fold.mean(group[name].to_numpy(), code, weight)
        found, code, weight, wanted = (disliked[name].to_numpy() for name in ("recall", "code", "weight", "wanted"))
        self.counts["disliked_found"] += round((found * wanted).sum())
        yield f"disliked@{n}", fold.mean(found, code, weight * wanted)
        shown = lists.join(liked, on="user", how="semi")["item"].n_unique() / len(model.fitted.items)
        yield f"catalogue@{n}", fold.mean(np.full(len(liked), shown), liked["code"].to_numpy())


@contextmanager
def _log_filter(keep: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """Show only the warnings that are kept. Filters that were set earlier see only those."""
    filters = logging.getLogger("multicrit").filters
    filters.insert(0, keep)
    try:
        yield
    finally:
        filters.remove(keep)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Fit after fit would repeat a warning, with other figures in it."""
    first: dict[tuple[str, int], logging.LogRecord] = {}
    with _log_filter(lambda record: first.setdefault((record.pathname, record.lineno), record) is record):
        yield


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


def _lists(model: Model, users: pl.DataFrame, n: int) -> pl.DataFrame:
    """Columns user, rank and item. A model cannot tell new users apart, so one list serves them all."""

    def of(ids: pl.DataFrame) -> pl.DataFrame:
        batches = model.recommend_batches(ids["user"], n)
        return pl.concat(one.select(id_texts(one["user"]), "rank", id_texts(one["item"])) for one in batches)

    returning, new = (users.filter(returning=wanted).select("user") for wanted in (True, False))
    return pl.concat([of(returning), new.join(of(new.head(1)).drop("user"), how="cross")])


def _rating_measures(fold: Fold, answered: pl.DataFrame) -> Measures:
    def both(errors: Array, name: str, rows: Array | float = 1.0) -> Measures:
        yield name.replace("*", "rmse", 1), fold.mean(errors**2, weights=rows, root=True)
        yield name.replace("*", "mae", 1), fold.mean(errors, weights=rows)

    errors, criteria = absolute_errors(answered["overall"], fold.overall), fold.train.criteria
    yield from both(errors, "*")
    for group, rows in (("warm", ~fold.cold), ("cold", fold.cold), ("new_item", fold.new_item)):
        yield from both(errors, f"{group}_*", rows)
    for at, band in enumerate(ACTIVITY):
        yield from both(errors, f"activity_*[{band}]", fold.band == at)
    extras = set(answered.columns) - set(criteria)
    if "median" in extras:
        yield "median_mae", fold.mean(absolute_errors(answered["median"], fold.overall))
    if extras >= {"low", "high"}:
        # Ratings are float32, so an end that lies on a level must be rounded as they are.
        low, high = (answered[end].to_numpy().astype(np.float32) for end in ("low", "high"))
        rated = ~np.isnan(fold.overall)
        yield "interval_coverage", fold.mean((low <= fold.overall) & (fold.overall <= high), weights=rated)
        yield "interval_width", fold.mean(high - low, weights=rated)
    if fold.scoring.task == "predict":
        yield "coverage", fold.mean((answered["basis"] == "personal").to_numpy())
        for name in criteria:
            yield from both(absolute_errors(answered[name], fold.rows[name]), f"*[{name}]")


def _order_measures(fold: Fold, answered: pl.DataFrame) -> Measures:
    rated = ~np.isnan(fold.overall)
    score = fold.scale.mirror(answered["overall"].to_numpy()[rated])
    for k in dict.fromkeys(fold.scoring.k):
        users = held_out_scores(fold.user[rated], score, fold.above_own_mean[rated], k)
        for column in users.drop("user"):
            yield f"held_out_{column.name}@{k}", fold.mean(column.to_numpy(), users["user"].to_numpy())
