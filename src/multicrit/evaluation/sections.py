"""A comparison as short tables of text, for the terminal and for the report."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from multicrit.evaluation.comparison import Comparison
from multicrit.evaluation.folds import ACTIVITY
from multicrit.evaluation.statistics import Interval

HOW_TO_READ = (
    "Ranges are 95% intervals. A gap is to the best model, on the same users, and p is how often chance alone would "
    "give one as large (Holm-adjusted). A gap is real where p is below 0.05."
)
_ABSENT = "–"
_RANKED_SHARE = 0.1  # of users must have more than k test items, or the papers' Precision@k is much the same for all


class Cell(NamedTuple):
    """`wins` marks a model that beats every other by more than chance."""

    text: str
    note: str = ""
    wins: bool = False


class Section(NamedTuple):
    """`legend` has a line for each measure, and `columns` a cell for each model. `gaps` are to the best model."""

    title: str
    legend: list[str]
    models: list[str]
    columns: dict[str, list[Cell]]
    gaps: tuple[Interval, ...] = ()


def number(value: float | None, form: str = ".4f") -> str:
    return _ABSENT if value is None or (isinstance(value, float) and math.isnan(value)) else format(value, form)


class Sections:
    """The tables that apply, and the titles of those that were `left_out` because they tell no models apart."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.labels, self.table = comparison, list(comparison.models), comparison.table()
        self.left_out: list[str] = []
        self.shown = [section for section in self._all() if section]

    def _all(self) -> Iterator[Section | None]:
        scoring, criteria = self.comparison.scoring, self.comparison.ratings.criteria
        if self.table["rows"][0]:
            legend = "RMSE: the typical error of a predicted overall rating. Large errors count most. Lower is better."
            yield self._tested("Ratings", legend, "rmse", "RMSE")
            if scoring.has_lists:
                yield from self._lists(scoring.n)
            yield self._mean_errors()
            yield self._intervals()
            yield self._cold_rows()
            yield self._by_activity()
            for k in dict.fromkeys(scoring.k):
                yield self._held_out(k)
        if scoring.task == "predict" and criteria:
            legend = "The error where that criterion was rated. Single-rating models give damped means here."
            yield self._if_telling("RMSE of each criterion", [legend], {name: f"rmse[{name}]" for name in criteria})
        yield self._costs()

    def _section(
        self, title: str, legend: list[str], columns: dict[str, list[Cell]], by: str = "rmse", plot: bool = False
    ) -> Section:
        """With the models best first by one measure."""
        gaps = self.comparison.ranking(by).gaps
        order = sorted(range(len(gaps)), key=lambda at: abs(gaps[at].value))
        columns = {heading: [cells[at] for at in order] for heading, cells in columns.items()}
        return Section(
            title, legend, [self.labels[at] for at in order], columns, tuple(gaps[at] for at in order) * plot
        )

    def _ranked(self, measure: str) -> list[Cell]:
        ranking = self.comparison.ranking(measure)
        return [Cell(number(own.value), wins=at == ranking.winner) for at, own in enumerate(ranking.own)]

    def _plain(self, column: str, form: str) -> list[Cell]:
        return [Cell(number(value, form)) for value in self.table[column]]

    def _if_telling(self, title: str, legend: list[str], measures: dict[str, str]) -> Section | None:
        rankings = {heading: self.comparison.ranking(measure) for heading, measure in measures.items()}
        scored = [heading for heading, ranking in rankings.items() if ranking.enough_users]
        if scored and (len(self.labels) == 1 or any(ranking.tells_apart for ranking in rankings.values())):
            return self._section(title, legend, {heading: self._ranked(measures[heading]) for heading in scored})
        self.left_out.append(title)
        return None

    def _tested(self, title: str, legend: str, measure: str, heading: str) -> Section:
        """One measure with its interval, and the paired test against the best model."""
        ranking = self.comparison.ranking(measure)

        def ends(interval: Interval, form: str) -> str:
            return "" if math.isnan(interval.low) else f"{interval.low:{form}} to {interval.high:{form}}"

        cells = zip(self._ranked(measure), ranking.own, strict=True)
        columns = {heading: [cell._replace(note=ends(own, ".3f")) for cell, own in cells]}
        if several := len(self.labels) > 1:
            columns["Gap"] = [Cell(number(gap.value, "+.4f"), ends(gap, "+.3f")) for gap in ranking.gaps]
            columns["p"] = [Cell("<0.001" if gap.p < 0.001 else number(gap.p, ".3f")) for gap in ranking.gaps]
            columns["Gap"][ranking.best], columns["p"][ranking.best] = Cell("best"), Cell("")
        return self._section(title, [legend], columns, measure, plot=several)

    def _lists(self, n: int) -> Iterator[Section]:
        comparison, ndcg = self.comparison, f"NDCG@{n}"
        if not self.table["lists"][0]:
            return
        for group, who in (("returning", "have a training review"), ("new", "have no training review")):
            title, measure = f"Lists for {group} users", f"{group}_ndcg@{n}"
            line = (
                f"{ndcg}: how near the top a list puts the items that its user went on to like, from 0 to 1. "
                f"Lists scored: {self.table[f'{group}_lists'][0]:,}, of users who {who}."
            )
            if comparison.ranking(measure).enough_users:
                yield self._tested(title, line, measure, ndcg)
            elif self.table[f"{group}_lists"][0]:
                self.left_out.append(title)
        legend = [
            f"Recall@{n}: the share of a user's liked test items ({comparison.like:g} or better) that were listed.",
            f"Disliked@{n}: the share of disliked test items (worse than {comparison.dislike:g}) that were listed, and "
            "their number. Read it beside recall: a list that finds nothing finds none of these.",
            "Items: the share of all items that one split's lists show.",
        ]
        disliked = zip(self._plain(f"disliked@{n}", ".4f"), self.table["disliked_found"], strict=True)
        columns = {
            f"Recall@{n}": self._ranked(f"recall@{n}"),
            f"Disliked@{n}": [cell._replace(note=f"{count:,} found") for cell, count in disliked],
            "Items": self._plain(f"catalogue@{n}", ".1%"),
        }
        yield self._section("What the lists hold", legend, columns, f"recall@{n}")

    def _mean_errors(self) -> Section:
        legend, columns = ["MAE: the mean error of the overall rating. Lower is better."], {"MAE": self._ranked("mae")}
        if "median_mae" in self.table.columns:
            legend.append("Of median: the same for the predicted median, where a model gives one.")
            columns["Of median"] = self._plain("median_mae", ".4f")
        return self._section("Mean absolute error", legend, columns, "mae")

    def _intervals(self) -> Section | None:
        if "interval_coverage" not in self.table.columns:
            return None
        legend = [
            "Held: the share of ratings inside a model's 80% interval, which should be at least 80%.",
            "Width: the interval's mean width, on the rating scale.",
        ]
        rows = self.table.drop_nulls("interval_coverage").select("model", "interval_coverage", "interval_width").rows()
        columns = {"Held": [Cell(f"{row[1]:.1%}") for row in rows], "Width": [Cell(f"{row[2]:.2f}") for row in rows]}
        return Section("Prediction intervals", legend, [row[0] for row in rows], columns)

    def _cold_rows(self) -> Section | None:
        cold, new_items = self.table.select("cold_rows", "new_item_rows").row(0)
        legend = [
            "Warm: rows whose user and item both have a training review.",
            f"Cold: the other rows ({cold:,}). New items: those of them whose item has none ({new_items:,}).",
        ]
        measures = {"Warm": "warm_rmse", "Cold": "cold_rmse", "New items": "new_item_rmse"}
        return self._if_telling("RMSE with and without history", legend, measures) if cold else None

    def _by_activity(self) -> Section | None:
        legend = ["By the number of reviews that the user has in training."]
        return self._if_telling("RMSE by user activity", legend, {band: f"activity_rmse[{band}]" for band in ACTIVITY})

    def _held_out(self, k: int) -> Section | None:
        title = f"The papers' Precision@{k}"
        if (self.comparison.test_sizes > k).mean() < _RANKED_SHARE:
            self.left_out.append(title)
            return None
        legend = [
            "Only the user's own test items are ranked. Relevant means above the user's mean in training.",
            f"Precision: the share of the first {k} that are relevant. Recall: the share of the relevant that are "
            "among them. F1: their harmonic mean.",
        ]
        measures = {name: f"held_out_{name.lower()}@{k}" for name in ("Precision", "Recall", "F1")}
        return self._if_telling(title, legend, measures)

    def _costs(self) -> Section:
        legend = ["Fit, Predict: the median seconds of a split."]
        columns = {heading: self._plain(f"{heading.lower()}_seconds", ".3f") for heading in ("Fit", "Predict")}
        if "coverage" in self.table.columns:
            legend.append("Personal: the share of rows that were predicted from what is known of that user and item.")
            columns["Personal"] = self._plain("coverage", ".1%")
        return self._section("Time and coverage", legend, columns)
