"""How good predictions and lists are. No metric skips a missing prediction, which would reward answering less."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from multicrit.compute import Array
from multicrit.data.ids import id_texts
from multicrit.errors import MulticritError


def absolute_errors(predicted: ArrayLike, actual: ArrayLike) -> Array:
    """NaN where the actual rating is."""
    predicted, actual = np.asarray(predicted, float), np.asarray(actual, float)
    if predicted.shape != actual.shape:
        raise MulticritError(f"There are {predicted.size:,} predictions for {actual.size:,} ratings.")
    if missing := np.count_nonzero(~np.isfinite(predicted) & ~np.isnan(actual)):
        raise MulticritError(f"{missing:,} of the ratings have no prediction. Predict every row that is scored.")
    return np.abs(predicted - actual)


def mae(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean absolute error, over the rows whose actual rating is not NaN."""
    return _mean(absolute_errors(predicted, actual))


def rmse(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The root mean squared error, over the rows whose actual rating is not NaN."""
    return float(np.sqrt(_mean(absolute_errors(predicted, actual) ** 2)))


def held_out_scores(user: Array, score: Array, relevant: Array, k: int) -> pl.DataFrame:
    """The Precision@k of the multi-criteria papers, which ranks each user's held-out items and no others.

    With h relevant items among the first k: precision = h / min(k, items held out), and recall = h / relevant items.
    Items tied for the last places share them, so the order of rows never matters. There is a row for each user. One
    with no relevant item has no `precision`, `recall` or `f1`, and 0 in `precision_all`.
    """
    rows = pl.DataFrame({"user": user, "score": score, "relevant": relevant}, schema_overrides={"relevant": pl.Boolean})
    first, last = (pl.col("score").rank(end, descending=True).over("user").cast(pl.Int64) for end in ("min", "max"))
    chance_of_a_place = ((k + 1 - first) / (last + 1 - first)).clip(0, 1)
    hits, wanted, shown = pl.col("hits"), pl.col("relevant"), pl.col("shown")
    counted = pl.when(wanted > 0).then(hits)
    return (
        rows.with_columns(hits=chance_of_a_place * wanted)
        .group_by("user")
        .agg(hits.sum(), wanted.sum(), shown=pl.len().clip(upper_bound=k))
        .sort("user")
        .select(
            "user",
            precision=counted / shown,
            precision_all=hits / shown,
            recall=counted / wanted,
            f1=2 * counted / (shown + wanted),
        )
    )


def list_scores(lists: pl.DataFrame, relevant: pl.DataFrame, k: int = 10) -> pl.DataFrame:
    """For each user with a relevant pair (user, item): their number `wanted`, and their list's `recall` and `ndcg`.

    `lists` (user, rank, item) are drawn from the whole catalogue. Recall is the hits among the first k over all the
    user's relevant items. NDCG (Järvelin and Kekäläinen, 2002) is Σ 1 / log2(rank + 1) over the hits, divided by that
    sum for a perfect list. A user who has no list scores 0.
    """
    wanted = _with_text_ids(relevant).select("user", "item").unique()
    shown = _shown(lists, wanted, k)
    if (shown["rank"] < 1).any() or shown.select("user", "rank").is_duplicated().any():
        raise MulticritError("Each user's ranks must count from 1, with one item at each rank.")
    best_ranks = shown.group_by("user", "item").agg(pl.col("rank").min())
    users = (
        wanted.join(best_ranks, on=["user", "item"], how="left")
        .sort("user", "rank")
        .group_by("user", maintain_order=True)
        .agg(hits=pl.col("rank").count(), gain=(1 / (pl.col("rank") + 1).log(2)).sum(), wanted=pl.len())
    )
    perfect = np.cumsum(1 / np.log2(np.arange(min(k, len(wanted))) + 2))
    ndcg = pl.col("gain") / perfect[np.minimum(users["wanted"].to_numpy(), len(perfect)) - 1]
    # The two sums round differently.
    return users.select("user", "wanted", recall=pl.col("hits") / pl.col("wanted"), ndcg=ndcg.clip(upper_bound=1))


class ListQuality(NamedTuple):
    """Recall and NDCG are means over the `users` who have a relevant item; `items` is how many their lists show."""

    recall: float
    ndcg: float
    users: int
    items: int


def list_quality(lists: pl.DataFrame, relevant: pl.DataFrame, k: int = 10) -> ListQuality:
    """The means of `list_scores`."""
    users = list_scores(lists, relevant, k)
    recall, ndcg = (_mean(users[name].to_numpy()) for name in ("recall", "ndcg"))
    return ListQuality(recall, ndcg, len(users), _shown(lists, users, k)["item"].n_unique())


def _shown(lists: pl.DataFrame, users: pl.DataFrame, k: int) -> pl.DataFrame:
    return _with_text_ids(lists).filter(pl.col("rank") <= k).join(users, on="user", how="semi")


def _with_text_ids(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(id_texts(frame["user"]), id_texts(frame["item"]))


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
