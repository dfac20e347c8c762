"""A rating as a distribution over a few levels: the scale's own, or knots where the scale has too many."""

from collections.abc import Callable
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
    def of(cls, sample: Callable[[], Array], low: float, high: float, step: float) -> Levels:
        """`sample` gives some ratings, if knots must be placed among them."""
        steps = round((high - low) / step) if step else _MOST_LEVELS * (high > low)
        if steps < _MOST_LEVELS:
            value = np.linspace(low, high, steps + 1)
            return cls(value, value, value, step)
        ratings, shares = sample(), (np.arange(_QUANTILE_KNOTS) + 0.5) / _QUANTILE_KNOTS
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
        """The mean, the median, and the ends of a short interval that holds both and `mass`: (4, rows).

        `chances` are (levels, rows). On a scale with steps, the last three are on it, and the ends move outward.
        """
        found = _summarise(np.ascontiguousarray(chances), self.value, self.left, self.right, mass)
        if self.step and self.right[0] > self.left[0]:
            steps = (found[1:] - self.value[0]) / self.step
            steps = np.stack([steps[0].round(), np.floor(steps[1]), np.ceil(steps[2])])
            found[1:] = np.minimum(self.value[0] + self.step * steps, self.value[-1])
        return found


@kernel
def _summarise(chances: Array, value: Array, left: Array, right: Array, mass: float) -> Array:
    """The interval starts as the levels from the median to the mean, and takes in the denser neighbour until full."""
    found, last = np.zeros((4, chances.shape[1])), len(left) - 1
    for row in range(chances.shape[1]):
        mean, middle, below = 0.0, 0, 0.0
        for level in range(last + 1):
            mean += value[level] * chances[level, row]
        mean = min(max(mean, value[0]), value[last])
        while middle < last and below + chances[middle, row] < 0.5:
            below += chances[middle, row]
            middle += 1
        median = left[middle] + (right[middle] - left[middle]) * (0.5 - below) / chances[middle, row]
        low, high, first, final, wanted = left[middle], right[middle], middle, middle, mass - chances[middle, row]
        while (wanted > 0 or left[first] > mean or right[final] < mean) and final - first < last:
            down = chances[first - 1, row] / (right[first - 1] - left[first - 1] + 1e-12) if first > 0 else -1.0
            up = chances[final + 1, row] / (right[final + 1] - left[final + 1] + 1e-12) if final < last else -1.0
            if left[first] > mean or (right[final] >= mean and down > up):
                first -= 1
                share = min(max(wanted / chances[first, row], 0.0), 1.0)
                low, wanted = right[first] - (right[first] - left[first]) * share, wanted - chances[first, row]
            else:
                final += 1
                share = min(max(wanted / chances[final, row], 0.0), 1.0)
                high, wanted = left[final] + (right[final] - left[final]) * share, wanted - chances[final, row]
        found[0, row], found[1, row], found[2, row], found[3, row] = mean, median, min(low, mean), max(high, mean)
    return found
