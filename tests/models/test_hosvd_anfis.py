import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.ranking import bias_shortlists

# RMSE on the test rows of a bias model's `predict`, and of a linear regression's `complete`.
REFERENCES = {
    "yahoo13": (2.8260, 1.1255),
    "yahoo5": (0.8683, 0.6919),
    "tripadvisor": (0.9438, 0.5854),
    "opentable": (0.9069, 0.3863),
    "itm": (1.3380, 0.8421),
    "beer": (0.5897, 0.4169),
}


@pytest.fixture(scope="module")
def model(sample):
    return mc.HosvdAnfis().fit(sample)


def error(result, rows, column="overall"):
    return ((result[column] - rows[column]) ** 2).mean() ** 0.5


def test_accuracy_on_real_data(clean_split):
    ratios = []
    for name, (bias, regression) in REFERENCES.items():
        train, test = clean_split(name)
        model = mc.HosvdAnfis().fit(train)
        ratios.append(error(model.predict(test), test) / bias)
        assert error(model.complete(test), test) < regression, name
    assert max(ratios) <= 1.01
    assert sorted(ratios)[2] < 1


def test_folding_in_comes_within_a_percent_of_a_refit(sample):
    train, test = sample[1500:], sample[:1500]
    folded, refitted = mc.HosvdAnfis().fit(train[1500:]).update(train[:1500]), mc.HosvdAnfis().fit(train)
    assert error(folded.predict(test), test) < 1.01 * error(refitted.predict(test), test)


def test_rows_with_no_overall_teach_and_are_filled_in(sample):
    train, test = sample[1500:], sample[:1500]
    gapped = train.with_columns(overall=pl.when(pl.int_range(pl.len()) % 4 == 0).then("overall"))
    model, without = mc.HosvdAnfis().fit(gapped), mc.HosvdAnfis().fit(gapped.drop_nulls("overall"))
    for column in ("overall", "rooms"):
        assert error(model.predict(test), test, column) < 0.99 * error(without.predict(test), test, column)
    filled = model.complete().join(train, on=["user", "item"])
    assert len(filled) == gapped["overall"].null_count()
    assert (filled["overall"] - filled["overall_right"]).std() < 0.5


def test_rules_cover_every_review_once_in_all_and_once_in_a_cluster(model, sample):
    rules = model.rules()
    support = dict(rules.group_by("cluster").agg(pl.col("support").sum()).rows())
    assert support.pop("all") == pytest.approx(len(sample), abs=5)
    assert sorted(support) == ["1", "2", "3"]
    assert sum(support.values()) == pytest.approx(len(sample), abs=10)
    assert rules.filter(cluster="all")["typical"].is_sorted()
    assert_frame_equal(model.rules(2), rules.filter(cluster="2"))


def test_rules_of_a_saved_pipeline(sample, tmp_path):
    model = mc.make_model("neighbours+anfis", membership="bell").fit(sample)
    model.save(tmp_path / "model.mcr")
    assert set(model.rules()["cluster"]) == {"all"}
    assert_frame_equal(mc.load(tmp_path / "model.mcr").rules(), model.rules())


def test_asking_for_rules_that_do_not_exist(model, sample):
    with pytest.raises(mc.MulticritError, match="Choose from 1 to 3"):
        model.rules(4)
    with pytest.raises(mc.MulticritError, match="no fuzzy rules"):
        mc.make_model("hosvd+rough").fit(sample).rules()
    with pytest.raises(mc.MulticritError, match="no criteria"):
        mc.HosvdAnfis().fit(sample.select("user", "item", "overall")).rules()


def test_explain_shows_the_rules_that_fired(model):
    explanation = model.explain("ann", "hotel-7")
    fired = explanation.details["rules"]
    assert sum(rule["firing"] for rule in fired) == pytest.approx(1)
    row = model.predict(pl.DataFrame({"user": ["ann"], "item": ["hotel-7"]})).drop("overall", "basis")
    output = sum(rule["firing"] * rule["output"] for rule in fired)
    assert output == pytest.approx(model.complete(row)["overall"][0], abs=1e-5)
    listed = model.rules(explanation.details["cluster"]).row(fired[0]["rule"] - 1, named=True)
    assert "IF {if} THEN overall is {then}".format(**listed) in str(explanation)


@pytest.mark.parametrize("criteria", [["service"], ["service", "rooms", "value", "location"]])
def test_the_plot_has_its_three_parts_and_keeps_names_as_text(sample, criteria, tmp_path):
    rows = sample.select("user", "item", "overall", *criteria).rename({"service": r"in $\x$ terms"})
    mc.HosvdAnfis().fit(rows).plot_rules(tmp_path / "rules.svg", cluster=1)
    drawn = (tmp_path / "rules.svg").read_text()
    for text in ("cluster 1", "membership", "Response", "Learning curve", "epoch kept", r"in $\x$ terms"):
        assert text in drawn


@pytest.fixture
def short(sample, monkeypatch):
    """A model that shortlists even this small catalogue, with a user who has seen all but one item."""
    monkeypatch.setattr(bias_shortlists, "_SMALL_CATALOGUE", 0)
    greedy = sample.filter(pl.col("item") != "hotel-7").unique("item", keep="first", maintain_order=True)
    return mc.HosvdAnfis(shortlist=20).fit(pl.concat([sample, greedy.with_columns(user=pl.lit("greedy"))]))


@pytest.mark.parametrize(
    "wishes",
    [
        {},
        {"weights": {"location": 50}},
        {"minimum": {"location": 4.3}},
        {"only": [f"hotel-{number}" for number in range(1, 60)]},
    ],
)
def test_shortlists_agree_with_scoring_everything(short, monkeypatch, wishes):
    users = ["nobody", "greedy", *(f"guest-{number}" for number in range(1, 80))]
    lists = short.recommend(users, n=5, **wishes)
    monkeypatch.setattr(short.fitted.method, "spare", None)
    full = short.recommend(users, n=5, **wishes)
    assert_frame_equal(lists.select("user", "rank"), full.select("user", "rank"))
    assert (lists["item"] == full["item"]).mean() > 0.97
    assert_frame_equal(lists.filter(user="nobody"), full.filter(user="nobody"))


def test_shortlists_do_not_depend_on_the_batch(short):
    users = ["ann", "greedy", "nobody", "guest-1"]
    assert_frame_equal(short.recommend(users), pl.concat(short.recommend(user) for user in users))
    assert short.recommend("greedy")["item"].to_list() == ["hotel-7"]
    assert short.recommend([]).is_empty()


def test_a_crowd_on_one_item_and_a_user_who_rated_everything():
    user, item = np.r_[np.arange(1, 60_001), np.zeros(20_000, int)], np.r_[np.zeros(60_000, int), np.arange(20_000)]
    ratings = np.random.default_rng(0).integers(1, 6, (3, len(user)))
    rows = pl.DataFrame({"user": user, "item": item, **dict(zip(("overall", "a", "b"), ratings, strict=True))})
    model = mc.HosvdAnfis().fit(rows).update(rows[-1].with_columns(overall=1))
    assert model.predict(rows[::50])["overall"].is_between(1, 5).all()
    assert model.recommend([0, 1])["user"].to_list() == [1] * 10
