"""Our counterparts of Tables 6, 7 and 8 of the RoughMCCF paper, beside the figures that it prints."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from multicrit.data.diagnosis import twin_items
from multicrit.data.ratings import Ratings
from multicrit.evaluation.candidates import labelled
from multicrit.evaluation.comparison import Comparison
from multicrit.evaluation.folds import Scoring
from multicrit.evaluation.splits import Splitting
from multicrit.evaluation.subsets import k_core, to_five_grades
from multicrit.progress import track

CORES = (5, 10, 20)

# The paper's figures. Table 6: MAE and RMSE of `rough`, by core and number of grades.
_TABLE_6 = {
    (5, 5): (0.4705, 0.7729),
    (5, 13): (1.3185, 1.9027),
    (10, 5): (0.4555, 0.7639),
    (10, 13): (1.3228, 1.8982),
    (20, 5): (0.4240, 0.7372),
    (20, 13): (1.2891, 1.8672),
}
# Table 7: Precision@5 and @7 in percent, and MAE, on the 10-core with 13 grades.
_TABLE_7 = {
    "cf": (68.70, 69.00, 2.06),
    "mc-similarity": (67.69, 71.12, 2.06),
    "total-reg": (70.90, 70.40, None),
    "ub-pearson": (71.68, 70.38, 2.07),
    "slope-one": (72.95, 71.49, 1.89),
    "funk-svd": (73.15, 71.65, 1.89),
    "rough": (73.87, 72.54, 1.30),
}
# Table 8: RMSE and coverage, by core. The paper names no scale; the figures fit 5 grades.
_TABLE_8 = {
    "cf": {20: (0.78, 1.0), 10: (0.81, 1.0), 5: (0.83, 1.0)},
    "mc-similarity": {20: (0.87, 0.99), 10: (0.93, 0.56), 5: (0.99, 0.24)},
    "slope-one": {20: (0.81, 1.0), 10: (0.89, 1.0), 5: (0.97, 1.0)},
    "funk-svd": {20: (0.83, 1.0), 10: (0.87, 1.0), 5: (0.91, 1.0)},
    "rough": {20: (0.74, 1.0), 10: (0.76, 1.0), 5: (0.80, 1.0)},
}
MEASURES = {6: ("mae", "rmse"), 7: ("precision@5", "precision@7", "mae"), 8: ("rmse", "coverage")}
# The paper's formula skips no user, but its figures are near those that skip users who have no relevant item.
OF_ALL_USERS = ("precision_all@5", "precision_all@7")


def paper_tables(
    ratings: Ratings, more: Sequence[str] = (), *, repeats: int = 10, score_training_rows: bool = False, seed: int = 0
) -> pl.DataFrame:
    """A row for each table, core, number of grades and model, with our figures and the paper's (`paper_mae` and so on).

    Tables 6 and 7 use five folds, and Table 8 holds out 5% `repeats` times. `hosvd-anfis` and the models in `more`
    join each table. `score_training_rows` adds rows for `rough`, fitted and scored on the same reviews.
    """
    added = ["hosvd-anfis", *more]
    labelled(added, ratings, seed)  # a wrong name shows before the long work
    folds = Splitting(twins=twin_items(ratings), seed=seed)
    holdout = Splitting(holdout=0.05, repeats=repeats, twins=folds.twins, seed=seed)
    data = {(core, 13): k_core(ratings, core) for core in CORES}
    data |= {(core, 5): to_five_grades(data[core, 13]) for core in CORES}
    runs = [
        *((6, key, ["rough"], folds) for key in _TABLE_6),
        (7, (10, 13), list(_TABLE_7), folds),
        *((8, (core, grades), list(_TABLE_8), holdout) for grades in (5, 13) for core in reversed(CORES)),
    ]
    scoring, leaky = Scoring(k=(5, 7), list_users=0), Splitting(score_training_rows=True)
    rows: list[dict[str, Any]] = []
    for table, key, names, splitting in track(runs, "Tables"):
        parts = [(dict.fromkeys([*names, *added]), splitting), *([(["rough"], leaky)] if score_training_rows else [])]
        for models, way in parts:
            comparison = Comparison(data[key], labelled(list(models), data[key], seed), way, scoring, detailed=False)
            rows += _rows(table, *key, comparison)
    return pl.DataFrame(rows, infer_schema_length=None)


def _rows(table: int, core: int, grades: int, comparison: Comparison) -> Iterator[dict[str, Any]]:
    for row in comparison.table().iter_rows(named=True):
        for name in (*MEASURES[7][:2], *OF_ALL_USERS):
            row[name] = row[f"held_out_{name}"] and 100 * row[f"held_out_{name}"]
        model, measures = row["model"], MEASURES[table]
        printed = {
            6: _TABLE_6[core, grades] if model == "rough" else None,
            7: _TABLE_7.get(model),
            8: _TABLE_8.get(model, {}).get(core) if grades == 5 else None,
        }[table] or [None] * len(measures)
        yield (
            {"table": table, "core": core, "grades": grades, "reviews": len(comparison.ratings)}
            | {name: row[name] for name in ("model", "scored", *measures, *OF_ALL_USERS * (table == 7))}
            | {f"paper_{name}": value for name, value in zip(measures, printed, strict=True)}
        )
