import numpy as np
import pytest
from scipy import stats

from multicrit.evaluation.metrics import error_totals
from multicrit.evaluation.statistics import error_interval, holm, paired_gap


def totals(errors, user):
    return error_totals(errors, np.zeros(len(errors)), user, user.max() + 1)


def test_with_one_row_a_user_it_is_the_paired_t_test():
    first, second = np.random.default_rng(0).gamma(2, size=(2, 30))
    gap, oracle = (
        paired_gap(*(totals(one, np.arange(30)) for one in (first, second)), "mae"),
        stats.ttest_rel(first, second),
    )
    assert gap == pytest.approx((np.mean(first - second), *oracle.confidence_interval(), oracle.pvalue))


@pytest.mark.parametrize("error", ["rmse", "mae"])
def test_scoring_the_same_rows_again_adds_no_confidence(error):
    errors, user = np.random.default_rng(0).normal(size=200), np.arange(200) // 5
    assert error_interval(3 * totals(errors, user), error) == pytest.approx(error_interval(totals(errors, user), error))


def test_rmse_intervals_hold_the_truth_95_times_in_100_when_a_user_errs_alike():
    random, held = np.random.default_rng(0), []
    for _ in range(1000):
        user = np.repeat(np.arange(300), random.integers(1, 20, 300))
        errors = random.normal(size=300)[user] + random.normal(size=len(user))
        worse = errors + random.normal(size=300)[user]
        own = error_interval(totals(errors, user), "rmse")
        gap = paired_gap(totals(worse, user), totals(errors, user), "rmse")
        held.append([own.low < 2**0.5 < own.high, gap.low < 3**0.5 - 2**0.5 < gap.high])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.02)


def test_equal_models_and_a_single_user():
    same = totals(np.array([1.0, 2, 0]), np.arange(3))
    assert paired_gap(same, same, "rmse") == (0, 0, 0, 1)
    assert error_interval(same[1:2], "rmse") == pytest.approx((2, np.nan, np.nan, np.nan), nan_ok=True)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
