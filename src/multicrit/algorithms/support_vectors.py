"""Many small linear support-vector regressions, by coordinate descent on the dual (Ho and Lin, 2012)."""

import numpy as np

from multicrit.compute import Array, kernel

_TOLERANCE = 1e-3


def linear_svr(bounds: Array, design: Array, targets: Array, cost: float, epsilon: float, passes: int = 30) -> Array:
    """For each group g, the w that minimises ½|w|² + cost · Σ max(0, |y − w·x| − epsilon).

    The group's examples are the rows `bounds[g]:bounds[g + 1]` of `design` (n, d) and `targets` (n,).
    """
    coefficients = np.zeros((len(bounds) - 1, design.shape[1]))
    lengths, duals = np.einsum("nd,nd->n", design, design), np.zeros(len(targets))
    _descend(bounds, design, targets, lengths, float(cost), float(epsilon), int(passes), duals, coefficients)
    return coefficients


@kernel
def _descend(
    bounds: Array,
    design: Array,
    targets: Array,
    lengths: Array,
    cost: float,
    epsilon: float,
    passes: int,
    duals: Array,
    coefficients: Array,
) -> None:
    """Keep w = Σ dual · x. One dual's best value is a Newton step, soft-thresholded by epsilon and cut to ±cost."""
    for group in range(len(coefficients)):
        for _ in range(passes):
            largest_move = 0.0
            for example in range(bounds[group], bounds[group + 1]):
                residual = targets[example]
                for column in range(design.shape[1]):
                    residual -= coefficients[group, column] * design[example, column]
                free = duals[example] * lengths[example] + residual
                size = min(max(abs(free) - epsilon, 0.0) / lengths[example], cost)
                move = (size if free > 0 else -size) - duals[example]
                if move:
                    duals[example] += move
                    largest_move = max(largest_move, abs(move))
                    for column in range(design.shape[1]):
                        coefficients[group, column] += move * design[example, column]
            if largest_move < _TOLERANCE * cost:
                break
