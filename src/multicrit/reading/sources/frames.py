"""Frames of pandas, Polars and Arrow, and dicts of columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.sources.records import column_of, read_records
from multicrit.reading.sources.sheet import Sheet, check_width

_SOURCE = "The data"


def read_frame(frame: Any) -> Sheet:
    """A frame, a list of dicts, a dict of columns, or one row as a dict."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return sheet_of(_SOURCE, frame.collect() if isinstance(frame, pl.LazyFrame) else frame, "polars")
    if isinstance(frame, Mapping):
        return _from_columns(frame)
    if isinstance(frame, list | tuple | Iterator):
        return read_records(_SOURCE, frame)
    from narwhals.dependencies import is_pandas_dataframe, is_pyarrow_table

    if is_pandas_dataframe(frame):
        return _from_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__"):
        try:
            return sheet_of(_SOURCE, pl.DataFrame(frame), "pyarrow" if is_pyarrow_table(frame) else "polars")
        except (pl.exceptions.PolarsError, TypeError) as error:
            raise MulticritError(f"{_SOURCE} cannot be read as a table ({error}).") from error
    raise MulticritError(
        f"Give a path, a pandas, Polars or Arrow frame, or a list of dicts, and not a {type(frame).__name__}."
    )


def sheet_of(source: str, frame: pl.DataFrame, library: str | None) -> Sheet:
    columns = list(_unnested(frame.get_columns()))
    check_width(source, columns)
    return Sheet(source, [names.label(column.name) for column in columns], columns, library=library)


def _unnested(columns: Iterable[pl.Series]) -> Iterator[pl.Series]:
    for column in columns:
        if isinstance(column.dtype, pl.Struct):
            yield from _unnested(part.alias(f"{column.name}.{part.name}") for part in column.struct.unnest())
        else:
            yield column


def _from_columns(columns: Mapping[Any, Any]) -> Sheet:
    if any(isinstance(one, str | Mapping) or not isinstance(one, Iterable) for one in columns.values()):
        return read_records(_SOURCE, [columns])
    series = [part for name, one in columns.items() for part in _from_values(str(name), list(one))]
    if len(set(map(len, series))) > 1:
        raise MulticritError("The columns differ in length.")
    return Sheet(_SOURCE, [names.label(one.name) for one in series], series)


def _from_pandas(frame: Any) -> Sheet:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    check_width(_SOURCE, frame.columns)
    has_header = list(frame.columns) != list(range(len(frame.columns)))  # not so after read_csv(header=None)
    named = ((str(name) if has_header else f"column_{name + 1}", column) for name, column in frame.items())
    columns = list(_unnested(part for name, column in named for part in _from_pandas_column(name, column)))
    return Sheet(_SOURCE, [names.label(one.name) for one in columns], columns, library="pandas", has_header=has_header)


def _from_pandas_column(name: str, column: Any) -> list[pl.Series]:
    if column.dtype != object:
        try:
            return [pl.Series(name, column)]
        except ImportError, TypeError, ValueError, pl.exceptions.PolarsError:
            pass  # PyArrow, which Polars needs for most types, is absent or does not know this one
    return _from_values(name, column.astype(object).where(column.notna(), None).tolist())


def _from_values(name: str, values: list[Any]) -> list[pl.Series]:
    """One column, or one for each key if its cells are dicts."""
    if dict not in map(type, values):
        return [column_of(values).alias(name)]
    sheet = read_records(_SOURCE, ({} if value is None else {name: value} for value in values))
    return list(map(pl.Series.alias, sheet.columns, sheet.names, strict=True))
