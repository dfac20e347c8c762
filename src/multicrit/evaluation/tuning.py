"""Searching a model's settings on validation rows, which are cut from the training rows."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Literal

import polars as pl

from multicrit.data.catalogue import Items
from multicrit.data.diagnosis import twin_items
from multicrit.data.frames import to_library
from multicrit.data.ratings import Ratings
from multicrit.errors import MulticritError, require, unknown
from multicrit.evaluation.candidates import Candidate, as_model, meant_by, settings_of, with_settings
from multicrit.evaluation.comparison import Comparison
from multicrit.evaluation.folds import Fold, Scoring, Task
from multicrit.evaluation.scoring import Scores, each_warning_once
from multicrit.evaluation.spaces import Space, space_of, suggest
from multicrit.evaluation.splits import Splitting
from multicrit.models.model import Model
from multicrit.models.registry import DEFAULT_MODEL
from multicrit.progress import track
from multicrit.reading.items import read_items
from multicrit.reading.read import read_ratings

Metric = Literal["rmse", "mae", "recall", "ndcg"]

_HIGHER_IS_BETTER = {"rmse": False, "mae": False, "recall": True, "ndcg": True}
_HELD_SHARE = 0.2
_VALIDATION_ROWS = 20_000  # on small data, validation rows are drawn again until there are this many
_MOST_DRAWS = 5


@dataclass(frozen=True)
class Tuning:
    """`model` is unfitted and has the best `settings`. `trials` is a frame, best first; trial 0 is the model as given.

    `test` is a frame as from `evaluate`: the model as given and as tuned, on rows that the search never saw.
    """

    settings: dict[str, Any]
    model: Model
    trials: Any
    test: Any


@each_warning_once()
def tune(
    ratings: Any,
    model: Candidate = DEFAULT_MODEL,
    *,
    items: Any = None,
    trials: int = 30,
    metric: Metric = "rmse",
    task: Task = "predict",
    space: Space | None = None,
    test: Any = None,
    by_time: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> Tuning:
    """Search for the settings with the best `metric`, by Optuna's TPE. The same seed gives the same result.

    First the test rows are set aside: `test`, the latest share `by_time`, or else a random fifth. `space` maps settings
    to a range (low, high) or a list of choices, in place of the model's own. `items` is the catalogue, as for
    `Model.fit`. Other options go to `read_ratings`.
    """
    optuna = require("optuna", "tune")
    if metric not in _HIGHER_IS_BETTER:
        raise unknown("metric", metric, _HIGHER_IS_BETTER)
    by_lists = _HIGHER_IS_BETTER[metric]
    if by_lists and task == "complete":
        raise MulticritError(f"The task complete makes no lists. Tune it for rmse or mae, not {metric}.")
    if not isinstance(trials, int) or trials < 1:
        raise MulticritError(f"trials must be a whole number from 1 up, not {trials!r}.")
    given = as_model(model, seed)
    space = space_of(given, space)
    scoring = Scoring(task=task, list_users=Scoring.list_users if by_lists else 0, seed=seed)
    ratings = read_ratings(ratings, **reading)
    items = None if items is None else read_items(items, reviews=ratings)
    outer = Splitting(
        test=None if test is None else read_ratings(test, like=ratings),
        by_time=by_time,
        holdout=_HELD_SHARE if test is None and by_time is None else None,
        twins=twin_items(ratings),
        seed=seed,
    )
    measure = _validation(next(outer.splits(ratings)).train, outer, replace(scoring, k=()), metric, items)

    tried = [{name: settings_of(given)[meant_by(given, name)[0]] for name in space}]
    models, values = [given], [measure(given)]
    if math.isnan(values[0]):
        raise MulticritError(f"The validation rows have no overall ratings that give a {metric}. Tune on more reviews.")
    with _quiet(optuna):
        direction = "maximize" if by_lists else "minimize"
        study = optuna.create_study(direction=direction, sampler=optuna.samplers.TPESampler(seed=seed))
        for _ in track(range(trials), "Tuning"):
            trial = study.ask()
            tried.append(suggest(trial, space))
            models.append(with_settings(given, tried[-1]))
            try:
                values.append(measure(models[-1]))
                study.tell(trial, values[-1])
            except MulticritError:  # such as a descent that diverges: the trial is listed with no value
                values.append(math.nan)
                study.tell(trial, state=optuna.trial.TrialState.FAIL)

    columns = {name: [settings[name] for settings in tried] for name in space}
    frame = pl.DataFrame({"trial": range(len(tried)), f"validation_{metric}": values, **columns}, strict=False)
    frame = frame.fill_nan(None).sort(f"validation_{metric}", descending=by_lists, nulls_last=True, maintain_order=True)
    best = frame["trial"][0]
    final = Comparison(ratings, {"given": given, "tuned": models[best]}, outer, scoring, items, detailed=False).table()
    frames = frame, final.drop("fit_seconds", "predict_seconds")
    return Tuning(tried[best], with_settings(models[best], {}), *(to_library(one, ratings.library) for one in frames))


def _validation(
    train: Ratings, outer: Splitting, scoring: Scoring, metric: Metric, items: Items | None
) -> Callable[[Model], float]:
    """A model's metric on rows that are cut from the training rows; the latest ones if the test rows are."""
    draws = min(math.ceil(_VALIDATION_ROWS / (_HELD_SHARE * len(train))), _MOST_DRAWS)
    inner = outer if outer.by_time else replace(outer, test=None, holdout=_HELD_SHARE, repeats=draws)
    folds = [Fold(split, scoring.for_one_of(len(inner)), train.users) for split in inner.splits(train)]

    def measure(model: Model) -> float:
        scores = Scores(model, items)
        for fold in folds:
            scores.evaluate(fold)
        return scores.means[f"{metric}@{scoring.n}" if _HIGHER_IS_BETTER[metric] else metric].value

    return measure


@contextmanager
def _quiet(optuna: ModuleType) -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
