"""A fitted model's queries over Spark DataFrames. The model is broadcast, and the rows are partitioned by user."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl
from pyspark import Broadcast
from pyspark.sql import DataFrame, SparkSession

from multicrit.models.model import Model
from multicrit.reading.columns import find_roles
from multicrit.reading.options import Options
from multicrit.reading.sources.frames import read_frame
from multicrit.spark.batches import column, map_frames, no_rows


def predict(model: Model, pairs: DataFrame) -> DataFrame:
    """`Model.predict` for every row, in no particular order."""
    return _by_user(model, pairs, Model.predict)


def complete(model: Model, rows: DataFrame) -> DataFrame:
    """`Model.complete` for every row, in no particular order."""
    return _by_user(model, rows, Model.complete)


def recommend(model: Model, users: DataFrame | None = None, n: int = 10, **wishes: Any) -> DataFrame:
    """`Model.recommend` for the distinct users of a DataFrame, or (None) for every user of the model."""
    fitted = model.fitted
    if users is None:
        everyone = fitted.users.series(fitted.table.user_count.nonzero()[0])
        users = SparkSession.active().createDataFrame(everyone.to_frame("user").to_arrow())
    user = column(_user_column(model, users))
    users = users.select(user.alias("user")).dropna()
    # Ids keep one type for the whole result, whichever of them a batch happens to hold.
    item_type = fitted.items.typed(fitted.items.labels).dtype
    types = pl.Schema({"user": no_rows(users)["user"].dtype, "item": item_type})
    shared = _broadcast(model, users)

    def lists(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            yield from (batch.cast(types) for batch in shared.value.recommend_batches(frame["user"], n, **wishes))

    like = _in_polars(model).recommend([], n, **wishes).cast(types)
    return map_frames(_partitioned(users, "user").distinct(), lists, like)


def _by_user(model: Model, rows: DataFrame, query: Callable[[Model, pl.DataFrame], pl.DataFrame]) -> DataFrame:
    like = query(model, no_rows(rows))  # a mistake in the columns shows here, and not later in a task
    shared = _broadcast(model, rows)
    rows = _partitioned(rows, _user_column(model, rows))
    return map_frames(rows, lambda frames: (query(shared.value, frame) for frame in frames), like)


def _partitioned(rows: DataFrame, user: str) -> DataFrame:
    """Left to itself, Spark would put few bytes in one task, however much work they ask for."""
    count = max(rows.rdd.getNumPartitions(), 2 * rows.sparkSession.sparkContext.defaultParallelism)
    return rows.repartition(count, column(user)).sortWithinPartitions(column(user))


def _user_column(model: Model, rows: DataFrame) -> str:
    empty, as_fitted = no_rows(rows), model.fitted.schema.reading.get("columns", {}).get("user")
    if empty.width == 1 or as_fitted in empty.columns:
        return empty.columns[0] if empty.width == 1 else as_fitted
    at = find_roles(read_frame(empty), Options(overall="none", time="none"), ["user"]).user
    assert at is not None
    return empty.columns[at]


def _in_polars(model: Model) -> Model:
    model = copy.copy(model)
    model.fitted = replace(model.fitted, library="polars")
    return model


def _broadcast(model: Model, rows: DataFrame) -> Broadcast[Model]:
    return rows.sparkSession.sparkContext.broadcast(_in_polars(model))
