"""Who rated what, as a short vector for each user and item: a damped correspondence analysis of the rated pairs.

A row's traits are the mean traits of the rows that it is paired with, whitened. The first trait is the row's activity.
"""

import numpy as np

from multicrit.algorithms.passes import ITEMS, USERS, Arrays, Run
from multicrit.algorithms.prefetching import fetch_ahead
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

_DAMPING = 8.0
_ROUNDS = 5
_LEAST_VARIANCE = 1e-4


def find_traits(run: Run, n_items: int, size: int, seed: int) -> tuple[list[Array], list[Array]]:
    """Each side's traits (codes, 1 + size) by subspace iteration, and its map from surroundings to traits."""
    traits: list[Array] = [np.zeros(0), np.random.default_rng(seed).standard_normal((n_items, 1 + size), np.float32)]
    whitening: list[Array] = [np.zeros(0), np.zeros(0)]
    for side in (USERS, ITEMS) * _ROUNDS:
        (found,), (scatter,) = run(side, _survey, (), (traits[1 - side],))
        whitening[side] = _whitening(scatter)
        traits[side] = found @ whitening[side]
    # Turn the items' traits so that the strongest come first.
    turn = np.eye(1 + size, dtype=np.float32)
    turn[1:, 1:] = np.linalg.eigh(whitening[ITEMS][3:, 1:])[1]
    traits[ITEMS], whitening[ITEMS] = traits[ITEMS] @ turn, whitening[ITEMS] @ turn
    whitening[USERS][2:] = turn.T @ whitening[USERS][2:]
    return traits, whitening


def surroundings(rows: Rows, other_traits: Array) -> Array:
    """(rows, 3 + size): a one, the row's log count, and the damped mean of the other side's traits."""
    found = np.zeros((len(rows.start), 2 + other_traits.shape[1]), np.float32)
    _surround(rows, other_traits, found)
    return found


def _survey(rows: Rows, _: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    found = surroundings(rows, other[0])
    weighted = found * np.sqrt(rows.stop - rows.start)[:, None]
    return (found,), (weighted.T @ weighted,)


def _whitening(scatter: Array) -> Array:
    """The map from surroundings to traits that have mean 0 and unit covariance over the reviews."""
    moments = scatter / max(scatter[0, 0], 1)
    mean = moments[0]
    covariance = moments - np.outer(mean, mean)
    variances, axes = np.linalg.eigh(covariance[3:, 3:])
    whitening = np.zeros((len(mean), len(mean) - 2))
    whitening[1, 0] = 1 / np.sqrt(covariance[1, 1] + 0.1)
    whitening[3:, 1:] = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) @ axes.T
    whitening[0] = -mean @ whitening
    return whitening.astype(np.float32)


@kernel(fastmath=True, _nrt=False)
def _surround(rows: Rows, other_traits: Array, found: Array) -> None:
    for row in range(len(found)):
        count = rows.stop[row] - rows.start[row]
        found[row, 0], found[row, 1] = 1, np.log(count + 2.0)
        share, mean = np.float32(1 / (count + _DAMPING)), found[row, 2:]
        for position in range(rows.start[row], rows.stop[row]):
            fetch_ahead(rows.other, position, other_traits)
            traits = other_traits[rows.other[position]]
            for trait in range(len(mean)):
                mean[trait] += share * traits[trait]
