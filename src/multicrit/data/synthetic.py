"""Seeded synthetic reviews with known structure, and the built-in sample of hotels."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute, Items
from multicrit.data.ids import Ids
from multicrit.data.ratings import Ratings, Schema
from multicrit.data.scales import Scale
from multicrit.errors import MulticritError
from multicrit.forks import refuse_broken_fork

_TASTES = 4
_CITIES = ("Paris", "Rome", "Lisbon", "Vienna", "Oslo", "Prague", "Madrid", "Dublin")
_CHAINS = ("Aurora", "Bastion", "Compass", "Evergreen", "Halcyon", "Juniper")
_COMMUNITIES = len(_CITIES)
_FIRST_DAY, _DAYS = datetime(2022, 1, 1, tzinfo=UTC).timestamp(), 3 * 365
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
    one_review: float = 0.0,
    attributes: bool = False,
    times: bool = False,
    seed: int = 0,
) -> Ratings:
    """Exactly `reviews` reviews on a scale from 1 to `levels`, by up to `users` users of up to `items` items.

    Activity and popularity are long-tailed. Users and items belong to communities, which sway both what is picked and
    how it is rated. Each criterion is a user's leniency + an item's quality + their match in taste + noise. The overall
    rating is the criteria's sum under `weights`, which is (criteria,) or (items, criteria), plus noise; by default each
    item has its own. `blanks` is the share of criteria ratings left out. Ids are integers from 0.

    The other options give the shape of a real site. `one_review` is a share of the users who come once and never again.
    With `attributes`, `ratings.catalogue` gives each item a city (its community), a price and perhaps a chain; users
    keep to a budget and a chain, and like those better. With `times`, reviews are dated over three years, in which
    items open, come into and out of fashion, and get better or worse.
    """
    refuse_broken_fork()
    names = tuple(f"c{at + 1}" for at in range(criteria)) if isinstance(criteria, int) else tuple(criteria)
    users, items = users or max(int(reviews / (10 - 9 * min(one_review, 1))), 10), items or max(reviews // 100, 50)
    once = int(one_review * users)
    if not once < reviews <= (users - once) * items or not names or levels < 2 or not 0 <= blanks < 1 > one_review >= 0:
        raise MulticritError(
            "Ask for 1 to users × items reviews, a criterion, two levels, and shares from 0 to under 1."
        )
    random = np.random.default_rng(seed)
    user_community, item_community = (random.integers(_COMMUNITIES, size=count) for count in (users, items))
    offered = min(2 * reviews, (users - once) * items) if attributes else reviews
    user, item = _pick_pairs(random, offered, user_community[: users - once], item_community)
    newcomers = np.arange(users - once, users)
    user_community[newcomers], user[:once] = user_community[user[:once]], newcomers
    lift, catalogue, time = np.zeros(reviews), None, None
    if attributes:
        catalogue, appeal, worth = _attributes(random, user, item, users, item_community)
        keenness = np.where(np.arange(offered) < once, np.inf, 2 * appeal + random.gumbel(size=offered))
        kept = np.sort(np.argpartition(-keenness, reviews - 1)[:reviews])
        user, item, lift = user[kept], item[kept], 0.3 * appeal[kept] + worth[item[kept]]
        lift -= lift.mean()
    if times:
        opened = random.uniform(-2, 0.9, items).clip(0)[item]
        when = opened + (1 - opened) * random.beta(*random.uniform(0.8, 3, (2, items))[:, item])
        lift += random.normal(0, 0.7, items)[item] * (when - 0.5)
        time = _FIRST_DAY + np.floor(when * _DAYS) * 86_400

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
        felt += lift[block, None] + random.normal(0, 0.35, (len(who), 1)) + random.normal(0, 0.45, felt.shape)
        given = np.clip(np.round(1 + unit * (2.4 + felt)), 1, levels)
        overall = (given * shares[what]).sum(axis=1) + random.normal(0, 0.25 * unit, len(who))
        given[random.random(given.shape) < blanks] = np.nan
        values[block] = np.c_[np.clip(np.round(overall), 1, levels), given]

    (user_ids, user), (item_ids, item) = Ids.factorize(pl.Series(user)), Ids.factorize(pl.Series(item))
    schema = Schema(names, (Scale(1.0, float(levels), 1.0),) * (1 + len(names)))
    return Ratings(schema, user_ids, item_ids, user, item, values, time, catalogue=catalogue)


def _attributes(
    random: np.random.Generator, user: Array, item: Array, users: int, city: Array
) -> tuple[Items, Array, Array]:
    """The catalogue, how well each pair's item suits its user, and what price and chain add to an item's quality."""
    dearness, budget = random.normal(size=len(city)), random.normal(size=users)
    chain = random.integers(len(_CHAINS) + 2, size=len(city))  # the last two stand for none
    favourite = random.integers(len(_CHAINS), size=users)
    appeal = (chain[item] == favourite[user]) - 0.7 * np.abs(dearness[item] - budget[user])
    worth = 0.25 * dearness + np.r_[random.normal(0, 0.3, len(_CHAINS)), 0, 0][chain]
    columns = {
        "item": np.arange(len(city)),
        "city": pl.Series(_CITIES)[city],
        "price": 5 * np.round(28 * np.exp(0.4 * dearness)),
        "chain": pl.Series([*_CHAINS, None, None])[chain],
    }
    kinds = Attribute("city", "category"), Attribute("price", "number"), Attribute("chain", "category")
    return Items(pl.DataFrame(columns), kinds), appeal, worth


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


def _sample() -> Ratings:
    criteria, hotels = ("service", "rooms", "value", "location"), len(_PLACES) * len(_HOUSES)
    return synthetic_ratings(9000, 600, hotels, criteria, blanks=0.03, attributes=True, times=True, seed=7)


def _named(kind: str, numbers: pl.Series) -> pl.Series:
    return f"{kind}-" + (numbers + 1).cast(pl.String)


def sample_ratings() -> Ratings:
    """Dated synthetic reviews of 120 hotels ("hotel-1" and up) by "ann" and other guests, none of them real."""
    ratings = _sample()
    guests = _named("guest", ratings.users.series(ratings.user)).replace("guest-100", "ann")
    (users, user), (items, item) = map(Ids.factorize, (guests, _named("hotel", ratings.items.series(ratings.item))))
    return replace(ratings, users=users, items=items, user=user, item=item, catalogue=None)


def sample_items() -> Items:
    """The sample's hotels, each with a title, a city, a price and perhaps a chain."""
    hotels = _sample().catalogue
    assert hotels is not None
    numbers = hotels.frame["item"]
    titles = pl.Series(f"{_PLACES[at % len(_PLACES)]} {_HOUSES[(at + at // 60) % len(_HOUSES)]}" for at in numbers)
    return replace(
        hotels, frame=hotels.frame.select(item=_named("hotel", numbers), title=titles).hstack(hotels.frame[:, 1:])
    )
