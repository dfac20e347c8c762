import numpy as np
import pytest

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.mlp import Weights, train


@pytest.mark.parametrize("offsets", [0, 2])
def test_backpropagation_matches_finite_differences(offsets):
    random, noise = np.random.default_rng(offsets), 0.3
    weights = Weights(random.normal(size=(3 + 4, 5)), random.normal(size=(4, 3)), random.normal(size=offsets))
    given = random.normal(size=(5, 9)), random.normal(size=(4 * offsets, 9))
    targets, values = random.dirichlet(np.ones(4), 9).T, np.array([-1, 0, 0.5, 2])

    def loss():
        chances = weights.forward(*given)[1]
        return np.mean((values @ (chances - targets)) ** 2 / 2 - noise * (targets * np.log(chances)).sum(axis=0))

    for array, slopes in zip(weights, weights.gradient(*given, targets, values, noise), strict=True):
        for place in np.ndindex(array.shape):
            array[place] += 1e-6
            above = loss()
            array[place] -= 2e-6
            assert slopes[place] == pytest.approx((above - loss()) / 2e-6, abs=1e-5)
            array[place] += 1e-6


def test_learns_a_bend_and_a_spread():
    random, stars = np.random.default_rng(0), Levels.of(list, 1, 5, 1)
    inputs = np.vstack([random.normal(size=(3, 20_000)), np.ones(20_000)]).astype(np.float32)
    noise = random.normal(size=20_000) * np.where(inputs[1] > 0, 0.9, 0.2)
    ratings = np.clip(np.round(2 + np.abs(inputs[0]) + noise), 1, 5)
    weights = train(inputs, inputs[:0], stars.spread(ratings), stars.value, np.zeros(4), 0.2, 1, 0)
    asked = np.array([[-2, 0.1, 2, 1, 1], [-1, -1, -1, -1.5, 1.5], [0] * 5, [1] * 5])
    chances = weights.forward(asked, asked[:0])[1]
    assert (stars.value @ chances)[:3] == pytest.approx([4, 2, 4], abs=0.25)
    assert chances[2, 3] > chances[2, 4] + 0.05  # both expect a 3, and the first is surer of it


def test_a_cautious_model_keeps_to_its_anchor():
    random, stars = np.random.default_rng(0), Levels.of(list, 1, 5, 1)
    inputs = np.vstack([random.normal(size=(2, 300)), np.ones(300)]).astype(np.float32)
    ratings = random.choice(stars.value, 300)  # which say nothing of the inputs
    weights = train(inputs, inputs[:0], stars.spread(ratings), stars.value, np.array([0.5, 0, 0]), 1, 100, 0)
    expected = stars.value @ weights.forward(np.array([[-1.0, 0, 1], [2, 2, -2], [1, 1, 1]]))[1]
    assert np.diff(expected) == pytest.approx([0.5, 0.5], abs=0.1)  # the tilt is linear, and the scale has ends
