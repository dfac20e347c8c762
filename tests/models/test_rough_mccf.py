import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc

PAIR = ["user", "item"]


def test_the_papers_error_is_that_of_scoring_training_rows(data_dir):
    core = pl.read_csv(data_dir / "clean" / "yahoo13.csv")
    while len(kept := core.filter(pl.len().over("user") >= 10, pl.len().over("item") >= 10)) < len(core):
        core = kept
    assert len(core) == 31_345
    test = core.gather_every(5)
    seen, held_out = (
        (mc.RoughMCCF().fit(train).predict(test.select(PAIR))["overall"] - test["overall"]).abs().mean()
        for train in (core, core.join(test, on=PAIR, how="anti"))
    )
    assert seen == pytest.approx(1.32, abs=0.03)
    assert held_out == pytest.approx(2.03, abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"per": "both", "z_score": True, "shrinkage": 3}])
@pytest.mark.parametrize("seed", range(3))
def test_updates_equal_a_refit(settings, seed):
    frame = mc.synthetic_ratings(900, 70, 40, blanks=0.1, seed=seed).to_polars()
    first, added = frame[:500], frame[500:]
    changed = first[:60].with_columns(pl.exclude(PAIR).reverse())
    deleted = frame.sample(80, seed=seed).select(PAIR)
    model = mc.RoughMCCF(**settings).fit(first)
    for rows in pl.concat([added, changed]).iter_slices(37):
        model.update(rows)
    model.update(delete=deleted).forget(3)
    final = pl.concat([changed, frame[60:]]).join(deleted, on=PAIR, how="anti").filter(pl.col("user") != 3)
    refit = mc.RoughMCCF(**settings).fit(final)
    assert_frame_equal(model.predict(frame), refit.predict(frame), rel_tol=1e-6)
    assert_frame_equal(model.complete(frame), refit.complete(frame), rel_tol=1e-6)
    assert_frame_equal(model.recommend(n=5), refit.recommend(n=5), rel_tol=1e-6)


def test_the_overall_is_the_weighted_sum_on_its_own_scale(sample):
    model = mc.RoughMCCF(relative=True).fit(sample.with_columns(pl.col("rooms") * 2))
    explanation = model.explain("ann", "hotel-7")
    value, weight = explanation.criteria.select("value", "weight").to_numpy().T
    low, high = (np.array([getattr(scale, end) for scale in model.fitted.schema.scales[1:]]) for end in ("low", "high"))
    assert high[1] == 10
    assert explanation.overall == pytest.approx(weight @ (1 + 4 * (value - low) / (high - low)))
    assert explanation.base == pytest.approx(0, abs=1e-9)


def test_an_explanation_gives_the_reducts_and_the_neighbours(sample):
    details = mc.RoughMCCF(k=5).fit(sample).explain("ann", "hotel-7").details
    assert details["reducts"] == [["service", "rooms", "value", "location"]]
    assert details["neighbours"] == dict.fromkeys(["service", "rooms", "value", "location"], 5)
    assert details["raters"] == len(sample.filter(item="hotel-7"))


def test_a_pair_with_no_neighbour_says_fallback():
    frame = pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "overall": [5, 1], "taste": [5, 1]})
    assert mc.RoughMCCF().fit(frame).predict(pl.DataFrame({"user": ["a"], "item": ["y"]}))["basis"][0] == "fallback"


@pytest.mark.parametrize("settings", [{"k": 0}, {"k": 1.5}, {"per": "hotel"}, {"blend": 2}, {"seed": -1}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(mc.MulticritError, match=f"The setting {next(iter(settings))} must be"):
        mc.RoughMCCF(**settings)


def test_slow_lists_stream_before_a_batch_is_full(sample, monkeypatch):
    model = mc.RoughMCCF().fit(sample)
    monkeypatch.setattr("multicrit.models.lists._SECONDS_A_BATCH", -1)
    batches = list(model.recommend_batches())
    assert len(batches) > 1
    assert pl.concat(batches).equals(model.recommend())
