"""Seeded synthetic reviews with known structure, and the built-in sample of hotels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ids import Ids
from multicrit.data.ratings import Ratings, Schema
from multicrit.data.scales import Scale
from multicrit.errors import MulticritError

_TASTES = 4
_COMMUNITIES = 8
_REVIEWS_A_BLOCK = 1 << 20


def synthetic_ratings(
    reviews: int = 10_000,
    users: int | None = None,
    items: int | None = None,
    criteria: int | Sequence[str] = 4,
    *,
    levels: int = 5,
    weights: Sequence[float] | Array | None = None,
    blanks: float = 0.0,
    seed: int = 0,
) -> Ratings:
    """Exactly `reviews` reviews on a scale from 1 to `levels`, by up to `users` users of up to `items` items.

    Activity and popularity are long-tailed. Users and items belong to communities, which sway both what is picked and
    how it is rated. Each criterion is a user's leniency + an item's quality + their match in taste + noise. The overall
    rating is the criteria's sum under `weights`, which is (criteria,) or (items, criteria), plus noise; by default each
    item has its own. `blanks` is the share of criteria ratings left out. Ids are integers from 0.
    """
    names = tuple(f"c{at + 1}" for at in range(criteria)) if isinstance(criteria, int) else tuple(criteria)
    users, items = users or max(reviews // 10, 10), items or max(reviews // 100, 50)
    if not 0 < reviews <= users * items or not names or levels < 2 or not 0 <= blanks < 1:
        raise MulticritError(
            "Ask for 1 to users × items reviews, a criterion, two levels, and blanks from 0 to under 1."
        )
    random = np.random.default_rng(seed)
    user_community, item_community = (random.integers(_COMMUNITIES, size=count) for count in (users, items))
    user, item = _pick_pairs(random, reviews, user_community, item_community)

    centres = random.normal(size=(_COMMUNITIES, _TASTES))
    user_taste = 0.7 * centres[user_community] + 0.7 * random.normal(size=(users, _TASTES))
    item_taste = 0.7 * centres[item_community] + 0.7 * random.normal(size=(items, _TASTES))
    leniency = random.normal(0, 0.4, (users, 1)) + random.normal(0, 0.15, (users, len(names)))
    quality = random.normal(0, 0.45, (items, 1)) + random.normal(0, 0.45, (items, len(names)))
    emphasis = random.uniform(0.05, 0.35, (_TASTES, len(names)))
    if weights is None:
        weights = random.dirichlet(8 * np.linspace(1.6, 0.4, len(names)), items)
    shares = np.broadcast_to(weights / np.sum(weights, axis=-1, keepdims=True), (items, len(names)))

    values = np.empty((reviews, 1 + len(names)), np.float32)
    unit = (levels - 1) / 4
    for first in range(0, reviews, _REVIEWS_A_BLOCK):
        block = slice(first, first + _REVIEWS_A_BLOCK)
        who, what = user[block], item[block]
        felt = leniency[who] + quality[what] + (user_taste[who] * item_taste[what]) @ emphasis
        felt += random.normal(0, 0.35, (len(who), 1)) + random.normal(0, 0.45, felt.shape)
        given = np.clip(np.round(1 + unit * (2.4 + felt)), 1, levels)
        overall = (given * shares[what]).sum(axis=1) + random.normal(0, 0.25 * unit, len(who))
        given[random.random(given.shape) < blanks] = np.nan
        values[block] = np.c_[np.clip(np.round(overall), 1, levels), given]

    (user_ids, user), (item_ids, item) = Ids.factorize(pl.Series(user)), Ids.factorize(pl.Series(item))
    schema = Schema(names, (Scale(1.0, float(levels), 1.0),) * (1 + len(names)))
    return Ratings(schema, user_ids, item_ids, user, item, values)


def _pick_pairs(
    random: np.random.Generator, reviews: int, user_community: Array, item_community: Array
) -> tuple[Array, Array]:
    """Distinct pairs in random order. Most picks are made within the user's community."""
    users, items = len(user_community), len(item_community)
    if 3 * reviews > users * items:  # too dense for a long tail
        return np.divmod(random.choice(users * items, reviews, replace=False), items)
    activity = np.cumsum(np.sort(random.lognormal(0, 1.1, users))[::-1])
    by_community = np.argsort(item_community, kind="stable")
    popularity = np.r_[0, np.cumsum(((np.arange(items) + 10.0) ** -0.85)[by_community])]
    edges = popularity[np.searchsorted(item_community[by_community], np.arange(_COMMUNITIES + 1))]
    pairs = np.zeros(0, np.int64)
    while len(pairs) < reviews:
        draws = (reviews - len(pairs)) * 5 // 4 + 100
        user = np.searchsorted(activity, np.sort(random.random(draws)) * activity[-1])
        at_home = random.random(draws) < 0.6
        low = np.where(at_home, edges[user_community[user]], 0)
        high = np.where(at_home, edges[user_community[user] + 1], popularity[-1])
        place = np.searchsorted(popularity, low + random.random(draws) * (high - low), side="right") - 1
        pairs = np.sort(np.r_[pairs, user * items + by_community[np.minimum(place, items - 1)]])
        pairs = pairs[np.r_[True, pairs[1:] != pairs[:-1]]]
    return np.divmod(random.permutation(pairs)[:reviews], items)


_PLACES = ("Harbour", "Meadow", "Summit", "Old Town", "Lakeside", "Garden", "Station", "Castle", "Dune", "Orchard")
_HOUSES = ("Inn", "Lodge", "Suites", "Grand", "House", "Retreat", "Court", "Palace", "Rooms", "Villas", "Hall", "Manor")


def sample_ratings() -> Ratings:
    """Synthetic reviews of 120 hotels ("hotel-1" and up) by "ann" and other guests, none of them real."""
    ratings = synthetic_ratings(
        9000, 600, len(_PLACES) * len(_HOUSES), ("service", "rooms", "value", "location"), blanks=0.03, seed=7
    )
    numbers = ratings.to_polars().select(pl.col("user", "item") + 1)
    guests = ("guest-" + numbers["user"].cast(pl.String)).replace("guest-100", "ann")
    (users, user), (items, item) = Ids.factorize(guests), Ids.factorize("hotel-" + numbers["item"].cast(pl.String))
    return replace(ratings, users=users, items=items, user=user, item=item)


def sample_titles() -> dict[str, str]:
    """A readable name for each hotel of the sample."""
    count = len(_PLACES) * len(_HOUSES)
    return {
        f"hotel-{at + 1}": f"{_PLACES[at % len(_PLACES)]} {_HOUSES[(at + at // 60) % len(_HOUSES)]}"
        for at in range(count)
    }
