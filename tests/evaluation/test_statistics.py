import numpy as np
import pytest
from scipy import stats

from multicrit.evaluation.statistics import Mean, Ranking, holm


def error(errors, user, root=False):
    return Mean.of(errors**2 if root else np.abs(errors), user, user.max() + 1, root=root)


def test_with_one_row_a_user_it_is_the_paired_t_test():
    first, second = np.random.default_rng(0).gamma(2, size=(2, 30))
    gap, oracle = error(first, np.arange(30)).gap_to(error(second, np.arange(30))), stats.ttest_rel(first, second)
    assert gap == pytest.approx((np.mean(first - second), *oracle.confidence_interval(), oracle.pvalue))


@pytest.mark.parametrize("root", [True, False])
def test_scoring_the_same_rows_again_adds_no_confidence(root):
    once = error(np.random.default_rng(0).normal(size=200), np.arange(200) // 5, root)
    assert (once + once + once).interval() == pytest.approx(once.interval())


def test_rmse_intervals_hold_the_truth_95_times_in_100_when_a_user_errs_alike():
    random, held = np.random.default_rng(0), []
    for _ in range(1000):
        user = np.repeat(np.arange(300), random.integers(1, 20, 300))
        errors = random.normal(size=300)[user] + random.normal(size=len(user))
        worse = errors + random.normal(size=300)[user]
        own = error(errors, user, root=True).interval()
        gap = error(worse, user, root=True).gap_to(error(errors, user, root=True))
        held.append([own.low < 2**0.5 < own.high, gap.low < 3**0.5 - 2**0.5 < gap.high])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.02)


def test_equal_models_and_a_single_user():
    same, alone = error(np.array([1.0, 2, 0]), np.arange(3), root=True), error(np.array([2.0]), np.array([1]))
    assert same.gap_to(same) == (0, 0, 0, 1)
    assert alone.interval() == pytest.approx((2, np.nan, np.nan, np.nan), nan_ok=True)


def test_equally_good_models_are_seldom_told_apart_and_a_better_one_wins():
    random, user = np.random.default_rng(0), np.arange(200)

    def ranking(*hit_rates):
        return Ranking.of([error(1.0 * (random.random(200) < rate), user) for rate in hit_rates], higher_is_better=True)

    assert np.mean([ranking(0.1, 0.1, 0.1).winner is not None for _ in range(400)]) < 0.05
    assert ranking(0.1, 0.5, 0.1).winner == 1
    assert sorted(ranking(0.5, 0.1, 0.5).leaders) == [0, 2]


def test_a_handful_of_users_proves_nothing():
    ranking = Ranking.of([error(np.full(5, size), np.arange(5)) for size in (1.0, 2.0)])
    assert (ranking.gaps[1].p, ranking.tells_apart) == (0, False)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
