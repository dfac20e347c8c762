"""Spherical k-means (Dhillon and Modha, 2001), and a k-nearest-neighbour classifier for newcomers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multicrit.compute import Floats
from multicrit.errors import MulticritError

Labels = NDArray[np.int64]

MAX_ROUNDS = 30
SETTLED = 0.002  # share of the points that may still be changing cluster when the rounds stop
CHUNK_CELLS = 1 << 20


def unit_rows(points: ArrayLike) -> Floats:
    """Each row scaled to length 1, so that a dot product is a cosine. A row of zeros stays so."""
    rows = np.asarray(points, dtype=np.float64)
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def cosine_clusters(points: ArrayLike, count: int, *, seed: int = 0) -> Labels:
    """Labels (n,) for `points` (n, d), in at most `count` clusters, numbered from the largest down.

    From a k-means++ start, each point joins the centre with the highest cosine, and each centre moves to the mean
    direction of its points.
    """
    directions = unit_rows(points)
    if count < 1 or directions.ndim != 2 or not np.isfinite(directions).all():
        raise MulticritError("Cosine clustering needs a table of finite numbers, and a count of 1 or more.")
    labels = np.zeros(len(directions), dtype=np.int64)
    if not directions.any():
        return labels
    centres = _spread_centres(directions, count, np.random.default_rng(seed))
    columns = np.ascontiguousarray(directions.T)
    for _ in range(MAX_ROUNDS):
        previous, labels = labels, (directions @ centres.T).argmax(axis=1)
        if np.mean(labels != previous) <= SETTLED:
            break
        centres = unit_rows(np.column_stack([np.bincount(labels, column, len(centres)) for column in columns]))
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size)[labels]


def nearest_labels(points: ArrayLike, known: ArrayLike, labels: ArrayLike, k: int = 15) -> Labels:
    """For each of `points` (n, d), the commonest label among its `k` nearest of `known` (m, d) by cosine.

    A tie goes to the lowest label.
    """
    directions, references, votes = unit_rows(points), unit_rows(known), np.asarray(labels)
    if k < 1 or len(references) == 0 or len(votes) != len(references):
        raise MulticritError("The classifier needs k of 1 or more, and one label for each of 1 or more known points.")
    k = min(k, len(references))
    classes = np.arange(votes.max() + 1)
    chosen = np.empty(len(directions), dtype=np.int64)
    step = max(CHUNK_CELLS // len(references), 1)
    for start in range(0, len(directions), step):
        nearest = np.argpartition(-directions[start : start + step] @ references.T, k - 1, axis=1)[:, :k]
        chosen[start : start + step] = (votes[nearest, None] == classes).sum(axis=1).argmax(axis=1)
    return chosen


def _spread_centres(directions: Floats, count: int, random: np.random.Generator) -> Floats:
    """Draw each centre with a chance proportional to 1 − its cosine to the nearest centre so far."""
    gaps: Floats = np.where(directions.any(axis=1), 2.0, 0.0)
    centres: list[Floats] = []
    while len(centres) < count and gaps.max() > 1e-9:
        centres.append(directions[random.choice(len(gaps), p=gaps / gaps.sum())])
        gaps = np.clip(1 - directions @ centres[-1], 0, gaps)
    return np.array(centres)
