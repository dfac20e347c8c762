"""Figures about a set of ratings, and what in them will harm results."""

import textwrap
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.catalogue import Items
from multicrit.data.ratings import Ratings, to_datetimes

_PLACEHOLDERS = r"(?i)^(anon.*|guest|unknown|deleted|\[deleted\]|null|none|n/?a|nan|0|-1|a .* (member|user|customer))$"
_FEWEST_SHARED = 8
_LARGEST_GROUP = 8
_TWINS_SHOWN = 10
_FEW_REVIEWS = 3


def describe_columns(ratings: Ratings) -> pl.DataFrame:
    """A row for each rating column, in the user's numbers."""
    rows = []
    for name, scale, values in zip(ratings.schema.columns, ratings.schema.scales, ratings.values.T, strict=True):
        given = scale.mirror(values[~np.isnan(values)].astype(float))
        seen = (given.min(), given.max(), given.mean()) if len(given) else (None,) * 3
        rows.append(
            {"column": name, "low": scale.low, "high": scale.high, "step": scale.step}
            | {"lower_is_better": scale.lower_is_better, "blank": len(values) - len(given)}
            | dict(zip(("min", "max", "mean"), seen, strict=True))
        )
    numbers = dict.fromkeys(("low", "high", "step", "min", "max", "mean"), pl.Float64)
    return pl.DataFrame(rows, schema_overrides=numbers)


def describe_size(ratings: Ratings) -> dict[str, Any]:
    """How many reviews there are, and how they spread over users and items."""
    size: dict[str, Any] = {"reviews": len(ratings), "users": len(ratings.users), "items": len(ratings.items)}
    size["density"] = len(ratings) / (size["users"] * size["items"])
    for side, codes in (("user", ratings.user), ("item", ratings.item)):
        counts = np.bincount(codes)
        spread = {"median": float(np.median(counts)), "most": int(counts.max()), "one": float(np.mean(counts == 1))}
        size[f"per_{side}"] = spread
    days = to_datetimes(np.zeros(0) if ratings.time is None else ratings.time).dt.date()
    size["dates"] = (
        {"first": str(days.min()), "last": str(days.max()), "undated": days.null_count()} if days.count() else None
    )
    return size


def describe_attributes(items: Items) -> pl.DataFrame:
    """A row for each attribute, with its range or its commonest values."""
    rows = []
    for one in items.attributes:
        column = items.frame[one.name].alias("value")
        values = (column.explode() if one.kind == "tags" else column).drop_nulls()
        if one.kind == "number":
            examples = f"{values.to_numpy().min():g} to {values.to_numpy().max():g}" if len(values) else ""
        else:
            examples = ", ".join(values.value_counts().sort("count", "value", descending=[True, False])["value"][:3])
            examples = textwrap.shorten(examples, 36, placeholder="…")
        rows.append(
            (one.name, one.kind, "yes" if one.learnt else "no", values.n_unique(), column.null_count(), examples)
        )
    return pl.DataFrame(rows, ["attribute", "kind", "learnt", "values", "blank", "such as"], orient="row")


def unmatched(ratings: Ratings, items: Items) -> list[str]:
    """Ids that are spelt another way in a table of items would leave the reviewed ones without attributes."""
    lacking = np.setdiff1d(np.arange(len(ratings.items)), ratings.items.codes(items.frame["item"]))
    if not len(lacking):
        return []
    return [
        f"{len(lacking):,} of the {len(ratings.items):,} reviewed items are not in the table of items, such as "
        f"{ratings.items.labels[int(lacking[0])]!r}, and so have no attributes. Check that ids are spelt alike in both."
    ]


def find_hazards(ratings: Ratings) -> list[str]:
    """Sentences that each name a harm and its cure."""
    checks = (_placeholder_users, _twins, _sparsity, _idle_columns, _split_ids)
    return [sentence for check in checks for sentence in check(ratings)]


def _placeholder_users(ratings: Ratings) -> list[str]:
    counts = np.bincount(ratings.user)
    rows = len(ratings)
    # Only one review of each pair is kept, which hides most of a placeholder's.
    if ratings.report and ratings.report.busiest:
        counts[ratings.users.codes([ratings.report.busiest[0]])] += ratings.report.busiest[1]
        rows += ratings.report.repeats
    dominant = (counts >= max(20, 0.05 * rows)) & (counts >= 10 * np.median(counts))
    named = ratings.users.labels.str.contains(_PLACEHOLDERS).to_numpy() & (counts == counts.max())
    named &= counts >= max(10, 3 * np.median(counts))
    return [
        f"The user {ratings.users.labels[code]!r} has {counts[code] / rows:.0%} of the rows "
        f"({counts[code]:,}). If that is a placeholder for many people, remove its rows or give each its own id."
        for code in np.flatnonzero(dominant | named).tolist()
    ]


def twin_items(ratings: Ratings) -> list[tuple[str, str]]:
    """Pairs of items where most raters of the smaller gave the larger the very same ratings."""
    verdict = pl.DataFrame(ratings.values, orient="row").hash_rows()
    reviews = pl.DataFrame({"user": ratings.user, "item": ratings.item, "verdict": verdict})
    # Someone who gives many items one verdict says little about twins, and would make a great many pairs.
    telling = reviews.filter(pl.len().over("user", "verdict").is_between(2, _LARGEST_GROUP))
    agreed = telling.join(telling, on=["user", "verdict"], suffix="_twin").filter(pl.col("item") < pl.col("item_twin"))
    candidates = agreed.group_by("item", "item_twin").len().filter(pl.col("len") >= _FEWEST_SHARED // 2)
    counts = np.bincount(ratings.item)
    smaller = np.minimum(counts[candidates["item"]], counts[candidates["item_twin"]])
    candidates = candidates.with_columns(smaller=smaller).filter(pl.col("len") >= 0.3 * pl.col("smaller"))
    shared = candidates.join(reviews, on="item").join(
        reviews.rename({"item": "item_twin", "verdict": "other"}), on=["user", "item_twin"]
    )
    twins = shared.group_by("item", "item_twin").agg(
        is_twin=(pl.len() >= pl.max_horizontal(_FEWEST_SHARED, 0.7 * pl.col("smaller").first()))
        & ((pl.col("verdict") == pl.col("other")).mean() >= 0.95)
        & (pl.col("verdict").n_unique() > 2)
    )
    labels = ratings.items.labels
    return sorted((labels[item], labels[twin]) for item, twin, _ in twins.filter("is_twin").iter_rows())


def _twins(ratings: Ratings) -> list[str]:
    twins = twin_items(ratings)
    listed = ", ".join(f"{item} = {twin}" for item, twin in twins[:_TWINS_SHOWN]) + ", …" * (len(twins) > _TWINS_SHOWN)
    sentence = (
        f"{len(twins)} pair(s) of twin items have the same reviews: {listed}. Give each pair one id, or lists will "
        "offer what a user has seen, and an evaluation will leak."
    )
    return [sentence] if twins else []


def _sparsity(ratings: Ratings) -> list[str]:
    sentences = []
    for side, codes, harm in (
        ("users", ratings.user, "too sparse to be personal: their lists will be much like a newcomer's"),
        ("items", ratings.item, "too sparse to tell those items apart"),
    ):
        share = np.mean(np.bincount(codes) < _FEW_REVIEWS)
        if share > 2 / 3:
            sentences.append(f"{share:.0%} of the {side} have fewer than {_FEW_REVIEWS} reviews, which is {harm}.")
    return sentences


def _idle_columns(ratings: Ratings) -> list[str]:
    sentences = [] if ratings.criteria else ["There are no criteria, so nothing can be explained or steered by them."]
    for at, (name, values) in enumerate(zip(ratings.schema.columns, ratings.values.T, strict=True)):
        given = values[~np.isnan(values)]
        if len(given) < 0.1 * len(values):
            sentences.append(f"Only {len(given):,} review(s) rate {name!r}, so its predictions rest on little.")
        elif given.min() == given.max():
            sentences.append(f"Every rating of {name!r} is the same, so there is nothing to learn from it.")
        elif at and not ratings.schema.overall_is_mean:
            sentences += _against_overall(name, values, ratings.values[:, 0])
    return sentences


def _against_overall(name: str, values: np.ndarray, overall: np.ndarray) -> list[str]:
    both = pl.DataFrame({"criterion": values, "overall": overall}).drop_nans()
    correlation = both.select(pl.corr("criterion", "overall")).item() if len(both) >= 30 else None
    if correlation is not None and correlation < -max(0.15, 3 / len(both) ** 0.5):
        return [f"{name!r} falls as the overall rating rises. If lower is better, pass it to --lower-is-better."]
    if correlation is not None and len(both) >= 1000 and abs(correlation) < 0.05:
        return [f"{name!r} has nothing to do with the overall rating. If it is no rating, choose with --criteria."]
    if correlation is not None and correlation > 0.9999:
        return [f"{name!r} is a copy of the overall rating. Leave it out with --criteria."]
    return []


def _split_ids(ratings: Ratings) -> list[str]:
    sentences = []
    for side, ids in (("user", ratings.users), ("item", ratings.items)):
        labels = ids.labels
        plain = labels.str.to_lowercase().str.replace_all("’", "'").str.replace(r"^0*(\d+?)(\.0+)?$", "$1")
        if (doubled := plain.is_duplicated()).any():
            first, second = labels.filter(plain == plain.filter(doubled)[0]).head(2)
            sentences.append(f"{first!r} and {second!r} count as two {side}s. If they are one, spell them alike.")
    return sentences
