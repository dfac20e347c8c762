"""Reading ratings, and further rows for a fitted model."""

from pathlib import Path
from typing import Any, Literal

import narwhals as nw
import numpy as np
import polars as pl

from multicrit.data.ids import Ids
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.scales import Scale
from multicrit.data.table import last_of_each_pair


def _frame(source: Any) -> tuple[pl.DataFrame, str | None]:
    if isinstance(source, str | Path):
        return pl.read_csv(source, infer_schema=False), None
    frame = nw.from_native(source, eager_only=True)
    return frame.to_polars(), frame.implementation.value


def read_ratings(source: Any, **options: Any) -> Ratings:
    """Read reviews from a path or a frame with columns user, item, overall and the criteria."""
    if isinstance(source, Ratings):
        return source
    frame, library = _frame(source)
    criteria = tuple(name for name in frame.columns if name not in ("user", "item", "overall"))
    values = _values(frame, ("overall", *criteria))
    (users, user), (items, item) = Ids.factorize(frame["user"]), Ids.factorize(frame["item"])
    scales = []
    for column in values.T:
        levels = np.unique(values if np.isnan(column).all() else column)
        levels = levels[~np.isnan(levels)]
        step = next((step for step in (1.0, 0.5) if not (levels % step).any()), None)
        scales.append(Scale(float(levels[0]), float(levels[-1]), step))
    ratings = Ratings(Schema(criteria, tuple(scales)), users, items, user, item, values, None, library or "polars")
    return ratings.take(last_of_each_pair(user, item))


def _values(frame: pl.DataFrame, columns: tuple[str, ...]) -> Any:
    values = np.full((len(frame), len(columns)), np.nan, np.float32)
    for position, name in enumerate(columns):
        if name in frame.columns:
            values[:, position] = frame[name].cast(pl.Float32).to_numpy()
    return values


def read_reviews(source: Any, schema: Schema, purpose: Literal["pairs", "complete", "history", "update"]) -> Reviews:
    """Read rows for a fitted model. For "pairs" no rating is read, and for "complete" not the overall one."""
    frame, library = _frame(source.to_polars() if isinstance(source, Ratings) else source)
    values = _values(frame.select("item") if purpose == "pairs" else frame, schema.columns)
    if purpose == "complete":
        values[:, 0] = np.nan
    return Reviews(frame.get_column("user", default=None), frame["item"], values, None, library)


def read_titles(source: Any) -> dict[str, str]:
    """Item titles by id."""
    return dict(_frame(source)[0].select(pl.nth(0, 1).cast(pl.String)).iter_rows())
