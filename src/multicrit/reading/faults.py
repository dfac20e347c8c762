"""Bad rows: an error that gives the first one's line, or on request a count of those skipped."""

import shlex
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from multicrit.data.ids import Ids, id_texts
from multicrit.data.scales import Scale
from multicrit.errors import MulticritError
from multicrit.reading.options import flag
from multicrit.reading.sources.sheet import Sheet, shown

_EXACT_FLOATS: dict[type, int] = {pl.Float32: 2**24, pl.Float64: 2**53}
_FEWEST_ROUNDED = 6  # long ids that all end in zeros, to be past chance


def scale_option(sheet: Sheet, scales: dict[int, Scale]) -> str:
    """The option that gives these columns their scales, and leaves the others alone."""
    ranges = (f"{sheet.ref(at)}={shown(scale.low)}..{shown(scale.high)}" for at, scale in scales.items())
    return f"--scale {shlex.quote(','.join(ranges))}"


class Faults:
    """Rows that are `excused` are left out without counting as bad."""

    def __init__(self, sheet: Sheet, skip: bool, excused: np.ndarray | None = None) -> None:
        self.sheet, self.skip = sheet, skip
        self.dropped = np.zeros(len(sheet), bool) if excused is None else excused
        self.count = 0
        self.first = ""

    def add(self, bad: np.ndarray, at: int, problem: Callable[[int], str], cure: str) -> None:
        """`bad` is a mask of rows, and `problem(row)` says what is wrong with one."""
        if not bad.any() or not len(rows := np.flatnonzero(bad & ~self.dropped)):
            return
        found = f"{self.sheet.place(int(rows[0]), at)}: {problem(int(rows[0]))}"
        if not self.skip:
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            raise MulticritError(
                f"{self.sheet.source}, {found}{more}. {cure} To leave such rows out, pass {flag('skip_bad_rows')}."
            )
        self.first = self.first or found
        self.count += len(rows)
        self.dropped[rows] = True

    def good_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.dropped)

    def notes(self) -> list[str]:
        return [f"Skipped {self.count:,} bad row(s), such as {self.first}."] if self.count else []

    def ids(self, at: int) -> pl.Series:
        """A column of ids, in which the blank ones are faults. A frame's stay as they are, to join back to it."""
        column = self._usable_ids(at)
        if column.dtype.is_numeric() and not column.null_count():
            return column
        texts = id_texts(column)
        self._add_blank_ids((texts.fill_null("") == "").to_numpy(), at)
        self._add_rounded_ids(texts, slice(None), at)
        return column if column.dtype.is_numeric() or (self.sheet.library and column.dtype != pl.Object) else texts

    def coded_ids(self, *positions: int | None) -> list[tuple[Ids, np.ndarray]]:
        """The same for several columns, as ids and codes. Without a column, every row has one id."""
        columns = [pl.zeros(len(self.sheet), eager=True) if at is None else self._usable_ids(at) for at in positions]
        coded = self.sheet.side_by_side(*(partial(Ids.factorize, column) for column in columns))
        for at, (ids, codes) in zip(positions, coded, strict=True):
            if at is not None and len(ids) and ids.labels[0] == "":
                self._add_blank_ids(codes == 0, at)
            if at is not None and ids.kind == "String":
                self._add_rounded_ids(ids.labels, codes, at)
        return coded

    def _add_blank_ids(self, blank: np.ndarray, at: int) -> None:
        self.add(blank, at, lambda row: f"{self.sheet.names[at]!r} is blank", "Fill it in, or delete the row.")

    def _usable_ids(self, at: int) -> pl.Series:
        column, name = self.sheet.columns[at], self.sheet.names[at]
        if column.dtype.is_nested():
            raise self.sheet.refusal(f"has lists in {name!r}, where one id is needed.")
        if column.dtype.is_float():
            column = column.fill_nan(None)
            rounded = (column.abs() >= _EXACT_FLOATS.get(type(column.dtype), 2**11)).fill_null(False).to_numpy()
            cure = "Load the ids as text or as integers."
            self.add(rounded, at, lambda row: f"{name!r} is {column[row]}, a float that may have lost digits", cure)
        return column

    def _add_rounded_ids(self, labels: pl.Series, codes: np.ndarray | slice, at: int) -> None:
        """A spreadsheet keeps 15 digits of a number, which merges long ids. It then writes 1.23457E+17, or zeros."""
        if labels.dtype != pl.String or not labels.str.contains(r"^\d(?:\d{15}|[\d.,]*[Ee]\+)").any():
            return
        rounded, long = (
            labels.str.contains(r"^\d(?:[.,]\d+)?[Ee]\+(?:1[1-9]|[2-9]\d)$"),
            labels.str.contains(r"^\d{16,}$"),
        )
        if labels.filter(long).n_unique() >= _FEWEST_ROUNDED and labels.filter(long).str.contains(r"^\d{15}0+$").all():
            rounded |= long
        cure = "Export the ids again from where they came, as text."
        bad = rounded.fill_null(False).to_numpy()[codes]
        self.add(bad, at, lambda row: f"{self._cell(row, at)}, a long id that a spreadsheet has rounded", cure)

    def add_unreadable(self, values: np.ndarray, at: int) -> None:
        cure = f"If it means not rated, pass it to {flag('missing')}. If ratings are words, list them in --levels."
        self.add(np.isinf(values), at, lambda row: f"{self._cell(row, at)}, which is not a rating like the rest", cure)

    def add_off_scale(self, values: np.ndarray, at: int, scale: Scale, verb: str, allowed: Scale | None = None) -> None:
        """`verb` says how to widen the scale: pass, or fit again with."""
        if len(outside := values[(bad := (allowed or scale).excludes(values)) & np.isfinite(values)]):
            wider = Scale(min(scale.low, outside.min()), max(scale.high, outside.max()))
            cure = (
                f"If it means not rated, pass --missing {shown(outside[0])}. If it is a real rating, {verb} "
                f"{scale_option(self.sheet, {at: wider})}. (In Python: missing=, scale=.)"
            )
            self.add(bad, at, lambda row: f"{self._cell(row, at)}, off the scale of {scale}", cure)

    def _cell(self, row: int, at: int) -> str:
        return f"{self.sheet.names[at]!r} is {shown(self.sheet.columns[at][row])!r}"
