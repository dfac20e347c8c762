from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from multicrit.algorithms.anfis import Anfis
from multicrit.algorithms.hybrid_learning import Examples, error_and_gradient
from multicrit.algorithms.sugeno import Sugeno
from multicrit.errors import MulticritError

MEMBERSHIPS = ["gaussian", "bell"]
JANGS_START = Sugeno(
    premises=np.tile([[0.425606, 0.444045, 2], [1.313696, 0.444045, 2]], (4, 1, 1)),
    terms=np.argwhere(np.ones((2, 2, 2, 2))),
    consequents=np.zeros((16, 5)),
)


def known(data_dir, name):
    table = np.loadtxt(data_dir / f"known-answers/{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def rmse(model, inputs, targets):
    return np.sqrt(np.mean((model.predict(inputs) - targets) ** 2))


def wavy(count=400, noise=0.05, seed=0):
    random = np.random.default_rng(seed)
    inputs = random.uniform(-2, 2, (count, 2))
    return inputs, np.sin(2 * inputs[:, 0]) + 0.5 * inputs[:, 1] + noise * random.standard_normal(count)


def random_rules(random, membership):
    premises = random.uniform(0.6, 2, (3, 2, 2 + (membership == "bell")))
    return Sugeno(premises, random.integers(0, 2, (5, 3)), random.standard_normal((5, 4)))


def naive_memberships(rules, inputs):
    distances = (inputs[:, :, None] - rules.premises[..., 0]) / rules.premises[..., 1]
    if rules.premises.shape[2] == 2:
        return np.exp(-(distances**2) / 2)
    return 1 / (1 + np.abs(distances) ** (2 * rules.premises[..., 2]))


def naive_output(rules, inputs):
    strengths = naive_memberships(rules, inputs)[:, np.arange(inputs.shape[1]), rules.terms].prod(axis=2)
    outputs = np.column_stack([inputs, np.ones(len(inputs))]) @ rules.consequents.T
    return (strengths * outputs).sum(axis=1) / strengths.sum(axis=1)


def test_least_squares_on_chius_three_rules(data_dir):
    trips = known(data_dir, "chiu-trips")
    assert rmse(Anfis(epochs=1, ridge=0, check_share=0).fit(*trips), *trips) == pytest.approx(0.5276, abs=5e-5)


def test_first_pass_on_mackey_glass(data_dir):
    train, check = known(data_dir, "mackey-glass-train"), known(data_dir, "mackey-glass-check")
    model = Anfis(start=JANGS_START, epochs=1, ridge=0).fit(*train, check=check)
    np.testing.assert_allclose(model.curve_, [[0.00260, 0.00293]], atol=5e-6)


def test_a_grid_of_bells_is_laid_out_as_jangs():
    rules = Anfis(grid=2, membership="bell", epochs=1).fit([[0.425606] * 4, [1.313696] * 4], [0, 1]).rules_
    np.testing.assert_allclose(rules.premises, JANGS_START.premises)
    np.testing.assert_array_equal(rules.terms, JANGS_START.terms)


def test_training_from_jangs_start_on_mackey_glass(data_dir):
    train, check = known(data_dir, "mackey-glass-train"), known(data_dir, "mackey-glass-check")
    model = Anfis(start=JANGS_START, epochs=100, ridge=0, check_share=0).fit(*train)
    assert rmse(model, *check) / check[1].std() <= 0.010


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(MEMBERSHIPS))
def test_output_and_memberships_follow_the_formulas(seed, membership):
    random = np.random.default_rng(seed)
    rules, inputs = random_rules(random, membership), random.uniform(0, 3, (20, 3))
    np.testing.assert_allclose(rules.predict(inputs), naive_output(rules, inputs))
    np.testing.assert_allclose(rules.memberships(inputs), naive_memberships(rules, inputs))


@pytest.mark.parametrize("membership", MEMBERSHIPS)
def test_gradient_agrees_with_finite_differences(membership):
    random = np.random.default_rng(0)
    rules, targets = random_rules(random, membership), random.standard_normal(60)
    inputs = np.vstack([random.uniform(0, 3, (20, 3)), rules.prototypes()])[random.integers(0, 25, 60)]

    def loss(where, step):
        premises = rules.premises.copy()
        premises[where] = premises[where] + step if where[2] == 0 else premises[where] * np.exp(step)
        return ((naive_output(replace(rules, premises=premises), inputs) - targets) ** 2).sum() / 2

    examples = Examples.of(inputs, targets)
    error, gradient = error_and_gradient(rules, rules.firing(examples.inputs), examples)
    expected = [(loss(where, 1e-6) - loss(where, -1e-6)) / 2e-6 for where in np.ndindex(gradient.shape)]
    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-6)
    assert error == pytest.approx(rmse(rules, inputs, targets))


@pytest.mark.parametrize("membership", MEMBERSHIPS)
def test_premise_steps_beat_least_squares_alone(membership):
    trained, untrained = (Anfis(membership=membership, epochs=epochs).fit(*wavy()) for epochs in (50, 1))
    assert rmse(trained, *wavy(seed=1)) < min(0.065, 0.9 * rmse(untrained, *wavy(seed=1)))


def test_the_checking_set_picks_the_epoch():
    check = wavy(noise=0, seed=1)
    model = Anfis(ridge=1e-4, epochs=40, patience=5).fit(*wavy(60, noise=0.5), check=check)
    assert len(model.curve_) == model.curve_[:, 1].argmin() + 6
    assert rmse(model, *check) == pytest.approx(model.curve_[:, 1].min())


@pytest.mark.parametrize("membership", MEMBERSHIPS)
def test_far_from_every_rule_a_rule_still_answers(membership):
    model = Anfis(membership=membership, epochs=3).fit(*wavy())
    far = np.array([[1e3, -1e3], [1e200, 0], [-1e200, 1e200]])
    np.testing.assert_allclose(model.rules_.firing(far).sum(axis=1), 1)
    assert np.isfinite(model.predict(far)).all()


def test_a_blank_is_read_from_the_columns_that_move_with_it():
    first = np.linspace(1, 5, 200)
    model = Anfis().fit(np.column_stack([first, np.where(np.arange(200) % 3, 2 * first, np.nan)]), 3 * first)
    np.testing.assert_allclose(model.predict([[4, np.nan], [np.nan, 8], [np.nan, np.nan]]), [12, 12, 9], atol=0.1)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(1, 40), st.integers(1, 4), st.integers(1, 3), st.sampled_from([0, 0.5, 1]), st.sampled_from(MEMBERSHIPS)
)
def test_tiny_constant_and_blank_data_give_sound_answers(rows, columns, levels, blank_share, membership):
    random = np.random.default_rng(rows)
    inputs = random.integers(0, levels, (rows, columns)) + 0.1
    inputs[random.random(inputs.shape) < blank_share] = np.nan
    targets = random.integers(1, 6, rows)
    predicted = Anfis(membership=membership, epochs=5).fit(inputs, targets).predict(inputs)
    assert np.mean((predicted - targets) ** 2) <= 1.5 * targets.var() + 1e-9


def test_units_do_not_matter():
    inputs, targets = wavy()
    plain = Anfis(epochs=8).fit(inputs, targets).predict(inputs)
    rescaled = inputs * [1000, 0.01] + 50
    np.testing.assert_allclose(Anfis(epochs=8).fit(rescaled, 7 * targets).predict(rescaled), 7 * plain, atol=1e-4)


def test_works_inside_scikit_learn():
    assert is_regressor(Anfis())
    assert clone(Anfis(radius=0.3)).radius == 0.3
    search = GridSearchCV(make_pipeline(StandardScaler(), Anfis(epochs=5)), {"anfis__max_rules": [1, 8]}, cv=2)
    assert search.fit(*wavy()).best_params_ == {"anfis__max_rules": 8}
    assert search.score(*wavy(seed=1)) > 0.95


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Anfis().predict([[1]]), "Call fit"),
        (lambda: Anfis(membership="triangle").fit(*wavy()), "'gaussian' or 'bell'"),
        (lambda: Anfis(grid=3).fit(np.ones((5, 30)), np.ones(5)), "over the limit"),
        (lambda: Anfis().fit([[1], [2]], [1, np.nan]), "finite number"),
        (lambda: Anfis().fit([[np.inf]], [1]), "infinite"),
        (lambda: Anfis().fit([["good"]], [1]), "only numbers"),
        (lambda: Anfis(epochs=1).fit(*wavy()).predict([[1, 2, 3]]), r"\(rows, 2\)"),
        (lambda: Anfis().set_params(radios=1), "no setting 'radios'"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(MulticritError, match=message):
        misuse()
