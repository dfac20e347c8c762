"""A comparison as short tables of text, for the terminal and for the report."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from multicrit.evaluation.comparison import Comparison

_ABSENT = "–"


class Section(NamedTuple):
    """`columns` has the cells under each heading, the labels first. `best` has the rows that lead each column."""

    title: str
    explanation: str
    columns: dict[str, list[str]]
    best: dict[str, list[int]]


def ranked(comparison: Comparison) -> pl.DataFrame:
    return comparison.table().sort("rmse", maintain_order=True)


def sections(comparison: Comparison, table: pl.DataFrame) -> Iterator[Section]:
    """The tables that apply, with the models in the order of `table`."""
    scoring, criteria = comparison.scoring, comparison.ratings.criteria
    if table["rows"][0]:
        yield _errors(table, "rmse")
        yield _errors(table, "mae")
        yield _section(
            "The user's own test items, ranked",
            "The papers' Precision@k. Relevant means above the user's mean in training.",
            table,
            {
                f"{title}@{k}": f"held_out_{title.lower()}@{k}"
                for k in scoring.k
                for title in ("Precision", "Recall", "F1")
            },
            highest=True,
        )
    if f"recall@{scoring.n}" in table.columns and table["rows"][0]:
        users = sum(mean.weight for mean in next(iter(comparison.scores.values())).means[f"recall@{scoring.n}"])
        yield _section(
            "Lists from the whole catalogue",
            f"{users:,} lists. Relevant means a test rating of {comparison.like:g} or better. "
            "Catalogue is the share of items that a split's lists show.",
            table,
            {f"{title}@{scoring.n}": f"{title.lower()}@{scoring.n}" for title in ("Recall", "NDCG", "Catalogue")},
            highest=True,
        )
    if scoring.task == "predict" and criteria:
        for error in ("rmse", "mae"):
            names = {f"{name} " if name == "Model" else name: f"{error}[{name}]" for name in criteria}
            explanation = "Single-rating models give damped means here."
            yield _section(f"{error.upper()} of each criterion", explanation, table, names)
    yield _rows_and_times(table)


def number(value: float | None, form: str = ".4f") -> str:
    return _ABSENT if value is None else format(value, form)


def _section(
    title: str, explanation: str, table: pl.DataFrame, names: dict[str, str], highest: bool = False
) -> Section:
    section = Section(title, explanation, {"Model": table["model"].to_list()}, {})
    for heading, name in names.items():
        cells = section.columns[heading] = [number(value) for value in table[name]]
        if (top := table[name].max() if highest else table[name].min()) is not None and len(set(cells)) > 1:
            section.best[heading] = [row for row, cell in enumerate(cells) if cell == format(top, ".4f")]
    return section


def _errors(table: pl.DataFrame, error: str) -> Section:
    explanation = "Intervals are 95%. The gap to the best model is paired by user, and p is Holm-adjusted."
    section = _section(
        f"{error.upper()} of the overall rating", explanation * (error == "rmse"), table, {error.upper(): error}
    )
    best = table[error].arg_min()

    def intervals(name: str, form: str) -> list[str]:
        ends = table.select(f"{name}_low", f"{name}_high").iter_rows()
        return [_ABSENT if low is None else f"{low:{form}} to {high:{form}}" for low, high in ends]

    def but_best(cells: list[str], text: str = "") -> list[str]:
        return [text if row == best else cell for row, cell in enumerate(cells)]

    section.columns["Interval"] = intervals(error, ".3f")
    if len(table) > 1:
        section.columns["Gap"] = but_best([number(gap, "+.4f") for gap in table[f"{error}_gap"]], "best")
        section.columns["Gap's interval"] = but_best(intervals(f"{error}_gap", "+.3f"))
        p_values = ["<0.001" if p is not None and p < 0.001 else number(p, ".3f") for p in table[f"{error}_p"]]
        section.columns["p"] = but_best(p_values)
    if error == "mae" and "median_mae" in table.columns:
        section.columns["Of median"] = [number(value) for value in table["median_mae"]]
    return section


def _rows_and_times(table: pl.DataFrame) -> Section:
    explanation = "A cold row's user or item has no training review. Times are the median of a split, in seconds."
    section = _section("Cold rows and time", explanation, table, {"Warm RMSE": "warm_rmse", "Cold RMSE": "cold_rmse"})
    if "coverage" in table.columns:
        section = section._replace(explanation=f"Coverage is the share of rows with personal evidence. {explanation}")
        section.columns["Coverage"] = [number(value) for value in table["coverage"]]
    for heading in ("Fit", "Predict"):
        section.columns[heading] = [number(value, ".3f") for value in table[f"{heading.lower()}_seconds"]]
    return section
