import copy

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.evaluation.metrics import list_quality
from multicrit.ranking import lists

CRITERIA = ["service", "rooms", "value"]
USERS = list(range(60))


@pytest.fixture(scope="module")
def data():
    return mc.synthetic_ratings(12_000, 800, 500, CRITERIA, seed=4).to_polars()


@pytest.fixture(scope="module")
def model(data):
    return mc.Auto().fit(data)


def share_in_common(left, right):
    return len(left.join(right, on=["user", "item"])) / len(left)


def test_the_score_is_the_chance_of_a_pick_and_a_like_and_less_below_the_mean(model, data):
    for row in model.recommend(3, n=300)[::30].iter_rows(named=True):
        details = model.explain(3, row["item"]).details
        shortfall = max(data["overall"].mean() - row["overall"], 0) / 4
        assert details["discount"] == pytest.approx(np.exp(-model.fitted.method.lists.aversion_ * shortfall), rel=0.05)
        assert row["score"] == pytest.approx(details["pick_chance"] * row["p_like"] * details["discount"], rel=1e-4)


def test_a_short_list_is_the_head_of_the_usual_one(model):
    assert_frame_equal(model.recommend(USERS, n=3), model.recommend(USERS).filter(pl.col("rank") <= 3))


def test_shortlists_lose_little(model):
    assert share_in_common(model.recommend(USERS), model.recommend(USERS, n=500).filter(pl.col("rank") <= 10)) > 0.9


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_step_up_in_a_weight_raises_that_criterion(model, criterion):
    steered = [model.recommend(USERS, weights={criterion: weight}) for weight in (0, 1, 2, 5, 1e9)]
    assert (np.diff([listed[criterion].mean() for listed in steered[1:]]) > 0).all()
    assert 0.4 < share_in_common(steered[2], steered[1]) < 0.9
    leads = [listed.select(pl.col(criterion) - pl.mean_horizontal(CRITERIA)).mean().item() for listed in steered]
    assert leads[0] < leads[1] < leads[2]
    for listed in steered:
        assert 0 < listed["score"].min() <= listed["score"].max() < 1
        assert not listed.select("user", pl.col("score").cast(pl.Float32)).is_duplicated().any()


@pytest.mark.parametrize("passing", [0.5, 0.05, 0.01])
def test_a_minimum_is_met_and_the_list_is_as_full_as_it_can_be(model, passing):
    everything = model.recommend(USERS[:20], n=500)
    floor = everything["rooms"].quantile(1 - passing) - 1e-6
    expected = everything.filter(pl.col("rooms") >= floor).group_by("user", maintain_order=True).head(10)
    listed = model.recommend(USERS[:20], minimum={"rooms": floor})
    assert listed["rooms"].min() >= floor
    assert listed["user"].equals(expected["user"])
    assert share_in_common(listed, expected) > 0.95


def test_a_minimum_widens_the_shortlist_before_it_scores_everything(data, monkeypatch):
    model = mc.make_model("popular").fit(data)
    everything = model.recommend(3, n=500)
    floor = everything["rooms"][:1].max() + 1e-6
    expected = everything.filter(pl.col("rooms") >= floor)["item"][0]
    assert expected in everything["item"][:8]
    monkeypatch.delattr(lists, "_every_candidate")
    assert model.recommend(3, n=1, minimum={"rooms": floor})["item"].to_list() == [expected]


def test_a_newcomer_gets_items_that_are_popular_and_well_rated(model, data):
    items = data.group_by("item").agg(pl.len(), pl.col("overall").mean())
    listed = items.join(model.recommend("nobody").select("item"), on="item")
    assert listed["len"].min() > items["len"].quantile(0.9)
    assert listed["overall"].mean() > items.top_k(10, by="len")["overall"].mean()


def test_a_history_gives_the_list_that_an_update_would(model, data):
    history = data.filter(pl.col("user").is_between(300, 320)).with_columns(pl.col("user") + 9000)
    visitors = history["user"].unique().sort()
    listed, updated = model.recommend(visitors, history=history), copy.deepcopy(model).update(history)
    assert (
        share_in_common(listed, updated.recommend(visitors)) > 0.8 > share_in_common(listed, model.recommend(visitors))
    )


@pytest.mark.parametrize("raters", [12, 60])
def test_a_new_item_is_placed_beside_its_twin_at_once(model, data, raters):
    twin = data.group_by("item").len().filter(pl.col("len") >= raters).sort("len", "item")["item"][0]
    fans = data.filter(item=twin)
    updated = copy.deepcopy(model).update(fans[1:].with_columns(item=pl.lit(9999)))
    assert updated.similar_items(9999, n=1)["item"][0] == twin
    fan, other = (
        updated.explain("visitor", 9999, history=[{"item": item, "overall": 5}]).details
        for item in (twin, model.similar_items(twin, n=400)["item"][-1])
    )
    assert fan["pick_chance"] > 2 * other["pick_chance"]
    assert str(twin) in [past["item"] for past in fan["past_items"][:3]]


def test_one_perfect_review_does_not_outrank_two_hundred_near_perfect_ones(data):
    def reviews(item, ratings):
        columns = dict.fromkeys(["overall", *CRITERIA], ratings)
        return pl.DataFrame({"user": range(len(ratings)), "item": item, **columns}, schema=data.schema)

    model = mc.Auto().fit(pl.concat([data, reviews(9001, [5]), reviews(9002, [5, 5, 5, 5, 4] * 40)]))
    for by in ("rating", "score"):
        best = model.recommend([*range(300, 340), 9999], n=1, by=by, only=[9001, 9002])
        assert best["item"].to_list() == [9002] * 41


def test_lists_by_rating_lose_little_to_scoring_everything(model):
    for options in ({}, {"weights": {"value": 3}}):
        exact = model.recommend(USERS, n=500, by="rating", **options).filter(pl.col("rank") <= 10)
        assert share_in_common(model.recommend(USERS, by="rating", **options), exact) > 0.98


def test_loves_and_hates_lead_different_ways(model):
    def after(stars):
        history = pl.DataFrame({"user": np.repeat(USERS, 6) + 9000, "item": np.arange(360) * 7 % 100})
        history = history.with_columns(overall=pl.Series(np.resize(stars, 360)))
        return model.recommend(history["user"].unique().sort(), history=history)

    assert share_in_common(after([5, 5, 5, 1, 1, 1]), after([1, 1, 1, 5, 5, 5])) < 0.6


@pytest.mark.parametrize(("name", "recall", "ndcg"), [("yahoo5", 0.178, 0.170), ("tripadvisor", 0.084, 0.078)])
def test_lists_on_the_published_splits(data_dir, name, recall, ndcg):
    """About 3% below the documented figures, which another processor's rounding can move as another seed does."""
    train, test = (pl.read_csv(data_dir / "top-n" / f"{name}-{part}.csv") for part in ("train", "test"))
    quality = list_quality(mc.Auto().fit(train).recommend(), test.filter(pl.col("overall") >= 3))
    assert quality.recall >= recall
    assert quality.ndcg >= ndcg
