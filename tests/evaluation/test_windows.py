"""Evaluating forward in time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.evaluation.compare import compare
from multicrit.evaluation.metrics import list_quality, rmse
from multicrit.evaluation.splits import Splitting
from multicrit.models.baselines import Bias

FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
STARTS = [FIRST_DAY + timedelta(days=day) for day in (24, 28, 32, 36)]
WAY = {"by_time": 0.39, "windows": 4}  # every cut falls inside a day


@pytest.fixture(scope="module")
def frame():
    """Fifty reviews a day for forty days. Users and items keep arriving, and the file gives each item's city."""
    ratings = mc.synthetic_ratings(2000, 700, 150, ["service"], one_review=0.5, times=True).to_polars().sort("time")
    day = pl.duration(days=pl.int_range(pl.len()) // 50)
    return ratings.with_columns(time=FIRST_DAY + day, city=pl.format("city of {}", pl.col("item") // 3))


def windows_of(frame):
    for start in STARTS:
        later = pl.col("time") >= start
        yield frame.filter(~later), frame.filter(later, pl.col("time") < start + timedelta(days=4))


@dataclass(eq=False)
class Spy(Bias):
    fits: ClassVar[list] = []

    def fit(self, ratings, **options):
        self.fits.append(self)
        return super().fit(ratings, **options)


def test_nothing_dated_from_a_windows_start_on_reaches_its_model(frame):
    late = pl.col("time") >= STARTS[-1] - timedelta(days=2)
    frame = frame.with_columns(pl.col("overall", "service") * pl.when(late).then(1.2).otherwise(1))
    Spy.fits.clear()
    mc.evaluate(frame.sample(fraction=1, shuffle=True, seed=0), Spy(), **WAY)
    for given, (past, _) in zip(Spy.fits[1:], windows_of(frame), strict=True):  # the first fit only warms up
        alone = Bias().fit(past)
        assert set(past["item"]) < set(frame["item"])
        assert "city" in given.items().columns
        assert_frame_equal(given.reviews(), alone.reviews(), check_exact=True)
        assert_frame_equal(given.items(), alone.items())
        assert given.fitted.users.labels.equals(alone.fitted.users.labels)
        assert given.fitted.items.labels.equals(alone.fitted.items.labels)
        assert given.fitted.schema.scales == alone.fitted.schema.scales
        assert given.fitted.encoder == alone.fitted.encoder
    assert [fit.fitted.schema.scales[0].high for fit in Spy.fits[1:]] == [5, 5, 5, 6]


def test_figures_are_those_of_refitting_and_scoring_by_hand(frame):
    items = pl.DataFrame({"item": range(160)}).with_columns(chain=pl.format("chain {}", pl.col("item") % 4))
    (row,) = mc.evaluate(frame, "ease", items=items, list_users=None, **WAY).iter_rows(named=True)
    answers, lists, opinions = [], [], []
    for number, (past, window) in enumerate(windows_of(frame)):
        model = mc.make_model("ease").fit(past, items=items)
        predicted = model.predict(window.select("user", "item"))["overall"]
        answers.append(window.with_columns(predicted=predicted, new=~pl.col("item").is_in(past["item"].implode())))
        in_window = pl.format("{}/{}", "user", pl.lit(number))
        lists.append(model.recommend(window["user"].unique()).with_columns(user=in_window))
        opinions.append(window.with_columns(user=in_window, returning=pl.col("user").is_in(past["user"].implode())))
    answers, lists, opinions = map(pl.concat, (answers, lists, opinions))
    liked, disliked, new = (
        opinions.filter(pl.col("overall") >= 4),
        opinions.filter(pl.col("overall") < 3),
        answers.filter("new"),
    )
    returning, newcomers = (list_quality(lists, liked.filter(returning=flag)) for flag in (True, False))
    found = len(disliked.join(lists, on=["user", "item"]))
    expected = {
        "rows": 800,
        "rmse": rmse(answers["predicted"], answers["overall"]),
        "new_item_rows": len(new),
        "new_item_rmse": rmse(new["predicted"], new["overall"]),
        "ndcg@10": list_quality(lists, liked).ndcg,
        "returning_ndcg@10": returning.ndcg,
        "returning_lists": returning.users,
        "new_ndcg@10": newcomers.ndcg,
        "new_recall@10": newcomers.recall,
        "new_lists": newcomers.users,
        "disliked_found": found,
        "disliked@10": found / len(disliked),
    }
    assert all(expected.values())
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_sample_of_returning_users_stands_for_them_all(frame):
    every, some = (
        mc.evaluate(frame, "popular", list_users=users, by_time=0.4).row(0, named=True) for users in (None, 30)
    )
    assert some["new_ndcg@10"] == every["new_ndcg@10"]
    assert some["returning_lists"] <= 30 < every["returning_lists"] / 3
    share = (some["ndcg@10"] - some["new_ndcg@10"]) / (some["returning_ndcg@10"] - some["new_ndcg@10"])
    assert share == pytest.approx(every["returning_lists"] / every["lists"], abs=0.05)


def test_windows_merge_where_reviews_share_a_moment(frame):
    comparison = compare(frame, "bias", by_time=0.1, windows=10, list_users=0)
    assert comparison.table()["rows"][0] == 200
    assert comparison.notices == ["The windows came to 4, because reviews of the same moment stay together."]


def test_undated_reviews_are_in_no_window(frame):
    ratings = mc.read_ratings(frame.with_columns(time=pl.when(pl.int_range(pl.len()) % 10 > 0).then("time")))
    for train, test in Splitting(**WAY).masks(ratings):
        assert not np.isnan(ratings.time[train | test]).any()


def test_every_fit_of_a_search_gets_the_items(frame):
    Spy.fits.clear()
    items = [{"item": 999, "chain": "Nova"}]
    mc.tune(frame, Spy(), items=items, by_time=0.2, trials=1, space={"user_damping": [3.0]})
    assert [999 in fit.items()["item"] for fit in Spy.fits] == [True] * 4


def test_a_warning_of_the_fits_is_given_once(frame, caplog):
    mc.evaluate(frame, ["bias", "popular"], items=[{"item": 999, "chain": "Nova"}], list_users=0, **WAY)
    assert caplog.text.count("not in the table of items") == 1
