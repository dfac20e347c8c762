import numpy as np
import pytest

from multicrit.algorithms import factorisation
from multicrit.algorithms.posteriors import WEIGHT
from multicrit.data.item_features import ItemFeatures
from multicrit.data.scales import Scale
from multicrit.data.table import Pairs, Table
from multicrit.predictors.biases import Biases
from multicrit.predictors.factors import Factors

NOISE = 0.5


@pytest.fixture(scope="module")
def planted():
    """Biases and two factors in three columns with blanks: a table, held-out pairs, and their ratings without noise."""
    random = np.random.default_rng(0)
    user, item = (codes.astype(np.int32) for codes in np.nonzero(random.random((400, 120)) < 0.3))
    match = random.normal(size=(400, 2))[user] * random.normal(size=(120, 2))[item]
    truth = 0.5 * (random.normal(size=(400, 3))[user] + random.normal(size=(120, 3))[item])
    truth += match @ [[0.6, 0.6, 0], [0.5, 0, 0.7]]
    values = (truth + random.normal(0, NOISE, truth.shape)).astype(np.float32)
    values[:, 1:][random.random((len(user), 2)) < 0.2] = np.nan
    held = random.random(len(user)) < 0.1
    table = Table.of(user[~held], item[~held], values[~held], (400, 120), [Scale(-10, 10)] * 3)
    return table, table.pairs(user[held], item[held]), truth[held]


@pytest.fixture(scope="module")
def factors(planted):
    part = Factors()
    part.fit(planted[0], 0)
    return part


def errors(part, table, pairs, truth):
    return np.sqrt(np.mean((part.predict(table, pairs).values - truth) ** 2, axis=0))


def test_recovers_planted_factors_and_noise(planted, factors):
    biases = Biases()
    biases.fit(planted[0], 0)
    assert (errors(factors, *planted) < 0.45 * errors(biases, *planted)).all()
    noise = np.diag(factors.shared.noise) / (factors.user_[:, WEIGHT].mean() * factors.item_[:, WEIGHT].mean())
    assert np.sqrt(noise) * factors.shared.unit == pytest.approx([NOISE] * 3, rel=0.2)


def test_folding_a_user_in_gives_what_the_fit_gave(planted, factors):
    table, pairs, truth = planted
    folded = Pairs(pairs.profiles._replace(stored=False), pairs.who, pairs.item)
    assert errors(factors, table, folded, truth) == pytest.approx(errors(factors, *planted), rel=0.15)


def test_stored_users_need_no_reviews(planted, factors):
    table, pairs, _ = planted
    counts = Table.of_counts(table.user_count, table.item_count, table.scales)
    same = counts.pairs(pairs.profiles.code[pairs.who], pairs.item)
    assert np.array_equal(factors.predict(counts, same).values, factors.predict(table, pairs).values)


def test_the_overall_alone_leaves_criteria_to_the_fallback(planted):
    table, pairs, _ = planted
    part = Factors(rank=0, sweeps=2, columns="overall")
    part.fit(table, 0)
    assert np.isnan(part.predict(table, pairs).values).all(axis=0).tolist() == [False, True, True]


def test_who_rated_what_informs_a_user_with_no_overall_rating():
    """Two camps pick different items and rate one level apart. A newcomer's picks alone show the camp."""
    random = np.random.default_rng(1)
    camp = np.arange(600) % 2
    chance = np.where(np.arange(60) < 20, 0.15, 0.3 * (np.arange(60) % 2 == camp[:, None]))
    user, item = (codes.astype(np.int32) for codes in np.nonzero(random.random((600, 60)) < chance))
    values = (2.5 + camp[user] + random.normal(0, 0.5, len(user))).astype(np.float32)[:, None]
    values[user < 20] = np.nan
    table, part = Table.of(user, item, values, (600, 60), [Scale(0, 6)]), Factors()
    part.fit(table, 0)
    predicted = part.predict(table, table.pairs(np.arange(20), np.zeros(20))).values[:, 0]
    assert predicted[1::2].mean() - predicted[::2].mean() > 0.6


def test_vectors_give_the_overall_rating(planted, factors):
    table, pairs, _ = planted
    products = factors.user_vectors(pairs.profiles)[pairs.who] * factors.item_vectors(pairs.item)
    assert products.sum(axis=1) == pytest.approx(factors.predict(table, pairs).values[:, 0], abs=1e-4)


def test_integrating_out_users_with_one_review_gives_what_solving_them_gives(monkeypatch):
    random = np.random.default_rng(2)
    user = np.r_[np.repeat(np.arange(300), 4), np.arange(300, 4000)].astype(np.int32)
    item = np.r_[random.integers(20, size=1200) + np.tile([0, 20, 40, 60], 300), random.integers(80, size=3700)]
    values = random.normal(0, 0.6, 4000)[user] + random.normal(0, 0.7, 80)[item] + random.normal(0, 0.8, len(user))
    table = Table.of(user, item.astype(np.int32), values.astype(np.float32)[:, None], (4000, 80), [Scale(-9, 9)])
    pairs, predicted = table.pairs(np.arange(4000), np.arange(4000) % 80), []
    for sample in (10_000, 100):
        monkeypatch.setattr(factorisation, "_ONE_REVIEW_USERS", sample)
        (part := Factors()).fit(table, 0)
        predicted.append(part.predict(table, pairs).values)
    assert 0 < np.std(predicted[0] - predicted[1]) < 0.1 * np.std(predicted[0])


def test_attributes_place_an_item_with_no_review_and_idle_ones_are_shrunk():
    random = np.random.default_rng(3)
    user, item = (codes.astype(np.int32) for codes in np.nonzero(random.random((200, 500)) < 0.03))
    value = np.column_stack([random.integers(1, 11, 600), random.integers(11, 51, 600)]).astype(np.int32)
    number = random.uniform(-0.5, 0.5, (600, 1)).astype(np.float32)
    truth = random.normal(0, 0.7, 11)[value[:, 0]] + number[:, 0]
    values = (truth + random.normal(0, 0.3, 600))[item] + random.normal(0, 0.5, len(item))
    table, part = Table.of(user, item, values.astype(np.float32)[:, None], (200, 600), [Scale(-9, 9)]), Factors()
    table.features = ItemFeatures(value, np.array([0, 1], np.int32), number, 51)
    part.fit(table, 0)
    predicted = part.predict(table, table.pairs(np.zeros(100), np.arange(500, 600))).values[:, 0]
    assert np.std(predicted - truth[500:]) < 0.2 * np.std(truth)
    assert part.effects_["ridges"][1] > 10 * part.effects_["ridges"][0]
