"""Showing what was read from a file of ratings, and from a table of items."""

import json
import shutil
import textwrap
from dataclasses import asdict
from typing import Annotated, Any

import typer
lazy import polars as pl

from multicrit.cli.common import notice, printable
from multicrit.cli.output import Output
from multicrit.cli.reading import Reading
from multicrit.cli.source import ItemsFile
from multicrit.errors import MulticritError
lazy from multicrit.cli.tables import render
lazy from multicrit.data.diagnosis import describe_attributes, describe_columns, describe_size, find_hazards, unmatched
lazy from multicrit.data.ratings import Ratings
lazy from multicrit.reading.read import read_items, read_quietly


def inspect(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="A ratings file, or - for standard input.")
    ] = None,
    *,
    items: ItemsFile = None,
    output: Output,
    reading: Reading,
) -> None:
    """Show what is read from ratings or items: columns, scales, gaps, repeats, and what may harm results."""
    output.spare(file, items)
    if file is None and items is None:
        raise MulticritError("Give a ratings file, a table of items with --items, or both.")
    ratings, facts, sections, tables, remarks = None, {}, [], [], []
    if file is not None:
        ratings = read_quietly(file, **reading.options())
        assert ratings.report is not None
        columns, size, hazards = describe_columns(ratings), describe_size(ratings), find_hazards(ratings)
        facts = size | {"criteria": ratings.criteria, "columns": columns.to_dicts(), "warnings": hazards}
        facts |= asdict(ratings.report)
        sections, tables, remarks = _sections(ratings, columns, size), [columns], ratings.notice()
    if items is not None:
        catalogue = read_items(items, reviews=ratings, **({} if file else reading.options()))
        attributes = describe_attributes(catalogue)
        facts |= {"attributes": attributes.to_dicts(), "item_notes": catalogue.notes}
        facts["warnings"] = [*facts.get("warnings", ()), *(unmatched(ratings, catalogue) if ratings else ())]
        sections += [_filled(list(catalogue.notes)), *([render(attributes)] if len(attributes) else [])]
        tables, remarks = [*tables, attributes], [*remarks, *catalogue.notes]
    # This is a report for a person, so it stays one in a pipe.
    if output.kind == "table" or not (output.format or output.output):
        verdict = [f"Warning: {one}" for one in facts["warnings"]] or ["Nothing was found that would harm results."]
        output.write_text("\n\n".join([*sections, _filled(verdict)]))
    elif output.kind == "json":
        output.write_text(json.dumps(facts))
    else:
        output.write(tables[0])
        notice("\n".join([*remarks, *facts["warnings"]]))


def _sections(ratings: Ratings, columns: pl.DataFrame, size: dict[str, Any]) -> list[str]:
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
    if size["dates"]:
        spread.append("Dated from {first} to {last}; {undated:,} review(s) have no date.".format(**size["dates"]))
    return [_filled(ratings.notice()), render(table), _filled(spread)]


def _filled(sentences: list[str]) -> str:
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(printable(sentence)) for sentence in sentences)
