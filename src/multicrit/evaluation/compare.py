"""Comparing models in one call."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from multicrit.data.diagnosis import twin_items
from multicrit.data.frames import to_library
from multicrit.errors import MulticritError
from multicrit.evaluation.candidates import Candidates, default_models, labelled
from multicrit.evaluation.comparison import Comparison
from multicrit.evaluation.folds import Scoring, Task
from multicrit.evaluation.report import write_report
from multicrit.evaluation.splits import Splitting
from multicrit.evaluation.subsets import k_core, to_five_grades
from multicrit.files import check_writable
from multicrit.reading.items import read_items
from multicrit.reading.read import read_ratings


def evaluate(
    ratings: Any,
    models: Candidates | None = None,
    *,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """Score models on the same held-out rows. Returns a frame with a row for each, and writes an HTML `report`.

    `models` are names, "all", `Model` objects, or a dict of these by label; an object is copied and fitted afresh.
    By default they are auto, rough, hosvd-anfis, bias, popular and, where there are times, trending. The options are
    those of `compare`.
    """
    if report is not None:
        check_writable(report)
    comparison = compare(ratings, models, **options)
    for notice in comparison.notices:
        logging.getLogger("multicrit").warning("%s", notice)
    if report is not None:
        write_report(comparison, report)
    return to_library(comparison.table(), comparison.ratings.library)


def compare(
    ratings: Any,
    models: Candidates | None = None,
    *,
    items: Any = None,
    task: Task = "predict",
    folds: int | None = None,
    holdout: float | None = None,
    per_user: float | None = None,
    by_time: float | None = None,
    windows: int = 1,
    test: Any = None,
    repeats: int = 1,
    score_training_rows: bool = False,
    core: int | None = None,
    five_grades: bool = False,
    k: int | Sequence[int] = 5,
    n: int = 10,
    like: float | None = None,
    list_users: int | None = Scoring.list_users,
    seed: int = 0,
    **reading: Any,
) -> Comparison:
    """What `evaluate` does, with all its results. `Splitting` and `Scoring` describe most of the options.

    `items` is the catalogue, as for `Model.fit`; every fit gets the whole of it.
    `core` first keeps the k-core of the ratings, and `five_grades` turns 13 grades into 5. Any other option goes to
    `read_ratings`.
    """
    scoring = Scoring(
        task=task,
        k=tuple(k) if isinstance(k, Sequence) else (k,),
        n=n,
        like=like,
        list_users=0 if score_training_rows else list_users,  # a list never holds a training row
        seed=seed,
    )
    ratings = read_ratings(ratings, **reading)
    test = None if test is None else read_ratings(test, like=ratings)
    twins = twin_items(ratings)
    source = os.path.basename(ratings.report.source) if ratings.report and os.path.isfile(ratings.report.source) else ""
    items = None if items is None else read_items(items, reviews=ratings)
    prepared = []
    if core is not None:
        if not isinstance(core, int) or core < 1:
            raise MulticritError(f"core must be a whole number from 1 up, not {core!r}.")
        ratings = k_core(ratings, core)
        prepared.append(f"the {core}-core")
    if five_grades:
        ratings, test = to_five_grades(ratings), test and to_five_grades(test)
        prepared.append("13 grades converted to 5")
    splitting = Splitting(
        folds=folds,
        holdout=holdout,
        per_user=per_user,
        by_time=by_time,
        windows=windows,
        test=test,
        repeats=repeats,
        score_training_rows=score_training_rows,
        twins=twins,
        seed=seed,
    )
    chosen = labelled(default_models(ratings) if models is None else models, ratings, seed)
    return Comparison(ratings, chosen, splitting, scoring, items, source=source, prepared=prepared)
