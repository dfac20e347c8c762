import numpy as np
import pytest

from multicrit.algorithms.holdout import Dataset, at_random, by_time
from multicrit.data.clock import ReviewClock
from multicrit.data.scales import Scale
from multicrit.data.table import Table

REVIEWS = 20_000


def dataset(time):
    """Each review's rating is its position, which identifies it."""
    user, item = np.divmod(np.arange(REVIEWS, dtype=np.int32), 100)
    values = np.arange(REVIEWS, dtype=np.float32)[:, None]
    return Dataset(Table.of(user, item, values, (REVIEWS // 100, 100), [Scale(0, REVIEWS, 1)], time))


def positions(values):
    return values[:, 0].astype(int)


def test_random_folds_share_the_reviews_out_evenly():
    data, held = dataset(None), []
    for fold in range(5):
        rest, own = data.split(at_random(3, fold / 5, (fold + 1) / 5))
        held.append(positions(own.values))
        assert sorted([*held[-1], *positions(rest.table.reviews()[2])]) == list(range(REVIEWS))
        assert np.bincount(own.user).std() == pytest.approx(4, rel=0.2)  # as 100 draws of a fifth would vary
    assert sorted(np.concatenate(held)) == list(range(REVIEWS))


@pytest.mark.parametrize("days", [3, 500, 10**9])
def test_a_window_is_held_out_and_all_after_it_is_hidden(days):
    time = np.random.default_rng(0).integers(days, size=REVIEWS).astype(float)
    time[::10] = np.nan
    data = dataset(time)
    rest, held = data.split(by_time(data.table.clock(), 0, 0.1, 1))
    assert len(held.user) == pytest.approx(0.09 * REVIEWS, rel=0.06)
    assert rest.size == pytest.approx(0.82 * REVIEWS, rel=0.02)
    assert np.isnan(rest.table.times()).sum() == REVIEWS // 10
    assert np.nanmax(rest.table.times()) <= time[positions(held.values)].min() + days / 500


def test_time_counts_only_where_enough_reviews_have_different_ones():
    rising = np.arange(REVIEWS, dtype=float)
    times = None, np.zeros(REVIEWS), np.where(rising < 100, rising, np.nan), rising
    assert [dataset(time).dated for time in times] == [False, False, False, True]


def test_joined_clocks_are_the_clock_of_all_their_reviews():
    time = np.random.default_rng(0).integers(300, size=5000).astype(float)
    joined = ReviewClock.joined([ReviewClock.of(part) for part in (time[:10], time[:0], time[10:])])
    np.testing.assert_array_equal(joined, ReviewClock.of(time))
