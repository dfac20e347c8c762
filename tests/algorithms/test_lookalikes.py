import numpy as np
import pytest

from multicrit.algorithms.lookalikes import lookalike_residuals
from multicrit.data.table import group


@pytest.mark.parametrize(("rank", "most"), [(0, 50), (3, 50), (3, 4)])
def test_matches_the_formula(rank, most):
    random = np.random.default_rng(rank)
    state, other = (random.normal(size=(count, 3 * rank + 3)).astype(np.float32) for count in (3, 20))
    traits = random.normal(size=(20, 5)).astype(np.float32)
    row, code = np.nonzero(random.random((3, 20)) < [[0.8], [0], [0.3]])
    values = random.integers(1, 6, (len(row), 2)).astype(np.float32)
    values[::5, 0] = np.nan
    row_of, target_of = random.integers(3, size=30), random.integers(20, size=30)
    rows = group(row, code.astype(np.int32), values, 3)

    found = lookalike_residuals(
        rows, state, np.argsort(row_of), row_of, target_of, target_of, traits, other, traits, 3.0, 2.0, most
    )

    directions = traits[:, 1:] / np.linalg.norm(traits[:, 1:], axis=1, keepdims=True)
    for pair, (asked, target) in enumerate(zip(row_of, target_of, strict=True)):
        reviews = np.flatnonzero(row == asked)
        reviews = reviews[np.arange(most) * len(reviews) // most] if len(reviews) > most else reviews
        reviews = reviews[~np.isnan(values[reviews, 0])]
        codes = code[reviews]
        predicted = state[asked, 0] + other[codes, 0] + other[codes, 1 : 1 + rank] @ state[asked, 1 : 1 + rank]
        cosines = np.maximum(directions[codes] @ directions[target] * (codes != target), 0.02**0.5)
        for at, (power, damping) in enumerate([(2, 2), (8, 0.5), (32, 0.05)]):
            weights = cosines**power
            expected = np.array([weights @ ((values[reviews, 0] - 3) / 2 - predicted), weights.sum()])
            assert found[at::3, pair] == pytest.approx(expected / (weights.sum() + damping), abs=1e-3)
