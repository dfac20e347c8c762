import numpy as np
import pytest

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.network import train

STARS = Levels.of(np.zeros(0), 1, 5, 1)


@pytest.mark.parametrize("step", [0, 1])
def test_many_steps_become_knots_that_keep_the_mean(step):
    ratings = np.random.default_rng(0).exponential(8, 500).clip(0, 100).round()
    levels = Levels.of(ratings, 0, 100, step)
    assert len(levels.value) <= 21
    assert (np.diff(levels.value) > 0).all()
    assert levels.value @ levels.spread(ratings) == pytest.approx(ratings, abs=1e-3)


@pytest.mark.parametrize(
    ("chances", "mass", "expected"),
    [
        ([0.01, 0.01, 0.03, 0.1, 0.85], 0.8, [5, 5, 5]),
        ([0.05, 0.15, 0.35, 0.3, 0.15], 0.6, [3, 3, 4]),
        ([0.05, 0.2, 0.35, 0.3, 0.1], 0.8, [3, 2, 4]),
        ([0.6, 0.05, 0.05, 0.05, 0.25], 0.8, [1, 1, 5]),
    ],
)
def test_median_and_interval(chances, mass, expected):
    assert STARS.summarise(np.array(chances)[:, None], mass)[:, 0].tolist() == expected


def test_a_uniform_rating_on_a_continuous_scale():
    levels = Levels.of(np.random.default_rng(0).uniform(0, 10, 100), 0, 10, 0)
    chances = (levels.right - levels.left) / 10
    median, low, high = levels.summarise(chances[:, None], 0.8)[:, 0]
    assert (median, high - low) == pytest.approx((5, 8))
    assert levels.share_from(7.3) @ chances == pytest.approx(0.27)


def test_share_from_counts_the_threshold_itself():
    assert STARS.share_from(4).tolist() == STARS.share_from(3.5).tolist() == [0, 0, 0, 1, 1]


def test_the_network_learns_a_bend_and_a_spread():
    random = np.random.default_rng(0)
    features = random.normal(size=(3, 20_000)).astype(np.float32)
    noise = random.normal(size=20_000) * np.where(features[1] > 0, 0.9, 0.2)
    ratings = np.clip(np.round(2 + np.abs(features[0]) + noise), 1, 5)
    network = train(features, np.zeros((1, 5, 20_000), np.float32), STARS.spread(ratings), STARS.value, 0.2, 0)
    asked = np.array([[-2, 0.1, 2, 1, 1], [-1, -1, -1, -1.5, 1.5], [0] * 5])
    expected, chances = network.predict(network.inputs(asked), np.zeros((1, 5, 5)))
    assert expected[:3] == pytest.approx([4, 2, 4], abs=0.25)
    assert chances[2, 3] > chances[2, 4] + 0.05  # both expect a 3, and the first is surer of it
