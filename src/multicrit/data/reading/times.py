"""From a column of dates or times to numbers in the same order."""

import re

import numpy as np
import polars as pl

from multicrit.data.options import flag
from multicrit.data.sources.sheet import Sheet, shown
from multicrit.errors import MulticritError

_PLAIN_FORMS = (None, "%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ")
_YEAR_1000 = -3.06e16  # in microseconds
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
# Each pattern guards its dates, since %Y would also take the 24 of 01/02/24 for a year.
_CLEAR_DATES = (
    (r"^\d{4}\D", ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m")),
    (r"^\d\d?\.\d\d?\.\d{4}", ("%d.%m.%Y",)),
    (r"^\d\d?\.\d\d?\.\d\d\b", ("%d.%m.%y",)),
    (r"[A-Za-z]{3}.*\d{4}", ("%d %B %Y", "%B %d %Y", "%d-%B-%Y", "%B %Y", "%a %B %d %Y", "%a %d %B %Y")),
    (r"[A-Za-z]{3}-\d\d\b", ("%d-%B-%y",)),
)
_DAY_FIRST = ((r"^\d\d?\D\d\d?\D\d{4}", ("%d/%m/%Y", "%d-%m-%Y")), (r"^\d\d?/\d\d?/\d\d\b", ("%d/%m/%y",)))
_MONTH_FIRST = ((r"^\d\d?\D\d\d?\D\d{4}", ("%m/%d/%Y", "%m-%d-%Y")), (r"^\d\d?/\d\d?/\d\d\b", ("%m/%d/%y",)))
_BLANKS = ("", "n/a", "na", "null", "none", "nat", "nan", "-", "\\n")

Dates = tuple[tuple[str, tuple[str, ...]], ...]


def read_times(sheet: Sheet, at: int, time_format: str | None) -> np.ndarray:
    """Float64, NaN where blank. Numbers stay as they are, and dates become microseconds since 1970."""
    column = sheet.columns[at]
    if column.dtype.is_temporal() or column.dtype.is_numeric():
        return column.to_physical().cast(pl.Float64).to_numpy()
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        raise MulticritError(f"{sheet.source}: the column {sheet.names[at]!r} holds {column.dtype}, and not times.")
    texts = column.cast(pl.String)
    for form in (time_format,) if time_format else _PLAIN_FORMS:
        # Most columns keep to one plain form, and need none of the slower work below.
        if _reads_all(texts.head(100), form) is not None and (times := _reads_all(texts, form)) is not None:
            return times.to_numpy()
    texts = texts.str.strip_chars()
    texts = texts.set(texts.str.to_lowercase().is_in(_BLANKS).fill_null(False), None)
    readings = [_parse(texts, time_format)] if time_format else _readings(texts)
    best = min(readings, key=pl.Series.null_count)
    cure = f"Pass {flag('time_format')}, as in %d/%m/%Y, or --time-col none to go by the order of the rows."
    if best.null_count() > texts.null_count():
        row = (best.is_null() & texts.is_not_null()).arg_true()[0]
        raise MulticritError(f"{sheet.source}, {sheet.place(row, at)}: {shown(texts[row])!r} is not a time. {cure}")
    for other in readings:
        if other.null_count() == best.null_count() and not other.rank().equals(best.rank()):
            row = (other != best).arg_true()[0]
            where = f"{sheet.source}, {sheet.place(row, at)}"
            raise MulticritError(f"{where}: {shown(texts[row])!r} may have the day or the month first. {cure}")
    return best.to_numpy()


def _reads_all(texts: pl.Series, form: str | None) -> pl.Series | None:
    """The column in this form, or for None as numbers, if every cell fits. No review is older than 1000."""
    times = texts.cast(pl.Float64, strict=False) if form is None else _parse(texts, form)
    fits = times.null_count() == texts.null_count() and (form is None or not (times < _YEAR_1000).any())
    return times if fits else None


def _readings(texts: pl.Series) -> list[pl.Series]:
    """The column as numbers, as dates that are clear, or else with the day first and with the month first."""
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() == texts.null_count():
        return [numbers]
    distinct = texts.drop_nulls().unique()
    tidy = distinct.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(UTC|GMT)$", "Z")
    tidy = tidy.str.replace_all(",", "", literal=True)
    readings = [_parse_all(tidy, _CLEAR_DATES)]
    if readings[0].null_count():
        readings = [readings[0].fill_null(_parse_all(tidy, dates)) for dates in (_DAY_FIRST, _MONTH_FIRST)]
    found = [texts.replace_strict(distinct, one, default=None, return_dtype=pl.Float64) for one in readings]
    return [*found, numbers]


def _parse_all(texts: pl.Series, dates: Dates) -> pl.Series:
    """Each format is the first that fits the first text still unread, so a column may mix several."""
    times = pl.Series([None], dtype=pl.Float64).new_from_index(0, len(texts))
    for guard, forms in dates:
        left = (texts.str.contains(guard) & times.is_null()).arg_true()
        while len(left):
            first = texts.gather(left[:1])
            formats = (form + clock for form in forms for clock in _CLOCKS)
            fitting = next((form for form in formats if not _parse(first, form).null_count()), None)
            if fitting is None:
                break
            parsed = _parse(texts.gather(left), fitting)
            times.scatter(left, parsed)
            left = left.filter(parsed.is_null())
    return times


def _parse(texts: pl.Series, form: str) -> pl.Series:
    try:
        times = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
        # Only the streaming engine parses one column on several threads.
        return (
            texts.to_frame().lazy().select(times.to_physical().cast(pl.Float64)).collect(engine="streaming").to_series()
        )
    except (pl.exceptions.PolarsError, ValueError) as error:
        reason = re.split(r"[\n.]", str(error))[0]
        raise MulticritError(f"{flag('time_format')} cannot use {form!r} ({reason}).") from error
