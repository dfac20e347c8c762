"""What the factors miss, judged from the reviews that most resemble a pair.

For a user and an item, those are the user's reviews of items with similar traits, or the item's reviews by users with
similar traits. They catch what is too local for a few factors: sequels, one brewery, people who travel together.
"""

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

_DAMPING = (2.0, 0.5, 0.05)


@kernel(fastmath={"contract", "reassoc", "nsz"})
def lookalike_residuals(
    rows: Rows,
    lines: Array,
    bounds: Array,
    targets: Array,
    other_state: Array,
    other_traits: Array,
    centre: float,
    unit: float,
    most: int,
) -> Array:
    """Damped means of the residuals in a row, weighted by cosine², cosine⁸ and cosine³²; then their weights: (6, pairs).

    Row r is asked about `targets[bounds[r]:bounds[r + 1]]`, which are traits (pairs, traits). It predicts a
    standardised overall rating as  lines[r] · (1, the other side's bias and factors). A row of more than `most`
    reviews is sampled evenly, which bounds the cost of a pair.
    """
    size = targets.shape[1]
    found = np.zeros((6, len(targets)))
    traits = np.zeros((size, most), np.float32)
    residuals, inverse_norms, dots = np.zeros((3, most), np.float32)
    for row in range(len(lines)):
        length, count = (rows.stop[row] - rows.start[row]) * (bounds[row + 1] > bounds[row]), 0
        taken = min(length, most)
        for step in range(taken):
            position = rows.start[row] + (step if taken == length else step * length // taken)
            code = rows.other[position]
            residual, norm = (rows.values[position, 0] - centre) / unit - lines[row, 0], np.float32(1e-6)
            for at in range(1, lines.shape[1]):
                residual -= lines[row, at] * other_state[code, at - 1]
            for trait in range(1, size):
                traits[trait, count] = other_traits[code, trait]
                norm += other_traits[code, trait] ** 2
            residuals[count], inverse_norms[count] = residual, 1 / norm
            count += not np.isnan(residual)
        for pair in range(bounds[row], bounds[row + 1]):
            norm = np.float32(1e-6)
            for at in range(count):
                dots[at] = 0
            for trait in range(1, size):
                value = targets[pair, trait]
                norm += value * value
                for at in range(count):
                    dots[at] += value * traits[trait, at]
            wide = near = twin = wide_sum = near_sum = twin_sum = np.float32(0)
            for at in range(count):
                # The floor keeps the high powers clear of subnormal numbers, which are slow.
                second = max(dots[at] * abs(dots[at]) * inverse_norms[at] / norm, np.float32(0.02))
                eighth = second * second * second * second
                highest = eighth * eighth * eighth * eighth
                wide, wide_sum = wide + second, wide_sum + second * residuals[at]
                near, near_sum = near + eighth, near_sum + eighth * residuals[at]
                twin, twin_sum = twin + highest, twin_sum + highest * residuals[at]
            for at, (weight, total) in enumerate(((wide, wide_sum), (near, near_sum), (twin, twin_sum))):
                found[at, pair], found[at + 3, pair] = total / (weight + _DAMPING[at]), weight / (weight + _DAMPING[at])
    return found
