import io

import polars as pl
import pytest

import multicrit as mc


@pytest.fixture(scope="module")
def reviews(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "reviews.csv"
    sample.with_columns(overall=pl.when(pl.int_range(pl.len()) >= 30).then("overall")).write_csv(path)
    return path


def test_a_ratings_file_and_its_model_give_the_same_rules(cli, reviews, tmp_path):
    model = mc.HosvdAnfis().fit(reviews)
    model.save(tmp_path / "model.mcr")
    run = cli("rules", reviews)
    assert (run.status, run.out) == (0, cli("rules", tmp_path / "model.mcr").out)
    assert pl.read_csv(io.StringIO(run.out))["if"].equals(model.rules()["if"])


def test_rules_as_sentences(cli, reviews):
    shown = cli("rules", reviews, "--format", "table", "--set", "min_reviews=100000").out
    assert shown.startswith("All users\n  1. IF service is ")
    assert "THEN overall is very high, typically" in shown
    assert "Cluster 3 has too few reviews" in shown


def test_plot(cli, reviews, tmp_path):
    assert cli("rules", reviews, "--model", "neighbours+anfis", "--plot", tmp_path / "rules.png").status == 0
    assert (tmp_path / "rules.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "rules.bmp"], ".png, .svg, .pdf"),
        (["--cluster", 9], "Choose from 1 to 3"),
        (["--model", "rough"], "Fit hosvd-anfis"),
        (["--set", "radius=0"], "radius must be"),
    ],
)
def test_mistakes(cli, reviews, options, message):
    run = cli("rules", reviews, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_complete_fills_the_files_own_gaps(cli, reviews, sample):
    filled = pl.read_csv(io.StringIO(cli("complete", reviews, "--model", "hosvd-anfis").out))
    matched = sample[:30].join(filled, on=["user", "item"])
    assert len(filled) == len(matched) == 30
    assert (matched["overall"] - matched["overall_right"]).abs().mean() < 0.5
