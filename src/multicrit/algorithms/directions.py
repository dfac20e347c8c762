"""A direction for each item in the space of tastes, learnt from who reviewed what.

With X the 0/1 matrix of users × items, and D the counts of reviews plus DAMPING, the axes are the leading eigenvectors
of NᵀN for N = D_user^-½ X D_item^-½, after the one that only says how popular an item is. An item's row holds two unit
vectors: over the first BROAD axes, and over the first FINE. A user's taste is the sum of their items' rows. In
the fine half, each counts by its firmness: how far the axes place it from the origin, where the mean is 1.
"""

import numpy as np

from multicrit.algorithms.tally import as_int
from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Rows

BROAD, FINE = 16, 64
WIDTH = BROAD + FINE
DAMPING = 10.0  # or the leading axes would each describe one small closed circle of users
LEAST_FIRMNESS = 0.05  # added to every item's, so that a new one counts too
_SPARE_AXES = 16
_ROUNDS = 8
_ITEMS_A_RATER = 50


def item_directions(by_user: Rows, item_count: Array, seed: int) -> tuple[Array, Array]:
    """Directions (items, WIDTH) and firmness (items,), both float32, by subspace iteration from a random start."""
    item_scale = ((item_count + DAMPING) ** -0.5).astype(np.float32)[:, None]
    popularity = item_count[:, None] * item_scale
    popularity = (popularity / (np.linalg.norm(popularity) or 1)).astype(np.float32)
    axes = np.random.default_rng(seed).standard_normal((len(item_count), FINE + _SPARE_AXES), np.float32)
    strength = np.zeros(0)
    for _ in range(_ROUNDS):
        axes -= popularity * (popularity.T @ axes)
        axes = _gram_times(by_user, axes * item_scale) * item_scale
        axes -= popularity * (popularity.T @ axes)
        axes, strength = _orthonormal(axes)
    points = np.zeros((len(item_count), FINE), np.float32)
    points[:, : len(strength)] = (axes * strength**0.25)[:, :FINE]
    firmness = np.linalg.norm(points, axis=1) * item_scale[:, 0]
    directions = np.hstack([points[:, :BROAD], points])
    _normalise_rows(directions)
    return directions, firmness / (firmness.mean() or np.float32(1))


def _orthonormal(vectors: Array) -> tuple[Array, Array]:
    """Left singular vectors and singular values, largest first, without those that are only rounding error."""
    precise = vectors.astype(float)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    kept = np.flatnonzero(squares > 1e-9 * squares.max(initial=1e-3))[::-1]
    strength = np.sqrt(squares[kept])
    return vectors @ (rotation[:, kept] / strength).astype(np.float32), strength


def _gram_times(by_user: Rows, vectors: Array) -> Array:
    """Xᵀ D_user⁻¹ X vectors, in a few ranges of users since each needs a result of its own."""

    def part(first: int, last: int) -> Array:
        result = np.zeros_like(vectors)
        _add_gram_times(by_user.pick(slice(first, last)), vectors, result)
        return result

    users = len(by_user.start)
    return sum(in_parallel(part, users, max(20_000, users // 4 + 1)), np.zeros_like(vectors))


@kernel(fastmath=True)
def _add_gram_times(by_user: Rows, vectors: Array, result: Array) -> None:
    total = np.empty(vectors.shape[1], np.float32)
    for user in range(len(by_user.start)):
        items = by_user.other[by_user.start[user] : by_user.stop[user]]
        _sum_rows(vectors, items, as_int(1), total)
        share = np.float32(1 / (len(items) + DAMPING))
        for item in items:
            target = result[item]
            for axis in range(len(total)):
                target[axis] += share * total[axis]


@kernel(fastmath=True)
def _sum_rows(vectors: Array, rows: Array, step: int, total: Array) -> None:
    """total = Σ vectors[rows[::step]]."""
    for axis in range(len(total)):
        total[axis] = 0
    for at in range(0, len(rows), step):
        vector = vectors[rows[at]]
        for axis in range(len(total)):
            total[axis] += vector[axis]


@kernel(fastmath=True)
def _normalise(direction: Array) -> None:
    """Bring both halves of a direction (WIDTH,) to length 1, or leave them 0."""
    for first, last in ((0, BROAD), (BROAD, WIDTH)):
        square = 1e-20
        for axis in range(first, last):
            square += direction[axis] ** 2
        scale = np.float32(1 / np.sqrt(square))
        for axis in range(first, last):
            direction[axis] *= scale


@kernel(fastmath=True)
def find_taste(directions: Array, firmness: Array, items: Array, taste: Array) -> None:
    """Write the taste (WIDTH,) of a user who reviewed these items."""
    for axis in range(WIDTH):
        taste[axis] = 0
    for item in items:
        weight = firmness[item] + np.float32(LEAST_FIRMNESS)
        for axis in range(BROAD):
            taste[axis] += directions[item, axis]
        for axis in range(BROAD, WIDTH):
            taste[axis] += weight * directions[item, axis]
    _normalise(taste)


@kernel
def _normalise_rows(directions: Array) -> None:
    for item in range(len(directions)):
        _normalise(directions[item])


@kernel
def fold_in(by_user: Rows, by_item: Rows, items: Array, directions: Array) -> None:
    """Point each of these items at the mean taste of its raters, keeping nothing of its former direction."""
    for item in items:
        for axis in range(WIDTH):
            directions[item, axis] = 0
    taste, total = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    for item in items:
        for rater in by_item.other[by_item.start[item] : by_item.stop[item]]:
            reviewed = by_user.other[by_user.start[rater] : by_user.stop[rater]]
            step = len(reviewed) // _ITEMS_A_RATER + 1
            _sum_rows(directions, reviewed, step, taste)
            for axis in range(WIDTH):
                total[axis] += taste[axis] * step / (len(reviewed) + DAMPING)
        for axis in range(WIDTH):
            directions[item, axis], total[axis] = total[axis], 0
        _normalise(directions[item])
