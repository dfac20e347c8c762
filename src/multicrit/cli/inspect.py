"""Showing what was read from a ratings file."""

import json
import shutil
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from multicrit.cli.common import notice, printable
from multicrit.cli.output import Output
from multicrit.cli.reading import RatingsFile, Reading

if TYPE_CHECKING:
    import polars as pl

    from multicrit.data.ratings import Ratings


def inspect(file: RatingsFile, output: Output, reading: Reading) -> None:
    """Show what is read from a file: columns, scales, gaps, repeats, and what may harm results."""
    from multicrit.data.diagnosis import describe_columns, describe_size, find_hazards
    from multicrit.reading.read import read_quietly

    output.spare(file)
    ratings = read_quietly(file, **reading.options())
    assert ratings.report is not None
    columns, size, hazards = describe_columns(ratings), describe_size(ratings), find_hazards(ratings)
    # This is a report for a person, so it stays one in a pipe.
    if output.kind == "table" or not (output.format or output.output):
        output.write_text(_text(ratings, columns, size, hazards))
    elif output.kind == "json":
        facts = size | {"criteria": ratings.criteria, "columns": columns.to_dicts(), "warnings": hazards}
        output.write_text(json.dumps(facts | asdict(ratings.report)))
    else:
        output.write(columns)
        notice("\n".join([*ratings.notice(), *hazards]))


def _text(ratings: Ratings, columns: pl.DataFrame, size: dict[str, Any], hazards: list[str]) -> str:
    import polars as pl

    from multicrit.cli.tables import render

    table = pl.DataFrame(
        {
            "rating": row["column"],
            "scale": f"{row['low']:g} to {row['high']:g}" + ", lower is better" * row["lower_is_better"],
            "step": f"{row['step']:g}" if row["step"] else "any",
            "seen": "" if row["min"] is None else f"{row['min']:g} to {row['max']:g}",
            "mean": row["mean"],
            "blank": f"{row['blank']:,} ({row['blank'] / len(ratings):.0%})" if row["blank"] else "0",
        }
        for row in columns.iter_rows(named=True)
    )
    spread = [
        "Reviews per {}: median {median:g}, most {most:,}; {one:.0%} have only one.".format(side, **size[f"per_{side}"])
        for side in ("user", "item")
    ]
    spread.append(f"Density: {100 * size['density']:.3g}% of all pairs are rated.")
    verdict = [f"Warning: {hazard}" for hazard in hazards] or ["Nothing was found that would harm results."]
    return "\n\n".join([_filled(ratings.notice()), render(table), _filled(spread), _filled(verdict)])


def _filled(sentences: list[str]) -> str:
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(printable(sentence)) for sentence in sentences)
