"""The results of several models on the same test rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ratings import Ratings
from multicrit.evaluation.metrics import mean_errors
from multicrit.evaluation.scoring import ACTIVITY, Exam, Scores, Scoring, warm_up
from multicrit.evaluation.splits import Splitting
from multicrit.evaluation.statistics import Error, error_interval, holm, paired_gap
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.progress import step

LEAK_WARNING = (
    "TRAINING ROWS WERE SCORED. The models had seen these ratings, so the figures are not those of prediction."
)
_OF_THE_DATA = "(the data)"


@dataclass(eq=False)
class Comparison:
    """Fit each model on each split and score it. With `detailed`, times are those of warm code and weights are kept."""

    ratings: Ratings
    models: dict[str, Model]
    splitting: Splitting
    scoring: Scoring
    detailed: bool = True
    prepared: list[str] = field(default_factory=list)  # what was done to the ratings first, in words

    def __post_init__(self) -> None:
        self.scores = {label: Scores(model) for label, model in self.models.items()}
        self.weights: dict[str, Array] = {}
        self.test_rows = self.cold_rows = 0
        with step("Evaluating", len(self.splitting) * len(self.models)) as advance:
            for number, split in enumerate(self.splitting.splits(self.ratings)):
                exam = Exam(split, self.scoring.for_one_of(len(self.splitting)))
                self.like = exam.scale.mirror(exam.like)
                self.left_out = len(self.splitting.test or split.test) - len(split.test)
                self.test_rows += len(exam.rows)
                self.cold_rows += int(exam.cold.sum())
                for label, scores in self.scores.items():
                    if first := self.detailed and not number:
                        warm_up(scores.model, exam.train, self.scoring.task)
                    fitted = scores.sit(exam)
                    if first and fitted.criteria:
                        self._keep_weights(label, fitted)
                    advance()

    def _keep_weights(self, label: str, model: Model) -> None:
        """Models that weigh no criteria all report what the data say, which is kept once."""
        method = model.fitted.method
        source = _OF_THE_DATA if isinstance(method, TwoStep) and not method.aggregator else label
        if source not in self.weights:
            self.weights[source] = model.importance()["weight"].to_numpy()

    @cached_property
    def notices(self) -> list[str]:
        """What must be said wherever the figures are shown."""
        found = [LEAK_WARNING] if self.splitting.score_training_rows else []
        if self.left_out:
            found.append(f"{self.left_out:,} test rows were left out, because the training rows hold the same pairs.")
        if self.splitting.by_time and self.ratings.time is not None and (undated := np.isnan(self.ratings.time).sum()):
            found.append(f"{undated:,} reviews were left out, because they have no time.")
        if not self.splitting.score_training_rows and (twins := self.splitting.twins_in(self.ratings)):
            effect = (
                "A test row's copy was kept out of training."
                if self.splitting.test is None
                else "Training rows may hold copies of the given test rows, which flatters the models."
            )
            example = " = ".join(twins[0])
            found.append(f"{len(twins)} pair(s) of items have the same reviews, such as {example}. {effect}")
        return found

    def __str__(self) -> str:
        kind = "training" if self.splitting.score_training_rows else "held-out"
        return (
            f"Task {self.scoring.task}, on {self.test_rows:,} {kind} rows ({self.splitting}), "
            f"{self.cold_rows:,} of them cold. Seed {self.splitting.seed}."
        )

    def table(self) -> pl.DataFrame:
        """A row for each model, in the order given."""
        scored = "training rows" if self.splitting.score_training_rows else "held-out rows"
        by_user = [scores.by_user() for scores in self.scores.values()]
        rmse, mae = _with_intervals(by_user, "rmse"), _with_intervals(by_user, "mae")
        rows = [
            {"model": label, "task": self.scoring.task, "scored": scored, "rows": int(by_user[at][:, 0].sum())}
            | {"rmse": rmse[at]["rmse"], "mae": mae[at]["mae"], **rmse[at], **mae[at], **self._figures(scores)}
            for at, (label, scores) in enumerate(self.scores.items())
        ]
        return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)

    def _figures(self, scores: Scores) -> dict[str, Any]:
        row: dict[str, Any] = {}
        if any("median" in other.totals for other in self.scores.values()):
            row["median_mae"] = mean_errors(scores.totals.get("median", np.zeros((1, 3))))[0].item()
        (warm_mae, cold_mae), (warm_rmse, cold_rmse) = mean_errors(totals := scores.totals["warm and cold"])
        row |= {"warm_rmse": warm_rmse, "warm_mae": warm_mae}
        row |= {"cold_rows": int(totals[1, 0]), "cold_rmse": cold_rmse, "cold_mae": cold_mae}
        row |= {name: scores.mean(name) for name in scores.means}
        row["fit_seconds"], row["predict_seconds"] = np.median(scores.seconds, axis=0)
        if "criteria" in scores.totals:
            for name, mae, rmse in zip(self.ratings.criteria, *mean_errors(scores.totals["criteria"]), strict=True):
                row |= {f"rmse[{name}]": rmse, f"mae[{name}]": mae}
        return row

    def by_activity(self) -> pl.DataFrame:
        """Each model's errors by how many training reviews the user has: columns model, reviews, rows, rmse and mae."""
        ends = [*(f"–{next_low - 1}" if next_low > 1 else "" for next_low in ACTIVITY[1:]), "+"]
        bands = [f"{low}{end}" for low, end in zip(ACTIVITY, ends, strict=True)]
        frames = []
        for label, scores in self.scores.items():
            mae, rmse = mean_errors(totals := scores.totals["activity"])
            rows = totals[:, 0].astype(np.int64)
            frames.append(pl.DataFrame({"model": label, "reviews": bands, "rows": rows, "rmse": rmse, "mae": mae}))
        return pl.concat(frames).filter(pl.col("rows") > 0)


def _with_intervals(by_user: list[Array], error: Error) -> list[dict[str, float]]:
    """Each model's error, and its gap to the model with the lowest, with p-values adjusted for their number."""
    own = [error_interval(totals, error) for totals in by_user]
    best = int(np.argmin([interval.value for interval in own]))
    gaps = [paired_gap(totals, by_user[best], error) for totals in by_user]
    p_values = np.insert(holm(np.delete([gap.p for gap in gaps], best)), best, np.nan)
    names = [f"{error}{suffix}" for suffix in ("", "_low", "_high", "_gap", "_gap_low", "_gap_high", "_p")]
    return [
        dict(zip(names, (*interval[:3], *gap[:3], p), strict=True))
        for interval, gap, p in zip(own, gaps, p_values, strict=True)
    ]
