"""The results of several models on the same test rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.catalogue import Items
from multicrit.data.ratings import Ratings
from multicrit.evaluation.folds import ACTIVITY, Fold, Scoring
from multicrit.evaluation.scoring import Scores, each_warning_once
from multicrit.evaluation.splits import Splitting
from multicrit.evaluation.statistics import Ranking
from multicrit.models.model import Model
from multicrit.progress import step

LEAK_WARNING = (
    "TRAINING ROWS WERE SCORED. The models had seen these ratings, so the figures are not those of prediction."
)
OF_THE_DATA = "(the data)"


@dataclass(eq=False)
class Comparison:
    """Fit each model on each split and score it. With `detailed`, times are those of warm code and weights are kept."""

    ratings: Ratings
    models: dict[str, Model]
    splitting: Splitting
    scoring: Scoring
    items: Items | None = None
    detailed: bool = True
    source: str = ""  # the file's name
    prepared: list[str] = field(default_factory=list)  # what was done to the ratings first, in words

    def __post_init__(self) -> None:
        self.scores = {label: Scores(model, self.items) for label, model in self.models.items()}
        self.weights: dict[str, pl.DataFrame] = {}
        self.folds = self.test_rows = self.cold_rows = 0
        self.test_sizes = np.zeros(0, int)  # how many test rows a user has in a split, for each user and split
        with step("Evaluating", len(self.splitting) * len(self.models)) as advance, each_warning_once():
            for split in self.splitting.splits(self.ratings):
                fold = Fold(
                    split, self.scoring.for_one_of(len(self.splitting)), (self.splitting.test or self.ratings).users
                )
                for label, scores in self.scores.items():
                    if first := self.detailed and not self.folds:
                        scores.warm_up(fold)
                    fitted = scores.evaluate(fold)
                    if first and fitted.criteria:
                        self._keep_weights(label, fitted)
                    advance()
                self.like, self.dislike = fold.scale.mirror(fold.like), fold.scale.mirror(fold.dislike)
                self.left_out = len(self.splitting.test or split.test) - len(split.test)
                self.folds += 1
                self.test_rows += len(fold.rows)
                self.cold_rows += int(fold.cold.sum())
                self.test_sizes = np.append(self.test_sizes, np.unique_counts(fold.user).counts)

    def _keep_weights(self, label: str, model: Model) -> None:
        """Models that state no weights of their own all report what the data say, which is kept once."""
        source = label if model.fitted.method.states_weights(model.fitted.table) else OF_THE_DATA
        if source not in self.weights:
            self.weights[source] = model.importance()

    @cached_property
    def notices(self) -> list[str]:
        """What must be said wherever the figures are shown."""
        found = [LEAK_WARNING] if self.splitting.score_training_rows else []
        if self.left_out:
            found.append(f"{self.left_out:,} test rows were left out, because the training rows hold the same pairs.")
        if self.splitting.by_time and self.ratings.time is not None and (undated := np.isnan(self.ratings.time).sum()):
            found.append(f"{undated:,} reviews were left out, because they have no time.")
        if self.folds < len(self.splitting):
            found.append(f"The windows came to {self.folds}, because reviews of the same moment stay together.")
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
            f"Task {self.scoring.task}, on {self.test_rows:,} {kind} rows{self.source and f' of {self.source}'} "
            f"({self.splitting}), {self.cold_rows:,} of them by a new user or of a new item. "
            f"Seed {self.splitting.seed}."
        )

    def ranking(self, measure: str) -> Ranking:
        """The models, in the order given, on a measure that they all have."""
        is_error = measure.partition("[")[0].endswith(("rmse", "mae"))
        return Ranking.of([scores.means[measure] for scores in self.scores.values()], higher_is_better=not is_error)

    def table(self) -> pl.DataFrame:
        """A row for each model, in the order given."""
        scored = "training rows" if self.splitting.score_training_rows else "held-out rows"
        tested = ["rmse", "mae"]
        if self.scoring.has_lists:
            tested += [f"{group}ndcg@{self.scoring.n}" for group in ("", "returning_", "new_")]
        rankings = {measure: self.ranking(measure) for measure in tested}
        rows = []
        for at, (label, scores) in enumerate(self.scores.items()):
            row: dict[str, Any] = {"model": label, "task": self.scoring.task, "scored": scored}
            row |= {f"{group}rows": scores.means[f"{group}mae"].count for group in ("", "cold_", "new_item_")}
            row |= {name: mean.value for name, mean in scores.means.items() if not name.startswith("activity_")}
            row |= scores.counts
            for measure, ranking in rankings.items():
                names = [f"{measure}_{suffix}" for suffix in ("low", "high", "gap", "gap_low", "gap_high", "p")]
                row |= zip(names, (*ranking.own[at][1:3], *ranking.gaps[at]), strict=True)
            row["fit_seconds"], row["predict_seconds"] = np.median(scores.seconds, axis=0)
            rows.append(row)
        first = ["model", "task", "scored", "rows", "rmse", "mae"]
        return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None).select(*first, pl.exclude(first))

    def by_activity(self) -> pl.DataFrame:
        """Each model's errors by how many training reviews the user has: columns model, reviews, rows, rmse and mae."""
        rows = [
            (label, band, mae.count, scores.means[f"activity_rmse[{band}]"].value, mae.value)
            for label, scores in self.scores.items()
            for band in ACTIVITY
            if (mae := scores.means[f"activity_mae[{band}]"]).count
        ]
        return pl.DataFrame(rows, ["model", "reviews", "rows", "rmse", "mae"], orient="row")
