import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc
from multicrit.predictors import hosvd
from multicrit.predictors.hosvd import _cut_off


def two_camps(users=200, items=60):
    """Even users love the even items and hate the odd ones; odd users feel the other way."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((users, items)) < 0.4)
    ratings = np.where((user + item) % 2, 1, 4)[:, None] + random.integers(0, 2, (len(user), 3))
    frame = pl.DataFrame(ratings, schema=["overall", "plot", "acting"]).with_columns(user=user, item=item)
    return frame.select("user", "item", "overall", "plot", "acting").sample(fraction=1, shuffle=True, seed=0)


def error(model, rows):
    return ((model.predict(rows)["overall"] - rows["overall"]) ** 2).mean() ** 0.5


def clusters(model, users):
    return model.fitted.method.predictor.embedding_.cluster_[model.fitted.users.codes(users)]


@pytest.fixture
def camps():
    return mc.Pipeline(mc.Hosvd(rank=2, clusters=2))


@pytest.mark.parametrize("settings", [{}, {"k": 3, "shrinkage": 0}, {"candidates": 20, "clusters": 1}])
def test_predictions_follow_the_formula(sample, settings):
    fitted = mc.Pipeline(mc.Hosvd(**settings)).fit(sample).fitted
    table, part = fitted.table, fitted.method.predictor
    biases, directions, cluster = part.biases_, part.embedding_.directions_, part.embedding_.cluster_
    users, items, values = table.reviews()
    residuals = values - biases.mean_ - biases.user_[users] - biases.item_[items]

    def naive(user, item):
        reviews = np.flatnonzero(items == item)[-part.candidates :]
        reviews = reviews[(cluster[users[reviews]] == cluster[user]) & (users[reviews] != user)]
        cosines = np.maximum(directions[users[reviews]] @ directions[user], 0)
        nearest = np.argsort(-cosines)[: part.k]
        weights = cosines[nearest, None] ** 3 * ~np.isnan(residuals[reviews[nearest]])
        pull = np.nansum(weights * residuals[reviews[nearest]], axis=0)
        shift = pull / np.maximum(weights.sum(axis=0) + part.shrinkage, 1e-30)
        return biases.mean_ + biases.user_[user] + biases.item_[item] + shift

    user, item = np.arange(0, 500, 2), np.random.default_rng(0).integers(table.n_items, size=250)
    predicted = part.predict(table, table.pairs(user, item)).values
    np.testing.assert_allclose(predicted, [naive(*pair) for pair in zip(user, item, strict=True)], atol=1e-4)


@given(st.lists(st.integers(-10, 10), max_size=30), st.integers(1, 12))
def test_the_cut_off_takes_the_k_highest_despite_ties(tenths, k):
    cosines = np.array(tenths, np.float32) / 10
    tied, sure, spare = _cut_off(cosines, k)
    taken = [*cosines[cosines > sure], *cosines[(cosines > tied) & (cosines <= sure)][:spare]]
    assert sorted(taken) == sorted(cosines[cosines > 0])[-k:]


@pytest.mark.parametrize("most_reviews", [10**6, 1500])
def test_finds_two_camps_from_all_users_or_a_sample(camps, monkeypatch, most_reviews):
    monkeypatch.setattr(hosvd, "_MOST_REVIEWS", most_reviews)
    rows = two_camps()
    found = clusters(camps.fit(rows[500:]), range(200))
    assert {*found[::2]} | {*found[1::2] + 2} in ({0, 3}, {1, 2})
    assert error(camps, rows[:500]) < 0.8 < 1.5 < error(mc.Pipeline("biases").fit(rows[500:]), rows[:500])


def test_new_users_are_folded_into_their_camp(camps):
    rows = two_camps()
    new = rows.filter(pl.col("user") >= 190)
    camps.fit(rows.filter(pl.col("user") < 190)).update(new[50:])
    np.testing.assert_array_equal(clusters(camps, range(190, 200)), clusters(camps, range(10)))
    assert error(camps, new[:50]) < 0.8


def test_a_user_known_only_by_new_items_joins_their_camp(camps):
    rows = two_camps()
    camps.fit(rows.filter(pl.col("item") < 50, pl.col("user") < 198))
    camps.update(rows.filter(pl.col("item") >= 50, pl.col("user") < 198))
    camps.update(rows.filter(pl.col("item") >= 50, pl.col("user") >= 198))
    np.testing.assert_array_equal(clusters(camps, [198, 199]), clusters(camps, [0, 1]))


def test_a_history_places_a_user_as_the_fit_did(sample):
    model = mc.HosvdAnfis().fit(sample)
    again = model.recommend("ann", history=sample.filter(user="ann"))
    np.testing.assert_allclose(again["overall"], model.recommend("ann")["overall"], atol=1e-5)


def test_forgetting_erases_the_users_place(sample):
    model = mc.HosvdAnfis().fit(sample)
    code, before = model.fitted.code("user", "ann"), copy.deepcopy(model.fitted.method.predictor)
    after = model.forget("ann").fitted.method.predictor
    for part, erased in ((before, False), (after, True)):
        for rows in (part.embedding_.user_factors_, part.embedding_.directions_, part.biases_.user_):
            assert rows[code].any() != erased
