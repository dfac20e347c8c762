"""What the verdict, the tables and the report say."""

from dataclasses import dataclass
from html.parser import HTMLParser

import polars as pl
import pytest

import multicrit as mc
from multicrit.evaluation.compare import compare
from multicrit.evaluation.sections import Sections
from multicrit.evaluation.verdict import caveats, verdict
from multicrit.models.baselines import Bias


@pytest.fixture(scope="module")
def frame():
    return mc.synthetic_ratings(2000, 400, 60, ["service", "value"], blanks=0.1).to_polars()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts, self.bold = set(), set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        if text.strip() and self.lasttag != "style":
            self.texts.append(text.strip())
            self.bold += [text] * (self.lasttag == "b")


def test_the_verdict_names_a_winner_only_if_it_beats_every_other(frame):
    choices = verdict(compare(mc.synthetic_ratings(4000, 400, 300), ["bias", "popular"]))
    assert choices["Ratings"].startswith("Choose bias. Its RMSE is")
    assert choices["Lists"].startswith("Choose popular. Its NDCG@10 is")
    tied = verdict(compare(frame, ["popular", "bias", "ease"], list_users=0))
    assert list(tied) == ["Ratings"]
    assert tied["Ratings"].startswith("The data cannot tell bias (")
    assert tied["Ratings"].endswith("apart by RMSE. popular is behind bias.")
    assert "cannot tell the models apart" in verdict(compare(frame, ["bias", "bias"]))["Lists"]


def test_there_is_no_verdict_from_a_few_users_one_model_or_training_rows(frame):
    assert "too few users" in verdict(compare(frame, ["bias", "popular"], holdout=0.005))["Ratings"]
    assert not verdict(compare(frame, "bias", holdout=0.2))
    assert not verdict(compare(frame, ["bias", "cf"], score_training_rows=True))


def test_a_random_split_of_dated_reviews_gets_a_caveat():
    dated = mc.synthetic_ratings(500, times=True)
    assert "--by-time" in caveats(compare(dated, "bias", holdout=0.2))[0]
    assert not caveats(compare(dated, "bias", by_time=0.2))


def test_the_papers_precision_is_shown_only_where_users_have_items_to_rank():
    sparse, dense = mc.synthetic_ratings(3000, 2000, 60), mc.synthetic_ratings(3000, 100, 60)
    for ratings, is_shown in ((sparse, False), (dense, True)):
        sections = Sections(compare(ratings, "bias", folds=2, list_users=0))
        assert ("The papers' Precision@5" in [section.title for section in sections.shown]) == is_shown
        assert ("The papers' Precision@5" in sections.left_out) != is_shown


@dataclass(eq=False)
class WithIntervals(Bias):
    def predict(self, pairs):
        return super().predict(pairs).with_columns(low=pl.lit(3.0), high=pl.lit(4.0))


def test_intervals_are_scored_for_the_models_that_give_them(frame):
    comparison = compare(frame, {"plain": "bias", "ranged": WithIntervals()}, list_users=0)
    held = frame["overall"].is_between(3, 4).mean()
    assert comparison.table()["interval_coverage"].to_list() == [None, pytest.approx(held)]
    (section,) = (section for section in Sections(comparison).shown if "Held" in section.columns)
    assert (section.models, section.columns["Width"][0].text) == (["ranged"], "1.00")


def test_the_report_opens_with_the_file_and_the_choice_and_bolds_only_real_differences(frame, tmp_path):
    frame.write_csv(tmp_path / "export.csv")
    table = mc.evaluate(tmp_path / "export.csv", ["bias", "popular"], report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.texts[1:3] == ["Model comparison: export.csv", "Ratings"]
    assert page.texts[3].startswith("Choose bias.")
    assert page.bold[0] == f"{table['rmse'][0]:.4f}"
    mc.evaluate(frame, ["bias", "bias"], report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.bold
    assert "RMSE of each criterion" not in page.texts


def test_the_report_is_self_contained_and_keeps_text_as_text(frame, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    models = {"<script>": mc.RoughMCCF(k=9), "bias": "bias"}
    table = mc.evaluate(frame.rename({"value": name}), models, folds=2, seed=77, report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"img", "script", "link"}
    assert not page.attributes & {"src", "href"}
    assert {name, "<script>", "RMSE by user activity", "Criterion importance", "77"} <= set(page.texts)
    assert {f"{error:.4f}" for error in table["rmse"]} <= set(page.texts)
    assert any("k=9" in text for text in page.texts)
    assert not any("TRAINING ROWS" in text for text in page.texts)


def test_the_report_says_when_training_rows_were_scored(frame, tmp_path):
    mc.evaluate(frame, "rough", score_training_rows=True, report=tmp_path / "report.html")
    assert any("TRAINING ROWS WERE SCORED" in text for text in Page(tmp_path / "report.html").texts)
