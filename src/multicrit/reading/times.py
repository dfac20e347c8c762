"""From a column of dates or times, however they are written, to seconds since 1970 UTC."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy from dateutil import parser

from multicrit.errors import MulticritError
from multicrit.reading.options import flag
from multicrit.reading.sources.sheet import Sheet, shown

_ISO = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z")
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by their digits
_BLANKS = ("", "n/a", "#n/a", "na", "null", "none", "nat", "nan", "-", "?", "\\n", "0000-00-00", "0000-00-00 00:00:00")
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])\.?m\b\.?)?"
_DAY_AND_MONTH = r"^(?:[a-z]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/., ] ?\d\d"
_FILLER = r"^.*\b(?:on|reviewed|written|posted):? |^[a-z ]+: |\bthe |\(.*\)$|·"
_MONTH_AND_YEAR = r"^([a-z]{3})-([0-4]\d)$"  # as a spreadsheet shortens June 2019
_ZONES = {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ORDERS: dict[str | None, bool] = {"day-first": True, "month-first": False}
_NO_YEAR = datetime(4, 1, 1, tzinfo=UTC)
_FIRST, _LAST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 9999))
_EXCEL_1970 = 25_569  # a spreadsheet counts days
_SAMPLE_ROWS = 1000


class TimeStyle(NamedTuple):
    """What one cell cannot show. A model remembers it, so that an update's times are read as its source's were."""

    time_format: str | None = None
    day_first: bool | None = None
    time_counts: bool = False  # the times are a plain counter, in which 2024 is no year

    @classmethod
    def of(cls, reading: Mapping[str, Any]) -> TimeStyle:
        return cls(**{name: reading[name] for name in cls._fields if name in reading})


class Times(NamedTuple):
    """`seconds` are NaN where blank and infinite where a cell is no time. `unclear` is a row like 01/02/2024."""

    seconds: np.ndarray
    style: TimeStyle
    unclear: int | None = None

    def problem(self, sheet: Sheet, at: int) -> str | None:
        """The first cell that cannot be read, with its place."""
        bad = np.isinf(self.seconds)
        if self.unclear is None and not bad.any():
            return None
        row = int(bad.argmax()) if self.unclear is None else self.unclear
        why = "is not a time" if self.unclear is None else "may have the day or the month first"
        return f"{sheet.place(row, at)}: {shown(sheet.columns[at][row])!r} {why}"

    @property
    def cure(self) -> str:
        if self.unclear is None:
            return f"Correct it, or say how it is written with {flag('time_format')}, as in %d/%m/%Y."
        return "Pass --time-format day-first or --time-format month-first (time_format= in Python)."

    def checked(self, sheet: Sheet, at: int) -> np.ndarray:
        if problem := self.problem(sheet, at):
            cure = f"{self.cure} To go by the order of the rows, pass --time-col none."
            raise MulticritError(f"{sheet.source}, {problem}. {cure}")
        return self.seconds


def read_times(column: pl.Series, style: TimeStyle) -> Times:
    """To the microsecond. A time with no zone is in UTC."""
    if style.time_format in _ORDERS:
        style = style._replace(time_format=None, day_first=_ORDERS[style.time_format])
    if column.dtype in (pl.Date, pl.Datetime):
        return Times(_seconds(column.dt.epoch("us")), style)
    if column.dtype.is_numeric():
        return _from_numbers(column, style)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return Times(np.where(column.is_null().to_numpy(), np.nan, np.inf), style)
    texts = column.cast(pl.String)
    # Most columns keep to one plain form, and need none of the slower work below.
    for form in (style.time_format,) if style.time_format else _ISO:
        if _all_read(texts.head(100), _parse(texts.head(100), form)) and _all_read(texts, found := _parse(texts, form)):
            return Times(found, style)
    if not style.time_format and (numbers := texts.cast(pl.Int64, strict=False)).null_count() == texts.null_count():
        return _from_numbers(numbers, style)
    return _from_texts(texts, style)


def one_time(cell: object) -> float | None:
    """A cell that needs no other to be understood, read in a microsecond; for any other, None."""
    if cell is None:
        return math.nan
    if isinstance(cell, int | float):
        return round(cell * 1e6) / 1e6 if 1e8 <= cell < 1e11 else None
    try:
        when = datetime.fromisoformat(str(cell)) if str(cell)[4:5] == "-" else _NO_YEAR
    except ValueError:
        return None
    seconds = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    return seconds if _FIRST <= seconds <= _LAST else None


def _all_read(texts: pl.Series, seconds: np.ndarray) -> bool:
    return np.count_nonzero(np.isnan(seconds)) == texts.null_count()


def _seconds(microseconds: pl.Series) -> np.ndarray:
    """A date before the year 1000 is a mark for none, or the 24 of 01/02/24 taken for a year."""
    seconds = microseconds.to_numpy() / 1e6
    seconds[(seconds < _FIRST) | (seconds > _LAST)] = np.nan
    return seconds


def _from_numbers(column: pl.Series, style: TimeStyle) -> Times:
    """Years, yyyymmdd and its kin, a spreadsheet's days, or else seconds to nanoseconds, each told by its size."""
    numbers = column.cast(pl.Float64).to_numpy(writable=True)
    sample = numbers[:: 1 + len(numbers) // _SAMPLE_ROWS]
    sample = sample[np.isfinite(sample) & (sample != 0) & (sample != -1)]
    if len(sample) and not style.time_counts:
        low, high = np.quantile(sample, (0.05, 0.95), method="nearest")
        if low > 1000:  # where 0 and -1 can only be marks for none
            numbers[(numbers == 0) | (numbers == -1)] = np.nan
        digits = len(f"{low:.0f}")
        if digits in _COMPACT and low >= 19 * 10 ** (digits - 2) and high < 21 * 10 ** (digits - 2):
            if np.isfinite(_compact(sample, digits)).mean() > 0.9:
                return Times(_compact(numbers, digits), style)
        elif low > _EXCEL_1970 and high < 2 * _EXCEL_1970:
            return Times(np.round((numbers - _EXCEL_1970) * 86_400, 3), style)
        style = style._replace(time_counts=bool(high < 1e8))
    if (np.abs(numbers) >= 1e11).any():
        numbers /= 1000.0 ** np.searchsorted((1e11, 1e14, 1e17), np.abs(numbers), "right")
    numbers[(numbers < _FIRST) | (numbers > _LAST)] = np.inf
    return Times(np.round(numbers, 6) if (numbers != np.rint(numbers)).any() else numbers, style)


def _compact(numbers: np.ndarray, digits: int) -> np.ndarray:
    seconds = _parse(pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String), _COMPACT[digits])
    return np.where(np.isnan(seconds) & ~np.isnan(numbers), np.inf, seconds)


def _from_texts(texts: pl.Series, style: TimeStyle) -> Times:
    """A column may mix forms. With a format, only ISO dates and numbers may stand beside it."""
    texts = texts.str.replace_all(r"\s+", " ").str.strip_chars()
    seconds = _parse(texts, style.time_format) if style.time_format else np.full(len(texts), np.nan)
    unread = pl.Series(np.isnan(seconds)) & ~texts.str.to_lowercase().is_in(_BLANKS).fill_null(True)
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    written, counted = (unread & numbers.is_null()).to_numpy(), (unread & numbers.is_not_null()).to_numpy()
    found = _from_numbers(numbers.filter(counted), style)
    if written.any() and found.style.time_counts:  # a small number among dates
        found = Times(np.full(len(found.seconds), np.inf), style)
    dates = _written_dates(texts.filter(written).str.to_lowercase(), found.style)
    seconds[counted], seconds[written] = found.seconds, dates.seconds
    return Times(
        seconds, dates.style, dates.unclear if dates.unclear is None else int(written.nonzero()[0][dates.unclear])
    )


def _written_dates(texts: pl.Series, style: TimeStyle) -> Times:
    """dateutil is slow, so the time of day is taken out first, which leaves it few distinct texts."""
    *parts, half = texts.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (one.cast(pl.Float64, strict=False).fill_null(0).to_numpy() for one in parts)
    hour = np.where(half.is_null(), hour, hour % 12 + 12 * half.eq_missing("p").to_numpy())
    clock = np.where((hour <= 24) & (minute < 60) & (second <= 60), 3600 * hour + 60 * minute + second, np.inf)
    days = texts.str.replace(_CLOCK, "00:00").str.replace_all(_FILLER, "").str.replace(r"(?:gmt|utc) ?([+-])", "$1")
    days = days.str.replace(_MONTH_AND_YEAR, "$1 20$2")
    distinct = days.unique(maintain_order=True)
    if style.time_format:
        distinct = distinct.filter(distinct.str.contains(r"^\d{4}-\d\d-\d\d"))
    day_first, unclear = _day_first(distinct, style.day_first)
    read = [_written_date(text, bool(day_first)) for text in distinct]
    seconds = days.replace_strict(
        distinct, pl.Series(read, dtype=pl.Float64), default=math.inf, return_dtype=pl.Float64
    )
    return Times(
        np.round(seconds.to_numpy() + clock, 6),
        style._replace(day_first=day_first),
        None if unclear is None else days.index_of(unclear),
    )


def _day_first(days: pl.Series, usual: bool | None) -> tuple[bool | None, str | None]:
    """What most dates show, else what is usual, as it is with points; and where nothing tells, a date that needs it."""
    first, mark, second = days.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
    first, second = first.cast(pl.Int8, strict=False), second.cast(pl.Int8, strict=False)
    if (first > 12).any() or (second > 12).any():
        return (first > 12).sum() >= (second > 12).sum(), None
    if usual is not None or not (first != second).any():
        return usual, None
    return (True, None) if (mark == ".").all() else (None, days.filter(first != second)[0])


def _written_date(text: str, day_first: bool) -> float:
    numeric = re.match(_DAY_AND_MONTH, text)
    if len(text) > 60 or not re.search(r"\d\d", text) or (numeric and int(numeric[3 if day_first else 1]) > 12):
        return math.inf  # dateutil would swap the day and the month in silence
    try:
        when = parser.parse(text.upper(), default=_NO_YEAR, dayfirst=day_first and bool(numeric), tzinfos=_offset)
        return when.timestamp() if _FIRST <= when.timestamp() <= _LAST else math.inf
    except ValueError, KeyError, ArithmeticError:
        return math.inf


def _offset(zone: str | None, seconds: int | None) -> int:
    return seconds if seconds is not None else 3600 * _ZONES[zone] if zone else 0


def _parse(texts: pl.Series, form: str) -> np.ndarray:
    try:
        times = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False).to_physical()
        # Only the streaming engine parses one column on several threads.
        return _seconds(texts.to_frame().lazy().select(times).collect(engine="streaming").to_series())
    except (pl.exceptions.PolarsError, ValueError) as error:
        reason = re.split(r"[\n.]", str(error))[0]
        raise MulticritError(f"{flag('time_format')} cannot use {form!r} ({reason}).") from error
