"""The range of one rating column, and how it is inferred from the ratings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from multicrit.errors import MulticritError

LARGEST_RATING = 1e6
USUAL_TOPS = (5, 10, 20, 100)
_LIKE_HEIGHT = 0.75
_FEW_RATINGS = 50
_BLOCK = 1 << 17


@dataclass(frozen=True)
class Scale:
    """Ratings run from `low` to `high`, in steps of `step`, or continuously where that is None.

    Models always see higher as better: a column where lower is better is mirrored on the way in and on the way out.
    """

    low: float
    high: float
    step: float | None = None
    lower_is_better: bool = False

    def mirror(self, values: Any) -> Any:
        """Between the user's numbers and the models', in either direction."""
        return self.low + self.high - values if self.lower_is_better else values

    def excludes(self, values: Any) -> Any:
        """Whether a rating, or each of an array, is off the scale. Its ends may have only single precision."""
        slack = 1e-7 * max(abs(self.low), abs(self.high))
        return (values < self.low - slack) | (values > self.high + slack)

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


def like_threshold(scale: Scale, like: float | None) -> float:
    """The lowest overall rating that counts as liking, in the models' numbers; `like` is in the user's."""
    if like is None:
        height = _LIKE_HEIGHT * (scale.high - scale.low)
        return scale.low + (scale.step * float(np.ceil(height / scale.step - 0.5)) if scale.step else height)
    if not scale.low <= like <= scale.high:
        raise MulticritError(f"The setting like must be on the overall scale, {scale.low:g} to {scale.high:g}.")
    return float(scale.mirror(like))


class Tally(NamedTuple):
    """A column's distinct ratings in ascending order, how often each occurs, and how many cells are not ratings."""

    levels: np.ndarray
    counts: np.ndarray
    unreadable: int = 0

    @classmethod
    def of(cls, values: np.ndarray) -> Tally:
        # Blocks that fit the cache sort much faster.
        blocks = [np.unique(block, return_counts=True) for block in np.array_split(values, 1 + len(values) // _BLOCK)]
        levels, level = np.unique(np.concatenate([found for found, _ in blocks]), return_inverse=True)
        counts = np.bincount(level, np.concatenate([found for _, found in blocks])).astype(int)
        finite = np.isfinite(levels)
        return cls(levels[finite].astype(float), counts[finite], int(counts[np.isinf(levels)].sum()))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def where(self, wanted: np.ndarray) -> Tally:
        return Tally(self.levels[wanted], self.counts[wanted], self.unreadable)

    def without_strays(self) -> Tally:
        """Without values that lie far from the rest, like 55 or 99 among 1 to 5, or that barely occur past its end."""
        size = np.abs(self.levels)
        for top in USUAL_TOPS:
            core, rest = self.where(size <= top), self.where(size > top)
            if not core.total or not rest.total:
                continue
            nearest = np.abs(rest.levels).min()
            one_mark = len(rest.levels) == 1 and len(core.levels) > 2  # such as 9 or 99 for "no answer"
            far = nearest >= 2 * top + 4 and (core.total >= rest.total or one_mark)
            apart = nearest >= 1.4 * top and core.total >= 30 and (core.total >= 20 * rest.total or one_mark)
            if far or apart or self.where(self.levels == top).total >= 100 * rest.total:
                return core.without_strays()
        core, rest = self.where(self.levels >= 1), self.where(self.levels < 1)
        apart = len(rest.levels) == 1 and rest.levels[0] < 0 and len(core.levels) > 2
        rare = rest.total and rest.levels[-1] <= 0 and self.where(self.levels == 1).total >= 100 * rest.total
        return core if apart or rare else self


def find_step(levels: np.ndarray, low: float = 0) -> float | None:
    """The usual step that all these ratings keep to, counted from `low`."""
    coarse = (25.0, 20.0, 10.0, 5.0) if len(levels) > 3 else ()
    return next((step for step in (*coarse, 1.0, 0.5, 0.25) if not ((levels - low) % step).any()), None)


def infer_scales(tallies: Sequence[Tally]) -> list[Scale]:
    """Each column's own range, out to whole numbers, and from 1 if it lies within 1 to 20 (10 if continuous).

    A few ratings say little about the top, so a column that has few takes that of the columns like it, and at least 5.
    A column with none takes the first scale that there is.
    """
    tops = [tally.levels[-1] for tally in tallies if tally.total]
    scales: list[Scale | None] = []
    for tally in tallies:
        if not tally.total:
            scales.append(None)
            continue
        step = find_step(tally.levels)
        low, high = _whole(tally.levels[0], tally.levels[-1], step)
        if low >= 1 and high <= (20 if step else 10) and (step or 1) <= 1:
            low = 1.0
            if tally.total < _FEW_RATINGS:
                usual = next(top for top in USUAL_TOPS if top >= high)
                high = float(max(5, *(math.ceil(top) for top in tops if top <= usual)))
        scales.append(Scale(low, high, step))
    first = next((scale for scale in scales if scale), Scale(1.0, 5.0, 1.0))
    return [scale or first for scale in scales]


def _whole(low: float, high: float, step: float | None) -> tuple[float, float]:
    """Ratings in steps may start at a half, as in 0.5 to 5."""
    return float(low if step and 0 < low < 1 else math.floor(low)), float(math.ceil(high))


def mean_rating(criteria: np.ndarray, scales: Sequence[Scale]) -> np.ndarray:
    """The mean of each row's criteria, each mapped to the first scale, which is the overall rating's; NaN for none."""
    low, span = np.array([(scale.low, scale.high - scale.low) for scale in scales], np.float32).T
    shares = (criteria - low[1:]) / np.where(span[1:] > 0, span[1:], 1)
    given = np.count_nonzero(~np.isnan(shares), axis=1)
    return (low[0] + span[0] * np.nansum(shares, axis=1) / np.where(given, given, np.nan)).astype(np.float32)
