"""How much an item is reviewed: over all time, and lately."""

from typing import Any

import numpy as np

from multicrit.algorithms.passes import ITEMS, Run, each_row
from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Signal
from multicrit.ranking.signals.histories import Histories

HALF_LIVES = np.array([1 / 128, 1 / 32, 1 / 8])  # as shares of the reviews at the fit
_SHORTEST_HALF_LIFE = 8.0  # reviews
_DAMPING = 0.5
_HEAD = 1024
_LATE_KNOTS = 8  # time is taken to have moved on by the reviews that are dated after all but so many of the knots


class Popularity(Block):
    """An item's share of all reviews and, where they are dated, how far its share has risen or fallen.

    That is measured by counts that fade exponentially (Ding and Li, 2005), at three half-lives; the ranker learns
    how much each matters. Age is in reviews: see `ReviewClock`. The counts are kept as of `elapsed_` reviews ago, so
    that an update touches only its own items.
    """

    stored = Stored(
        "popularity",
        1,
        clock="clock_",
        half_lives="half_lives_",
        faded="faded_",
        faded_mean="faded_mean_",
        elapsed="elapsed_",
        reviews="reviews_",
        head="head_",
    )
    per_item = ("faded_",)

    clock_: Any  # these three are None unless `dated`
    faded_: Any
    faded_mean_: Any

    def signals(self) -> list[Signal]:
        trends = [Signal(f"trend {name}", 0.2, 0.2) for name in ("short", "middle", "long")]
        always = [Signal("intercept", -1.0), Signal("share", 1.0, 1.0), Signal("rarity", 1.0)]
        return always + [*trends, Signal("novelty", 1.0)] * self.dated

    def learn(self, run: Run, table: Table, seed: int) -> None:
        """`faded_` has a count for each half-life, and then the weight of the item's oldest review at the longest."""
        self.reviews_, self.elapsed_ = int(table.item_count.sum()), 0.0
        self.half_lives_ = HALF_LIVES * max(self.reviews_, _SHORTEST_HALF_LIFE / HALF_LIVES[0])
        self.clock_ = self.faded_ = self.faded_mean_ = None
        if self.dated:
            self.clock_ = table.clock()._asdict()
            self.faded_ = each_row(run, ITEMS, self._faded)
            self.faded_mean_ = self.faded_[:, :-1].sum(axis=0) / max(self.reviews_, 1)
        self.head_ = self._most_popular(table, np.arange(table.n_items, dtype=np.int32), _HEAD)

    def _faded(self, rows: Rows) -> Array:
        row, position = rows.entries()
        weights, oldest = self._weights(rows.time[position]), np.where(rows.stop > rows.start, 1.0, 0)
        np.minimum.at(oldest, row, weights[-1])
        return np.column_stack([*(np.bincount(row, one, len(oldest)) for one in weights), oldest])

    def _weights(self, times: Array) -> Array:
        """(half-lives, reviews), as of the time for which the counts are kept."""
        clock = ReviewClock(**self.clock_)
        return np.exp2((clock.ticks(times) - clock.now + self.elapsed_) / self.half_lives_[:, None])

    def update(self, table: Table, change: Change) -> None:
        existed, exists = (~np.isnan(values).all(axis=1) for values in (change.before, change.after))
        self.reviews_ += int(exists.sum() - existed.sum())
        if self.dated:
            removed = self._weights(change.time_before) * existed
            np.subtract.at(self.faded_[:, :-1], change.item, removed.T)
            self._advance(change.time_after[exists], change.time_before[existed])
            added = self._weights(change.time_after) * exists
            np.add.at(self.faded_[:, :-1], change.item, added.T)
            faded = self.faded_[change.items].clip(0)
            faded[faded[:, -1] == 0, -1] = np.inf
            np.minimum.at(faded[:, -1], np.searchsorted(change.items, change.item[exists]), added[-1, exists])
            faded[np.isinf(faded)] = 0
            self.faded_[change.items] = faded * (table.item_count[change.items] > 0)[:, None]
        items = np.append(self.head_, np.setdiff1d(change.items, self.head_, assume_unique=True)).astype(np.int32)
        self.head_ = items[np.argsort(-self._popularity(table, items), kind="stable")[:_HEAD]]  # nearly sorted already

    def _advance(self, added: Array, removed: Array) -> None:
        before = ReviewClock(**self.clock_)
        self.clock_, lately = (
            before.plus(added).minus(removed)._asdict(),
            before.time[-_LATE_KNOTS:].min(initial=np.inf),
        )
        self.elapsed_ += float(np.count_nonzero(added >= lately) - np.count_nonzero(removed >= lately))
        if self.elapsed_ > self.half_lives_[0]:
            self.faded_, self.elapsed_ = self.faded_ * self._fading(), 0.0

    def _fading(self) -> Array:
        return np.exp2(-self.elapsed_ / self.half_lives_[[0, 1, 2, 2]])

    def _popularity(self, table: Table, items: Array) -> Array:
        """What candidates are retrieved by: the number of reviews, at the rate of all time and of late."""
        counts = table.item_count[items].astype(float)
        if self.dated:
            counts += self.faded_[items, :-1] @ (self._fading()[:-1] / (self.faded_mean_ + 1e-9))
        return counts

    def _most_popular(self, table: Table, items: Array, count: int) -> Array:
        return items[top_k(self._popularity(table, items), items, count)]

    def most_popular(self, table: Table, allowed: Array, count: int) -> Array:
        """That many allowed items, or all if there are fewer; the most popular first."""
        found = self.head_[allowed[self.head_]]
        if len(found) >= count or len(self.head_) == table.n_items:
            return found
        return self._most_popular(table, np.flatnonzero(allowed).astype(np.int32), count)

    def share(self, table: Table, items: Array) -> Array:
        return (table.item_count[items] + 1).astype(np.float32) / np.float32(self.reviews_ + table.n_items)

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        """Rarity lets the rate bend for items with few reviews. Having none is taken for no sign of its own."""
        counts = table.item_count[candidates.item].astype(np.float32)
        out[0] = 1
        np.log(candidates.share, out=out[1])
        np.divide(1, np.sqrt(np.maximum(counts, 1) + 1), out=out[2])
        if self.dated:
            np.multiply(self.faded_.take(candidates.item, axis=0).T, self._fading()[:, None], out=out[3:])
            expected = counts * self.faded_mean_.astype(np.float32)[:, None]
            np.log((out[3:-1] + _DAMPING) / (expected + _DAMPING), out=out[3:-1])
