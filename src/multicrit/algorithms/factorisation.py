"""A Bayesian factorisation of several rating columns at once, whose priors are learnt from the data.

It is variational Bayes (Lim and Teh, 2007) with regression-based priors (Agarwal and Chen, 2009). `posteriors` gives
the model of a review. A row's biases and factors are normal around a linear function of its covariates
(`correspondence`, `priors`), so a user with few reviews starts from what people who pick the same items are like. An
item's attributes add to that (`attribute_effects`). Every pass over the ratings goes through a `Run`, and so may
happen anywhere.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.attribute_effects import AttributeEffects
from multicrit.algorithms.passes import ITEMS, USERS, Arrays, Run, total
from multicrit.algorithms.posteriors import VARIANCE, WEIGHT, Likelihood, Totals, solve_rows
from multicrit.algorithms.priors import Offsets, improve_prior
from multicrit.compute import Array
from multicrit.data.table import Rows, Table
from multicrit.progress import track

_USUAL_REVIEWS = 25.0, 50.0  # for users and for items; see `Likelihood`
_USUAL_MATCH = 0.25  # the variance of p·q that a fit starts from
_USUAL_NOISE_REVIEWS = 10
_LEAST_NOISE, _LEAST_UNIT = 1e-3, 0.02  # for columns that are constant, or copies of each other
_LOADING_DAMPING, _LOADING_STEP = 1000.0, 2.0  # EM alone moves the loadings too slowly
_FOLD_IN_STEPS = 3
_ONE_REVIEW_USERS = 4000  # of whom so many are enough to learn the prior from


class Shared(NamedTuple):
    """What all rows have in common. `size` is columns + rank, and the first axis of the priors is the side."""

    centre: Array  # (columns,): of the table's first columns, which are the ones modelled
    unit: Array  # (columns,)
    loadings: Array  # (columns, rank)
    noise: Array  # (columns, columns)
    slopes: Array  # (2, covariates, size): from a row's covariates to its prior mean
    covariance: Array  # (2, size, size): of the prior

    def likelihood(self, side: int) -> Likelihood:
        design = np.hstack([np.eye(len(self.noise)), self.loadings])
        information = design.T @ np.linalg.solve(self.noise, design)
        gauge = np.full(len(self.noise), 1 / np.sqrt(self.noise.sum()))
        return Likelihood(self.centre, self.unit, self.loadings, information, gauge, _USUAL_REVIEWS[side])

    def beliefs(self, side: int) -> tuple[Array, Likelihood]:
        """The prior's precision and the likelihood, as `solve_rows` takes them."""
        return np.linalg.inv(self.covariance[side]), self.likelihood(side)

    def bias_variance(self, side: int) -> float:
        """The prior variance of the mean of a row's biases."""
        return float(self.covariance[side, : len(self.noise), : len(self.noise)].sum()) / self.noise.size

    def prior_state(self, side: int, prior_mean: Array) -> Array:
        """The state of rows of which nothing but the prior mean (rows, size) is known."""
        columns, rank = self.loadings.shape
        state = np.zeros((len(prior_mean), columns + 3 * rank + 2), np.float32)
        state[:, : columns + rank], state[:, -2:] = prior_mean, (self.bias_variance(side), 1)
        return state

    def ratings(self, user_state: Array, item_state: Array) -> Array:
        """centre + unit × (a + b + W (p ∘ q)) for pairs of states: (pairs, columns)."""
        columns, rank = self.loadings.shape
        products = user_state[:, columns : columns + rank] * item_state[:, columns : columns + rank]
        biases = user_state[:, :columns].astype(float) + item_state[:, :columns]
        return self.centre + self.unit * (biases + products @ self.loadings.T)


class Posterior(NamedTuple):
    """All that sweeps improve."""

    shared: Shared
    effects: AttributeEffects
    states: list[Array]  # of `USERS` and of `ITEMS`


def start(run: Run, table: Table, columns: int, rank: int, item_embeddings: Array) -> tuple[Posterior, Array]:
    """Where the sweeps start for the table's first columns, and how many ratings each of those has.

    Biases start at 0, and the items' factors at their embeddings.
    """
    span = table.span[:columns]
    middle = table.low[:columns] + span / 2
    counts, sums, squares = total(run, ITEMS, partial(_moments, middle))
    mean = sums / np.maximum(counts, 1)
    unit = np.sqrt((np.maximum(squares - sums * mean, 0) + (span / 4) ** 2) / (counts + 1))
    shared = Shared(
        middle + mean,
        np.maximum(unit, _LEAST_UNIT * span),
        np.ones((columns, rank)),
        _usual_noise(columns),
        np.zeros((2, 2 + item_embeddings.shape[1], columns + rank)),
        np.stack([_usual_covariance(columns, rank)] * 2),
    )
    states = [shared.prior_state(side, np.zeros((n, 1))) for side, n in enumerate((table.n_users, table.n_items))]
    states[ITEMS][:, columns : columns + rank] = item_embeddings[:, 1 : 1 + rank] * shared.covariance[0, -1, -1] ** 0.5
    return Posterior(shared, AttributeEffects.zero(table.features, columns + rank), states), counts


def _moments(middle: Array, rows: Rows) -> Array:
    values = rows.values[rows.entries()[1], : len(middle)] - middle
    return np.stack([(~np.isnan(values)).sum(axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)])


def _usual_noise(columns: int) -> Array:
    return 0.35 * (np.eye(columns) + 1)


def _usual_covariance(columns: int, rank: int) -> Array:
    covariance = np.sqrt(_USUAL_MATCH / max(rank, 1)) * np.eye(columns + rank)
    covariance[:columns, :columns] = 0.03 * np.eye(columns) + 0.12
    return covariance


def improve(run: Run, table: Table, posterior: Posterior, covariates: list[Array], sweeps: int) -> Posterior:
    """Solve the users and then the items, so many times, and learn the shared parameters on the way.

    Most users of a real site have one review, and each would cost a whole posterior in every sweep. So all but a
    sample of them are integrated out, and are solved once at the end.
    """
    solved = [table.user_count > 1, table.item_count > 0]
    lone = np.flatnonzero(table.user_count == 1)
    solved[USERS][lone[:: len(lone) // _ONE_REVIEW_USERS + 1]] = True
    for _ in track(range(sweeps), "Factorising"):
        posterior = _sweep(run, table, posterior, covariates, solved)
    if not solved[USERS][lone].all():
        posterior.states[USERS], _ = _pass(run, USERS, posterior, covariates, table.user_count > 0)
    return posterior


def _sweep(run: Run, table: Table, posterior: Posterior, covariates: list[Array], solved: list[Array]) -> Posterior:
    shared, effects, states = posterior
    blur, usual = np.zeros_like(shared.covariance[0]), _usual_covariance(*shared.loadings.shape)
    slopes, covariance = shared.slopes.copy(), shared.covariance.copy()
    of_attributes = effects.of_items(table.features) if len(effects.ridges) else None
    for side, shift in ((USERS, None), (ITEMS, of_attributes)):
        states[side], (reviews, lower, *offsets) = _pass(run, side, posterior, covariates, solved[side], shift)
        totals = Totals(*(np.tril(lower) + np.tril(lower, -1).mT))
        blur += totals.blur
        slopes[side], covariance[side] = improve_prior(
            slopes[side], covariance[side], usual, Offsets(*offsets), totals.covariance
        )
    if of_attributes is not None:
        prior_mean = covariates[ITEMS] @ shared.slopes[ITEMS] + of_attributes
        columns, variance = len(shared.noise), shared.bias_variance(ITEMS)
        learnt = solved[ITEMS] * np.clip(1 - states[ITEMS][:, VARIANCE] / variance, 0, 1)
        bias = (np.arange(len(usual)) < columns) / (columns * np.sqrt(variance))
        effects = effects.improved(table.features, states[ITEMS][:, : len(usual)] - prior_mean, learnt, bias)
    shared = _improve_likelihood(shared, int(reviews), totals, blur)._replace(slopes=slopes, covariance=covariance)
    return Posterior(shared, effects, states)


def _pass(
    run: Run, side: int, posterior: Posterior, covariates: list[Array], solved: Array, shift: Array | None = None
) -> tuple[Array, Arrays]:
    """One side's new states and their statistics. `shift` adds to the prior means."""
    own = posterior.states[side], covariates[side], solved, *(() if shift is None else (shift,))
    (state,), statistics = run(side, partial(_solve, posterior.shared, side), own, (posterior.states[1 - side],))
    return state, statistics


def _solve(shared: Shared, side: int, rows: Rows, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    """A row that is not solved keeps its prior. What that leaves unknown is noise to the other side: it weighs less."""
    old, covariates, solved, *shift = own
    prior_mean, counts = sum(shift, covariates @ shared.slopes[side]), rows.stop - rows.start
    state, size = shared.prior_state(side, prior_mean), prior_mean.shape[1]
    state[counts > 0, WEIGHT] = 1 / (1 + shared.bias_variance(side) / shared.noise.mean())
    new, prior_mean = old[solved], prior_mean[solved]
    told, totals = solve_rows(rows.pick(solved), new, other[0], prior_mean, *shared.beliefs(side))
    state[solved] = new
    offsets = Offsets.of(covariates[solved].astype(float), new[:, :size] - prior_mean, told, counts[solved])
    return (state,), (counts.sum(), totals, *offsets)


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


def fold_in(
    rows: Rows, state: Array, other_state: Array, prior_mean: Array, beliefs: tuple[Array, Likelihood]
) -> Array:
    """Take some rows' prior `state` to their posterior, from their reviews alone, with everything else held still."""
    for _ in range(_FOLD_IN_STEPS):
        solve_rows(rows, state, other_state, prior_mean, *beliefs)
    return state
