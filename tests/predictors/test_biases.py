import numpy as np
import pytest

import multicrit as mc
from multicrit.data.scales import Scale
from multicrit.data.table import Table


def fitted(table, **settings):
    biases = mc.Biases(**settings)
    biases.fit(table, 0)
    return biases


def planted(users, items, user_spread, item_spread):
    """A third of all pairs, rated as the sum of two biases and noise of variance 1."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((users, items)) < 1 / 3)
    values = random.normal(0, user_spread, users)[user] + random.normal(0, item_spread, items)[item]
    values = (values + random.normal(size=len(user)))[:, None].astype(np.float32)
    return Table.of(user.astype(np.int32), item.astype(np.int32), values, (users, items), [Scale(-9, 9)])


def test_given_dampings_solve_the_ridge_regression():
    table = planted(40, 30, 0.5, 0.5)
    user, item, values = table.reviews()
    design = np.column_stack([np.eye(40)[user], np.eye(30)[item], np.ones(len(user))])
    expected = np.linalg.solve(design.T @ design + np.diag([3] * 40 + [7] * 30 + [0]), design.T @ values)
    biases = fitted(table, user_damping=3, item_damping=7)
    np.testing.assert_allclose(np.vstack([biases.user_, biases.item_, biases.mean_]), expected, atol=1e-3)


def test_damping_is_the_noise_over_the_variance_of_the_biases():
    biases = fitted(planted(400, 400, 0.5, 0.25))
    assert (biases.user_damping_[0], biases.item_damping_[0]) == pytest.approx((4, 16), rel=0.2)


def test_an_update_comes_close_to_a_refit(sample):
    folded = mc.Pipeline("biases").fit(sample[:8000])
    stale, refitted = folded.predict(sample)["overall"], mc.Pipeline("biases").fit(sample).predict(sample)["overall"]
    gap = (folded.update(sample[8000:]).predict(sample)["overall"] - refitted).abs().mean()
    assert gap < 0.3 * (stale - refitted).abs().mean()
