"""A rating as a distribution over a few levels: the scale's own, or knots where the scale has too many."""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, kernel

_MOST_LEVELS = 21
_QUANTILE_KNOTS, _EVEN_KNOTS = 12, 7


class Levels(NamedTuple):
    """Level l stands for the ratings from `left[l]` to `right[l]`, which are equal on a scale of few steps."""

    value: Array
    left: Array
    right: Array
    step: float  # 0 on a continuous scale

    @classmethod
    def of(cls, ratings: Array, low: float, high: float, step: float) -> Levels:
        steps = round((high - low) / step) if step else _MOST_LEVELS * (high > low)
        if steps < _MOST_LEVELS:
            value = np.linspace(low, high, steps + 1)
            return cls(value, value, value, step)
        shares = (np.arange(_QUANTILE_KNOTS) + 0.5) / _QUANTILE_KNOTS
        common = np.quantile(ratings, shares) if len(ratings) else ratings
        value = np.sort(np.r_[np.linspace(low, high, _EVEN_KNOTS), common])
        value = np.r_[value[:-1][np.diff(value) > 1e-6 * (high - low)], high]
        edges = np.r_[low, (value[1:] + value[:-1]) / 2, high]
        return cls(value, edges[:-1], edges[1:], step)

    def spread(self, ratings: Array) -> Array:
        """(levels, ratings): each rating shared between the two levels around it, so that the mean is kept."""
        places = np.arange(len(self.value), dtype=np.float32)
        return np.maximum(1 - np.abs(np.interp(ratings, self.value, places).astype(np.float32) - places[:, None]), 0)

    def share_from(self, threshold: float) -> Array:
        """How much of each level is at or above a rating."""
        width = self.right - self.left
        if not width.any():
            return (self.value >= threshold - 1e-6 * self.step).astype(float)
        return np.clip((self.right - threshold + self.step / 2) / width, 0, 1)

    def summarise(self, chances: Array, mass: float) -> Array:
        """The median, and the ends of a short interval around it that holds `mass`: (3, rows) from (levels, rows)."""
        found = _summarise(np.ascontiguousarray(chances.T), self.left, self.right, mass)
        if self.step and self.right[0] > self.left[0]:
            found = np.minimum(
                self.value[0] + self.step * np.round((found - self.value[0]) / self.step), self.value[-1]
            )
        return found


@kernel
def _summarise(chances: Array, left: Array, right: Array, mass: float) -> Array:
    """The interval starts as the median's level, and takes in the denser neighbour until it holds enough."""
    found, last = np.empty((3, len(chances))), len(left) - 1
    for row in range(len(chances)):
        chance, middle, below = chances[row], 0, 0.0
        while middle < last and below + chance[middle] < 0.5:
            below += chance[middle]
            middle += 1
        found[0, row] = left[middle] + (right[middle] - left[middle]) * (0.5 - below) / chance[middle]
        low, high, first, final, wanted = left[middle], right[middle], middle, middle, mass - chance[middle]
        while wanted > 0 and final - first < last:
            down = chance[first - 1] / (right[first - 1] - left[first - 1] + 1e-12) if first > 0 else -1
            up = chance[final + 1] / (right[final + 1] - left[final + 1] + 1e-12) if final < last else -1
            if down > up:
                first -= 1
                low = right[first] - (right[first] - left[first]) * min(wanted / chance[first], 1.0)
                wanted -= chance[first]
            else:
                final += 1
                high = left[final] + (right[final] - left[final]) * min(wanted / chance[final], 1.0)
                wanted -= chance[final]
        found[1, row], found[2, row] = low, high
    return found
