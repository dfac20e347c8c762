"""What links an item to those that a user liked. Each function gives facts by the position of their pair."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Rows
from multicrit.explaining import facts
from multicrit.explaining.facts import Fact
from multicrit.explaining.site import Site

_MOST_CITABLE = 16  # of a user's liked items
_FEWEST_ALIKE = 2
_DAMPING = 10


class Past(NamedTuple):
    """Users' overall ratings: each user's are adjacent, the best first and then the latest."""

    who: Array
    item: Array
    rating: Array

    @classmethod
    def of(cls, site: Site, pairs: Pairs) -> Past:
        """Only the users of these pairs, and only if their ratings are all here."""
        users = np.unique(pairs.who)
        users = users[site.table.holds_reviews | (pairs.profiles.code[users] < 0)]
        rows = pairs.profiles.rows.pick(users)
        row, position = rows.entries()
        rated = ~np.isnan(rows.values[position, 0])
        who, position = users[row[rated]], position[rated]
        item, rating = rows.other[position], rows.values[position, 0]
        order = np.lexsort((site.fitted.items.text_order()[item], -rows.time[position], -rating, who))
        return cls(who[order], item[order], rating[order])


def seen(site: Site, pairs: Pairs, past: Past) -> dict[int, Fact]:
    asked = pl.DataFrame({"who": pairs.who, "item": pairs.item}).with_row_index("pair")
    found = asked.join(pl.DataFrame(past._asdict()), on=["who", "item"])
    mirror = site.table.scales[0].mirror
    return {pair: facts.seen(site.words, rating=mirror(rating)) for pair, rating in found["pair", "rating"].rows()}


def liked_items(site: Site, pairs: Pairs, past: Past, wanted: Array) -> dict[int, Fact]:
    """For the `wanted` pairs, the liked item whose other likers most like this one too, if most of them do.

    "Most" is by the cosine of the two items' likers, as in item-kNN, times how well the user liked it.
    """
    table, liked = site.table, np.flatnonzero(past.rating >= site.liking)
    first, last = (np.searchsorted(past.who[liked], pairs.who[wanted], side) for side in ("left", "right"))
    row, at = Rows(first, np.minimum(last, first + _MOST_CITABLE), *table.by_item[2:]).entries()
    pair, cited = wanted[row], liked[at]
    keys, key = np.unique(pairs.item[pair].astype(np.int64) * table.n_items + past.item[cited], return_inverse=True)
    likers, tried, both = _shared_likers(table.by_item, *np.divmod(keys, table.n_items), site.liking, table.n_users)[
        :, key
    ]
    strength = both * (both / tried.clip(1)) / np.sqrt(likers + _DAMPING) * (past.rating[cited] - table.low[0])
    order = np.lexsort((-strength, pair))
    order = order[((both >= _FEWEST_ALIKE) & (2 * both > tried))[order]]
    best = order[np.unique(pair[order], return_index=True)[1]]
    ratings = table.scales[0].mirror(past.rating[cited[best]].astype(float))
    columns = pair[best].tolist(), site.named(past.item[cited[best]]), ratings.tolist(), tried[best], both[best]
    return {
        at: facts.liked_item(site.words, item=item, title=title, rating=rating, tried=int(some), liked=int(most))
        for at, (item, title), rating, some, most in zip(*columns, strict=True)
    }


@kernel
def _shared_likers(by_item: Rows, items: Array, others: Array, liking: float, n_users: int) -> Array:
    """For pairs in order of `items`: how many liked the other, how many of those rated the item, and liked it."""
    counts = np.zeros((3, len(items)), np.int64)
    marks = np.zeros(n_users, np.int32)  # ±(1 + the last item that a user rated), by whether they liked it
    for pair in range(len(items)):
        item, other = items[pair], others[pair]
        if pair == 0 or item != items[pair - 1]:
            for position in range(by_item.start[item], by_item.stop[item]):
                rating = by_item.values[position, 0]
                if not np.isnan(rating):
                    marks[by_item.other[position]] = item + 1 if rating >= liking else -item - 1
        likers = tried = both = 0
        for position in range(by_item.start[other], by_item.stop[other]):
            likes, mark = by_item.values[position, 0] >= liking, marks[by_item.other[position]]
            likers += likes
            tried += likes & (abs(mark) == item + 1)
            both += likes & (mark == item + 1)
        counts[0, pair], counts[1, pair], counts[2, pair] = likers, tried, both
    return counts


def attributes(site: Site, pairs: Pairs, past: Past, wanted: Array, left_out: Collection[str]) -> dict[int, Fact]:
    """For the `wanted` pairs, the category or tag that the user's liked items share with it most beyond chance.

    They must have liked most of what they rated with it. "Beyond chance" is Poisson's deviance, against the value's
    share of all reviews.
    """
    table, catalogue = site.table, site.fitted.catalogue
    names = [one.name for one in catalogue.attributes if one.learnt and one.kind != "number"]
    names = [name for name in names if name not in left_out]
    if not (names and len(wanted) and len(past.who)):
        return {}

    def values_of(name: str) -> pl.LazyFrame:
        held = pl.LazyFrame({"value": catalogue.frame[name], "reviews": table.item_count}).with_row_index("item")
        if catalogue.frame.schema[name] == pl.List:
            held = held.with_columns(pl.col("value").list.unique()).explode("value")
        share = pl.col("reviews").sum().over("value") / max(int(table.item_count.sum()), 1)
        return held.drop_nulls().select(pl.col("item").cast(pl.Int32), "value", attribute=pl.lit(name), share=share)

    values, keys = pl.concat(map(values_of, names)).collect().lazy(), ["who", "attribute", "value"]
    liked, expected, like = pl.col("liked"), pl.col("expected"), pl.col("rating") >= float(site.liking)
    tastes = (
        pl.LazyFrame(past._asdict())
        .with_row_index("example")
        .with_columns(likes=like.sum().over("who"))
        .join(values, on="item")
        .group_by(keys)
        .agg(
            pl.col("example").min(),
            rated=pl.len(),
            liked=like.sum(),
            expected=(pl.col("likes") * pl.col("share")).first(),
        )
        .filter(2 * liked > pl.col("rated"), liked > expected)
        .with_columns(deviance=liked * (liked / expected).log() - liked + expected)
    )
    found = (
        pl.LazyFrame({"pair": wanted, "who": pairs.who[wanted], "item": pairs.item[wanted]})
        .join(values, on="item")
        .join(tastes, on=keys)
        .sort(-pl.col("deviance"), "attribute", "value")
        .unique("pair", keep="first")
        .collect()
    )
    example = found["example"].to_numpy()
    ratings = table.scales[0].mirror(past.rating[example].astype(float)).tolist()
    rows = found.select("attribute", "value", "rated", "liked").iter_rows(named=True)
    return {
        pair: facts.attribute(site.words, **row, item=item, title=title, rating=rating)
        for pair, row, (item, title), rating in zip(
            found["pair"], rows, site.named(past.item[example]), ratings, strict=True
        )
    }
