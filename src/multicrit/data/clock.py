"""Time measured in reviews, which is what old reviews fade by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_KNOTS = 1024


class ReviewClock(NamedTuple):
    """How many reviews had been written by each time: their empirical distribution function, between knots.

    An age is then the number of reviews since, so "now" is the newest review. A quiet year ages nothing, and a review
    with a wrong date is only one more review. An undated review is the oldest.
    """

    time: Array  # float64 (knots,), rising
    count: Array  # type: ignore[assignment]  # float64 (knots,): the reviews dated up to each

    @classmethod
    def of(cls, times: Array) -> ReviewClock:
        time, count = np.unique(times[~np.isnan(times)], return_counts=True)
        return cls(time, np.cumsum(count, dtype=float))._thinned()

    @classmethod
    def joined(cls, clocks: Sequence[ReviewClock]) -> ReviewClock:
        """The clock of all their reviews together."""
        time, place = np.unique(np.concatenate([clock.time for clock in clocks]), return_inverse=True)
        counts = np.concatenate([np.diff(clock.count, prepend=0) for clock in clocks])
        return cls(time, np.bincount(place, counts).cumsum(dtype=float))._thinned()

    @property
    def now(self) -> float:
        return float(self.count[-1]) if len(self.count) else 0.0

    def ticks(self, times: Array) -> Array:
        """The clock's reading at each time, from 0 to `now`."""
        if not len(self.time):
            return np.zeros(np.shape(times))
        return np.nan_to_num(np.interp(times, self.time, self.count, left=0), copy=False)

    def plus(self, times: Array) -> ReviewClock:
        """The clock after these further reviews."""
        times = np.sort(times[~np.isnan(times)])
        knots = np.union1d(self.time, times)
        return ReviewClock(knots, self.ticks(knots) + np.searchsorted(times, knots, "right"))._thinned()

    def minus(self, times: Array) -> ReviewClock:
        """The clock without these reviews. A knot that was there for them alone goes too."""
        times = np.sort(times[~np.isnan(times)])
        count = np.maximum.accumulate((self.count - np.searchsorted(times, self.time, "right")).clip(0))
        kept = np.diff(count, prepend=0) > 0
        return ReviewClock(self.time[kept], count[kept])

    def _thinned(self) -> ReviewClock:
        """Knots at even counts. The newest all stay, since a wrong date among them would stretch the last interval."""
        if len(self.time) <= 2 * _KNOTS:
            return self
        even = np.searchsorted(self.count, np.linspace(0, self.now, _KNOTS))
        kept = np.union1d(even, np.arange(len(self.time) - _KNOTS // 4, len(self.time)))
        return ReviewClock(self.time[kept], self.count[kept])
