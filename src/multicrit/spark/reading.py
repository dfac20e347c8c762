"""What a DataFrame of ratings holds, found without bringing its rows to the driver."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pyspark.sql import DataFrame

from multicrit.compute import Array
from multicrit.data.ids import Ids
from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError
from multicrit.reading.read import read_quietly, read_reviews
from multicrit.reading.sources.frames import read_frame
from multicrit.spark.batches import column, map_frames, no_rows

_SAMPLE_ROWS = 20_000
_MOST_LEVELS = 101


class Reading(NamedTuple):
    """All that an executor needs to turn rows into codes and arrays."""

    schema: Schema
    users: Ids
    items: Ids
    rows: int
    skip_bad_rows: bool

    def encode(self, frame: pl.DataFrame) -> tuple[Array, Array, Array, Array]:
        """The users, items, ratings and times of the rows that have a rating."""
        reviews = read_reviews(frame, self.schema, "part", skip_bad_rows=self.skip_bad_rows)
        assert reviews.user is not None
        time = np.full(len(reviews.item), np.nan) if reviews.time is None else reviews.time
        user, item = self.users.codes(reviews.user), self.items.codes(reviews.item)
        if (user < 0).any() or (item < 0).any():
            raise MulticritError("The DataFrame gave other rows when it was read again. Cache it, and fit again.")
        return user, item, reviews.values, time


def survey(ratings: DataFrame, options: dict[str, Any]) -> tuple[Reading, DataFrame]:
    """How to read the ratings, and their DataFrame with only the columns that are used."""
    columns = dict(zip(read_frame(no_rows(ratings)).names, ratings.columns, strict=True))
    schema = _find_schema(ratings, options)
    named = schema.reading["columns"]
    if named.get("criterion", "none") != "none":
        raise MulticritError("On Spark, each review must be one row. Pivot the criteria into columns first.")
    users, items, rows = _distinct_ids(ratings.select(*(column(columns[named[side]]) for side in ("user", "item"))))
    used = [column(own) for name, own in columns.items() if name in (*named.values(), *schema.reading["criteria"])]
    return Reading(schema, users, items, rows, bool(options.get("skip_bad_rows"))), ratings.select(*used)


def _distinct_ids(pairs: DataFrame) -> tuple[Ids, Ids, int]:
    """The users, the items and the number of rows, from one scan."""
    counted = pairs.toDF("user", "item").groupingSets([["user"], ["item"]], "user", "item").count()
    found = pl.DataFrame(counted.toArrow())
    users, items = (Ids.factorize(found[side].drop_nulls())[0] for side in ("user", "item"))
    return users, items, int(found["count"].sum()) // 2


def _find_schema(ratings: DataFrame, options: dict[str, Any]) -> Schema:
    """One executor reads a sample that has every value of every column, so the scales are those of the whole data."""
    share = _SAMPLE_ROWS // max(ratings.rdd.getNumPartitions(), 1) + 1

    def sample(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for number, frame in enumerate(frames):
            yield frame[np.union1d(_witnesses(frame), np.arange(0 if number else min(share, len(frame))))]

    def read(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        if rows := list(frames):
            yield pl.DataFrame({"schema": [json.dumps(read_quietly(pl.concat(rows), **options).schema.to_json())]})

    sampled = map_frames(ratings, sample, no_rows(ratings)).repartition(1)
    found = map_frames(sampled, read, pl.DataFrame(schema={"schema": pl.String})).collect()
    if not found:
        raise MulticritError("There are no ratings to fit.")
    return Schema.from_json(json.loads(found[0][0]))


def _witnesses(frame: pl.DataFrame) -> Array:
    """Positions of rows that hold each column's distinct values if these are few, and its lowest and highest."""
    rows: list[int | None] = []
    for one in frame:
        if one.dtype.is_numeric() or one.dtype == pl.String:
            distinct = one.arg_unique()
            rows += distinct.to_list() if len(distinct) <= _MOST_LEVELS else [one.arg_min(), one.arg_max()]
    return np.array([row for row in rows if row is not None], np.int64)
