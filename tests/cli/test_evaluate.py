import io
import json

import polars as pl
import pytest

import multicrit as mc
from multicrit.evaluation.subsets import k_core, to_five_grades


@pytest.fixture
def reviews(sample, tmp_path):
    sample[:2000].write_csv(tmp_path / "reviews.csv")
    return tmp_path / "reviews.csv"


def read(run):
    assert run.status == 0, run.err
    return pl.read_csv(io.StringIO(run.out), infer_schema_length=None)


def test_the_command_gives_what_the_library_does(cli, reviews, tmp_path):
    models = "--model", "rough", "--model", "rough:k=3,per=user", "--model", "biases+svr", "--set", "k=30"
    run = cli("evaluate", reviews, *models, "--folds", 2, "--seed", 5, "--report", tmp_path / "report.html")
    same = [mc.RoughMCCF(k=30), mc.RoughMCCF(k=3, per="user"), "biases+svr"]
    assert read(run)["model"].to_list() == ["rough:k=30,per=item", "rough:k=3,per=user", "biases+svr"]
    assert read(run)["rmse"].to_list() == pytest.approx(mc.evaluate(reviews, same, folds=2, seed=5)["rmse"].to_list())
    assert "2,000 held-out rows of reviews.csv (2 folds)" in run.err
    assert "biases+svr" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_test_file_is_read_like_the_ratings_and_overlap_is_dropped(cli, sample, tmp_path):
    renamed = sample.rename({"user": "a", "item": "b", "overall": "c"})
    renamed[:2000].write_csv(tmp_path / "train.csv")
    renamed[1990:2100].select(reversed(renamed.columns)).write_csv(tmp_path / "test.csv")
    columns = "--user-col", "a", "--item-col", "b", "--overall-col", "c"
    run = cli("evaluate", tmp_path / "train.csv", "--test", tmp_path / "test.csv", "--model", "bias", *columns)
    assert read(run)["rmse"][0] == pytest.approx(mc.evaluate(sample[:2000], "bias", test=sample[2000:2100])["rmse"][0])
    assert "10 test rows were left out" in run.err


def test_by_time_reads_the_time_column(cli, sample, tmp_path):
    dated = sample[:1000].with_columns(when=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len())))
    dated.reverse().write_csv(tmp_path / "dated.csv")
    run = cli("evaluate", tmp_path / "dated.csv", "--by-time", 0.1, "--time-col", "when", "--model", "bias")
    assert read(run)["rmse"][0] == pytest.approx(mc.evaluate(sample[:900], "bias", test=sample[900:1000])["rmse"][0])


def test_windows_and_items(cli, tmp_path):
    reviews, items = mc.sample_ratings().to_polars()[:2000], mc.sample_items().frame
    reviews.write_csv(tmp_path / "dated.csv")
    items.write_csv(tmp_path / "hotels.csv")
    options = "--items", tmp_path / "hotels.csv", "--by-time", 0.4, "--windows", 3, "--model", "trending"
    run = cli("evaluate", tmp_path / "dated.csv", *options, "--report", tmp_path / "report.html")
    same = mc.evaluate(reviews, "trending", items=items, by_time=0.4, windows=3)
    assert read(run)["new_ndcg@10"][0] == pytest.approx(same["new_ndcg@10"][0])
    assert "in 3 windows" in run.err
    assert "city, price" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_tables_fit_a_terminal(cli, reviews):
    run = cli("evaluate", reviews, "--model", "mc-similarity", "--model", "bias", "--folds", 2, "--format", "table")
    assert all(word in run.out for word in ("RMSE", "NDCG@10", "Disliked@10", "Personal", "service"))
    assert run.out.startswith("Ratings: Choose bias. Its RMSE is")
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_every_format_says_that_training_rows_were_scored(cli, reviews, form):
    run = cli("evaluate", reviews, "--model", "rough", "--score-training-rows", "--format", form)
    assert "training rows" in run.out
    assert "TRAINING ROWS WERE SCORED" in run.out + run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "kk=3"], "Unknown bias setting 'kk'"),
        (["--model", "cf:k"], "NAME=VALUE"),
        (["--folds", 3, "--holdout", 0.1], "one way to split"),
        (["--list-users", "some"], "whole number or all"),
        (["--report", "missing/report.html"], "no folder missing"),
        (["--report", "reviews.csv"], "would replace"),
        (["-o", "reviews.csv"], "would replace"),
        (["--test", "reviews.csv"], "also a training row"),
    ],
)
def test_mistakes(cli, reviews, monkeypatch, options, message):
    monkeypatch.chdir(reviews.parent)
    run = cli("evaluate", reviews, "--model", "bias", *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_tune_prints_settings_that_fit_takes(cli, reviews, tmp_path):
    arguments = "tune", reviews, "--model", "cf", "--trials", 3, "--set", "z_score=true", "--format", "json"
    run = cli(*arguments)
    assert cli(*arguments) == run
    best = json.loads(run.out)[0]
    assert set(best) == {"trial", "validation_rmse", "k", "shrinkage"}
    assert cli("fit", reviews, "-o", tmp_path / "m.mcr", *run.err.split("Best:")[1].splitlines()[0].split()).status == 0
    model = mc.load(tmp_path / "m.mcr")
    assert (model.k, model.shrinkage, model.z_score) == (best["k"], best["shrinkage"], True)


def test_tune_searches_what_is_asked(cli, reviews):
    search = "--search", "k=40..50", "--search", "per=user,both"
    trials = read(cli("tune", reviews, "--model", "rough", "--trials", 3, *search)).filter(pl.col("trial") > 0)
    assert trials["k"].is_between(40, 50).all()
    assert set(trials["per"]) <= {"user", "both"}


def test_paper_tables(cli, tmp_path):
    ratings = mc.synthetic_ratings(1400, 45, 40, levels=13)
    ratings.to_polars().write_csv(tmp_path / "films.csv")
    tables = read(cli("paper-tables", tmp_path / "films.csv", "--repeats", 1))
    assert tables["table"].value_counts().sort("table")["count"].to_list() == [6 * 2, 8, 6 * 6]
    assert set(tables["scored"]) == {"held-out rows"}
    (row,) = tables.filter(table=8, core=20, grades=5, model="slope-one").iter_rows(named=True)
    assert row["rmse"] == mc.evaluate(to_five_grades(k_core(ratings, 20)), "slope-one", holdout=0.05)["rmse"][0]
    assert row["paper_rmse"] == 0.81
    assert tables.filter(table=7).select((pl.col("precision_all@5") < pl.col("precision@5")).all()).item()


def test_only_training_rows_give_the_papers_error(clean_split):
    films = k_core(mc.read_ratings(pl.concat(clean_split("yahoo13"))), 10)
    held_out, seen = (
        mc.evaluate(films, "rough", holdout=0.2, list_users=0, score_training_rows=flag) for flag in (False, True)
    )
    assert seen["mae"][0] == pytest.approx(1.3228, abs=0.05)
    assert held_out["mae"][0] > 1.9
