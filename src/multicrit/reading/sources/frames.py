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
    series = [column_of(list(one)) for one in columns.values()]
    if len(set(map(len, series))) > 1:
        raise MulticritError("The columns differ in length.")
    return Sheet(_SOURCE, [names.label(str(name)) for name in columns], series)


def _from_pandas(frame: Any) -> Sheet:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    check_width(_SOURCE, frame.columns)
    columns = [_from_pandas_column(column) for _, column in frame.items()]
    if list(frame.columns) == list(range(len(columns))):  # as from read_csv(header=None)
        return Sheet(_SOURCE, [f"column_{at + 1}" for at in frame.columns], columns, library="pandas", has_header=False)
    return Sheet(_SOURCE, [names.label(str(name)) for name in frame.columns], columns, library="pandas")


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype != object:
        try:
            return pl.Series("", column)
        except ImportError, TypeError, ValueError, pl.exceptions.PolarsError:
            pass  # PyArrow, which Polars needs for most types, is absent or does not know this one
    return column_of(column.astype(object).where(column.notna(), None).tolist())
