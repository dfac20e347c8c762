import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from multicrit import MulticritError
from multicrit.evaluation.metrics import held_out_scores, list_quality, mae, rmse


def test_errors_by_hand():
    predicted, actual = [3, 5, 1, 2], [4, 2, 1, np.nan]
    assert mae(predicted, actual) == pytest.approx(4 / 3)
    assert rmse(predicted, actual) == pytest.approx(np.sqrt(10 / 3))


def test_errors_match_scikit_learn():
    predicted, actual = np.random.default_rng(0).uniform(1, 5, (2, 200))
    assert mae(predicted, actual) == pytest.approx(oracle.mean_absolute_error(actual, predicted))
    assert rmse(predicted, actual) == pytest.approx(oracle.root_mean_squared_error(actual, predicted))


def test_missing_predictions_are_refused():
    with pytest.raises(MulticritError, match="1 of the ratings have no prediction"):
        rmse([1, np.nan], [1, 2])
    with pytest.raises(MulticritError, match="1 predictions for 2"):
        mae([1], [1, 2])


def test_held_out_scores_by_hand():
    # User 0 gets one of three relevant items in two places, user 1 has a single item, and user 2 none that is relevant.
    user = np.array([0, 0, 0, 0, 1, 2, 2])
    score = np.array([5.0, 4, 3, 2, 1, 5, 4])
    relevant = np.array([0, 1, 1, 1, 1, 0, 0], bool)
    assert held_out_scores(user, score, relevant, 2).drop("user").mean().row(0, named=True) == pytest.approx(
        {"precision": 3 / 4, "precision_all": 1 / 2, "recall": 2 / 3, "f1": (2 / 5 + 1) / 2}
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=5), st.integers(1, 6))
def test_ties_count_as_the_mean_over_every_order(rows, k):
    rows = [*rows, (1, True)]
    orders = [sorted(order, key=lambda row: -row[0])[:k] for order in itertools.permutations(rows)]
    expected = np.mean([[relevant for _, relevant in order] for order in orders])
    score, relevant = map(np.array, zip(*rows, strict=True))
    assert held_out_scores(np.zeros(len(rows), int), score, relevant, k)["precision"][0] == pytest.approx(expected)


def lists_of(**items):
    rows = [(user, rank, item) for user, listed in items.items() for rank, item in enumerate(listed, 1)]
    return pl.DataFrame(rows, {"user": pl.String, "rank": pl.Int64, "item": pl.String}, orient="row")


def test_list_quality_by_hand():
    lists = lists_of(u="abcd", v="efg", unscored="xyz")
    relevant = lists_of(u="bdhi", v="e", unlisted="a")
    ndcg_of_u = (1 / np.log2(3)) / (1 + 1 / np.log2(3) + 1 / 2)
    assert list_quality(lists, relevant, 3) == pytest.approx(((1 / 4 + 1) / 3, (ndcg_of_u + 1) / 3, 3, 6))


def test_list_quality_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, relevant = rng.random((30, 20)), rng.random((30, 20)) < 0.3
    relevant[:, 0] = True
    user, item = np.indices(scores.shape).reshape(2, -1)
    lists = pl.DataFrame({"user": user, "item": item, "rank": (-scores).argsort().argsort().ravel() + 1})
    wanted = lists.filter(relevant.ravel()).cast(pl.String)
    quality = list_quality(lists, wanted, 5)
    assert quality.ndcg == pytest.approx(oracle.ndcg_score(relevant, scores, k=5))
    shown = lists["rank"].to_numpy().reshape(scores.shape) <= 5
    assert quality.recall == pytest.approx(oracle.recall_score(relevant, shown, average="samples"))


@given(st.text("abcdef", max_size=12), st.text("abcdef", min_size=1, max_size=12), st.integers(1, 12))
def test_no_list_scores_above_one_even_with_repeats(listed, wanted, k):
    quality = list_quality(lists_of(u=listed), lists_of(u=wanted), k)
    assert 0 <= quality.ndcg <= 1
    assert 0 <= quality.recall <= 1
    assert list_quality(lists_of(u=dict.fromkeys(wanted)), lists_of(u=wanted), k).ndcg == pytest.approx(1)


def test_shared_ranks_are_refused():
    with pytest.raises(MulticritError, match="one item at each rank"):
        list_quality(lists_of(u="ab").with_columns(rank=1), lists_of(u="ab"))


def test_nothing_relevant():
    assert list_quality(lists_of(u="ab"), lists_of()).users == 0
    assert held_out_scores(np.zeros(2, int), np.ones(2), np.zeros(2, bool), 5).row(0) == (0, None, 0, None, None)
