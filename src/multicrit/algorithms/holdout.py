"""Holding reviews out of a fit. A rule picks them by their codes and times alone, so it runs on any block of rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.passes import Run, run_here
from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.table import Rows, Table

type Key = Callable[[Array, Array, Array], Array]  # from users, items and times to numbers from 0 up

_LEAST_DATED = 0.2  # of the reviews, for time to count
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class HeldOut(NamedTuple):
    """Some reviews, sorted by user and then by item."""

    user: Array
    item: Array
    values: Array

    def take(self, reviews: Array) -> HeldOut:
        return HeldOut(*(column[reviews] for column in self))


class Holdout(NamedTuple):
    """The reviews with keys from `low` up to `high` are held out, and those from `hidden_from` up to `high` hidden."""

    key: Key
    low: float
    high: float
    hidden_from: float

    def of_users(self, rows: Rows, users: Array) -> tuple[Array, HeldOut]:
        """For the rows of these users: which of `rows.entries()` are hidden, and the reviews that are held out."""
        row, position = rows.entries()
        user, item = users[row], rows.other[position]
        key = self.key(user, item, rows.time[position])
        held = np.flatnonzero((key >= self.low) & (key < self.high))
        return self.hides(key), HeldOut(user[held], item[held], rows.values[position[held]])

    def hides(self, key: Array) -> Array:
        return (key >= self.hidden_from) & (key < self.high)


def uniform(seed: int, user: Array, item: Array | int = 0, time: Array | None = None) -> Array:
    """A number from 0 up to 1 for each pair, by the SplitMix64 hash (Steele, Lea and Flood, 2014)."""
    bits = ((user.astype(np.int64) << 32) + item + (seed + 1) * 0x3C6EF372).view(np.uint64)
    for mixer in _MIXERS:
        bits *= mixer
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)) * 2.0**-53


def at_random(seed: int, low: float, high: float) -> Holdout:
    """The reviews between two shares of a random order."""
    return Holdout(partial(uniform, seed), low, high, low)


def by_time(clock: ReviewClock, seed: int, share: float, window: int) -> Holdout:
    """A share of the dated reviews, so many windows back from the latest. All later ones are hidden too."""
    return Holdout(partial(_age, clock, seed), window * share, (window + 1) * share, 0)


def _age(clock: ReviewClock, seed: int, user: Array, item: Array, time: Array) -> Array:
    """The share of the dated reviews that are later. Between two knots of the clock, the order is random."""
    knot, counts = np.searchsorted(clock.time, time).clip(max=len(clock.time) - 1), np.r_[0, clock.count]
    later = clock.now - counts[knot + 1] + uniform(seed, user, item) * (counts[knot + 1] - counts[knot])
    return np.where(np.isnan(time), np.inf, later / clock.now)


class Dataset:
    """Reviews to learn from. These are all in `table`; on a cluster, only `run` and the methods reach them."""

    most_folds = 5  # of five, that may be held out in turn

    def __init__(self, table: Table, run: Run | None = None) -> None:
        self.table, self.run = table, run or run_here(table)

    @property
    def size(self) -> int:
        return int(self.table.item_count.sum())

    @property
    def dated(self) -> bool:
        clock = self.table.clock()
        return len(clock.time) > 1 and clock.now >= _LEAST_DATED * self.size

    def held_out(self, holdout: Holdout) -> HeldOut:
        return holdout.of_users(self.table.by_user, np.arange(self.table.n_users, dtype=np.int32))[1]

    def split(self, holdout: Holdout) -> tuple[Dataset, HeldOut]:
        """The reviews that are not hidden, with the same codes, and those that are held out."""
        hidden, held = holdout.of_users(self.table.by_user, np.arange(self.table.n_users, dtype=np.int32))
        return Dataset(self.table.without(np.flatnonzero(hidden))), held

    def with_picks(self) -> Table:
        """A table whose `picks` say who reviewed what."""
        return self.table
