"""Trending and EASE, against their formulas."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.ranking import ease

HOUR = 3600
NEW_YEAR = 1_704_067_200


def hourly(items):
    """A review an hour of these items in turn, each by another user. Every fourth is no like."""
    number = np.arange(len(items))
    overall = np.where(number % 4, 5, 1)
    return pl.DataFrame({"user": number, "item": items, "overall": overall, "time": NEW_YEAR + HOUR * number})


@pytest.fixture(scope="module")
def fashions():
    """The favourite among a hundred items moves on every few reviews."""
    return hourly((np.arange(2000) / 20 + np.random.default_rng(0).normal(0, 3, 2000)).clip(0, 99).astype(int))


def half_life(model):
    return model.fitted.method.ranker.half_life_


def decayed_likes(frame, half_life):
    weight = (pl.col("overall") >= 4) * 2 ** ((pl.col("time") - pl.col("time").max()) / HOUR / half_life)
    return dict(frame.with_columns(weight=weight).group_by("item").agg(pl.col("weight").sum()).rows())


def scores(model, user="nobody", **options):
    return dict(model.recommend(user, n=1000, **options).select("item", "score").rows())


def test_trending_halves_a_like_with_age_also_after_an_update(fashions):
    model = mc.make_model("trending").fit(fashions[:1900])
    assert scores(model) == pytest.approx(decayed_likes(fashions[:1900], half_life(model)))
    model.update(fashions[1900:1950]).update(fashions[1950:])
    assert scores(model) == pytest.approx(decayed_likes(fashions, half_life(model)))


def test_the_half_life_is_short_only_where_fashions_change(fashions):
    steady = hourly(np.random.default_rng(0).geometric(0.03, 2000))
    assert half_life(mc.make_model("trending").fit(fashions)) < 200 < half_life(mc.make_model("trending").fit(steady))


def test_a_review_dated_in_the_far_future_spoils_nothing(fashions):
    wrong = fashions.with_columns(time=pl.when(pl.col("user") == 8).then(2 * NEW_YEAR).otherwise("time"))
    lists = (mc.make_model("trending").fit(frame).recommend("nobody")["item"] for frame in (fashions, wrong))
    assert next(lists).equals(next(lists))


def test_without_times_trending_counts_likes(fashions):
    assert scores(mc.make_model("trending").fit(fashions.drop("time"))) == decayed_likes(fashions, np.inf)


@pytest.fixture(scope="module")
def frame():
    return mc.synthetic_ratings(900, 120, 30).to_polars()


def test_ease_is_a_ridge_regression_of_each_item_on_the_others(frame):
    marks = np.zeros((120, 30))
    marks[frame["user"], frame["item"]] = 1
    user, expected = frame["user"][0], {}
    for item in set(frame["item"]):
        others = np.delete(marks, item, axis=1)
        expected[item] = others[user] @ np.linalg.solve(others.T @ others + 7 * np.eye(29), others.T @ marks[:, item])
    model = mc.make_model("ease", regularisation=7).fit(frame)
    assert scores(model, user, include_seen=True) == pytest.approx(expected, abs=1e-5)
    unseen = sorted((item for item in expected if not marks[user, item]), key=expected.get, reverse=True)
    assert model.recommend(user, n=3)["item"].to_list() == unseen[:3]


def test_ease_takes_a_history_or_an_update_at_once_and_gives_strangers_the_most_reviewed(frame):
    model, user = mc.make_model("ease").fit(frame), frame["user"][0]
    own = frame.filter(user=user)
    assert scores(model, history=own.drop("user")) == scores(model, user)
    assert_frame_equal(*(one.recommend(999)[["item"]] for one in (model, mc.make_model("popular").fit(frame))))
    assert scores(model.update(own.with_columns(user=999)), 999) == scores(model, user)


def test_ease_refuses_more_reviewed_items_than_it_holds_but_not_a_larger_catalogue(frame):
    many = pl.DataFrame({"item": range(ease.MOST_ITEMS + 1)})
    with pytest.raises(mc.MulticritError, match="at most 15,000 items with reviews, and these are 15,001"):
        mc.make_model("ease").fit(many.with_columns(user=pl.col("item") % 99, overall=pl.col("item") % 5 + 1))
    model = mc.make_model("ease").fit(frame, items=many).update(items=[{"item": 20_000}])
    assert model.recommend(frame["user"][0], only=[14_000, 20_000])["score"].to_list() == [0, 0]
