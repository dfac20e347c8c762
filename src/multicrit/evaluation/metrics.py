"""How good predictions and lists are. No metric skips a missing prediction, which would reward answering less."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from multicrit.compute import Array
from multicrit.data.ids import id_texts
from multicrit.errors import MulticritError


def error_totals(predicted: ArrayLike, actual: ArrayLike, group: Array | None = None, groups: int = 1) -> Array:
    """For each group of rows: how many have an actual rating, Σ|error| and Σ error². Totals (groups, 3) add up."""
    predicted, actual = np.asarray(predicted, float), np.asarray(actual, float)
    if predicted.shape != actual.shape:
        raise MulticritError(f"There are {predicted.size:,} predictions for {actual.size:,} ratings.")
    rated = ~np.isnan(actual)
    errors = np.abs(predicted[rated] - actual[rated])
    if missing := np.count_nonzero(~np.isfinite(errors)):
        raise MulticritError(f"{missing:,} of the ratings have no prediction. Predict every row that is scored.")
    group = np.zeros(len(errors), int) if group is None else group[rated]
    return np.stack([np.bincount(group, weights, groups) for weights in (None, errors, errors**2)], axis=1, dtype=float)


def mean_errors(totals: Array) -> tuple[Array, Array]:
    """The MAE and the RMSE of `error_totals` (..., 3); NaN where there are no rows."""
    count = np.where(totals[..., 0] > 0, totals[..., 0], np.nan)
    return totals[..., 1] / count, np.sqrt(totals[..., 2] / count)


def mae(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean absolute error, over the rows whose actual rating is not NaN."""
    return float(mean_errors(error_totals(predicted, actual))[0][0])


def rmse(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The root mean squared error, over the rows whose actual rating is not NaN."""
    return float(mean_errors(error_totals(predicted, actual))[1][0])


class HeldOutQuality(NamedTuple):
    """Means over the `users` who have a relevant item."""

    precision: float
    recall: float
    f1: float
    users: int


def held_out_quality(user: Array, score: Array, relevant: Array, k: int) -> HeldOutQuality:
    """The Precision@k of the multi-criteria papers, which ranks each user's held-out items and no others.

    With h relevant items among the first k: precision = h / min(k, items held out), and recall = h / relevant items.
    Items tied for the last places share them, so the order of rows never matters.
    """
    rows = pl.DataFrame({"user": user, "score": score, "relevant": relevant}, schema_overrides={"relevant": pl.Boolean})
    first, last = (pl.col("score").rank(end, descending=True).over("user").cast(pl.Int64) for end in ("min", "max"))
    chance_of_a_place = ((k + 1 - first) / (last + 1 - first)).clip(0, 1)
    users = (
        rows.with_columns(hits=chance_of_a_place * pl.col("relevant"))
        .group_by("user")
        .agg(pl.col("hits", "relevant").sum(), shown=pl.len().clip(upper_bound=k))
        .filter(pl.col("relevant") > 0)
        .sort("user")
    )
    hits, wanted, shown = (users[name].to_numpy() for name in ("hits", "relevant", "shown"))
    return HeldOutQuality(_mean(hits / shown), _mean(hits / wanted), _mean(2 * hits / (shown + wanted)), len(users))


class ListQuality(NamedTuple):
    """Recall and NDCG are means over the `users` who have a relevant item; `items` is how many their lists show."""

    recall: float
    ndcg: float
    users: int
    items: int


def list_quality(lists: pl.DataFrame, relevant: pl.DataFrame, k: int = 10) -> ListQuality:
    """The quality of lists (user, rank, item) drawn from the whole catalogue, given the relevant pairs (user, item).

    Recall is the hits among the first k over all the user's relevant items. NDCG is Σ 1 / log2(rank + 1) over the hits,
    divided by that sum for a perfect list. A user who has a relevant item and no list scores 0.
    """

    def with_text_ids(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(id_texts(frame["user"]), id_texts(frame["item"]))

    wanted = with_text_ids(relevant).select("user", "item").unique()
    shown = with_text_ids(lists).filter(pl.col("rank") <= k).join(wanted, on="user", how="semi")
    if (shown["rank"] < 1).any() or shown.select("user", "rank").is_duplicated().any():
        raise MulticritError("Each user's ranks must count from 1, with one item at each rank.")
    best_ranks = shown.group_by("user", "item").agg(pl.col("rank").min())
    users = (
        wanted.join(best_ranks, on=["user", "item"], how="left")
        .sort("user", "rank")
        .group_by("user", maintain_order=True)
        .agg(hits=pl.col("rank").count(), gain=(1 / (pl.col("rank") + 1).log(2)).sum(), wanted=pl.len())
    )
    hits, gain, counts = (users[name].to_numpy() for name in ("hits", "gain", "wanted"))
    perfect = np.cumsum(1 / np.log2(np.arange(min(k, len(wanted))) + 2))
    ndcg = np.minimum(gain / perfect[np.minimum(counts, len(perfect)) - 1], 1)  # the two sums round differently
    return ListQuality(_mean(hits / counts), _mean(ndcg), len(users), shown["item"].n_unique())


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan
