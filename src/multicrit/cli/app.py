"""The `multicrit` command. Commands import the library lazily, so that `--help` is quick."""

import atexit
import gc
import os
import sys
from typing import Annotated
lazy from importlib import metadata

import typer

from multicrit.cli import copies, datasets, demo, evaluate, inspect, keep, queries, rules, scorecard, serve
from multicrit.cli.common import expand_groups, notice
from multicrit.errors import MulticritError

_COMMANDS = (
    *(demo.demo, inspect.inspect, datasets.datasets),
    *(queries.recommend, queries.predict, queries.complete, queries.explain, queries.importance, queries.similar),
    *(scorecard.scorecard, rules.rules, keep.fit, keep.update, keep.forget, copies.export, copies.backup, serve.serve),
    *(evaluate.evaluate, evaluate.tune, evaluate.paper_tables),
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in _COMMANDS:
    app.command()(expand_groups(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"multicrit {metadata.version('multicrit')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Recommendations from reviews that rate several aspects. Start with `multicrit demo`."""


def main(arguments: list[str] | None = None) -> None:
    # Searching the libraries' many objects for cycles, on import and at exit, can take a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="multicrit")
    except MulticritError as error:
        notice(f"Error: {error}")
        sys.exit(2)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
