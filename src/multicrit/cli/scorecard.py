"""The `scorecard` command."""

from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.displays import write_display
from multicrit.cli.output import Output
from multicrit.cli.queries import Item, Where, known_items, open_model
from multicrit.cli.reading import Reading
from multicrit.cli.source import Fitting, Source
from multicrit.errors import MulticritError
from multicrit.files import check_writable
lazy from multicrit.explaining.plots import plot_format
lazy from multicrit.ranking.conditions import parse_conditions


def scorecard(
    source: Source,
    *,
    item: Item,
    rivals: Annotated[
        str | None,
        typer.Option(
            metavar="ATTRIBUTE|ID,ID", help="What rivals share with it, or their ids. Default: the most similar."
        ),
    ] = None,
    where: Where = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw importance against performance: .png, .svg, .pdf.")
    ] = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Compare an item with its rivals on each criterion. --where chooses the rivals by their attributes."""
    if rivals and where:
        raise MulticritError("Choose the rivals with either --rivals or --where.")
    if plot:
        plot_format(plot)
        check_writable(plot.expanduser())
    conditions = parse_conditions(where or ())
    model, _ = open_model(source, reading, fitting, output)
    names = [attribute.name for attribute in model.fitted.catalogue.attributes]
    is_list = rivals and "," in rivals and rivals not in names
    card = model.scorecard(item, known_items(model, [rivals]) if rivals and is_list else rivals or conditions or None)
    write_display(output, card, card.summary)
    if plot:
        card.plot(plot)
        notice(f"Drew {plot}.")
