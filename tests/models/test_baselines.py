"""The baselines against outside implementations, and against their formulas."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression
from sklearn.svm import LinearSVR

import multicrit as mc
from multicrit.aggregators.svr import linear_svr
from multicrit.evaluation.metrics import rmse

CRITERIA = ["c1", "c2", "c3", "c4"]
PEER_PYTHON = os.environ.get("MULTICRIT_PEER_PYTHON", Path(__file__).parents[2] / ".venv-peers" / "bin" / "python")
SURPRISE = """
import json, sys, pandas, surprise
algorithm, settings, rows, pairs = json.load(sys.stdin)
frame = pandas.DataFrame(rows)
reader = surprise.Reader(rating_scale=(frame[2].min(), frame[2].max()))
model = getattr(surprise, algorithm)(**settings).fit(surprise.Dataset.load_from_df(frame, reader).build_full_trainset())
print(json.dumps([float(model.predict(*pair).est) for pair in pairs]))
"""


def split(*shape, **options):
    frame = mc.synthetic_ratings(*shape, **options).to_polars()
    is_test = pl.int_range(pl.len()) % 5 == 0
    return frame.filter(~is_test), frame.filter(is_test)


@pytest.fixture(scope="module")
def data():
    return split(4000, 200, 60)


def by_surprise(algorithm, train, pairs, **settings):
    """Surprise's predictions, from the environment that `make peers` builds."""
    job = algorithm, settings, train.select("user", "item", "overall").rows(), pairs.select("user", "item").rows()
    return np.array(json.loads(subprocess.check_output([PEER_PYTHON, "-c", SURPRISE], input=json.dumps(job).encode())))


@pytest.mark.system
def test_slope_one_matches_surprise_in_predictions_and_lists():
    train, test = split(1500, 400, 300)
    model = mc.make_model("slope-one").fit(train)
    known = model.predict(test).filter(pl.col("basis").is_in(["personal", "fallback"]))
    assert known["basis"].n_unique() == 2
    for predicted in (known, model.recommend(train["user"][0], n=300)):
        np.testing.assert_allclose(predicted["overall"], by_surprise("SlopeOne", train, predicted), atol=1e-6)


@pytest.mark.system
def test_slope_one_matches_surprise_on_real_data(clean_split):
    train, test = clean_split("opentable")
    predicted = mc.make_model("slope-one").fit(train).predict(test).filter(~pl.col("basis").str.starts_with("new"))
    np.testing.assert_allclose(predicted["overall"], by_surprise("SlopeOne", train, predicted), atol=1e-6)


# On a set as small as opentable, the seed alone moves either library's RMSE by 1%.
@pytest.mark.parametrize(("name", "seeds"), [("opentable", 6), ("yahoo5", 1), ("yahoo13", 1)])
@pytest.mark.system
def test_funk_svd_is_as_accurate_as_surprise(clean_split, name, seeds):
    train, test = clean_split(name)
    ours = [mc.make_model("funk-svd", seed=seed).fit(train).predict(test)["overall"] for seed in range(seeds)]
    theirs = [by_surprise("SVD", train, test, random_state=seed) for seed in range(seeds)]
    errors = [np.mean([rmse(predicted, test["overall"]) for predicted in runs]) for runs in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.01)


def test_funk_svd_learns_on_a_scale_to_100_and_says_when_it_diverges(data):
    train, test = (frame.select("user", "item", overall=pl.col("overall") * 20) for frame in data)
    predicted = mc.make_model("funk-svd").fit(train).predict(test)["overall"]
    assert rmse(predicted, test["overall"]) < 0.95 * test["overall"].std()
    with pytest.raises(mc.MulticritError, match="learning_rate below"):
        mc.make_model("funk-svd", learning_rate=1).fit(train)


@pytest.mark.parametrize("name", ["cf", "ub-pearson", "slope-one", "funk-svd", "bias", "popular"])
def test_single_rating_baselines_ignore_the_criteria(data, name):
    train, test = data
    full, bare = (mc.make_model(name).fit(frame).predict(test)["overall"] for frame in (train, train.drop(CRITERIA)))
    np.testing.assert_allclose(full, bare, rtol=1e-6)


def test_total_reg_is_least_squares(data):
    train, test = data
    model, oracle = mc.make_model("total-reg").fit(train), LinearRegression().fit(train[CRITERIA], train["overall"])
    np.testing.assert_allclose(model.complete(test)["overall"], oracle.predict(test[CRITERIA]).clip(1, 5), atol=1e-4)
    predicted = model.predict(test).filter(basis="personal")
    np.testing.assert_allclose(predicted["overall"], oracle.predict(predicted[CRITERIA]).clip(1, 5), atol=1e-4)


@pytest.mark.parametrize("side", ["user", "item"])
def test_a_regression_for_each_row_counts_the_whole_data_as_a_few_reviews(data, side):
    train, test = data
    one = test[side][0]
    weights = (train[side] == one).to_numpy() + 7 / len(train)
    oracle = LinearRegression().fit(train[CRITERIA], train["overall"], sample_weight=weights)
    rows = test.filter(pl.col(side) == one)
    completed = mc.make_model("total-reg", per=side, prior_reviews=7).fit(train).complete(rows)
    np.testing.assert_allclose(completed["overall"], oracle.predict(rows[CRITERIA]).clip(1, 5), atol=1e-4)


def test_support_vectors_match_scikit_learn():
    random = np.random.default_rng(0)
    design = random.normal(size=(90, 4))
    targets = design @ [0.5, -1, 0, 2] + random.normal(size=90)
    bounds = np.array([0, 3, 3, 30, 90])
    found = linear_svr(bounds, design, targets, cost=0.3, epsilon=0.1, passes=10_000)
    assert not found[1].any()
    for group in (0, 2, 3):
        rows = slice(*bounds[group : group + 2])
        oracle = LinearSVR(C=0.3, epsilon=0.1, fit_intercept=False, tol=1e-8, max_iter=10**6, random_state=0)
        np.testing.assert_allclose(found[group], oracle.fit(design[rows], targets[rows]).coef_, atol=5e-3)


def test_svr_finds_what_differs_between_items():
    train, test = split(6000, 400, 20, levels=13, weights=np.eye(4)[np.arange(20) % 4])
    svr, shared = (mc.make_model(name).fit(train).complete(test)["overall"] for name in ("svr", "total-reg"))
    assert rmse(svr, test["overall"]) < 0.9 * rmse(shared, test["overall"])


def test_popular_lists_the_most_reviewed_unseen_items(data):
    train, _ = data
    counts = train.group_by("item").len().sort(-pl.col("len").cast(int), pl.col("item").cast(str))
    lists = mc.make_model("popular").fit(train).recommend(n=7)
    for (user,), own in train.group_by("user"):
        expected = counts.filter(~pl.col("item").is_in(own["item"].implode())).head(7)
        assert lists.filter(user=user).select("item", "score").rows() == expected.rows()


@pytest.mark.parametrize("name", ["cf", "ub-pearson", "mc-similarity", "total-reg", "slope-one", "popular"])
def test_an_update_equals_a_refit(data, name):
    train, test = data
    gone = train["user"][0]
    updated = mc.make_model(name).fit(train[:-300]).update(train[-300:]).forget(gone)
    refitted = mc.make_model(name).fit(train.filter(pl.col("user") != gone))
    assert_frame_equal(updated.predict(test), refitted.predict(test), abs_tol=1e-6)


@pytest.mark.parametrize("name", ["svr", "funk-svd", "bias"])
def test_an_update_is_nearly_as_good_as_a_refit(data, name):
    train, test = data
    updated, refitted = mc.make_model(name).fit(train[:-600]).update(train[-600:]), mc.make_model(name).fit(train)
    errors = [rmse(model.predict(test)["overall"], test["overall"]) for model in (updated, refitted)]
    assert errors[0] == pytest.approx(errors[1], rel=0.02)


def test_popular_breaks_ties_by_id_after_an_update():
    rows = [{"user": user, "item": item, "overall": 3} for user, item in ("ax", "by", "cb")]
    model = mc.make_model("popular").fit(rows[:2]).update(rows[2:])
    assert model.recommend("nobody", n=1)["item"].to_list() == ["b"]
