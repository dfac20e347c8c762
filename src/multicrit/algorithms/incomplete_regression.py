"""Linear regression whose columns have blanks, by maximum likelihood under one multivariate normal.

Little, "Regression with missing X's: a review" (1992). The covariance is found by Fisher scoring (Hartley and Hocking,
1971), whose information matrix also gives the slopes' uncertainty. Columns are standardised, and the first is the
response.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_PRIOR_ROWS = 2.0  # imaginary complete rows of unrelated columns, which keep the covariance invertible
_SLOPE_PRIOR = 0.3  # the standard deviation of a slope about 0, before any row is seen
_GROUP_PRIOR = 0.15  # the same for a group's difference from the whole
_PRIOR_GROUPS = 2  # what that prior is worth
_MOST_ROWS, _MOST_CELLS = 200_000, 1 << 22
_ROUNDS = 40
_CONVERGED = 1e-3  # a gain in log-likelihood


class Normal(NamedTuple):
    """What is believed of some slopes."""

    mean: Array
    covariance: Array


class _Patterns(NamedTuple):
    """For each pattern of blanks: the columns given, and its rows' count, sums and sums of products."""

    given: Array
    rows: Array
    sums: Array
    products: Array

    @classmethod
    def of(cls, rows: Array, first: Array, pattern: Array) -> _Patterns:
        count, size = np.bincount(pattern), rows.shape[1]
        blocks = np.split(np.nan_to_num(rows[np.argsort(pattern, kind="stable")]), np.cumsum(count)[:-1])
        return cls(
            np.r_[~np.isnan(rows[first]), np.ones((1, size), bool)],
            np.r_[count, _PRIOR_ROWS],
            np.array([*(block.sum(axis=0) for block in blocks), np.zeros(size)]),
            np.array([*(block.T @ block for block in blocks), _PRIOR_ROWS * np.eye(size)]),
        )

    def profile(self, covariance: Array) -> tuple[float, Array, Array]:
        """The log-likelihood under a covariance and its best mean, that mean, and the gradient by the covariance."""
        if np.linalg.eigvalsh(covariance)[0] <= 0:
            return -np.inf, self.sums[-1], covariance
        precisions = _precisions(covariance, self.given)
        total = np.tensordot(self.rows, precisions, 1)
        mean = np.linalg.solve(total, np.einsum("pij,pj->i", precisions, self.sums))
        cross = (self.sums - self.rows[:, None] * mean / 2)[:, :, None] * mean
        scaled = precisions @ (self.products - cross - cross.mT)
        volume = self.rows @ np.linalg.slogdet(_padded(covariance, self.given))[1]
        return -(volume + np.einsum("pii->", scaled)) / 2, mean, ((scaled @ precisions).sum(axis=0) - total) / 2

    def steps(self, covariance: Array, gradients: Array) -> Array:
        """The inverse of the expected information about the covariance, times each symmetric gradient (n, d, d)."""
        i, j = np.triu_indices(len(covariance))
        place = np.zeros(covariance.shape, int)
        place[i, j] = place[j, i] = np.arange(len(i))
        entries = _precisions(covariance, self.given)[:, i, j]
        pairs = entries.T @ (entries * self.rows[:, None])
        information = pairs[place[i][:, i], place[j][:, j]] + pairs[place[i][:, j], place[j][:, i]]
        steps = np.zeros_like(gradients)
        steps[:, i, j] = np.linalg.solve(information, 2 * gradients[:, i, j].T).T
        return steps + steps.mT


def _blank_patterns(rows: Array) -> tuple[Array, Array]:
    """Where each pattern of blanks first occurs, and each row's pattern. There are at most 63 columns."""
    return np.unique(np.isnan(rows) @ (1 << np.arange(rows.shape[1])), return_index=True, return_inverse=True)[1:]


def _padded(covariance: Array, given: Array) -> Array:
    return np.where(given[:, :, None] & given[:, None, :], covariance, np.eye(len(covariance)))


def _precisions(covariance: Array, given: Array) -> Array:
    """For each pattern, the inverse covariance of its given columns, with zeros for the blank ones."""
    return np.linalg.inv(_padded(covariance, given)) * given[:, :, None]


def _whitened(centred: Array, precisions: Array, pattern: Array) -> Array:
    """Each row times its pattern's precision."""
    return np.einsum("nij,nj->ni", precisions[pattern], np.nan_to_num(centred))


def most_likely(patterns: _Patterns) -> tuple[Array, Array]:
    """The mean and the covariance."""
    covariance = np.eye(patterns.given.shape[1])
    likelihood, mean, gradient = patterns.profile(covariance)
    for _ in range(_ROUNDS):
        (step,) = patterns.steps(covariance, gradient[None])
        while (trial := patterns.profile(covariance + step))[0] < likelihood:
            step /= 2
        gain, covariance = trial[0] - likelihood, covariance + step
        likelihood, mean, gradient = trial
        if gain < _CONVERGED:
            break
    return mean, covariance


class IncompleteRegression(NamedTuple):
    """The columns' `mean` and `covariance`, and the posterior of the first column's `slopes` on the others."""

    mean: Array
    covariance: Array
    slopes: Normal

    @classmethod
    def fit(cls, rows: Array) -> IncompleteRegression:
        """From rows (n, d) in which NaN is a blank. Past a budget, it takes evenly spaced rows."""
        cells = rows.shape[1] ** 2
        rows = rows[:: len(rows) // min(_MOST_ROWS, 4 * _MOST_CELLS // cells) + 1]
        while len((found := _blank_patterns(rows))[0]) * cells > _MOST_CELLS:
            rows = rows[::2]
        patterns, pattern = _Patterns.of(rows, *found), found[1]
        mean, covariance = most_likely(patterns)

        # The delta method: a change D of the covariance moves the slopes by `solving` D `residual`.
        solving = np.pad(np.linalg.inv(covariance[1:, 1:]), ((0, 0), (1, 0)))
        slopes = solving @ covariance[0]
        residual = np.r_[1, -slopes]
        gradients = solving[:, :, None] * residual
        steps = patterns.steps(covariance, (gradients + gradients.mT) / 2)
        doubt = solving @ (steps @ residual).T

        # Ratings are not normal, so each slope takes its sandwich variance (White, 1982) where that is larger.
        precisions = _precisions(covariance, patterns.given)
        whitened = _whitened(rows - mean, precisions, pattern)
        influences = (
            ((whitened @ step) * whitened).sum(axis=1) - np.tensordot(precisions, step)[pattern] for step in steps
        )
        sandwich = np.array([influence @ influence / 4 for influence in influences])
        widening = np.sqrt(np.maximum(sandwich / doubt.diagonal(), 1))
        information = np.linalg.inv(doubt * widening * widening[:, None])
        posterior = np.linalg.inv(information + np.eye(len(slopes)) / _SLOPE_PRIOR**2)
        return cls(mean, covariance, Normal(posterior @ information @ slopes, posterior))

    def residuals(self, rows: Array) -> Array:
        """Rows of (residual, 1, the other columns), for fitting a group's difference from the whole by least squares.

        A blank takes its expected value, and a row counts for less by the variance that blanks add (Dagenais, 1973).
        """
        centred = (rows - self.mean)[~np.isnan(rows[:, 0])]
        first, pattern = _blank_patterns(centred)
        precisions = _precisions(self.covariance[1:, 1:], ~np.isnan(centred[first, 1:]))
        filled = _whitened(centred[:, 1:], precisions, pattern) @ self.covariance[1:, 1:]
        variance = self.covariance[0, 0] - precisions @ self.covariance[0, 1:] @ self.covariance[0, 1:]
        design = np.c_[centred[:, 0] - filled @ self.slopes.mean, np.ones(len(filled)), filled]
        return design / np.sqrt(variance)[pattern, None]


class RandomSlopes(NamedTuple):
    """How groups' intercepts and slopes differ from the whole's: a mixed model (Laird and Ware, 1982).

    A group is given as its `IncompleteRegression.residuals`.
    """

    between: Array  # the covariance of groups' differences
    noise: float

    @classmethod
    def fit(cls, groups: Sequence[Array], size: int) -> RandomSlopes:
        """By expectation-maximisation; `size` counts the intercept and the slopes."""
        prior = _GROUP_PRIOR**2 * np.eye(size)
        products = np.array([group.T @ group for group in groups]).reshape(-1, size + 1, size + 1)
        model, rows = cls(prior, 1.0), sum(map(len, groups))
        for _ in range(_ROUNDS):
            mean, covariance = model._posteriors(products)
            moments = mean[:, :, None] * mean[:, None, :] + covariance
            left = (
                products[:, 0, 0].sum() - 2 * np.vdot(mean, products[:, 0, 1:]) + np.vdot(products[:, 1:, 1:], moments)
            )
            between = (moments.sum(axis=0) + _PRIOR_GROUPS * prior) / (len(groups) + _PRIOR_GROUPS)
            model = cls(between, (left + size) / (rows + size))
        return model

    def _posteriors(self, products: Array) -> Normal:
        covariance = np.linalg.inv(np.linalg.inv(self.between) + products[..., 1:, 1:] / self.noise)
        return Normal(np.matvec(covariance, products[..., 0, 1:]) / self.noise, covariance)

    def difference(self, group: Array) -> Normal:
        """The posterior of one group's slopes less the whole's."""
        mean, covariance = self._posteriors(group.T @ group)
        return Normal(mean[1:], covariance[1:, 1:])
