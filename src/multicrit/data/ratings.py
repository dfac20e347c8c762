"""Reviews that have been read and checked."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ids import Ids
from multicrit.data.scales import Scale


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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        return cls(tuple(saved["criteria"]), tuple(Scale(**scale) for scale in saved["scales"]), saved["reading"])


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """One review for each pair of a user and an item, in the order of the source.

    `user` and `item` are int32 codes into `users` and `items`. `values` is float32 (reviews, 1 + criteria), NaN where
    blank, with higher always better. `time` is float64 and only its order matters. `library` names the frame
    library that results come back in.
    """

    schema: Schema
    users: Ids
    items: Ids
    user: Array
    item: Array
    values: Array
    time: Array | None = None
    library: str = "polars"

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

    def take(self, rows: Array) -> "Ratings":
        """The reviews at these positions (or where this mask is true), keeping only their ids, and the scales."""
        users, user = _used(self.users, self.user[rows])
        items, item = _used(self.items, self.item[rows])
        time = None if self.time is None else self.time[rows]
        return replace(self, users=users, items=items, user=user, item=item, values=self.values[rows], time=time)

    def to_polars(self) -> pl.DataFrame:
        """Columns user, item, overall and one for each criterion, with null for a blank."""
        columns = {"user": self.users.series(self.user), "item": self.items.series(self.item)}
        for name, scale, values in zip(self.schema.columns, self.schema.scales, self.values.T, strict=True):
            columns[name] = pl.Series(scale.mirror(values), nan_to_null=True)
        return pl.DataFrame(columns)


def _used(ids: Ids, codes: Array) -> tuple[Ids, Array]:
    used = np.bincount(codes, minlength=len(ids)) > 0
    return Ids(ids.labels.filter(used), ids.kind), (np.cumsum(used, dtype=np.int32) - 1)[codes]


@dataclass(frozen=True, eq=False)
class Reviews:
    """Rows read for a fitted model: pairs, rows to complete, a history or an update. Nothing is merged or dropped.

    Ids keep the source's type, and `user` is None where the source has no such column. `values` is as in `Ratings`,
    in the model's columns. `library` is None for a file.
    """

    user: pl.Series | None
    item: pl.Series
    values: Array
    time: Array | None = None
    library: str | None = None
