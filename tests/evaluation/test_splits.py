from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc
from multicrit.evaluation.splits import Splitting
from multicrit.evaluation.subsets import k_core, to_five_grades

RANDOM_WAYS = [{}, {"holdout": 0.05, "repeats": 3}, {"per_user": 0.3}, {"per_user": 2}]


@pytest.fixture(scope="module")
def ratings():
    ratings = mc.synthetic_ratings(1000, 120, 40)
    return replace(ratings, time=np.random.default_rng(0).integers(0, 50, len(ratings)).astype(float))


def pairs(frame):
    return set(frame.select("user", "item").iter_rows())


def held_out(ratings, **way):
    return [pairs(split.test) for split in Splitting(**way).splits(ratings)]


@pytest.mark.parametrize("way", [*RANDOM_WAYS, {"by_time": 0.2}])
def test_every_pair_is_on_exactly_one_side(ratings, way):
    splits = list(Splitting(**way).splits(ratings))
    assert len(splits) == len(Splitting(**way))
    for train, test in splits:
        assert not pairs(train.to_polars()) & pairs(test)
        assert len(train) + len(test) == len(ratings)
        assert len(train.users) == len(np.unique(train.user))


@pytest.mark.parametrize("way", RANDOM_WAYS)
def test_a_split_depends_on_the_seed_and_not_on_row_order_or_ratings(ratings, way):
    shuffled = replace(ratings.take(np.random.default_rng(1).permutation(len(ratings))), values=ratings.values)
    assert held_out(shuffled, **way) == held_out(ratings, **way)
    assert held_out(ratings, **way, seed=1) != held_out(ratings, **way)


def test_folds_cover_each_review_once(ratings):
    folds = held_out(ratings, folds=3)
    assert sorted(map(len, folds)) == [333, 333, 334]
    assert set.union(*folds) == pairs(ratings.to_polars())


def test_each_repeat_draws_anew(ratings):
    first, second = held_out(ratings, holdout=0.05, repeats=2)
    assert len(first) == len(second) == 50
    assert first != second


@pytest.mark.parametrize(("amount", "expected"), [(0.25, [0, 1, 1, 2]), (3.0, [0, 1, 3, 3])])
def test_per_user_leaves_each_user_a_review(amount, expected):
    rows = [(user, item, 1 + item % 5) for user, count in enumerate([1, 2, 4, 8]) for item in range(count)]
    ratings = mc.read_ratings(pl.DataFrame(rows, ["user", "item", "overall"], orient="row"))
    ((_, test),) = Splitting(per_user=amount).masks(ratings)
    assert np.bincount(ratings.user[test], minlength=4).tolist() == expected


def test_by_time_trains_only_on_what_is_known_to_be_earlier(ratings):
    time = np.where(np.arange(len(ratings)) < 30, np.nan, ratings.time)
    ((train, test),) = Splitting(by_time=0.2).masks(replace(ratings, time=time))
    assert time[train].max() < time[test].min()
    assert 0.2 * 970 <= test.sum() < 0.24 * 970
    assert (train | test).sum() == 970


def test_given_test_rows_lose_the_pairs_seen_in_training(ratings):
    train, test = ratings.take(np.arange(900)), ratings.take(np.arange(850, 1000))
    assert held_out(train, test=test) == [pairs(ratings.to_polars()[900:])]
    assert held_out(train, test=test, score_training_rows=True) == [pairs(test.to_polars())]
    with pytest.raises(mc.MulticritError, match="Every test row is also a training row"):
        held_out(train, test=train)


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ({"folds": 1}, "from 2 to"),
        ({"folds": 3, "per_user": 1}, "not folds and per-user"),
        ({"holdout": 5}, "from 0 to 1"),
        ({"holdout": 0}, "no test rows"),
        ({"holdout": 1}, "no training rows"),
        ({"per_user": 1.5}, "whole number"),
        ({"by_time": 0.1}, "--time-col"),
        ({"by_time": 0.1, "repeats": 2}, "same every time"),
    ],
)
def test_impossible_splits_are_refused(ratings, way, message):
    with pytest.raises(mc.MulticritError, match=message):
        held_out(replace(ratings, time=None), **way)


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1), st.integers(1, 4))
def test_k_core_is_what_peeling_one_review_at_a_time_leaves(edges, k):
    frame = pl.DataFrame(sorted(edges), ["user", "item"], orient="row").with_columns(overall=pl.col("item") % 5 + 1)
    left = set(edges)
    while weak := [one for one in left if min(sum(other[at] == one[at] for other in left) for at in (0, 1)) < k]:
        left.remove(weak[0])
    if left:
        assert pairs(k_core(mc.read_ratings(frame), k).to_polars()) == left
    else:
        with pytest.raises(mc.MulticritError, match="smaller core"):
            k_core(mc.read_ratings(frame), k)


def test_thirteen_grades_become_their_letters(ratings):
    grades = list(range(1, 14))
    frame = pl.DataFrame({"user": "ann", "item": grades, "overall": grades, "story": [None, *grades[:0:-1]]})
    five = to_five_grades(mc.read_ratings(frame, criteria=["story"]))
    assert five.to_polars()["overall"].to_list() == [1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5]
    assert five.to_polars()["story"].to_list() == [None, 5, 5, 5, 4, 4, 4, 3, 3, 3, 2, 2, 2]
    assert {(scale.low, scale.high) for scale in five.schema.scales} == {(1, 5)}
    with pytest.raises(mc.MulticritError, match="Only whole grades"):
        to_five_grades(ratings)
