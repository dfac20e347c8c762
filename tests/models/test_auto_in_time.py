"""`auto` on a site with attributes and times, going forward."""

import copy
import datetime

import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.evaluation.metrics import list_quality

KEYS = ["user", "item"]


@pytest.fixture(scope="module")
def site():
    ratings = mc.synthetic_ratings(30_000, 2500, 400, attributes=True, times=True, seed=6)
    frame = ratings.to_polars().sort("time")
    return frame[:27_000], frame[27_000:], ratings.catalogue.frame


@pytest.fixture(scope="module")
def model(site):
    return mc.Auto().fit(site[0], items=site[2])


def quality(model, test):
    """The RMSE, and NDCG@10."""
    error = ((model.predict(test.select(KEYS))["overall"] - test["overall"]) ** 2).mean() ** 0.5
    return error, list_quality(model.recommend(test["user"].unique()), test.filter(pl.col("overall") >= 4)).ndcg


def test_attributes_and_times_each_help_lists_and_cost_ratings_nothing(site, model):
    train, test, items = site
    error, ndcg = quality(model, test)
    for poorer in (mc.Auto().fit(train), mc.Auto().fit(train.drop("time"), items=items)):
        poorer_error, poorer_ndcg = quality(poorer, test)
        assert error < 1.002 * poorer_error
        assert ndcg > 1.03 * poorer_ndcg


def test_one_wrong_date_spoils_nothing(site, model):
    train, test, items = site
    slip = pl.when(pl.int_range(pl.len()) == 5).then(pl.col("time").dt.offset_by("70y")).otherwise("time")
    found = quality(mc.Auto().fit(train.with_columns(time=slip), items=items), test)
    assert found == pytest.approx(quality(model, test), rel=0.03)


def test_an_item_with_no_review_takes_after_its_kind(site, model):
    items = site[2].drop_nulls("chain")
    twin = items.row(0, named=True) | {"item": 9000}
    other = items.filter(pl.col("city") != twin["city"]).row(0, named=True) | {"item": 9001}
    model = copy.deepcopy(model).update(items=[twin, other])
    at_home = items.filter(city=twin["city"])["item"]
    assert model.similar_items(9000, n=3)["item"].is_in(at_home.implode()).all()
    listed = model.recommend("visitor", only=[9000, 9001], history=pl.DataFrame({"item": at_home[:8], "overall": 5}))
    assert listed.select("item", "basis").rows() == [(9000, "new-item"), (9001, "new-item")]


def test_updates_move_now(site, model):
    train, model = site[0], copy.deepcopy(model)
    before = model.recommend("nobody", n=60)
    rising, falling = before["item"][[-1, 0]]
    tomorrow = train["time"].max() + datetime.timedelta(1)
    for item, stars in ((rising, 5), (falling, 1)):
        model.update(
            pl.DataFrame({"user": np.arange(100) + 10**5 * stars, "item": item, "overall": stars, "time": tomorrow})
        )
    assert rising in model.recommend("nobody")["item"]
    after = model.recommend("nobody", only=[falling])
    assert after["overall"][0] < before["overall"][0] - 0.7
    assert after["score"][0] < 0.6 * before["score"][0]  # although it is reviewed more than ever
