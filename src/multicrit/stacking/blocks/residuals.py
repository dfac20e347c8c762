"""What a factorisation of the overall rating leaves in a user's reviews, and what that says of another item.

Neighbours correct a factor model where taste is too local for a few factors (Bell and Koren, 2007), as with sequels.
"""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms.factorisation import Shared
from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Rows

MOST_OF_A_USER = 192  # reviews, which bounds the cost of a pair
_WIDE_DAMPING, _NEAR_DAMPING = 2.0, 0.5
_LEAST_WEIGHT = 0.02  # keeps the high power clear of subnormal numbers, which are slow


class Residuals(NamedTuple):
    """The reviews of some rows that have an overall rating. Row r's are `bounds[r]:bounds[r + 1]`."""

    bounds: Array
    position: Array  # in the rows' pool
    other: Array
    residual: Array  # standardised

    @classmethod
    def of(cls, rows: Rows, state: Array, other_state: Array, shared: Shared, most: int) -> Residuals:
        """Given the rows' states, and all of the other side's. A row of more than `most` reviews is sampled evenly."""
        reviews = rows.start, rows.stop, rows.other, rows.values
        return cls(*_residuals(*reviews, state, other_state, shared.centre[0], shared.unit[0], most))

    def by_neighbours(self, pairs: Pairs, embeddings: Array) -> Array:
        """Item-kNN: the user's damped mean residual, weighted by cosine² and by cosine⁸, each with its weight."""
        return _by_neighbours(self.bounds, self.other, self.residual, pairs.who, pairs.item, embeddings)


@kernel(fastmath={"contract", "reassoc"})
def _residuals(
    start: Array,
    stop: Array,
    other: Array,
    values: Array,
    state: Array,
    other_state: Array,
    centre: float,
    unit: float,
    most: int,
) -> tuple[Array, Array, Array, Array]:
    room = 0
    for row in range(len(start)):
        room += min(stop[row] - start[row], most)
    bounds, positions = np.zeros(len(start) + 1, np.int64), np.zeros(room, np.int64)
    codes, residuals, count = np.zeros(room, np.int64), np.zeros(room, np.float32), 0
    for row in range(len(start)):
        stride = max((stop[row] - start[row]) / most, 1.0)
        for step in range(min(stop[row] - start[row], most)):
            position = start[row] + int(step * stride)
            code = other[position]
            residual = (values[position, 0] - centre) / unit - state[row, 0] - other_state[code, 0]
            for factor in range(1, state.shape[1] // 3):
                residual -= state[row, factor] * other_state[code, factor]
            positions[count], codes[count], residuals[count] = position, code, residual
            count += not np.isnan(residual)
        bounds[row + 1] = count
    return bounds, positions[:count], codes[:count], residuals[:count]


@kernel(fastmath=True)
def _by_neighbours(bounds: Array, rated: Array, residual: Array, who: Array, item: Array, embeddings: Array) -> Array:
    """Activity, the first axis, is not compared. The pair's own review is no neighbour: the heads never saw one."""
    axes, longest = embeddings.shape[1], 0
    for row in range(len(bounds) - 1):
        longest = max(longest, bounds[row + 1] - bounds[row])
    found, directions = np.zeros((len(who), 4), np.float32), np.zeros((axes, longest), np.float32)
    cosines, first, count = np.zeros(longest, np.float32), 0, 0
    for pair in range(len(who)):
        if not pair or who[pair] != who[pair - 1]:
            first, count = bounds[who[pair]], bounds[who[pair] + 1] - bounds[who[pair]]
            for at in range(count):
                code, square = rated[first + at], np.float32(1e-6)
                for axis in range(axes - 1):
                    square += embeddings[code, axis + 1] * embeddings[code, axis + 1]
                scale = np.float32(1) / np.sqrt(square)
                for axis in range(axes - 1):
                    directions[axis, at] = scale * embeddings[code, axis + 1]
        target, square = item[pair], np.float32(1e-6)
        for at in range(count):
            cosines[at] = 0
        for axis in range(axes - 1 if target >= 0 else 0):
            along = embeddings[target, axis + 1]
            square += along * along
            for at in range(count):
                cosines[at] += along * directions[axis, at]
        wide = near = wide_sum = near_sum = np.float32(0)
        codes, left = rated[first:], residual[first:]
        for at in range(count):
            second = cosines[at] * abs(cosines[at]) * np.float32(codes[at] != target) / square
            second = max(second, np.float32(_LEAST_WEIGHT))
            eighth = second * second * second * second
            wide, wide_sum = wide + second, wide_sum + second * left[at]
            near, near_sum = near + eighth, near_sum + eighth * left[at]
        found[pair, 0], found[pair, 1] = wide_sum / (wide + _WIDE_DAMPING), wide / (wide + _WIDE_DAMPING)
        found[pair, 2], found[pair, 3] = near_sum / (near + _NEAR_DAMPING), near / (near + _NEAR_DAMPING)
    return found
