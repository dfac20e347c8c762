"""A comparison as one HTML file, with no script and nothing loaded from elsewhere."""

import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np

from multicrit.evaluation.candidates import as_assignments, settings_of
from multicrit.evaluation.comparison import OF_THE_DATA, Comparison
from multicrit.evaluation.sections import HOW_TO_READ, Cell, Section, Sections
from multicrit.evaluation.statistics import Interval
from multicrit.evaluation.verdict import caveats, verdict
from multicrit.files import replacing


def write_report(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("multicrit.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = Sections(comparison)
    page = environment.get_template("report.html").render(
        comparison=comparison,
        verdict=verdict(comparison),
        caveats=caveats(comparison),
        how_to_read=HOW_TO_READ,
        sections=[*sections.shown, *([_importance(comparison)] if comparison.weights else [])],
        left_out=sections.left_out,
        plot_of=_plot,
        protocol=_protocol(comparison),
        settings={label: as_assignments(settings_of(model)) for label, model in comparison.models.items()},
    )
    with replacing(path) as stream:
        stream.write(page.encode())


def _plot(intervals: Sequence[Interval]) -> dict[str, Any] | None:
    """Each gap's low end, value and high end, and the place of zero, in percent of the plot's width."""
    gaps = np.array([(gap.low, gap.value, gap.high) for gap in intervals])
    if np.isnan(gaps).any() or not gaps.any():
        return None
    places = 3 + 94 * (np.append(gaps, 0) - gaps.min()) / np.ptp(gaps)
    return {"rows": places[:-1].reshape(gaps.shape).round(2).tolist(), "zero": places[-1].round(2)}


def _importance(comparison: Comparison) -> Section:
    legend = ["Each criterion's share in the overall rating, in the first split."]
    if OF_THE_DATA in comparison.weights:
        legend.append(
            f"{OF_THE_DATA} is measured from the reviews. Any other row has the mean of the weights that a model "
            "applies, and the range that holds 95% of them."
        )
    columns: dict[str, list[Cell]] = {name: [] for name in comparison.ratings.criteria}
    for frame in comparison.weights.values():
        for name, weight, low, high in frame.select("criterion", "weight", "low", "high").iter_rows():
            columns[name].append(Cell(f"{weight:.2f}", f"{low:.2f} to {high:.2f}"))
    return Section("Criterion importance", legend, list(comparison.weights), columns)


def _protocol(comparison: Comparison) -> dict[str, str]:
    ratings, scoring = comparison.ratings, comparison.scoring
    size = f"{len(ratings):,} reviews by {len(ratings.users):,} users of {len(ratings.items):,} items"
    scales = zip(ratings.schema.columns, ratings.schema.scales, strict=True)
    seen = "only the ids" if scoring.task == "predict" else "the ids and the criteria"
    protocol = {"Data": "; ".join(filter(None, [comparison.source, size, *comparison.prepared]))}
    if items := comparison.items:
        attributes = ", ".join(attribute.name for attribute in items.attributes) or "no attributes"
        protocol["Items"] = f"a table of {len(items.frame):,}, with {attributes}"
    return protocol | {
        "Scales": ", ".join(f"{name} {scale}{' (lower is better)' * scale.lower_is_better}" for name, scale in scales),
        "Task": f"{scoring.task}: a model is asked with {seen} of a test row",
        "Test rows": str(comparison.splitting),
        "Seed": str(comparison.splitting.seed),
        "Software": ", ".join(
            [
                *(f"{name} {version(name)}" for name in ("multicrit", "numpy", "numba")),
                f"Python {platform.python_version()}",
            ]
        ),
    }
