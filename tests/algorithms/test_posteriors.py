import numba
import numpy as np
import pytest

from multicrit.algorithms import posteriors
from multicrit.algorithms.posteriors import VARIANCE, WEIGHT, Likelihood, solve_rows
from multicrit.algorithms.symmetric import invert, padded
from multicrit.data.table import group


def positive_definite(random, size):
    root = random.normal(size=(size, size))
    return root @ root.T / size + 0.3 * np.eye(size)


@pytest.mark.parametrize("size", [1, 3, 4, 9, 22])
def test_invert_reads_the_lower_triangle(size):
    matrix, work = positive_definite(np.random.default_rng(size), size), np.zeros((padded(size),) * 2)
    work[:size, :size] = np.tril(matrix)
    numba.njit(lambda *given: invert(*given))(work, size, np.zeros(padded(size)))
    assert work[:size, :size] == pytest.approx(np.linalg.inv(matrix))


def naive_posterior(values, other, old, prior_mean, prior_precision, model, noise):
    """Generalised least squares on the ratings that are given, written from the module's formulas."""
    columns, rank = model.loadings.shape
    size = columns + rank
    curvature, pull, misfit = np.zeros((size, size)), np.zeros(size), 0.0
    for review, state in zip(values, other, strict=True):
        given, weight = ~np.isnan(review), state[WEIGHT]
        if not given.any():
            continue
        design = np.hstack([np.eye(columns), model.loadings * state[columns:size]])[given]
        target = ((review - model.centre) / model.unit - state[:columns])[given]
        precision = np.linalg.inv(noise[np.ix_(given, given)])
        gauged = model.gauge @ noise[:, given] @ precision @ (target - design @ old[:size])
        misfit += weight * gauged**2 - 1 + 2 * weight * old[VARIANCE] * model.gauge.sum() ** 2
        surprise = posteriors._CAUTION * weight * old[WEIGHT] * gauged**2
        curvature += weight * design.T @ precision @ design
        curvature[columns:, columns:] += weight * surprise * np.diag(state[size : size + rank])
        pull += weight * design.T @ precision @ target
        pull[columns:] -= weight * surprise * state[size + rank : size + 2 * rank]
    weight = 1 / (1 + misfit / (model.usual_reviews + len(values)))
    covariance = np.linalg.inv(prior_precision + weight * curvature)
    mean = covariance @ (prior_precision @ prior_mean + weight * pull)
    give = np.diag(covariance * model.information)[columns:]
    lean = (covariance * model.information)[columns:, :columns].sum(axis=1)
    return np.r_[mean, give, lean, covariance[:columns, :columns].mean(), weight], covariance


@pytest.mark.parametrize(("columns", "rank"), [(1, 0), (1, 8), (3, 1), (4, 4), (5, 3), (9, 6)])
@pytest.mark.parametrize("blanks", [0, 0.4])
def test_rows_match_least_squares(columns, rank, blanks):
    random, size = np.random.default_rng(columns + rank), columns + rank
    noise, loadings = positive_definite(random, columns), random.normal(size=(columns, rank))
    design = np.hstack([np.eye(columns), loadings])
    information = design.T @ np.linalg.solve(noise, design)
    gauge = np.full(columns, noise.sum() ** -0.5)
    model = Likelihood(random.normal(size=columns), random.uniform(1, 2, columns), loadings, information, gauge, 10.0)
    state, other = (random.uniform(0.1, 0.6, (count, columns + 3 * rank + 2)).astype(np.float32) for count in (4, 12))
    row, code = np.nonzero(random.random((4, 12)) < [[0.9], [0.5], [0], [0.2]])
    values = random.normal(size=(len(row), columns)).astype(np.float32)
    values[random.random(values.shape) < blanks] = np.nan
    prior_mean, prior_precision = random.normal(size=(4, size)), positive_definite(random, size)

    old, rows = state.copy(), group(row, code.astype(np.int32), values, 4)
    _, totals = solve_rows(rows, state, other, prior_mean, prior_precision, model)

    summed = np.zeros((size, size))
    for at in range(4):
        reviews = values[row == at], other[code[row == at]]
        expected, covariance = naive_posterior(*reviews, old[at], prior_mean[at], prior_precision, model, noise)
        assert state[at] == pytest.approx(expected, rel=1e-4, abs=1e-5)
        summed += covariance * (row == at).any()
    assert totals[0] == pytest.approx(np.tril(summed), abs=1e-5)
