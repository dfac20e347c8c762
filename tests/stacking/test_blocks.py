"""Each block of features against its formula."""

import copy

import numpy as np
import pytest

from multicrit.algorithms.passes import run_here
from multicrit.algorithms.posteriors import VARIANCE, WEIGHT
from multicrit.data.item_features import ItemFeatures
from multicrit.data.scales import Scale
from multicrit.data.table import Table
from multicrit.predictors.factors import Factors
from multicrit.stacking.blocks import histograms
from multicrit.stacking.blocks.factor_terms import ESTIMATES, factor_terms
from multicrit.stacking.blocks.histograms import RatingHistograms
from multicrit.stacking.blocks.residuals import Residuals
from multicrit.stacking.blocks.tastes import MOST_VALUES, KeptTastes, attribute_residuals, tastes_of
from multicrit.stacking.blocks.trends import Trends

USERS, ITEMS = 30, 20


@pytest.fixture
def table():
    """User 1 has no reviews. Items have a category, two slots of tags and a number."""
    random = np.random.default_rng(0)
    rated = random.random((USERS, ITEMS)) < 0.5
    rated[1] = False
    user, item = (codes.astype(np.int32) for codes in np.nonzero(rated))
    values = random.integers(1, 6, (len(user), 2)).astype(np.float32)
    values[::5, 0] = np.nan
    table = Table.of(user, item, values, (USERS, ITEMS), [Scale(1, 5, 1)] * 2, random.permutation(len(user)) * 1.0)
    value = np.column_stack([random.choice(codes, ITEMS) for codes in ([0, 1, 2], [3, 4], [0, 5, 6])]).astype(np.int32)
    number = random.uniform(-0.5, 0.5, (ITEMS, 1)).astype(np.float32)
    table.features = ItemFeatures(value, np.array([0, 1, 1], np.int32), number, 7)
    return table


@pytest.fixture
def pairs(table):
    return table.pairs(np.repeat([-1, 0, 1, 5, 6], ITEMS + 1), np.tile(np.arange(-1, ITEMS), 5))


def fitted(part, table):
    part.fit(table, 0)
    return part


def naive_residuals(table, factors):
    """Every review's user, item and standardised residual."""
    user, item, values = table.reviews()
    predicted = factors.shared.ratings(factors.user_[user], factors.item_[item])
    return user, item, (values[:, 0] - predicted[:, 0]) / factors.shared.unit[0]


def test_factor_terms_add_up_to_the_factors_ratings(table, pairs):
    factors = fitted(Factors(3), table)
    shared, users, items = factors.shared, factors.of_users(pairs.profiles), factors.of_items(pairs.item)
    found = factor_terms(users, pairs.who, items, shared.loadings)
    estimates = (shared.ratings(users[pairs.who], items) - shared.centre) / shared.unit
    assert found[:, ESTIMATES:] == pytest.approx(estimates, abs=1e-5)
    assert found[:, :3].sum(axis=1) == pytest.approx(estimates[:, 0], abs=1e-5)
    assert found[:, 3:6].sum(axis=1) == pytest.approx(estimates.mean(axis=1), abs=1e-5)
    sureness = np.hstack([state[:, [VARIANCE, WEIGHT]] for state in (users[pairs.who], items)])
    assert found[:, 6:ESTIMATES] == pytest.approx(np.log(sureness), abs=1e-5)


@pytest.mark.parametrize(("rank", "most"), [(0, 50), (3, 50), (3, 4)])
def test_residuals_by_neighbours_and_by_attributes(table, pairs, rank, most):
    factors = fitted(Factors(rank, columns="overall"), table)
    embeddings = np.random.default_rng(1).normal(size=(ITEMS, 5)).astype(np.float32)
    residuals = Residuals.of(pairs.profiles.rows, factors.of_users(pairs.profiles), factors.item_, factors.shared, most)
    neighbours = residuals.by_neighbours(pairs, embeddings)
    attributes = attribute_residuals(tastes_of(residuals, table.features), pairs, table.features)

    user, item, residual = naive_residuals(table, factors)
    directions = embeddings[:, 1:] / np.linalg.norm(embeddings[:, 1:], axis=1, keepdims=True)
    value, number = table.features.value, table.features.number[:, 0]
    for pair, (asked, target) in enumerate(zip(pairs.profiles.code[pairs.who], pairs.item, strict=True)):
        reviews = np.flatnonzero(user == asked)
        reviews = reviews[np.arange(most) * len(reviews) // most] if len(reviews) > most else reviews
        reviews = reviews[~np.isnan(residual[reviews])]
        codes, left, known = item[reviews], residual[reviews], target >= 0
        cosines = np.maximum(directions[codes] @ directions[target] * (codes != target) * known, 0.02**0.5)
        for at, (power, damping) in enumerate([(2, 2), (8, 0.5)]):
            weights = cosines**power
            expected = np.array([weights @ left, weights.sum()]) / (weights.sum() + damping)
            assert neighbours[pair, 2 * at : 2 * at + 2] == pytest.approx(expected, abs=1e-3)
        shared = [(value[codes] == one).any(axis=1) & (one > 0) for one in value[target]]
        means = [left[alike].sum() / (alike.sum() + 4) for alike in shared]
        slope = left @ number[codes] / (number[codes] @ number[codes] + 1)
        expected = np.array([means[0], means[1] + means[2], slope * number[target]]) * known
        assert attributes[pair] == pytest.approx(expected, abs=1e-4)


def test_tastes_keep_the_values_that_explain_most():
    random = np.random.default_rng(0)
    value, residual = random.integers(0, 100, (300, 1), np.int32), random.normal(size=300).astype(np.float32)
    features = ItemFeatures(value, np.zeros(1, np.int32), np.zeros((300, 0), np.float32), 100)
    residuals = Residuals(np.array([0, 300]), np.arange(300), np.arange(300), residual)
    (values,), (means,), _ = tastes_of(residuals, features)
    count = np.bincount(value[:, 0], minlength=100)
    mean = np.bincount(value[:, 0], residual, 100) / (count + 4)
    assert set(values) == set(1 + np.argsort(-(count * mean**2)[1:])[:MOST_VALUES])
    assert means == pytest.approx(mean[values], abs=1e-6)


def test_kept_tastes_are_those_of_the_reviews(table, pairs):
    factors = fitted(Factors(2, columns="overall"), table)
    kept = KeptTastes.learnt_by(run_here(table), factors, table.features).of(pairs.profiles.code)
    residuals = Residuals.of(pairs.profiles.rows, factors.of_users(pairs.profiles), factors.item_, factors.shared, 50)
    assert all(map(np.any, kept))
    for stored, fresh in zip(kept, tastes_of(residuals, table.features), strict=True):
        assert stored == pytest.approx(fresh)


def test_trends_are_faded_mean_residuals(table, pairs):
    trends = fitted(Trends(Factors(2, columns="overall"), dated=True), table)
    found = trends.features(pairs.item)

    _, item, residual = naive_residuals(table, trends.baseline)
    age = table.times().max() - table.times()  # a review a second
    weights = 0.5 ** (age / (len(age) / np.array([[4], [16], [64]]))) * ~np.isnan(residual)
    sums = weights * np.nan_to_num(residual)
    site = sums.sum(axis=1) / (weights.sum(axis=1) + 100)
    for pair, target in enumerate(pairs.item):
        count = weights[:, item == target].sum(axis=1)
        expected = np.array([sums[:, item == target].sum(axis=1) + 10 * site, count]) / (count + 10)
        assert found[pair] == pytest.approx(expected.ravel(), abs=1e-4)


def test_the_sites_trend_stays_the_sum_of_the_items_under_updates(table):
    trends = fitted(Trends(Factors(2, columns="overall"), dated=True), table)
    now = trends.site_[-1]
    for item in range(8):
        trends.update(table, table.put(*np.array([[1], [item]], np.int32), np.ones((1, 2), np.float32), [1e3 + item]))
    assert trends.site_[-1] == now + 8
    assert trends.site_[:-1] == pytest.approx(trends._faded(trends.item_).sum(axis=0).ravel(), abs=1e-4)


def test_histograms_share_a_rating_between_levels():
    values = np.array([[5, 5, 10], [1, 2, np.nan], [np.nan, 1, 10], [3, np.nan, np.nan]], np.float32)
    user, item = np.array([[0, 1, 2, 0], [0, 0, 0, 1]], np.int32)
    table = Table.of(user, item, values, (3, 2), [Scale(1, 5, 1), Scale(1, 5, 1), Scale(0, 10, 1)])
    tallies = histograms._tallies(table.low, table.span, np.linspace(0, 1, 5), table.by_item)
    assert tallies[0] == pytest.approx([1, 0, 0, 0, 1, 0.5, 1, 0, 0, 1.5, 1, 2, 0.25])


def test_stored_histograms_are_those_of_the_rows_and_zero_for_none(table, pairs):
    part = fitted(RatingHistograms((0, 0.25, 0.5, 0.75, 1)), table)
    before = copy.deepcopy(part)
    part.update(table, table.put(*np.array([[0, 5], [3, 3]], np.int32), np.array([[1, 2], [5, np.nan]], np.float32)))
    assert (part.item_[3] != before.item_[3]).any()
    pairs = table.pairs(pairs.profiles.code[pairs.who], pairs.item)
    users, items = part.of_pairs(table, pairs)
    assert users == pytest.approx(
        part.of_pairs(table, pairs._replace(profiles=pairs.profiles._replace(stored=False)))[0]
    )
    assert not users[np.isin(pairs.profiles.code[pairs.who], [-1, 1])].any()
    assert not items[pairs.item < 0].any()
