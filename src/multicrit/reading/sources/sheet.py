"""A source's columns before they have roles."""

import re
from collections.abc import Callable, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.ids import id_texts
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.options import Column

MAX_COLUMNS = 4096
_COLUMNS_SHOWN = 30
_LONG = 100_000
_SAMPLE_RUNS, _ROWS_A_RUN = 10, 1000


def _nth_row(row: int, column: int) -> str:
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class Sheet:
    """`source` is what messages call it. `place(row, column)` says where a cell is in the source, as in "line 7".

    `library` is None for a file. Without a header, `names` are column_1 and so on. `notes` go in the report.
    """

    source: str
    names: list[str]
    columns: list[pl.Series]
    place: Callable[[int, int], str] = _nth_row
    library: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: np.ndarray) -> Sheet:
        """The rows at these positions, each remembering its place."""
        columns = [column.gather(rows) for column in self.columns]
        return replace(self, columns=columns, place=lambda row, column: self.place(int(rows[row]), column))

    @cached_property
    def sample(self) -> Sheet:
        """The rows that evidence is weighed on: runs of them, which keep together the reviews of a sorted file."""
        if len(self) <= _SAMPLE_RUNS * _ROWS_A_RUN:
            return self
        starts = range(0, len(self) - _ROWS_A_RUN + 1, len(self) // _SAMPLE_RUNS)
        return replace(self, columns=[pl.concat([one.slice(at, _ROWS_A_RUN) for at in starts]) for one in self.columns])

    def hashed(self, **positions: int) -> pl.DataFrame:
        """Columns of any type under these names, as hashes to compare and count; null where blank."""
        columns = {name: self.columns[at] for name, at in positions.items()}
        return pl.DataFrame(
            {
                name: (id_texts(one) if one.dtype == pl.Object else one).hash().set(is_blank(one), None)
                for name, one in columns.items()
            }
        )

    def ref(self, at: int) -> str:
        """What to pass to an option for this column: its name, or its position where the name would not do."""
        name = self.names[at]
        usable = self.has_header and re.fullmatch(r"\w[^,=]*", name) and names.find(name, self.names) == [at]
        return name if usable and name.lower() != "none" else str(at + 1)

    def side_by_side(self, *jobs: Callable[[], Any]) -> list[Any]:
        """The results of independent jobs, on threads if the sheet is long. NumPy and Polars release the GIL."""
        if len(self) < _LONG:
            return [job() for job in jobs]
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return [running.result() for running in list(map(pool.submit, jobs))]

    def locate(self, column: Column, option: str) -> int:
        """The position, from 0, of a column that the user gave by name or by position from 1."""
        if isinstance(column, str) and (found := names.find(column, self.names)):
            if len(found) > 1:
                raise self.refusal(f"has several columns named {column!r}. Give its position to {option}.")
            return found[0]
        if str(column).isdecimal() and 1 <= int(column) <= len(self.names):
            return int(column) - 1
        raise self.refusal(f"has no column {column!r}, which was given to {option}.")

    def refusal(self, problem: str) -> MulticritError:
        """An error that shows the columns, each with its first values."""
        lines = [f"{self.source} {problem} Its columns are:"]
        for at, (name, column) in enumerate(zip(self.names[:_COLUMNS_SHOWN], self.columns, strict=False), 1):
            values = ", ".join(map(shown, column.head(1000).drop_nulls().head(3)))
            lines.append(f"  {at:>2}  {f'{name[:40]}: ' * self.has_header}{values}")
        if len(self.names) > _COLUMNS_SHOWN:
            lines.append(f"      and {len(self.names) - _COLUMNS_SHOWN} more")
        return MulticritError("\n".join(lines))


def shown(cell: object) -> str:
    """A cell as a message quotes it."""
    if isinstance(cell, float | np.floating):
        return f"{cell:.7g}"
    text = " ".join(str(cell).split())
    return text if len(text) <= 24 else f"{text[:23]}…"


def check_width(source: str, columns: Sized) -> None:
    if len(columns) > MAX_COLUMNS:
        raise MulticritError(
            f"{source} has {len(columns):,} columns, past the limit of {MAX_COLUMNS:,}. It needs a row for each review."
        )


def is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()


def without_empty_rows(sheet: Sheet) -> Sheet:
    if any(column.dtype != pl.String and not column.null_count() for column in sheet.columns):
        return sheet
    empty = np.arange(len(sheet))
    # Columns of numbers come first, because they are the quickest to rule rows out.
    for column in sorted(sheet.columns, key=lambda column: (column.dtype == pl.String, column.null_count())):
        empty = empty[is_blank(column if len(empty) == len(sheet) else column.gather(empty)).to_numpy()]
        if not len(empty):
            return sheet
    return sheet.take(np.delete(np.arange(len(sheet)), empty))
