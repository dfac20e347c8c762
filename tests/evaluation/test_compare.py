from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import multicrit as mc
from multicrit.evaluation import candidates
from multicrit.evaluation.candidates import default_models, labelled
from multicrit.evaluation.compare import compare
from multicrit.evaluation.metrics import held_out_scores, list_quality
from multicrit.evaluation.splits import Splitting
from multicrit.models.registry import MODELS

TIMES = ["fit_seconds", "predict_seconds"]


@pytest.fixture(scope="module")
def frame():
    return mc.synthetic_ratings(2000, 400, 60, ["service", "value"], blanks=0.1).to_polars()


def test_figures_are_those_of_fitting_and_scoring_by_hand(frame):
    train, test = frame[:1500], frame[1500:]
    (row,) = mc.evaluate(train, "rough", test=test, k=2, n=7).iter_rows(named=True)
    model = mc.RoughMCCF().fit(train)
    predicted = model.predict(test)
    cold = predicted["basis"].str.starts_with("new")
    given = test["value"].is_not_null()
    means = train.group_by("user").agg(mean=pl.col("overall").cast(float).mean())
    own_mean = test.join(means, on="user", how="left", maintain_order="left")["mean"].fill_null(train["overall"].mean())
    order = held_out_scores(test["user"], predicted["overall"], test["overall"] > own_mean, 2)
    liked = test.filter(pl.col("overall") >= 4)
    lists = list_quality(model.recommend(liked["user"].unique(), n=7), liked, 7)
    expected = {
        "rows": 500,
        "rmse": root_mean_squared_error(test["overall"], predicted["overall"]),
        "mae": mean_absolute_error(test["overall"], predicted["overall"]),
        "cold_rows": cold.sum(),
        "cold_mae": mean_absolute_error(test["overall"].filter(cold), predicted["overall"].filter(cold)),
        "warm_mae": mean_absolute_error(test["overall"].filter(~cold), predicted["overall"].filter(~cold)),
        "coverage": (predicted["basis"] == "personal").mean(),
        "rmse[value]": root_mean_squared_error(test["value"].filter(given), predicted["value"].filter(given)),
        "held_out_precision@2": order["precision"].mean(),
        "held_out_f1@2": order["f1"].mean(),
        "recall@7": lists.recall,
        "ndcg@7": lists.ndcg,
        "catalogue@7": lists.items / train["item"].n_unique(),
    }
    assert cold.any()
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_folds_are_pooled_and_activity_adds_up(frame):
    comparison = compare(frame, ["bias"], folds=3)
    errors = [
        mc.make_model("bias").fit(train).predict(test)["overall"] - test["overall"]
        for train, test in Splitting(folds=3).splits(mc.read_ratings(frame))
    ]
    assert comparison.table()["rmse"][0] == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    bands = comparison.by_activity()
    assert bands["reviews"][:3].to_list() == ["0", "1–2", "3–5"]
    assert np.average(bands["mae"], weights=bands["rows"]) == pytest.approx(comparison.table()["mae"][0])


def test_gaps_are_to_the_best_model(frame):
    table = mc.evaluate(frame, ["popular", "bias", "cf"], list_users=0)
    assert table["rmse"].arg_min() == 1
    assert table["rmse_gap"].to_list() == pytest.approx((table["rmse"] - table["rmse"][1]).to_list())
    assert table["rmse_p"][1] is None
    worse = table[[0, 2]]
    assert ((worse["rmse_gap_low"] > 0) & (worse["rmse_gap_high"] > worse["rmse_gap"]) & (worse["rmse_p"] < 0.05)).all()


def test_the_seed_decides_everything_but_the_times(frame):
    first, again, other = (mc.evaluate(frame, "funk-svd", list_users=20, seed=seed).drop(TIMES) for seed in (1, 1, 2))
    assert_frame_equal(first, again, check_exact=True)
    assert first["rmse"][0] != other["rmse"][0]


def test_complete_is_a_table_of_its_own(frame):
    table = mc.evaluate(frame, ["total-reg", "bias"], task="complete", folds=2)
    assert table["task"].to_list() == ["complete"] * 2
    assert table["rows"][0] == len(frame.filter(pl.any_horizontal(pl.col("service", "value").is_not_null())))
    assert table["rmse"][0] < 0.8 * table["rmse"][1]
    assert not {"coverage", "recall@10", "rmse[value]"} & set(table.columns)


def test_trending_joins_where_there_are_times_and_all_leaves_out_what_cannot_fit(frame, monkeypatch, caplog):
    ratings = mc.read_ratings(frame)
    assert set(default_models(mc.synthetic_ratings(500, times=True))) - set(default_models(ratings)) == {"trending"}
    assert list(labelled("all", ratings, 0)) == list(MODELS)
    monkeypatch.setattr(candidates, "MOST_ITEMS", 10)
    assert set(MODELS) - set(labelled("all", ratings, 0)) == {"ease"}
    assert "ease is left out" in caplog.text


def test_labels_tell_models_apart(frame):
    models = [mc.RoughMCCF(), mc.RoughMCCF(k=3), mc.Pipeline("biases", mc.RoughWeights()), "bias", "bias"]
    table = mc.evaluate(frame.to_pandas(), models, holdout=0.2, list_users=0)
    assert isinstance(table, pd.DataFrame)
    assert table["model"].to_list() == ["rough:k=14", "rough:k=3", "biases+rough", "bias", "bias (2)"]


def test_lower_is_better_gives_the_mirrored_figures(frame):
    ratings = mc.read_ratings(frame)
    scales = tuple(replace(scale, lower_is_better=True) for scale in ratings.schema.scales)
    mirrored = replace(ratings, schema=replace(ratings.schema, scales=scales))
    assert_frame_equal(*(mc.evaluate(one, "rough", folds=2).drop(TIMES) for one in (ratings, mirrored)))


def test_ratings_without_criteria_or_with_one_user(frame, tmp_path):
    bare = frame.select("user", "item", "overall")
    assert mc.evaluate(bare, ["bias", "rough"], folds=2, report=tmp_path / "bare.html")["rmse"].is_finite().all()
    with pytest.raises(mc.MulticritError, match="Use the task predict"):
        mc.evaluate(bare, "bias", task="complete")
    with pytest.raises(mc.MulticritError, match="gives it away"):
        mc.evaluate(frame.drop("overall").drop_nulls(), "bias", task="complete", overall="none")
    solo = frame.unique("item", keep="first", maintain_order=True).with_columns(user=1)
    table = mc.evaluate(solo, ["bias", "rough"], folds=2, report=tmp_path / "solo.html")
    assert table.select("rmse_low", "rmse_p", "coverage").rows() == [(None, None, 0)] * 2


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([], {}, "at least one model"),
        (["rouhg"], {}, "Did you mean 'rough'"),
        ([mc.RoughMCCF], {}, "such as RoughMCCF"),
        ("bias", {"task": "rank"}, "'predict' or 'complete'"),
        ("bias", {"report": "missing/report.html"}, "no folder missing"),
        ("bias", {"windows": 3}, "Give by-time too"),
        ("bias", {"k": 0}, "k must be"),
        ("bias", {"core": 0}, "core must be"),
        ("bias", {"like": 9}, "scale, 1 to 5"),
    ],
)
def test_mistakes(frame, models, options, message):
    with pytest.raises(mc.MulticritError, match=message):
        mc.evaluate(frame, models, **options)
