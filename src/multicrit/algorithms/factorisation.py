"""A Bayesian factorisation of several rating columns at once, whose priors are learnt from the data.

`posteriors` gives the model of a review. A row's biases and factors are normal around a linear function of its
surroundings (`traits`, `priors`), so a user with few reviews starts from what people who pick the same items are like.
Every pass over the ratings goes through a `Run`, and so may happen anywhere.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.passes import ITEMS, USERS, Arrays, Run, total
from multicrit.algorithms.posteriors import Likelihood, Totals, solve_rows
from multicrit.algorithms.priors import Offsets, improve_prior
from multicrit.algorithms.traits import surroundings
from multicrit.compute import Array
from multicrit.data.table import Rows

_USUAL_REVIEWS = 25.0, 50.0  # for users and for items; see `Likelihood`
_USUAL_MATCH = 0.25  # the variance of p·q that a fit starts from
_USUAL_NOISE_REVIEWS = 10
_LEAST_NOISE, _LEAST_UNIT = 1e-3, 0.02  # for columns that are constant, or copies of each other
_LOADING_DAMPING, _LOADING_STEP = 1000.0, 2.0  # EM alone moves the loadings too slowly
_FOLD_IN_STEPS = 3


class Shared(NamedTuple):
    """What all rows have in common. `size` is columns + rank, and the first axis of the priors is the side."""

    centre: Array  # (columns,): of the table's first columns, which are the ones modelled
    unit: Array  # (columns,)
    loadings: Array  # (columns, rank)
    noise: Array  # (columns, columns)
    slopes: Array  # (2, surroundings, size): from a row's surroundings to its prior mean
    covariance: Array  # (2, size, size): of the prior

    def likelihood(self, side: int) -> Likelihood:
        design = np.hstack([np.eye(len(self.noise)), self.loadings])
        information = design.T @ np.linalg.solve(self.noise, design)
        gauge = np.full(len(self.noise), 1 / np.sqrt(self.noise.sum()))
        return Likelihood(self.centre, self.unit, self.loadings, information, gauge, _USUAL_REVIEWS[side])

    def prior_state(self, side: int, prior_mean: Array) -> Array:
        """The state of rows of which nothing but the prior mean (rows, size) is known."""
        columns, rank = self.loadings.shape
        state = np.zeros((len(prior_mean), columns + 3 * rank + 2), np.float32)
        state[:, : columns + rank], state[:, -2:] = prior_mean, (self.covariance[side, :columns, :columns].mean(), 1)
        return state

    def terms(self, user_state: Array, item_state: Array) -> Array:
        """a, b and W (p ∘ q) for pairs of states: (3, columns, pairs). Their sum is the standardised ratings."""
        columns, rank = self.loadings.shape
        products = user_state[:, columns : columns + rank] * item_state[:, columns : columns + rank]
        return np.stack([user_state[:, :columns].T, item_state[:, :columns].T, self.loadings @ products.T])


def start(run: Run, low: Array, span: Array, rank: int, traits: list[Array]) -> tuple[Shared, list[Array], Array]:
    """The shared parameters and both sides' states before any sweep, and how many ratings each column has.

    `low` and `span` give each modelled column's scale. Biases start at 0, and the items' factors at their traits.
    """
    columns, middle = len(low), low + span / 2
    counts, sums, squares = total(run, ITEMS, partial(_moments, middle))
    mean = sums / np.maximum(counts, 1)
    unit = np.sqrt((np.maximum(squares - sums * mean, 0) + (span / 4) ** 2) / (counts + 1))
    shared = Shared(
        middle + mean,
        np.maximum(unit, _LEAST_UNIT * span),
        np.ones((columns, rank)),
        _usual_noise(columns),
        np.zeros((2, 2 + traits[ITEMS].shape[1], columns + rank)),
        np.stack([_usual_covariance(columns, rank)] * 2),
    )
    states = [shared.prior_state(side, np.zeros((len(traits[side]), 1), np.float32)) for side in (USERS, ITEMS)]
    states[ITEMS][:, columns : columns + rank] = traits[ITEMS][:, 1 : 1 + rank] * shared.covariance[0, -1, -1] ** 0.5
    return shared, states, counts


def _moments(middle: Array, rows: Rows) -> Array:
    values = rows.values[rows.entries()[1], : len(middle)] - middle
    return np.stack([(~np.isnan(values)).sum(axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)])


def _usual_noise(columns: int) -> Array:
    return 0.35 * (np.eye(columns) + 1)


def _usual_covariance(columns: int, rank: int) -> Array:
    covariance = np.sqrt(_USUAL_MATCH / max(rank, 1)) * np.eye(columns + rank)
    covariance[:columns, :columns] = 0.03 * np.eye(columns) + 0.12
    return covariance


def sweep(run: Run, shared: Shared, states: list[Array], traits: list[Array]) -> Shared:
    """Solve the users and then the items, replacing `states`, and return better shared parameters."""
    blur, usual = np.zeros_like(shared.covariance[0]), _usual_covariance(*shared.loadings.shape)
    slopes, covariance = shared.slopes.copy(), shared.covariance.copy()
    for side in (USERS, ITEMS):
        other = states[1 - side], traits[1 - side]
        step = partial(_solve, slopes[side], np.linalg.inv(covariance[side]), shared.likelihood(side))
        (states[side],), (reviews, lower, *offsets) = run(side, step, (states[side],), other)
        totals = Totals(*(np.tril(lower) + np.tril(lower, -1).mT))
        blur += totals.blur
        slopes[side], covariance[side] = improve_prior(
            slopes[side], covariance[side], usual, Offsets(*offsets), totals.covariance
        )
    return _improve_likelihood(shared, int(reviews), totals, blur)._replace(slopes=slopes, covariance=covariance)


def _solve(
    slopes: Array, precision: Array, likelihood: Likelihood, rows: Rows, own: Arrays, other: Arrays
) -> tuple[Arrays, Arrays]:
    """The step of a sweep: `own` is (state,), and `other` is (state, traits)."""
    around = surroundings(rows, other[1]).astype(float)
    prior_mean, state, counts = around @ slopes, own[0].copy(), rows.stop - rows.start
    told, totals = solve_rows(rows, state, other[0], prior_mean, precision, likelihood)
    return (state,), (counts.sum(), totals, *Offsets.of(around, state[:, : len(precision)] - prior_mean, told, counts))


def _improve_likelihood(shared: Shared, reviews: int, totals: Totals, blur: Array) -> Shared:
    """One EM step for the noise and the loadings."""
    columns, rank = shared.loadings.shape
    design = np.hstack([np.eye(columns), shared.loadings])
    scatter = totals.scatter[:columns, :columns] + design @ blur @ design.T
    scatter += shared.noise @ totals.unseen[:columns, :columns] @ shared.noise
    noise = (scatter + _USUAL_NOISE_REVIEWS * _usual_noise(columns)) / (reviews + _USUAL_NOISE_REVIEWS)
    noise += _LEAST_NOISE * np.eye(columns)
    if columns == 1:  # the priors already give the factors their sizes
        return shared._replace(noise=noise)
    gradient = (totals.scatter[:columns] - design @ blur)[:, columns:]
    curvature = (totals.scatter + blur)[columns:, columns:] + _LOADING_DAMPING * np.eye(rank)
    loadings = shared.loadings + _LOADING_STEP * np.linalg.solve(curvature, gradient.T).T
    return shared._replace(noise=noise, loadings=loadings)


def fold_in(shared: Shared, side: int, rows: Rows, around: Array, other_state: Array) -> Array:
    """The states of rows with these surroundings, from their reviews alone, with everything else held still."""
    prior_mean = around @ shared.slopes[side]
    state, likelihood = shared.prior_state(side, prior_mean), shared.likelihood(side)
    precision = np.linalg.inv(shared.covariance[side])
    for _ in range(_FOLD_IN_STEPS):
        solve_rows(rows, state, other_state, prior_mean, precision, likelihood)
    return state
