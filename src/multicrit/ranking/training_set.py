"""What the Poisson ranker learns from: held-out reviews, and the signals of what was on offer without them."""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.holdout import Dataset, HeldOut, Holdout, by_time, uniform
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Table
from multicrit.ranking.signals.base import MORE_RETRIEVED, Search
from multicrit.ranking.signals.extractor import SignalExtractor

_MOST_USERS = 4000
_HELD_SHARE, _MOST_HELD = 0.2, 30  # of one user's reviews, where there are no times
_ENOUGH_PICKS, _MOST_DRAWS = 20_000, 3  # in small data that is done again
_WINDOW, _LONGEST_WINDOW = 0.1, 100_000  # of the reviews, where there are
_MOST_WINDOWS, _ENOUGH_USERS, _MANY_REVIEWS = 4, 6000, 200_000
_NEWCOMER_GROUPS = 32  # newcomers all have the same signals, so they are pooled
_SIZE, _DATED_PLACES = 20, 60_000  # lists search further in dated data; so do these, if few
_TAIL = 10
_TAIL_WEIGHT = 0.1  # lists are judged at the top; the rest of the catalogue only has to be roughly right
_USERS_A_BLOCK = 500


class TrainingSet(NamedTuple):
    """With a column for each pair of a user and an item."""

    signals: Array  # (signals, pairs)
    reviews: Array  # how many the user had
    exposure: Array  # how many weighted chances the pair stands for
    picks: Array  # how many of those were taken

    @classmethod
    def joined(cls, sets: list[TrainingSet]) -> TrainingSet:
        return cls(*(np.concatenate(column, axis=-1) for column in zip(*sets, strict=True)))


def holdouts(data: Dataset, seed: int) -> list[Holdout]:
    """A share of some users' reviews; or the latest tenth, and the tenths before it if few users would be in that."""
    counts = data.table.user_count
    returning = int(np.count_nonzero(counts > 1))
    if not data.dated:
        chosen = (counts > 1) & (uniform(seed + 1, np.arange(len(counts))) * returning < _MOST_USERS)
        shares = chosen * np.round(counts * _HELD_SHARE).clip(1, _MOST_HELD) / counts.clip(1)
        draws = min(math.ceil(_ENOUGH_PICKS / max(shares @ counts, 1)), _MOST_DRAWS, data.most_folds - 1)
        return [Holdout(partial(_within_share, seed + 2 + at, shares), 0, 1, 0) for at in range(draws)]
    clock = data.table.clock()
    windows = min(math.ceil(_ENOUGH_USERS / max(returning, 1)), _MOST_WINDOWS) if data.size < _MANY_REVIEWS else 1
    return [by_time(clock, seed, min(_WINDOW, _LONGEST_WINDOW / clock.now), window) for window in range(windows)]


def _within_share(seed: int, shares: Array, user: Array, item: Array, time: Array) -> Array:
    return uniform(seed, user, item) + 1 - shares[user]


def training_sets(rest: Table, extractor: SignalExtractor, held: HeldOut, seed: int) -> list[TrainingSet]:
    """From an extractor that was fitted to `rest`.

    Lists are judged user by user, so a user counts only as the root of their picks. Items with no earlier review are
    left out: that they are known at all may be due to a later one.
    """
    allowed = rest.item_count > 0
    user, item = held.user[allowed[held.item]], held.item[allowed[held.item]]
    weight = np.bincount(user, minlength=1)[user] ** -0.5
    groups, who = np.unique(
        np.where(rest.user_count[user] > 0, user, -1 - user % _NEWCOMER_GROUPS), return_inverse=True
    )
    random, share = np.random.default_rng(seed), rest.item_count / max(rest.item_count.sum(), 1)
    chosen = np.flatnonzero((groups < 0) | (random.permutation(len(groups)) < _MOST_USERS))
    tails = random.choice(rest.n_items, (len(chosen), _TAIL), p=share) if len(chosen) else chosen

    newcomers = int(np.count_nonzero(groups < 0))  # they come first, and get a block of their own

    def of_block(block: tuple[int, int]) -> TrainingSet:
        first, last = block
        alike = newcomers if first < newcomers else len(chosen) - newcomers
        size = min(max(_DATED_PLACES // alike, _SIZE), _SIZE + MORE_RETRIEVED[True]) if extractor.dated else _SIZE
        own = np.isin(who, chosen[first:last])
        picks = np.searchsorted(chosen[first:last], who[own]), item[own], weight[own]
        users = groups[chosen[first:last]].clip(-1).astype(np.int32)
        return _offers(rest, extractor, users, picks, tails[first:last], share, Search(size, allowed, False))

    cuts = sorted({0, *range(newcomers, len(chosen), _USERS_A_BLOCK), len(chosen)})
    return list(each_in_parallel(of_block, list(pairwise(cuts))))


def _offers(
    rest: Table,
    extractor: SignalExtractor,
    users: Array,
    picks: tuple[Array, Array, Array],
    tail: Array,
    share: Array,
    search: Search,
) -> TrainingSet:
    """On offer were each user's candidates, and all other items, for which `tail` stands: a sample drawn by `share`."""
    (picker, picked, weight), rows = picks, np.arange(len(users))
    histories = extractor.histories(rest, rest.profiles(users))
    bounds, retrieved = extractor.retrieve(rest, histories, search)
    reviews = np.diff(histories.bounds)
    owners = rows.repeat(np.diff(bounds)), rows.repeat(_TAIL), picker, rows.repeat(reviews)
    keys = np.concatenate(owners) * rest.n_items + np.concatenate([retrieved, tail.ravel(), picked, histories.item])
    keys, place = np.unique(keys, return_inverse=True)
    listed, sampled, taken, seen = np.split(place, np.cumsum([len(one) for one in owners[:-1]]))
    exposure = np.bincount(sampled, _TAIL_WEIGHT / (_TAIL * share[tail.ravel()]), len(keys))
    emphasis = np.full(len(keys), _TAIL_WEIGHT)
    exposure[listed] = emphasis[listed] = 1
    exposure[seen] = 0
    count = np.bincount(taken, weight, len(keys)) * emphasis
    kept = exposure + count > 0
    who, item = np.divmod(keys[kept], rest.n_items)
    signals = extractor.extract(rest, histories, np.searchsorted(who, np.arange(len(users) + 1)), item.astype(np.int32))
    exposure = exposure[kept] * np.bincount(picker, weight, len(users))[who]
    return TrainingSet(signals, reviews[who], exposure.astype(np.float32), count[kept].astype(np.float32))
