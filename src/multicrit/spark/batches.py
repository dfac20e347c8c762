"""Running a function of Polars frames over a Spark DataFrame's Arrow batches."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PythonException
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from multicrit.compute import on_one_thread
from multicrit.errors import MulticritError

_ROWS_A_FRAME = 1_000_000
_OUR_ERROR = re.compile(r"^multicrit\.errors\.MulticritError: (.*(?:\n  .*)*)", re.MULTILINE)


def map_frames(
    source: DataFrame, work: Callable[[Iterator[pl.DataFrame]], Iterable[pl.DataFrame]], like: pl.DataFrame
) -> DataFrame:
    """`work` turns each partition's rows, in frames of bounded size, into frames with the columns of `like`."""
    names, schema = source.columns, from_arrow_schema(like.to_arrow().schema)

    def over_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with on_one_thread():  # Spark gives each core a task of its own
            for frame in work(_frames(batch.rename_columns(names) for batch in batches)):
                yield from frame.to_arrow().cast(to_arrow_schema(schema, timezone="UTC")).to_batches()

    # mapInArrow takes a dot in a column's name for a field of a struct.
    return source.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(over_partition, schema)


def _frames(batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= _ROWS_A_FRAME:
            yield pl.DataFrame(pa.Table.from_batches(waiting))
            waiting = []
    if waiting:
        yield pl.DataFrame(pa.Table.from_batches(waiting))


def no_rows(source: Any) -> pl.DataFrame:
    """An empty frame with a DataFrame's columns."""
    if not isinstance(source, DataFrame):
        raise MulticritError(f"multicrit.spark takes a Spark DataFrame, not a {type(source).__name__}.")
    return pl.DataFrame(to_arrow_schema(source.schema, timezone="UTC").empty_table())


def column(name: str) -> Column:
    """The column of exactly this name, dots and all."""
    return functions.col("`" + name.replace("`", "``") + "`")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise a `MulticritError` of an executor as itself, and not wrapped in Spark's traces."""
    try:
        yield
    except (PythonException, Py4JJavaError) as error:
        if ours := _OUR_ERROR.search(str(error)):
            raise MulticritError(ours[1]) from None
        raise
