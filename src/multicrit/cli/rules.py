"""The `rules` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from multicrit.cli.common import notice, printable
from multicrit.cli.output import Output
from multicrit.cli.reading import Reading
from multicrit.cli.source import Fitting, Source

if TYPE_CHECKING:
    import polars as pl


def rules(
    source: Source,
    *,
    cluster: Annotated[int | None, typer.Option(metavar="N", help="Only this cluster of users, from 1.")] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw memberships, response surface and learning curve: .png, .svg, .pdf."),
    ] = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Show the fuzzy rules in words. A ratings file is fitted with hosvd-anfis."""
    from multicrit.explaining.plots import plot_format
    from multicrit.explaining.rule_plots import plot_rules
    from multicrit.explaining.rules import rule_table

    if plot:
        plot_format(plot)
    fitted = fitting.open(source, reading, default="hosvd-anfis").fitted
    table = rule_table(fitted, cluster)
    if plot:
        plot_rules(fitted, plot, cluster)
        notice(f"Drew {plot}.")
    if output.kind == "table":
        output.write_text("\n\n".join(map(_paragraph, table.partition_by("cluster", maintain_order=True))))
    else:
        output.write(table)


def _paragraph(rules: pl.DataFrame) -> str:
    """One cluster's rules as sentences, which are too long for the cells of a table."""
    cluster, learnt_on = rules["cluster"][0], rules["learnt_on"][0]
    heading = "All users" if cluster == "all" else f"Cluster {cluster}"
    if learnt_on != cluster:
        return (
            f"{heading} has too few reviews ({rules['support'].sum():,}) for rules of its own, and uses those of all."
        )
    lines = [heading]
    for rule in rules.iter_rows(named=True):
        lines += [
            "{rule:>3}. IF {if}".format(**rule),
            "     THEN overall is {then}, typically {typical:.1f} ({support:,} reviews, {share:.0%})".format(**rule),
            f"     {rule['formula']}",
        ]
    return "\n".join(map(printable, lines))
