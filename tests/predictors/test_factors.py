import numpy as np
import pytest

from multicrit.algorithms.posteriors import WEIGHT
from multicrit.data.scales import Scale
from multicrit.data.table import Pairs, Table
from multicrit.predictors.biases import Biases
from multicrit.predictors.factors import Factors
from multicrit.predictors.habits import Habits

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


def test_habits_count_levels_and_stay_exact_under_updates():
    values = np.array([[5, 5, 10], [1, 2, np.nan], [np.nan, 1, 10], [3, np.nan, np.nan]], np.float32)
    user, item = np.array([[0, 1, 2, 0], [0, 0, 0, 1]], np.int32)
    table = Table.of(user, item, values, (3, 2), [Scale(1, 5, 1), Scale(1, 5, 1), Scale(0, 10, 1)])
    habits, again, levels = Habits(), Habits(), np.arange(1.0, 6)
    habits.count(table, levels)
    assert habits.item_tallies_[0] == pytest.approx([1, 0, 0, 0, 1, 0.5, 1, 0, 0, 1.5, 1, 2, 0.25])
    habits.update(table, table.put(user[:2], item[2:], np.array([[np.nan] * 3, [4, 2, 3]], np.float32)))
    again.count(table, levels)
    assert habits.item_tallies_ == pytest.approx(again.item_tallies_)
