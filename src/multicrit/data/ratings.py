"""Reviews that have been read and checked."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.catalogue import Items
from multicrit.data.ids import Ids
from multicrit.data.report import Report
from multicrit.data.scales import Scale, Tally, infer_scales, mean_rating

MAX_CRITERIA = 62  # a set of criteria is the bits of an int64


@dataclass(frozen=True)
class Schema:
    """What the rating columns mean. Column 0 is the overall rating, and the criteria follow.

    `reading` records, as JSON values, how the source was read, so that later files are read the same way.
    """

    criteria: tuple[str, ...]
    scales: tuple[Scale, ...]
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("overall", *self.criteria)

    @property
    def overall_is_mean(self) -> bool:
        """Whether the source had no overall rating, so that the mean of the criteria stands in for it."""
        return bool(self.reading.get("columns", {}).get("overall") == "none")

    @cached_property
    def ends(self) -> np.ndarray:
        """Float32 (2, columns): the lowest ratings, and the highest."""
        return np.array([(scale.low, scale.high) for scale in self.scales], np.float32).T

    @property
    def time_column(self) -> str:
        """What frames call the reviews' times."""
        return "timestamp" if "time" in self.criteria else "time"

    @cached_property
    def layouts(self) -> dict[Any, Any]:
        """The reader's memory of how dicts with certain keys map to these columns."""
        return {}

    def settle(self, tallies: Sequence[Tally], values: np.ndarray) -> Schema:
        """The schema with the scales that nobody declared inferred from `tallies`.

        An overall rating that is a mean has no tally. `values` go from the user's numbers to the models' in place.
        """
        scales = list(self.scales)
        for at, found in enumerate(infer_scales(tallies), int(self.overall_is_mean)):
            if self.columns[at] in self.reading.get("inferred", ()):
                scales[at] = replace(found, lower_is_better=scales[at].lower_is_better)
            if scales[at].lower_is_better:
                values[:, at] = scales[at].mirror(values[:, at])
        if self.overall_is_mean:
            scales[0] = Scale(scales[1].low, scales[1].high)
            values[:, 0] = mean_rating(values[:, 1:], scales)
        return replace(self, scales=tuple(scales))

    def is_sound(self) -> bool:
        """For a schema from a file."""
        named = all(type(name) is str for name in self.criteria) and len(set(self.columns)) == len(self.columns)
        scaled = all(-np.inf < one.low <= one.high < np.inf and 0 <= (one.step or 0) < np.inf for one in self.scales)
        return named and scaled and type(self.reading) is dict

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Schema:
        return cls(tuple(saved["criteria"]), tuple(Scale(**scale) for scale in saved["scales"]), saved["reading"])


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """One review for each pair of a user and an item, in the order of the source.

    `user` and `item` are int32 codes into `users` and `items`. `values` is float32 (reviews, 1 + criteria), NaN where
    blank, with higher always better. `time` is float64 seconds since 1970 UTC, NaN where undated. `library` names the
    frame library that results come back in. `report` says how a source was read. `catalogue` is what the source itself
    says of its items.
    """

    schema: Schema
    users: Ids
    items: Ids
    user: np.ndarray
    item: np.ndarray
    values: np.ndarray
    time: np.ndarray | None = None
    library: str = "polars"
    report: Report | None = None
    catalogue: Items | None = None

    @property
    def criteria(self) -> tuple[str, ...]:
        return self.schema.criteria

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        return (
            f"<Ratings: {len(self):,} reviews, {len(self.users):,} users, {len(self.items):,} items; "
            f"criteria: {', '.join(self.criteria) or 'none'}>"
        )

    def take(self, rows: np.ndarray) -> Ratings:
        """The reviews at these positions (or where this mask is true), keeping only their ids, and the scales."""
        users, user = self.users.only(self.user[rows])
        items, item = self.items.only(self.item[rows])
        time = None if self.time is None else self.time[rows]
        rows = np.asarray(rows)
        values = self.values.compress(rows, axis=0) if rows.dtype == bool else self.values[rows]
        return Ratings(self.schema, users, items, user, item, values, time, self.library, catalogue=self.catalogue)

    def rescaled(self) -> Ratings:
        """These reviews with scales inferred from them alone, as for a training set. Declared scales stay."""
        columns = [scale.mirror(column) for scale, column in zip(self.schema.scales, self.values.T, strict=True)]
        values = np.column_stack(columns)
        schema = self.schema.settle([Tally.of(one) for one in columns[self.schema.overall_is_mean :]], values)
        return replace(self, schema=schema, values=values)

    def notice(self) -> list[str]:
        """What was read and what was left, in a few lines."""
        source = f"{self.report.source}: " if self.report else ""
        size = f"{source}{len(self):,} reviews by {len(self.users):,} users of {len(self.items):,} items."
        return [size, *(self.report.lines() if self.report else ())]

    def to_polars(self) -> pl.DataFrame:
        """Columns user, item, overall, one for each criterion, and time if there are times; null where blank."""
        columns = {"user": self.users.series(self.user), "item": self.items.series(self.item)}
        for name, scale, values in zip(self.schema.columns, self.schema.scales, self.values.T, strict=True):
            columns[name] = pl.Series(scale.mirror(values), nan_to_null=True)
        if self.time is not None:
            columns[self.schema.time_column] = to_datetimes(self.time)
        return pl.DataFrame(columns)


def to_datetimes(seconds: np.ndarray) -> pl.Series:
    """Times as a column of UTC datetimes, null where undated."""
    return pl.Series(np.round(seconds * 1e6)).cast(pl.Int64, strict=False).cast(pl.Datetime("us", "UTC"))


@dataclass(frozen=True, eq=False)
class Reviews:
    """Rows read for a fitted model: pairs, rows to complete, a history or an update. Nothing is merged or dropped.

    Ids keep the source's type, and `user` is None where the source has no such column. `values` and `time` are as in
    `Ratings`, in the model's columns. `library` is None for a file. `notes` say what was skipped.
    """

    user: pl.Series | None
    item: pl.Series
    values: np.ndarray
    time: np.ndarray | None = None
    library: str | None = None
    notes: tuple[str, ...] = ()
