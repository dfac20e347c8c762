import numpy as np
import pytest
from scipy.optimize import minimize

from multicrit.algorithms.poisson_regression import Observations, poisson_regression


@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_optimum_within_the_bounds(seed):
    random, planted = np.random.default_rng(seed), np.array([0.5, -0.4, 0.3, -0.6])
    groups = []
    for span in (slice(0, 3), slice(1, 4)):
        design, exposure = random.normal(size=(3, 3000)), random.uniform(0.5, 2, 3000)
        groups.append(Observations(span, design, exposure, random.poisson(exposure * np.exp(planted[span] @ design))))
    mean, precision, floor = np.full(4, 0.1), 5 * np.eye(4), np.array([0, 0, -np.inf, -np.inf])

    def loss(weights):
        logs = [(one, weights[one.span] @ one.design) for one in groups]
        misfit = sum(one.exposure @ np.exp(log) - one.events @ log for one, log in logs)
        return misfit + (weights - mean) @ precision @ (weights - mean) / 2

    best = minimize(loss, mean, bounds=[(low, None) for low in floor]).x
    found = poisson_regression(groups, mean, precision, floor)
    assert found == pytest.approx(best, abs=0.01)
    assert found[1] == 0
