"""Confidence intervals and paired tests for any measure that is a mean, or the root of one.

One user's results are not independent, and a repeated hold-out may score a row twice, so the unit is the user: standard
errors are cluster-robust (Liang and Zeger, 1986), by the delta method. They cover the draw of users, and not that of
the training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from multicrit.compute import Array

_LEVEL = 0.05
_FEWEST_USERS = 20  # with fewer, the t distribution is a poor guide to such skewed measures


class Interval(NamedTuple):
    """An estimate, its 95% interval, and the two-sided p-value of its being 0. With one user, only the estimate."""

    value: float
    low: float
    high: float
    p: float


@dataclass(frozen=True, eq=False)
class Mean:
    """Σ total / Σ weight, or its square root, kept as sums for each user. Those of several splits add up."""

    weight: Array
    total: Array
    root: bool = False

    @classmethod
    def of(cls, values: Array, user: Array, users: int, weights: Array | float = 1.0, root: bool = False) -> Mean:
        """A value that is NaN does not count."""
        weights = np.where(np.isnan(values), 0.0, weights)
        return cls(np.bincount(user, weights, users), np.bincount(user, weights * np.nan_to_num(values), users), root)

    def __add__(self, other: Mean) -> Mean:
        return replace(self, weight=self.weight + other.weight, total=self.total + other.total)

    @property
    def count(self) -> int:
        return round(self.weight.sum())

    @property
    def value(self) -> float:
        mean = self.total.sum() / self.weight.sum() if self.weight.any() else np.nan
        return float(np.sqrt(mean) if self.root else mean)

    def interval(self) -> Interval:
        interval = _interval(self.value, self._influence())
        return interval._replace(low=float(np.maximum(interval.low, 0)))

    def gap_to(self, other: Mean) -> Interval:
        """How far this is above another model's mean of the same rows."""
        return _interval(self.value - other.value, self._influence() - other._influence())

    def _influence(self) -> Array:
        """How far each user moves the value, to first order."""
        mean, slope = (self.value**2, 2 * self.value or 1) if self.root else (self.value, 1)
        return (self.total - mean * self.weight)[self.weight > 0] / self.weight.sum() / slope


def _interval(value: float, influence: Array) -> Interval:
    freedom = len(influence) - 1
    if freedom < 1:
        return Interval(value, np.nan, np.nan, np.nan)
    spread = float(np.sqrt((influence**2).sum() * len(influence) / freedom))
    margin = float(special.stdtrit(freedom, 1 - _LEVEL / 2)) * spread
    p = 2 * special.stdtr(freedom, -abs(value) / spread) if spread else value == 0
    return Interval(value, value - margin, value + margin, float(p))


class Ranking(NamedTuple):
    """Several models on one measure: each one's interval, and its gap to the best, with p adjusted for their number."""

    own: list[Interval]
    gaps: list[Interval]
    best: int
    enough_users: bool

    @classmethod
    def of(cls, means: Sequence[Mean], higher_is_better: bool = False) -> Ranking:
        own = [mean.interval() for mean in means]
        best = int((np.argmax if higher_is_better else np.argmin)([interval.value for interval in own]))
        gaps = [mean.gap_to(means[best]) for mean in means]
        p_values = np.insert(holm(np.delete([gap.p for gap in gaps], best)), best, np.nan)
        gaps = [gap._replace(p=float(p)) for gap, p in zip(gaps, p_values, strict=True)]
        return cls(own, gaps, best, bool(np.count_nonzero(means[best].weight) >= _FEWEST_USERS))

    @property
    def leaders(self) -> list[int]:
        """The best model, and then those that the data cannot tell from it, nearest first."""
        close = [at for at, gap in enumerate(self.gaps) if not (self.enough_users and gap.p < _LEVEL)]
        return sorted(close, key=lambda at: (at != self.best, abs(self.gaps[at].value)))

    @property
    def tells_apart(self) -> bool:
        return len(self.leaders) < len(self.own)

    @property
    def winner(self) -> int | None:
        """The model that beats every other by more than chance."""
        return self.best if self.tells_apart and len(self.leaders) == 1 else None


def holm(p_values: Array) -> Array:
    """Holm's (1979) adjustment, which keeps the chance of any false finding among these tests at the stated level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
