"""Who rated what, as a spectral embedding of each user and item: damped correspondence analysis (Greenacre, 1984).

A row's covariates are a one, its log count, and the damped mean embedding of the rows that it is paired with. Its own
embedding is its covariates, whitened: first its activity, and then the axes, strongest first.
"""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms.passes import ITEMS, USERS, Arrays, Run
from multicrit.algorithms.subspace import subspace_iteration
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

_DAMPING = 8.0
_LEAST_VARIANCE = 1e-4


class Embedded(NamedTuple):
    """Each field has an array for `USERS` and one for `ITEMS`."""

    embeddings: list[Array]  # float32 (codes, 1 + axes)
    covariates: list[Array]  # float32 (codes, 3 + axes)
    whitening: list[Array]  # (3 + axes, 1 + axes): from covariates to embeddings


def embed(run: Run, item_count: Array, axes: int, rounds: int, seed: int) -> Embedded:
    """Find the leading axes of the walk from an item to its users and on to their items."""
    root = np.sqrt(item_count + _DAMPING, dtype=np.float32)[:, None]
    share = (item_count / max(item_count.sum(), 1)).astype(np.float32)

    def walk(basis: Array) -> Array:
        """Centred on the way in and out, since the trivial axis is a constant."""
        items = basis / root
        users = _covariates_of(run, USERS, items - share @ items)[:, 2:]
        sums = _covariates_of(run, ITEMS, np.ascontiguousarray(users))[:, 2:] * root**2
        return (sums - share[:, None] * sums.sum(axis=0)) / root

    random = np.random.default_rng(seed)
    _, vectors = subspace_iteration(walk, len(root), axes, random, rounds=rounds, oversampling=0, dtype=np.float32)
    items = np.zeros((len(root), 1 + axes), np.float32)
    items[:, 1 : 1 + vectors.shape[1]] = vectors / root * np.sqrt(item_count.sum())
    items[:, 0] = np.log(item_count + 2.0)
    return project(run, items - share @ items)


def project(run: Run, item_embeddings: Array) -> Embedded:
    """Embed the users by these items, the items by those users, and the users once more. The axes hardly turn."""
    found = Embedded([item_embeddings] * 2, [item_embeddings] * 2, [item_embeddings] * 2)
    for side in (USERS, ITEMS, USERS):
        (found.covariates[side],), (scatter,) = run(side, _with_scatter, (), (found.embeddings[1 - side],))
        found.whitening[side] = _whitening(scatter)
        found.embeddings[side] = found.covariates[side] @ found.whitening[side]
    return found


def covariates(rows: Rows, other_embeddings: Array) -> Array:
    """(rows, 2 + the embeddings' width)."""
    found, counts = np.zeros((len(rows.start), 2 + other_embeddings.shape[1]), np.float32), rows.stop - rows.start
    found[:, 0], found[:, 1] = 1, np.log(counts + 2.0)
    _add_damped_means(rows.start, rows.stop, rows.other, other_embeddings, found)
    return found


def _covariates_of(run: Run, side: int, other_embeddings: Array) -> Array:
    return run(side, lambda rows, _, other: ((covariates(rows, other[0]),), ()), (), (other_embeddings,))[0][0]


def _with_scatter(rows: Rows, _: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    found = covariates(rows, other[0])
    weighted = found * np.sqrt(rows.stop - rows.start)[:, None]
    return (found,), (weighted.T @ weighted,)


def _whitening(scatter: Array) -> Array:
    """The map to embeddings with mean 0 and unit covariance over the reviews. It is symmetric, so axes keep order."""
    moments = scatter / max(scatter[0, 0], 1)
    mean = moments[0]
    covariance = moments - np.outer(mean, mean)
    variances, axes = np.linalg.eigh(covariance[3:, 3:])
    whitening = np.zeros((len(mean), len(mean) - 2))
    whitening[1, 0] = 1 / np.sqrt(covariance[1, 1] + 0.1)
    whitening[3:, 1:] = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) @ axes.T
    whitening[0] = -mean @ whitening
    return whitening.astype(np.float32)


@kernel(fastmath=True)
def _add_damped_means(start: Array, stop: Array, other: Array, embeddings: Array, found: Array) -> None:
    for row in range(len(found)):
        share = np.float32(1 / (stop[row] - start[row] + _DAMPING))
        for position in range(start[row], stop[row]):
            code = other[position]
            for axis in range(embeddings.shape[1]):
                found[row, 2 + axis] += share * embeddings[code, axis]
