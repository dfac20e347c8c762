"""Nothing about a held-out row's ratings may reach a model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.evaluation import scoring
from multicrit.evaluation.compare import compare
from multicrit.evaluation.splits import Splitting
from multicrit.models.baselines import Bias
from multicrit.models.registry import MODELS

RATINGS = ["overall", "c1", "c2", "c3", "c4"]


@pytest.fixture(scope="module")
def frame():
    return mc.synthetic_ratings(1500, 100, 50, blanks=0.05).to_polars()


@pytest.fixture
def answered(monkeypatch):
    """Every result that a model gives while it is evaluated."""
    results, answers = [], scoring.answers
    monkeypatch.setattr(scoring, "answers", lambda *asked: results.append(answers(*asked)) or results[-1])
    return results


def with_other_test_ratings(frame, columns):
    """The rows that a hold-out of 20% tests on get other ratings, some of them off the scale and between its levels."""
    ((_, is_test),) = Splitting(holdout=0.2).masks(mc.read_ratings(frame))
    other = 7.5 - pl.col(columns)
    return frame.with_columns(pl.when(pl.Series(is_test)).then(other).otherwise(pl.col(columns)).name.keep())


@pytest.mark.parametrize("name", [*MODELS, "neighbours+anfis", "hosvd+svr", "factors+regression", "biases+rough"])
@pytest.mark.parametrize(("task", "hidden"), [("predict", RATINGS), ("complete", ["overall"])])
def test_changing_held_out_ratings_moves_no_answer(frame, answered, name, task, hidden):
    errors, results = [], []
    for ratings in (frame, with_other_test_ratings(frame, hidden)):
        errors.append(mc.evaluate(ratings, name, task=task, holdout=0.2, list_users=0)["rmse"][0])
        results.append(answered[-1])
    assert len(results[0]) >= 295
    assert_frame_equal(*results, check_exact=True)
    assert errors[1] > errors[0]


@pytest.mark.parametrize("name", MODELS)
def test_predict_ignores_the_ratings_beside_its_pairs(frame, name):
    model, rows = mc.make_model(name).fit(frame[300:]), frame[:300]
    assert_frame_equal(model.predict(rows), model.predict(rows.with_columns(-pl.col(RATINGS) + 6)), check_exact=True)


@dataclass(eq=False)
class Spy(Bias):
    shown: ClassVar[set] = set()

    def predict(self, pairs):
        self.shown.update(pairs.columns)
        return super().predict(pairs)

    def complete(self, rows):
        rated = ~np.isnan(rows.values).all(axis=0)
        self.shown.update(["user", "item", *np.array(RATINGS)[rated]])
        return super().complete(rows)


@pytest.mark.parametrize(("task", "visible"), [("predict", []), ("complete", RATINGS[1:])])
def test_a_model_is_not_even_shown_the_hidden_columns(frame, task, visible):
    Spy.shown.clear()
    mc.evaluate(frame, Spy(), task=task, folds=2)
    assert Spy.shown == {"user", "item", *visible}


def test_a_model_that_was_fitted_on_everything_is_fitted_afresh_and_left_alone(frame):
    fitted = mc.RoughMCCF().fit(frame)
    state = fitted.fitted
    table = mc.evaluate(frame, {"fitted": fitted, "new": "rough"}, folds=2)
    assert table["rmse"][0] == table["rmse"][1]
    assert fitted.fitted is state


def test_training_rows_are_scored_only_on_request_and_it_shows(frame, caplog):
    honest, leaky = (mc.evaluate(frame, "rough", score_training_rows=flag) for flag in (False, True))
    assert (honest["scored"][0], leaky["scored"][0]) == ("held-out rows", "training rows")
    assert honest["rows"][0] == leaky["rows"][0] == len(frame)
    assert caplog.text.count("TRAINING ROWS WERE SCORED") == 1
    assert leaky["rmse"][0] < honest["rmse"][0]


def test_changing_held_out_ratings_changes_no_trial(frame):
    plain, changed = (mc.tune(one, "bias", trials=12) for one in (frame, with_other_test_ratings(frame, RATINGS)))
    assert_frame_equal(plain.trials, changed.trials, check_exact=True)
    assert (changed.test["rmse"] > plain.test["rmse"]).all()


@pytest.mark.parametrize("way", [{}, {"holdout": 0.3}, {"per_user": 0.3}])
def test_copies_of_a_test_row_under_other_item_ids_stay_out_of_training(frame, way):
    twin = frame["item"].mode()[0]
    listed_thrice = pl.concat(
        [frame, *(frame.filter(item=twin).with_columns(pl.col("item") + by) for by in (100, 200))]
    )
    for train, test in Splitting(**way).splits(mc.read_ratings(listed_thrice)):
        train, test = (side.with_columns(pl.col("item") % 100) for side in (train.to_polars(), test))
        assert twin in test["item"]
        assert twin in train["item"]
        assert train.join(test, on=["user", "item"]).is_empty()
    assert "3 pair(s) of items have the same reviews" in compare(listed_thrice, "bias", **way).notices[0]
