import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.evaluation.candidates import with_settings
from multicrit.evaluation.spaces import space_of
from multicrit.models.named_parts import PARTS
from multicrit.models.registry import MODELS

PIPELINES = [f"{predictor}+{aggregator}" for predictor in PARTS["predictor"] for aggregator in PARTS["aggregator"]]


@pytest.fixture(scope="module")
def ratings():
    return mc.synthetic_ratings(1500, 100, 50)


def test_the_same_seed_gives_the_same_result(ratings):
    first, again, other = (mc.tune(ratings, "cf", trials=12, seed=seed) for seed in (3, 3, 4))
    assert first.settings == again.settings != other.settings
    assert_frame_equal(first.trials, again.trials, check_exact=True)
    assert_frame_equal(first.test, again.test, check_exact=True)


def test_a_poor_setting_is_put_right(ratings):
    given = mc.RoughMCCF(k=1, per="user")
    found = mc.tune(ratings, given, trials=5, space={"k": (1, 60)})
    assert found.settings["k"] == found.model.k == found.trials["k"][0] > 5
    assert (found.model.per, given.k) == ("user", 1)
    assert found.trials["validation_rmse"].is_sorted()
    assert found.test["rmse"][1] == mc.evaluate(ratings, found.model, holdout=0.2)["rmse"][0] < found.test["rmse"][0]


def test_the_given_settings_stay_if_no_trial_beats_them(ratings):
    found = mc.tune(ratings, "funk-svd", trials=2, space={"learning_rate": [1.0]})
    assert found.settings == {"learning_rate": 0.005}
    assert found.trials["validation_rmse"].null_count() == 2


def test_lists_are_tuned_upward(ratings):
    found = mc.tune(ratings, "bias", trials=3, metric="ndcg")
    assert found.trials["validation_ndcg"].is_sorted(descending=True)


def test_a_pipeline_is_tuned_in_both_parts(ratings):
    found = mc.tune(ratings, "biases+regression", trials=3, task="complete")
    assert {"predictor.user_damping", "aggregator.per"} <= set(found.settings)
    assert found.model.aggregator.per == found.settings["aggregator.per"]


def test_the_default_model(ratings):
    assert mc.tune(ratings, trials=1).trials["validation_rmse"].is_finite().all()


@pytest.mark.parametrize("name", [*sorted(set(MODELS) - {"slope-one", "popular", "trending"}), *PIPELINES])
def test_the_ends_of_every_space_are_valid_settings(name):
    model = mc.make_model(name)
    for setting, values in space_of(model).items():
        for value in values:
            assert with_settings(model, {setting: value}).name == name


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("slope-one", {}, "no settings"),
        ("cf", {"space": {"kk": (1, 5)}}, "Did you mean 'k'"),
        ("cf", {"space": {"k": (9, 5)}}, "a range"),
        ("cf", {"space": {"k": (0, 5000)}}, "whole number from 1"),
        ("cf", {"metric": "auc"}, "Unknown metric"),
        ("cf", {"metric": "ndcg", "task": "complete"}, "makes no lists"),
        ("cf", {"trials": 0}, "trials must be"),
    ],
)
def test_mistakes(ratings, model, options, message):
    with pytest.raises(mc.MulticritError, match=message):
        mc.tune(ratings, model, **options)
