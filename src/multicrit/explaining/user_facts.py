"""What links an item to those that a user liked. Each function gives facts by the position of their pair."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from multicrit.algorithms.top_k import top_k_by_group
from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Rows
from multicrit.explaining import facts
from multicrit.explaining.facts import Fact
from multicrit.explaining.site import Site, means_of

_MOST_CITABLE = 16  # of a user's liked items
_FEWEST_ALIKE = 2
_FEWEST_FOR_MEAN = 5
_DAMPING = 20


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

    def means(self, users: int) -> Array:
        """Each user's mean, or NaN where it rests on too few ratings."""
        counts = np.bincount(self.who, minlength=users)
        return means_of(counts * (counts >= _FEWEST_FOR_MEAN), np.bincount(self.who, self.rating, users))


def seen(site: Site, pairs: Pairs, past: Past) -> dict[int, Fact]:
    asked, rated = (side.who.astype(np.int64) << 32 | side.item.astype(np.uint32) for side in (pairs, past))
    _, found, review = np.intersect1d(asked, rated, return_indices=True)
    ratings = site.table.scales[0].mirror(past.rating[review].astype(float)).tolist()
    return {pair: facts.seen(site.words, rating=rating) for pair, rating in zip(found.tolist(), ratings, strict=True)}


def liked_items(site: Site, pairs: Pairs, past: Past, wanted: Array) -> dict[int, Fact]:
    """For the `wanted` pairs, the liked item whose other likers most like this one too, if most of them do.

    "Most" is by the damped chance that its liker likes this one (Deshpande and Karypis, 2004), times how well the user
    liked it. A cosine would cite the same few hits for every item.
    """
    table, liked = site.table, np.flatnonzero(past.rating >= site.liking)
    first, last = (np.searchsorted(past.who[liked], pairs.who[wanted], side) for side in ("left", "right"))
    row, at = Rows(first, np.minimum(last, first + _MOST_CITABLE), *table.by_item[2:]).entries()
    pair, cited = wanted[row], liked[at]
    keys, key = np.unique(pairs.item[pair].astype(np.int64) * table.n_items + past.item[cited], return_inverse=True)
    items, others = np.divmod(keys, table.n_items)
    likers, tried, both = _shared_likers(table.by_item, items, others, site.liking, table.n_users)[:, key]
    strength = both * (both / tried.clip(1)) / (likers + _DAMPING) * (past.rating[cited] - table.low[0])
    telling = np.flatnonzero((both >= _FEWEST_ALIKE) & (2 * both > tried))
    best = telling[top_k_by_group(row[telling], strength[telling], cited[telling], 1)[0]]
    ratings = table.scales[0].mirror(past.rating[cited[best]].astype(float))
    columns = pair[best].tolist(), site.named(past.item[cited[best]]), ratings.tolist(), tried[best], both[best]
    return {
        at: facts.liked_item(site.words, item=item, title=title, rating=rating, tried=int(some), liked=int(most))
        for at, (item, title), rating, some, most in zip(*columns, strict=True)
    }


@kernel
def _shared_likers(by_item: Rows, items: Array, others: Array, liking: np.float32, n_users: int) -> Array:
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


def attributes(
    site: Site, pairs: Pairs, past: Past, wanted: Array, filtered: Sequence[Collection[str]]
) -> dict[int, Fact]:
    """For the `wanted` pairs, the category or tag that the user's liked items share with it most beyond chance.

    They must have liked most of what they rated with it, and not have `filtered` by that attribute. "Beyond chance" is
    Poisson's deviance, against the value's share of all reviews.
    """
    table, catalogue = site.table, site.fitted.catalogue
    likes, reviews = past.rating >= site.liking, max(table.item_count.sum(), 1)
    found: dict[int, tuple[float, dict[str, Any], int]] = {}
    for attribute in catalogue.attributes if likes.any() else ():
        if attribute.kind == "number" or not attribute.learnt:
            continue
        index = catalogue.index(attribute.name)
        review, value = index.entries_of(past.item)
        keys, first, key = np.unique(
            past.who[review].astype(np.int64) << 32 | value, return_index=True, return_inverse=True
        )
        rated, liked = np.bincount(key), np.bincount(key, likes[review])
        shares = np.bincount(index.value, table.item_count[index.item]) / reviews
        expected = np.bincount(past.who, likes)[keys >> 32] * shares[value[first]]
        telling = np.flatnonzero((2 * liked > rated) & (liked > expected))
        deviance = (liked * np.log(liked.clip(1) / expected.clip(1e-9)) - liked + expected)[telling]

        owner, value = index.entries_of(pairs.item[wanted])
        asked = pairs.who[wanted[owner]].astype(np.int64) << 32 | value
        matched = np.flatnonzero(np.isin(asked, keys[telling]))
        place = np.searchsorted(keys[telling], asked[matched])
        best, _ = top_k_by_group(owner[matched], deviance[place], value[matched], 1)
        entry, at = matched[best], telling[place[best]]
        columns = wanted[owner[entry]], deviance[place[best]], value[entry], rated[at], liked[at], review[first[at]]
        for pair, surprise, label, some, most, example in zip(*(one.tolist() for one in columns), strict=True):
            if attribute.name not in filtered[pairs.who[pair]] and surprise > found.get(pair, (0,))[0]:
                shared = {"attribute": attribute.name, "is_tag": attribute.kind == "tags", "value": index.labels[label]}
                found[pair] = surprise, shared | {"rated": some, "liked": int(most)}, example
    examples = np.array([one[-1] for one in found.values()], int)
    cited = zip(
        site.named(past.item[examples]),
        table.scales[0].mirror(past.rating[examples].astype(float)).tolist(),
        strict=True,
    )
    return {
        pair: facts.attribute(site.words, **values, item=item, title=title, rating=rating)
        for (pair, (_, values, _)), ((item, title), rating) in zip(found.items(), cited, strict=True)
    }
