import copy

import numpy as np
import polars as pl
import pytest

import multicrit as mc

CRITERIA = ["service", "rooms", "value"]
WEIGHTS = [0.6, 0.3, 0.1]
KEYS = ["user", "item"]


def rmse(predicted, actual):
    return float(((predicted - actual) ** 2).mean() ** 0.5)


@pytest.fixture(scope="module")
def split():
    frame = mc.synthetic_ratings(15_000, 700, 150, CRITERIA, weights=WEIGHTS, blanks=0.05, seed=3).to_polars()
    return frame[3000:], frame[:3000]


@pytest.fixture(scope="module")
def model(split):
    return mc.Auto().fit(split[0])


def assert_calibrated(predicted, actual, like):
    assert 0.78 <= actual.is_between(predicted["low"], predicted["high"]).mean() <= 0.93
    assert predicted["overall"].is_between(predicted["low"], predicted["high"]).all()
    assert (predicted["low"] <= predicted["median"]).all()
    assert (predicted["median"] <= predicted["high"]).all()
    chance = predicted["p_like"].to_numpy()
    gaps = np.bincount((chance * 5).astype(int), chance - (actual >= like).to_numpy())
    assert np.abs(gaps).sum() / len(chance) < 0.03


def test_is_the_default():
    assert isinstance(mc.make_model(), mc.Auto)


def test_beats_biases_in_every_column_and_is_calibrated(model, split):
    train, test = split
    predicted, biases = model.predict(test), mc.Pipeline("biases").fit(train).predict(test)
    for column in ["overall", *CRITERIA]:
        assert rmse(predicted[column], test[column]) < 0.96 * rmse(biases[column], test[column])
    assert_calibrated(predicted, test["overall"], like=4)


@pytest.mark.parametrize("step", [None, 1])
def test_calibrated_on_a_fine_scale(split, step):
    def fine(frame):
        overall = pl.col("overall") * 20 - np.random.default_rng(0).uniform(0, 20, len(frame))
        return frame.with_columns(overall=overall.round() if step else overall)

    train, test = map(fine, split)
    predicted = mc.Auto(like=55).fit(train).predict(test)
    assert_calibrated(predicted, test["overall"], like=55)
    assert (predicted["median"] == predicted["median"].round()).all() == bool(step)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_every_column_is_of_one_calibrated_distribution(model, split, lower_is_better):
    train, test = split
    if lower_is_better:
        train, test = (one.with_columns(overall=6 - pl.col("overall")) for one in split)
        model = mc.Auto().fit(train, lower_is_better=["overall"])
    predicted, stars = model.predict(test, chances=True), np.arange(1, 6)
    assert predicted.columns[-5:] == [f"p_{star}" for star in stars]
    chances = predicted[:, -5:].to_numpy()
    overall, median, low, high, p_like = predicted["overall", "median", "low", "high", "p_like"].to_numpy().T
    assert chances @ stars == pytest.approx(overall)
    assert chances[:, stars <= 2 if lower_is_better else stars >= 4].sum(axis=1) == pytest.approx(p_like, abs=1e-5)
    assert (stars[(chances.cumsum(axis=1) < 0.5).sum(axis=1)] == median).all()
    held = (chances * ((low[:, None] <= stars) & (stars <= high[:, None]))).sum(axis=1)
    assert held.min() >= 0.8
    assert test["overall"].is_between(predicted["low"], predicted["high"]).mean() == pytest.approx(
        held.mean(), abs=0.02
    )
    assert np.bincount(test["overall"].cast(int))[1:] / len(test) == pytest.approx(chances.mean(axis=0), abs=0.02)


def test_chances_are_refused_by_a_model_that_has_none(split):
    with pytest.raises(mc.MulticritError, match="auto gives both"):
        mc.make_model("bias").fit(split[1]).predict(split[1], chances=True)


def test_like_must_be_on_the_scale(split):
    with pytest.raises(mc.MulticritError, match="1 to 5"):
        mc.Auto(like=8).fit(split[0])


@pytest.mark.parametrize("others", ["usual", "extreme"])
def test_one_five_star_review_does_not_outrank_two_hundred_good_ones(split, others):
    train = split[0].with_columns(pl.col(KEYS).cast(pl.Int64))
    if others == "extreme":  # items differ widely and raters agree, so one review is believed as far as it can be
        train = train.with_columns(
            pl.col("overall", *CRITERIA).mean().over("item").sub(3.4).mul(2).add(3).round().clip(1, 5)
        )
    stars = [4 if at % 5 == 0 else 5 for at in range(200)] + [5]
    keys = {"user": [*range(0, 600, 3), 301], "item": [1000] * 200 + [1001]}
    extra = pl.DataFrame(keys | dict.fromkeys(["overall", *CRITERIA], stars), train.schema)
    fitted = mc.Auto().fit(pl.concat([train, extra]))
    for user in (-1, 5, 50, 500):
        assert fitted.recommend(user, by="rating", only=[1000, 1001])["item"].to_list() == [1000, 1001]


def test_a_history_moves_the_ratings_its_way(model):
    def after(stars):
        history = pl.DataFrame({"item": [0, 1, 2], **{name: [stars] * 3 for name in ["overall", *CRITERIA]}})
        return model.recommend(-1, n=50, only=range(10, 60), history=history)["overall"].mean()

    assert after(1) + 0.3 < model.recommend(-1, n=50, only=range(10, 60))["overall"].mean() < after(5) - 0.3


def test_complete_uses_the_users_habit(split):
    """Every other user gives an overall rating one below what the criteria suggest."""
    train, test = (one.with_columns(overall=(pl.col("overall") - pl.col("user") % 2).clip(1, 5)) for one in split)
    auto, plain = (
        rmse(mc.make_model(name).fit(train).complete(test)["overall"], test["overall"])
        for name in ("auto", "biases+regression")
    )
    assert auto < 0.8 * plain


def test_importance_finds_the_weights_of_the_data_a_user_and_an_item(model, split):
    assert model.importance()["weight"].to_list() == pytest.approx(WEIGHTS, abs=0.07)
    by_value = (pl.col("user") == 0) | (pl.col("item") == 0)
    train = split[0].with_columns(overall=pl.when(by_value).then(pl.coalesce("value", "overall")).otherwise("overall"))
    fitted = mc.Auto().fit(train)
    assert [fitted.importance(**of)["weight"].arg_max() for of in ({"user": 0}, {"item": 0}, {"user": 1})] == [2, 2, 0]


def test_folding_in_a_tenth_is_as_good_as_a_refit(model, split):
    train, test = split
    folded = mc.Auto().fit(train[1200:])
    before = rmse(folded.predict(test)["overall"], test["overall"])
    for rows in train[:1200].iter_slices(40):
        folded.update(rows)
    after, refit = (rmse(one.predict(test)["overall"], test["overall"]) for one in (folded, model))
    assert after < min(before, 1.01 * refit)


def test_a_catalogue_that_triples_by_updates_stays_as_good_as_refitted_biases(split):
    train, test = split[0].sort(pl.col("item") % 7, "item"), split[1]
    folded = mc.Auto().fit(train[:4000])
    for rows in train[4000:].iter_slices(40):
        folded.update(rows)
    auto, bias = (
        rmse(one.predict(test)["overall"], test["overall"]) for one in (folded, mc.make_model("bias").fit(train))
    )
    assert auto < bias


def test_a_better_review_raises_its_own_pairs_prediction(model, split):
    for review in split[0][:8].to_dicts():
        updates = ([review | dict.fromkeys(["overall", *CRITERIA], stars)] for stars in range(1, 6))
        predicted = [copy.deepcopy(model).update(rows).predict([review])["overall"][0] for rows in updates]
        assert predicted == sorted(predicted)


def test_a_popular_item_follows_its_new_reviews(model):
    model, pair = copy.deepcopy(model), pl.DataFrame({"user": [-1], "item": [0]})
    before = model.predict(pair)
    for user in range(150):
        model.update(pl.DataFrame({"user": [user], "item": [0], **{name: [1] for name in ["overall", *CRITERIA]}}))
    assert model.predict(pair)["service"][0] < before["service"][0] - 0.4


def test_forget_leaves_no_row_of_the_user(model):
    model = copy.deepcopy(model)
    code = model.fitted.code("user", 7)
    model.forget(7)
    arrays = [array for part in model.fitted.method.family() for _, array in part.arrays(part.per_user)]
    assert len(arrays) >= 4
    assert not any(array[code].any() for array in arrays)


def test_a_model_of_constant_ratings_survives_different_ones():
    frame = pl.DataFrame({"user": np.arange(60) // 6, "item": np.arange(60) % 6, "overall": 5, "value": 5})
    model = mc.Auto().fit(frame, scale=(1, 5), criteria=["value"])
    model.update(pl.DataFrame({"user": [0, 99], "item": [0, 99], "overall": 1, "value": 1}))
    predicted = model.predict(pl.DataFrame({"user": [3, 99], "item": [3, 99]}))
    assert predicted["overall"][0] > 4.5
    assert predicted["value"][0] > max(predicted["value"][1], 4.5)


@pytest.mark.parametrize(("name", "best_peer", "median_mae"), [("yahoo5", 0.8442, 0.5220), ("itm", 1.3380, 1.0823)])
def test_beats_the_best_peer_on_real_data(clean_split, name, best_peer, median_mae):
    train, test = clean_split(name)
    predicted = mc.Auto().fit(train).predict(test.select(KEYS))
    assert rmse(predicted["overall"], test["overall"]) < 0.985 * best_peer
    assert (predicted["median"] - test["overall"]).abs().mean() < median_mae
