"""Lists of what has been liked lately."""

from dataclasses import dataclass

import numpy as np

from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.scales import like_threshold
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Stored
from multicrit.ranking.popularity import PopularityRanker

_VALIDATION_SHARE = 0.1
_HALF_LIVES = 2.0 ** np.arange(2, -8, -1)  # as shares of the reviews; of equally good ones, the longest is taken


@dataclass(eq=False)
class TrendingRanker(PopularityRanker):
    """score(item) = Σ 2^(−age / half-life) over its liked reviews, where an age is the number of reviews since.

    The half-life is the one with which the earlier reviews best rank what the latest tenth liked. Without times, every
    liked review counts 1.
    """

    like: float | None = None

    stored = Stored(
        "trending-ranker", 1, half_life="half_life_", clock_time="time_", clock_count="count_", likes="likes_"
    )
    per_item = ("likes_",)

    def fit(self, table: Table, seed: int) -> None:
        self.time_, self.count_ = clock = ReviewClock.of(table.times())
        item, ticks = self._liked(table, table.by_item)
        cut = (1 - _VALIDATION_SHARE) * clock.now
        early = ticks <= cut
        later_likes = np.bincount(item[~early], minlength=table.n_items)

        def discounted_gain(half_life: float) -> float:
            likes = _decayed(item[early], cut - ticks[early], half_life, table.n_items)
            return float((later_likes[np.argsort(-likes, kind="stable")] / np.log2(np.arange(len(likes)) + 2)).sum())

        self.half_life_ = float(max(_HALF_LIVES * table.item_count.sum(), key=discounted_gain))
        self.likes_ = _decayed(item, clock.now - ticks, self.half_life_, table.n_items)

    def update(self, table: Table, change: Change) -> None:
        before = ReviewClock(self.time_, self.count_)
        self.time_, self.count_ = clock = before.plus(change.time_after[change.time_after != change.time_before])
        # Only reviews that are newer than all the others make every one of those older.
        newer = clock.now - clock.ticks(before.time[-1:]).sum()
        self.likes_ = self.likes_ * 2 ** (-newer / self.half_life_)
        row, ticks = self._liked(table, table.by_item.pick(change.items))
        self.likes_[change.items] = _decayed(row, clock.now - ticks, self.half_life_, len(change.items))

    def _liked(self, table: Table, rows: Rows) -> tuple[Array, Array]:
        """The row of each liked review, and the clock's reading when it was written."""
        row, position = rows.entries()
        liked = rows.values[position, 0] >= np.float32(like_threshold(table.scales[0], self.like))
        return row[liked], ReviewClock(self.time_, self.count_).ticks(rows.time[position[liked]])

    def ranked_by(self) -> str:
        return "how much the item has been liked lately"

    def popularity(self, table: Table) -> Array:
        return self.likes_


def _decayed(item: Array, age: Array, half_life: float, n_items: int) -> Array:
    return np.bincount(item, 2 ** (-age / half_life), n_items).astype(float)
