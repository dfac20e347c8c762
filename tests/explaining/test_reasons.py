import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc
from multicrit.explaining.words import labels, readable
from multicrit.parts import Notes
from multicrit.predictors.biases import Biases


@pytest.fixture(scope="module")
def model(sample):
    return mc.Auto().fit(sample, items=mc.sample_items())


def terms(explanation):
    return {term["term"]: term["amount"] for term in explanation.breakdown}


def test_three_top_reviews_raise_an_item(sample):
    rows = pl.DataFrame({"user": ["guest-1", "guest-2", "guest-3"], "item": "new", "overall": 5})
    model = mc.Auto().fit(pl.concat([sample, rows], how="diagonal_relaxed"))
    assert terms(model.explain("ann", "new"))["item"] > 0.5


def test_the_users_term_is_the_models_own_view_of_them(model, sample):
    user = sample.group_by("user").agg(pl.col("overall").mean(), pl.len()).filter(pl.col("len") > 20).sort("overall")[0]
    user, lead = user["user"].item(), user["overall"].item() - sample["overall"].mean()
    unseen = sample.join(sample.filter(user=user), on="item", how="anti").group_by("item").len()
    panel = unseen.sort("len", "item", descending=[True, False]).select("item").head(20)
    theirs, anyones = (
        model.predict(panel.with_columns(user=pl.lit(one)))["overall"].mean() for one in (user, "nobody")
    )
    general = terms(model.explain("nobody", "hotel-7"))["newcomer"] + theirs - anyones
    assert terms(model.explain(user, "hotel-7"))["user"] == pytest.approx(max(general, lead), abs=1e-4)
    assert theirs - anyones < -0.3


def test_a_model_that_ignores_the_user_credits_them_with_nothing_of_their_own(sample):
    amounts = terms(mc.make_model("popular").fit(sample).explain("ann", "hotel-7"))
    assert (amounts["user"], amounts["taste"]) == pytest.approx((0, 0), abs=0.05)


@pytest.mark.parametrize("rating", [1, 5])
def test_a_past_item_is_cited_only_if_it_was_liked(model, rating):
    history = [{"item": item, "overall": rating} for item in ("hotel-1", "hotel-2", "hotel-3")]
    listed = model.recommend("visitor", history=history, reasons=True)
    assert listed["reasons"].str.contains("Harbour Inn|Meadow Lodge").any() == (rating == 5)
    assert all(
        "“" not in " ".join(model.explain("visitor", item, history=history).reasons) for item in listed["item"]
    ) == (rating == 1)


def test_reasons_change_nothing_else_and_follow_each_users_own_filter(model):
    users = pl.DataFrame({"user": ["ann", "guest-1", "nobody"], "city": ["Paris", None, "Oslo"]})
    listed = model.recommend(users, 3, reasons=True)
    assert listed.drop("reasons").equals(model.recommend(users, 3))
    cities = listed["reasons"].str.extract(r"your search: its city is (\w+)")
    assert cities.to_list() == ["Paris"] * 3 + [None] * 3 + ["Oslo"] * 3
    assert model.recommend([], reasons=True).schema == listed.schema


def test_a_criterion_that_the_caller_plays_down_is_no_reason(model):
    assert model.recommend("nobody", 30, reasons=True)["reasons"].str.contains("service").any()
    listed = model.recommend("nobody", 30, weights={"service": 0}, reasons=True)
    assert not listed["reasons"].str.contains("service|You care").any()


def test_a_notebook_shows_users_text_as_text(model):
    titles = dict.fromkeys(model.items()["item"], "<script>&")
    for shown in model.explain("<b>", "hotel-7", titles=titles), model.explain("ann", "hotel-7", titles=titles):
        assert "&lt;script&gt;&amp;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()
    assert "<table>" in model.scorecard("hotel-7")._repr_html_()


def test_a_custom_part_has_its_say(sample):
    @dataclass(eq=False)
    class Talkative(Biases):
        def describe(self, table, pair, names):
            return Notes([f"I looked at {names.title(pair.item[0])}."], {"looked_at": names.item(pair.item[0])})

    why = mc.Pipeline(Talkative()).fit(sample).explain("ann", "hotel-7", titles={"hotel-7": "The Seventh"})
    assert (why.reasons[-1], why.details["looked_at"]) == ("I looked at The Seventh.", "hotel-7")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("seat_legroom_rating", "seat legroom"),
        ("review/aroma", "aroma"),
        ("ratings.SleepQuality", "sleep quality"),
        ("WiFi", "WiFi"),
        ("Check-in", "check-in"),
        ("TV_score", "TV"),
        ("rating_2", "rating 2"),
        ("food/drink", "food/drink"),
        ("サービス", "サービス"),
    ],
)
def test_names_are_made_readable(name, label):
    assert readable(name) == label


@given(st.lists(st.text("aB_ /", min_size=1, max_size=5), unique=True, max_size=6))
def test_no_two_criteria_read_alike(names):
    assert len(set(labels(names).values())) == len(names)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), *[st.sampled_from([None, 1, 3, 5])] * 3), max_size=20))
def test_any_few_reviews_can_be_explained(rows):
    frame = pl.DataFrame([*rows, (0, 0, 4, 2, None)], ["user", "item", "overall", "a", "b"], orient="row")
    frame = frame.cast(dict.fromkeys(["overall", "a", "b"], pl.Float64)).unique(["user", "item"], keep="last")
    model = mc.make_model("bias").fit(frame, criteria=["a", "b"], scale=(1, 5))
    with np.errstate(all="raise"):
        json.dumps([model.explain(0, 1).to_dict(), model.scorecard(0).to_dict()], allow_nan=False)
        found = model.importance(user=0, item=0)
    assert found["weight"].sum() == pytest.approx(1)
    assert ((found["low"] <= found["weight"]) & (found["weight"] <= found["high"])).all()


def test_the_commands(model, cli, tmp_path):
    model.save(path := tmp_path / "hotels.mcr")
    asked = "--user", "ann", "--weight", "rooms=2", "--where", "city=Paris"
    (row,) = json.loads(cli("recommend", path, *asked, "-n", 1, "--reasons", "--format", "json").out)
    why = json.loads(cli("explain", path, *asked, "--item", row["item"], "--format", "json").out)
    assert row["reasons"] == " ".join(why["customer"])
    assert row["reasons"].startswith("You care about rooms")
    assert row["reasons"] in " ".join(cli("recommend", path, *asked, "--reasons", "--format", "table").out.split())


def test_a_young_item_is_not_gaining_attention_for_being_young():
    day = np.arange(1000)
    old = pl.DataFrame({"item": "old", "time": day})
    young = pl.DataFrame({"item": "young", "time": day[850::5]})
    rising = pl.DataFrame({"item": "rising", "time": np.r_[day[:900:100], day[950::2]]})
    reviews = pl.concat([old, young, rising]).with_columns(
        pl.col("time").cast(pl.Date) + pl.duration(days=19_000),
        user=pl.int_range(pl.len()),
        overall=3 + pl.int_range(pl.len()) % 3,
    )
    model = mc.make_model("bias").fit(reviews)
    gaining = [item for item in ("old", "young", "rising") if "gaining" in str(model.explain("nobody", item))]
    assert gaining == ["rising"]
