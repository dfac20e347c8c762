"""Frames as plain tables that fit the terminal."""

import shutil
import textwrap
from collections.abc import Sequence

import polars as pl
from rich.cells import cell_len, set_cell_size

from multicrit.cli.common import printable

_GAP, _INDENT = " " * 2, " " * 6
_SHORTEST_TITLE = 16


def render(frame: pl.DataFrame, criteria: Sequence[str] = (), width: int | None = None) -> str:
    """A header and a line for each row. Where that is too wide, `criteria` go on lines of their own under each row."""
    width = width or shutil.get_terminal_size().columns
    # In a list, what every row shares is said once above it.
    shared = [
        name for name in ("user", "basis") if {name, "rank"} <= set(frame.columns) and frame[name].n_unique() == 1
    ]
    lines = [", ".join(f"{name}: {printable(frame[name][0])}" for name in shared)] if shared else []
    columns = {column.name: _cells(column) for column in frame.drop(*shared, "reasons", strict=False)}
    widths = {name: max(map(cell_len, cells)) for name, cells in columns.items()}

    def excess(names: Sequence[str]) -> int:
        return sum(widths[name] + len(_GAP) for name in names) - len(_GAP) - width

    below = [name for name in criteria if name in columns] if excess(list(columns)) > 0 else []
    across = [name for name in columns if name not in below]
    if "title" in across and excess(across) > 0:
        widths["title"] = min(widths["title"], max(_SHORTEST_TITLE, widths["title"] - excess(across)))
    numeric = {name: frame[name].dtype.is_numeric() for name in across}
    for row in range(len(frame) + 1):
        lines.append(_GAP.join(_fit(columns[name][row], widths[name], numeric[name]) for name in across).rstrip())
        if row:
            lines += _wrap([f"{columns[name][0]} {columns[name][row]}" for name in below], width)
        if row and "reasons" in frame:
            lines += textwrap.wrap(
                printable(frame["reasons"][row - 1]), width, initial_indent=_INDENT, subsequent_indent=_INDENT
            )
    return "\n".join(lines)


def _cells(column: pl.Series) -> list[str]:
    """The header and the values. Numbers get two decimals, or more where all of them are small."""
    if not column.dtype.is_float():
        return [printable(column.name), *("" if value is None else printable(value) for value in column)]
    largest = max((abs(value) for value in column.drop_nulls()), default=0)
    decimals = 2 if largest >= 1 or largest == 0 or column.name == "p_like" else 3 if largest >= 0.05 else 5
    return [printable(column.name), *("" if value is None else f"{value:.{decimals}f}" for value in column)]


def _fit(text: str, width: int, to_the_right: bool) -> str:
    room = width - cell_len(text)
    if room < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * room + text if to_the_right else text + " " * room


def _wrap(phrases: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for phrase in phrases:
        if lines and cell_len(lines[-1] + _GAP + phrase) <= width:
            lines[-1] += _GAP + phrase
        else:
            lines.append(_INDENT + phrase)
    return lines
