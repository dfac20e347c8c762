"""A comparison as one HTML file, with no script and nothing loaded from elsewhere."""

import os
import platform
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import polars as pl

from multicrit.evaluation.candidates import as_assignments, settings_of
from multicrit.evaluation.comparison import Comparison
from multicrit.evaluation.sections import ranked, sections
from multicrit.files import replacing


def write_report(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("multicrit.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    table = ranked(comparison)
    page = environment.get_template("report.html").render(
        comparison=comparison,
        sections=list(sections(comparison, table)),
        gaps=_gaps(table),
        activity=_activity(comparison, table["model"].to_list()),
        protocol=_protocol(comparison),
        settings={label: as_assignments(settings_of(model)) for label, model in comparison.models.items()},
    )
    with replacing(path) as stream:
        stream.write(page.encode())


def _gaps(table: pl.DataFrame) -> dict[str, Any] | None:
    """Each model's gap in RMSE, its interval and the place of zero, in percent of the plot's width."""
    gaps = table.select("rmse_gap_low", "rmse_gap", "rmse_gap_high").to_numpy()
    if len(gaps) < 2 or np.isnan(gaps).any() or not gaps.any():
        return None
    places = 3 + 94 * (np.append(gaps, 0) - gaps.min()) / np.ptp(gaps)
    return {"rows": places[:-1].reshape(gaps.shape).round(2).tolist(), "zero": places[-1].round(2)}


def _activity(comparison: Comparison, labels: list[str]) -> dict[str, Any] | None:
    """Each model's RMSE in each band, with a shade from 0 for the band's best to 1 for the widest gap of all."""
    frame = comparison.by_activity().with_columns(gap=pl.col("rmse") - pl.col("rmse").min().over("reviews"))
    if frame.is_empty():
        return None
    frame = frame.with_columns(shade=(pl.col("gap") / pl.col("gap").max()).fill_nan(0))
    return {
        "bands": frame.filter(model=labels[0]).select("reviews", "rows").rows(),
        "models": {label: frame.filter(model=label).select("rmse", "shade").rows() for label in labels},
    }


def _protocol(comparison: Comparison) -> dict[str, str]:
    ratings, scoring = comparison.ratings, comparison.scoring
    size = f"{len(ratings):,} reviews by {len(ratings.users):,} users of {len(ratings.items):,} items"
    scales = zip(ratings.schema.columns, ratings.schema.scales, strict=True)
    seen = "only the ids" if scoring.task == "predict" else "the ids and the criteria"
    return {
        "Data": "; ".join([size, *comparison.prepared]),
        "Scales": ", ".join(
            f"{name} {scale.low:g} to {scale.high:g}{' (lower is better)' * scale.lower_is_better}"
            for name, scale in scales
        ),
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
