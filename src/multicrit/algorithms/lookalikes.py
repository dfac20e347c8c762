"""What the factors miss, judged from the reviews that most resemble a pair.

For a user and an item, those are the user's reviews of items with similar traits, or the item's reviews by users with
similar traits. They catch what is too local for a few factors: sequels, one brewery, people who travel together.
"""

import numpy as np

from multicrit.algorithms.prefetching import fetch, fetch_row
from multicrit.algorithms.tally import as_int
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

_WIDE_DAMPING, _NEAR_DAMPING, _TWIN_DAMPING = 2.0, 0.5, 0.05
_LEAST_WEIGHT = 0.02  # keeps the high powers clear of subnormal numbers, which are slow


@kernel(fastmath={"contract", "reassoc", "nsz"})
def lookalike_residuals(
    rows: Rows,
    state: Array,
    order: Array,
    row_of: Array,
    code_of: Array,
    target_of: Array,
    targets: Array,
    other_state: Array,
    other_traits: Array,
    centre: float,
    unit: float,
    most: int,
) -> Array:
    """Damped means of a row's residuals, weighted by cosine², cosine⁸ and cosine³²; then their weights: (6, pairs).

    Pair p asks row `row_of[p]` about the traits `targets[target_of[p]]`, and `order` sorts the pairs by row. The states
    are those of a factorisation of the overall rating alone. The first trait, activity, is not compared. A row of more
    than `most` reviews is sampled evenly, which bounds the cost of a pair. A review of the pair itself, which is the
    row's of `code_of[p]`, counts as unlike it: nothing is ever learnt from such a match.
    """
    size, rank = targets.shape[1], state.shape[1] // 3 - 1
    found, traits = np.empty((6, len(order))), np.empty((most, size), np.float32)
    residuals, inverse_norms, weights = (
        np.empty(most, np.float32),
        np.empty(most, np.float32),
        np.empty(most, np.float32),
    )
    row, count, positions, codes = -1, 0, np.empty(most, np.int64), np.empty(most, np.int32)
    for pair in order:
        if row_of[pair] != row:
            row, count = row_of[pair], 0
            length = rows.stop[row] - rows.start[row]
            stride = max(length / most, 1.0)
            for step in range(min(length, most)):
                positions[step] = position = rows.start[row] + int(step * stride)
                fetch_row(other_traits, rows.other[position])
                fetch(other_state, rows.other[position] * other_state.shape[1], 1 + rank)
                fetch(rows.values, position * rows.values.shape[1], as_int(1))
            for step in range(min(length, most)):
                position = positions[step]
                code, norm = rows.other[position], np.float32(1e-6)
                residual = (rows.values[position, 0] - centre) / unit - state[row, 0] - other_state[code, 0]
                for factor in range(1, 1 + rank):
                    residual -= state[row, factor] * other_state[code, factor]
                for trait in range(size - 1):
                    traits[count, trait] = other_traits[code, trait + 1]
                    norm += other_traits[code, trait + 1] ** 2
                codes[count], residuals[count], inverse_norms[count] = code, residual, 1 / norm
                count += not np.isnan(residual)
        target, norm = target_of[pair], np.float32(1e-6)
        for trait in range(size - 1):
            norm += targets[target, trait + 1] ** 2
        for at in range(count):
            dot = np.float32(0)
            for trait in range(size - 1):
                dot += traits[at, trait] * targets[target, trait + 1]
            weights[at] = dot * abs(dot) * inverse_norms[at] * (codes[at] != code_of[pair])
        wide = near = twin = wide_sum = near_sum = twin_sum = np.float32(0)
        for at in range(count):
            second = max(weights[at] / norm, np.float32(_LEAST_WEIGHT))
            eighth = second * second * second * second
            highest = eighth * eighth * eighth * eighth
            wide, wide_sum = wide + second, wide_sum + second * residuals[at]
            near, near_sum = near + eighth, near_sum + eighth * residuals[at]
            twin, twin_sum = twin + highest, twin_sum + highest * residuals[at]
        found[0, pair], found[3, pair] = wide_sum / (wide + _WIDE_DAMPING), wide / (wide + _WIDE_DAMPING)
        found[1, pair], found[4, pair] = near_sum / (near + _NEAR_DAMPING), near / (near + _NEAR_DAMPING)
        found[2, pair], found[5, pair] = twin_sum / (twin + _TWIN_DAMPING), twin / (twin + _TWIN_DAMPING)
    return found
