"""Each block of the ranker's signals against its formula, on dense matrices."""

import numpy as np
import pytest

from multicrit.data.item_features import ItemFeatures
from multicrit.data.scales import Scale
from multicrit.data.table import Table
from multicrit.ranking.signals.base import Search
from multicrit.ranking.signals.extractor import SignalExtractor

USERS, ITEMS = 36, 30  # fewer than the neighbours that are kept, so that the formulas are exact


@pytest.fixture
def table():
    """User 1 has no reviews. Items have a category and two slots of tags. A review is written each second."""
    random = np.random.default_rng(0)
    rated = random.random((USERS, ITEMS)) < 0.3
    rated[1] = False
    user, item = (codes.astype(np.int32) for codes in np.nonzero(rated))
    values = random.integers(1, 6, (len(user), 1)).astype(np.float32)
    table = Table.of(user, item, values, (USERS, ITEMS), [Scale(1, 5, 1)], random.permutation(len(user)) * 1.0)
    value = np.column_stack([random.choice(codes, ITEMS) for codes in ([0, 1, 2], [3, 4], [0, 5, 6])]).astype(np.int32)
    no_numbers = np.zeros((ITEMS, 0), np.float32)
    table.features = ItemFeatures(value, np.array([0, 1, 1], np.int32), no_numbers, 7, np.zeros(2, bool))
    return table


def fitted(table):
    extractor = SignalExtractor(like=4, dated=True)
    extractor.fit(table, 0)
    return extractor


def every_signal(extractor, table):
    """Each signal of each block, as (users, items)."""
    histories = extractor.histories(table, table.profiles(np.arange(USERS, dtype=np.int32)))
    bounds, item = np.arange(USERS + 1) * ITEMS, np.tile(np.arange(ITEMS, dtype=np.int32), USERS)
    names = [(block.saved_name(), signal.name) for block in extractor.blocks() for signal in block.signals()]
    return dict(zip(names, extractor.extract(table, histories, bounds, item).reshape(-1, USERS, ITEMS), strict=True))


def dense(table, values):
    matrix = np.zeros((USERS, ITEMS))
    matrix[table.reviews()[:2]] = values
    return matrix


def by_row(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True).clip(1e-30)


def history_weights(table):
    """Over all of each user's reviews, and over their latest five."""
    rating, time = table.reviews()[2][:, 0], dense(table, table.times() + 1)
    weights = dense(table, np.select([rating == 1, rating == 2], [0.1, 0.1 + 0.9 * (1 / 1.5) ** 2], 1))
    latest = time >= np.sort(time, axis=1)[:, -5:-4]
    return by_row(weights), by_row(weights * np.where(latest, 1, 0.01))


def shares(table):
    return (table.item_count + 1) / (table.item_count.sum() + ITEMS)


def rater_weights(table):
    return (table.user_count > 1) * (table.user_count + 5.0) ** -0.75


def test_popularity_affinity(table):
    popularity = np.log(table.item_count + 1)
    gaps = (popularity - (history_weights(table)[0] @ popularity)[:, None]) * (table.user_count > 0)[:, None]
    assert every_signal(fitted(table), table)["popularity-affinity", "nearness"] == pytest.approx(
        -(gaps**2) / 4, abs=1e-5
    )


def test_item_knn(table):
    found, picked, weights = every_signal(fitted(table), table), dense(table, 1), rater_weights(table)
    together = picked.T * weights @ picked / (weights @ table.user_count / table.user_count[weights > 0].sum())
    mass = together.diagonal() + 5
    chance = (together - np.diag(mass - 5)) / mass[:, None]
    always, latest = (np.log1p(0.2 * one @ chance / shares(table)) for one in history_weights(table))
    assert found["item-knn", "lift"] == pytest.approx(always, abs=1e-4)
    assert found["item-knn", "latest"] == pytest.approx(latest - always, abs=1e-4)
    links = (history_weights(table)[0] * table.user_count[:, None])[:, :, None] * (chance - 1 / mass[:, None])
    assert found["item-knn", "closest"] == pytest.approx(10 * links.max(axis=1).clip(0) / mass**0.25, abs=1e-4)


def test_user_knn(table):
    picked = dense(table, 1)
    closeness = picked * (table.item_count + 1.0) ** -0.25 @ picked.T * rater_weights(table) * (1 - np.eye(USERS))
    expected = by_row(closeness**3 @ picked * (1 - picked))
    found = every_signal(fitted(table), table)["user-knn", "score"]
    assert found * (1 - picked) == pytest.approx(np.sqrt(9 * expected), abs=1e-4)


def test_spectral_axes_are_those_of_the_normalised_graph(table):
    extractor, picked = fitted(table), dense(table, 1)[table.user_count > 1]
    counts = picked.sum(axis=0)
    graph = picked / np.sqrt(picked.sum(axis=1, keepdims=True) + 10) / np.sqrt(counts + 10)
    popularity = counts / np.sqrt(counts + 10)
    values, axes = np.linalg.eigh(gram_without(graph, popularity))
    broad = axes[:, -16:] * values[-16:] ** 0.25
    broad /= np.linalg.norm(broad, axis=1, keepdims=True)
    taste = history_weights(table)[0] @ broad
    expected = taste @ broad.T / np.linalg.norm(taste, axis=1, keepdims=True).clip(1e-30)
    assert every_signal(extractor, table)["spectral-embedding", "broad"] == pytest.approx(expected, abs=2e-3)


def gram_without(graph, axis):
    rest = graph - np.outer(graph @ axis, axis) / (axis @ axis)
    return rest.T @ rest


def test_attribute_lifts(table):
    extractor = fitted(table)
    found, has = every_signal(extractor, table), (table.features.value[:, :, None] == np.arange(7)).any(axis=1)
    everyone = (table.item_count @ has + 1) / (table.item_count.sum() + 1)
    reviews = table.user_count[:, None]
    lifts = np.log((reviews * history_weights(table)[0] @ has + 60 * everyone) / (reviews + 60) / everyone)
    for attribute, values in enumerate((slice(1, 3), slice(3, 7))):
        expected = lifts[:, values] @ by_row(has[:, values] * 1.0).T
        assert found["attribute-lifts", f"smooth {attribute}"] == pytest.approx(expected, abs=1e-4)


def test_a_trend_is_the_faded_count_over_the_expected(table):
    extractor = fitted(table)
    weights = 0.5 ** ((table.times().max() - table.times()) / extractor.popularity_.half_lives_[0])
    expected = (dense(table, weights).sum(axis=0) + 0.5) / (table.item_count * weights.mean() + 0.5)
    assert every_signal(extractor, table)["popularity", "trend short"][0] == pytest.approx(np.log(expected), abs=1e-4)


def test_faded_counts_follow_updates(table):
    extractor, random = fitted(table), np.random.default_rng(1)
    for second in range(1000, 1040):
        pair = random.integers([[USERS], [ITEMS]], dtype=np.int32)
        if not dense(table, 1)[pair[0], pair[1]]:
            extractor.update(table, table.put(*pair, np.full((1, 1), 4, np.float32), np.array([second], float)))
    popularity, age = extractor.popularity_, np.argsort(np.argsort(-table.times()))
    expected = dense(table, 0.5 ** (age / popularity.half_lives_[0])).sum(axis=0)
    assert (popularity.faded_ * popularity._fading())[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("include_seen", [False, True])
def test_retrieval_gives_distinct_allowed_items(table, include_seen):
    extractor, allowed = fitted(table), np.arange(ITEMS) % 3 > 0
    histories = extractor.histories(table, table.profiles(np.arange(USERS, dtype=np.int32)))
    for size in (2, ITEMS):
        bounds, item = extractor.retrieve(table, histories, Search(size, allowed, include_seen))
        for user, own in enumerate(np.split(item, bounds[1:-1])):
            open_to = set(np.flatnonzero(allowed & (include_seen | (dense(table, 1)[user] == 0))))
            assert len(own) == len(set(own)) >= min(size, len(open_to))
            assert set(own) == open_to if size == ITEMS else set(own) <= open_to
