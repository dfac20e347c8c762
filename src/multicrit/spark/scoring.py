"""A fitted model's queries over Spark DataFrames. The model is broadcast, and the rows are partitioned by user."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl
from pyspark import Broadcast
from pyspark.sql import DataFrame, SparkSession

from multicrit.data.value_index import folded
from multicrit.models.model import Model
from multicrit.reading import names
from multicrit.reading.sources.frames import read_frame
from multicrit.reading.users import user_column
from multicrit.spark.batches import column, map_frames, no_rows


def predict(model: Model, pairs: DataFrame) -> DataFrame:
    """`Model.predict` for every row, in no particular order."""
    return _by_user(model, pairs, Model.predict)


def complete(model: Model, rows: DataFrame) -> DataFrame:
    """`Model.complete` for every row, in no particular order."""
    return _by_user(model, rows, Model.complete)


def recommend(model: Model, users: DataFrame | None = None, n: int = 10, **options: Any) -> DataFrame:
    """`Model.recommend` for the distinct rows of a DataFrame of users, or (None) for every user of the model.

    Its other columns are each user's own `where`, unless it has an item column: then it stands for its users.
    """
    fitted = model.fitted
    if users is None:
        everyone = fitted.users.series(fitted.table.user_count.nonzero()[0])
        users = SparkSession.active().createDataFrame(everyone.to_frame("user").to_arrow())
    user = _user_column(model, users)
    others = [name for name in no_rows(users).columns if name != user]
    attributes = {folded(attribute.name) for attribute in fitted.catalogue.attributes}
    unknown = [name for name in others if folded(name) not in attributes]
    item = fitted.schema.reading.get("columns", {}).get("item")
    if item in unknown or names.surest("item", unknown, range(len(unknown))):
        others = []
    users = users.select(column(user).alias("user"), *map(column, others)).dropna(subset="user")
    # Ids keep one type for the whole result, whichever of them a batch happens to hold.
    item_type = fitted.items.typed(fitted.items.labels).dtype
    types = pl.Schema({"user": no_rows(users)["user"].dtype, "item": item_type})
    like = _in_polars(model).recommend(no_rows(users), n, **options).cast(types)
    shared = _broadcast(model, users)

    def lists(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            yield from (batch.cast(types) for batch in shared.value.recommend_batches(frame, n, **options))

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
    empty = no_rows(rows)
    flat = pl.DataFrame(schema=dict.fromkeys(empty.columns, pl.String))  # a struct would be read as several columns
    return empty.columns[user_column(read_frame(flat), model.fitted.schema)]


def _in_polars(model: Model) -> Model:
    model = copy.copy(model)
    model.fitted = replace(model.fitted, library="polars")
    return model


def _broadcast(model: Model, rows: DataFrame) -> Broadcast[Model]:
    return rows.sparkSession.sparkContext.broadcast(_in_polars(model))
