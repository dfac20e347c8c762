import numpy as np
import pytest

from multicrit.algorithms.levels import Levels

STARS = Levels.of(list, 1, 5, 1)


@pytest.mark.parametrize("step", [0, 1])
def test_many_steps_become_knots_that_keep_the_mean(step):
    ratings = np.random.default_rng(0).exponential(8, 500).clip(0, 100).round()
    levels = Levels.of(lambda: ratings, 0, 100, step)
    assert len(levels.value) <= 21
    assert (np.diff(levels.value) > 0).all()
    assert levels.value @ levels.spread(ratings) == pytest.approx(ratings, abs=1e-3)


@pytest.mark.parametrize(
    ("chances", "mass", "expected"),
    [
        ([0.01, 0.01, 0.03, 0.1, 0.85], 0.8, [5, 4, 5]),
        ([0.05, 0.15, 0.35, 0.3, 0.15], 0.6, [3, 3, 4]),
        ([0.05, 0.2, 0.35, 0.3, 0.1], 0.8, [3, 2, 4]),
        ([0.6, 0.05, 0.05, 0.05, 0.25], 0.8, [1, 1, 5]),
    ],
)
def test_median_and_interval(chances, mass, expected):
    assert STARS.summarise(np.array(chances)[:, None], mass)[1:, 0].tolist() == expected


def test_a_uniform_rating_on_a_continuous_scale():
    levels = Levels.of(lambda: np.random.default_rng(0).uniform(0, 10, 100), 0, 10, 0)
    chances = (levels.right - levels.left) / 10
    median, low, high = levels.summarise(chances[:, None], 0.8)[1:, 0]
    assert (median, high - low) == pytest.approx((5, 8))
    assert levels.share_from(7.3) @ chances == pytest.approx(0.27)


def test_share_from_counts_the_threshold_itself():
    assert STARS.share_from(4).tolist() == STARS.share_from(3.5).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(("high", "step"), [(5, 1), (13, 1), (100, 1), (100, 0)])
def test_an_interval_holds_its_mass_the_mean_and_the_median(high, step):
    random = np.random.default_rng(high)
    levels = Levels.of(lambda: random.beta(5, 2, 300) * (high - 1) + 1, 1, high, step)
    chances = random.dirichlet(np.full(len(levels.value), 0.3), 2000).T.clip(1e-13)
    mean, median, low, top = levels.summarise(chances, 0.8)
    assert mean == pytest.approx(levels.value @ chances)
    assert ((low <= mean) & (mean <= top) & (low <= median) & (median <= top)).all()
    left, right = levels.left[:, None], levels.right[:, None]
    overlap = np.minimum(right, top) - np.maximum(left, low)
    inside = (overlap / (right - left)).clip(0) if high == 100 else overlap >= 0
    assert (inside * chances).sum(axis=0).min() >= 0.8 - 1e-9
