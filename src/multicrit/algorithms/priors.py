"""Learning one side's prior from its posteriors (empirical Bayes).

A row's biases and factors are normal around  covariates @ slopes,  with one covariance for all rows.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_STEP = 0.45  # both sides' slopes answer to the same errors at once, so each takes under half a Newton step
_LEAST_CURVATURE = 0.02
_ACTIVITY_SCALE = 3.0  # the two activity features may have larger slopes than an axis
# Bounded above, since factors whose slopes are once shrunk to nothing on both sides never recover.
_RIDGES = np.geomspace(3, 60, 5)
_USUAL_ROWS = 10
_PATIENCE = 0.4  # 1 is an EM step for the covariance, and 0 is MacKay's faster and rasher one


class Offsets(NamedTuple):
    """Sums over rows about their offsets, posterior mean − prior mean."""

    rows: Array  # (): how many have reviews
    grams: Array  # (2, covariates, covariates): weighted by how much the reviews told, and by their count
    pull: Array  # (covariates, size)
    scatter: Array  # (size, size)

    @classmethod
    def of(cls, covariates: Array, offsets: Array, told: Array, counts: Array) -> Offsets:
        """Of rows that have reviews."""
        grams = np.stack([(covariates.T * weight) @ covariates for weight in (told + 1e-9, counts)])
        return cls(np.array(len(counts)), grams, covariates.T @ offsets, offsets.T @ offsets)


def improve_prior(
    slopes: Array, covariance: Array, usual: Array, offsets: Offsets, posterior_covariance: Array
) -> tuple[Array, Array]:
    """New slopes by a Newton step on the evidence, and a new covariance, drawn a little toward `usual`.

    The slopes are found along axes on which the prior is white and the summed posterior covariance is diagonal.
    """
    rows = int(offsets.rows)
    if not rows:
        return slopes, covariance
    root = np.linalg.cholesky(covariance)
    inverse_root = np.linalg.inv(root)
    left, axes = np.linalg.eigh(inverse_root @ posterior_covariance @ inverse_root.T / rows)
    to_axes, from_axes = inverse_root.T @ axes, axes.T @ root.T
    learnt, current = np.clip(1 - left, 1e-3, 1), slopes @ to_axes
    gram = rows * (offsets.grams / offsets.grams[:, :1, :1]).mean(axis=0)
    best = _ridge(gram, learnt, offsets.pull @ to_axes + gram @ current * learnt)
    slopes = (current + _STEP * learnt / (learnt + _LEAST_CURVATURE) * (best - current)) @ from_axes
    scale = 1 / np.sqrt(learnt + _PATIENCE * left)
    white = (to_axes.T @ offsets.scatter @ to_axes + np.diag(_PATIENCE * rows * left)) * np.outer(scale, scale)
    return slopes, (from_axes.T @ white @ from_axes + _USUAL_ROWS * usual) / (rows + _USUAL_ROWS)


def _ridge(gram: Array, learnt: Array, target: Array) -> Array:
    """Solve  (learnt × gram + ridge) slopes = target  on each axis, averaged over ridges by their evidence.

    The first slope is an intercept, and is not shrunk.
    """
    mean = gram[0] / gram[0, 0]
    scale = np.r_[_ACTIVITY_SCALE, _ACTIVITY_SCALE, np.ones(len(gram) - 3)][:, None]
    values, axes = np.linalg.eigh((gram - np.outer(mean, gram[0]))[1:, 1:] * scale * scale.T)
    signal = axes.T @ ((target - np.outer(mean, target[0]))[1:] * scale)
    precision = np.maximum(values, 0)[:, None] * learnt + _RIDGES[:, None, None]
    evidence = (signal**2 / precision - np.log(precision / _RIDGES[:, None, None])).sum(axis=1) / 2
    belief = np.exp(evidence - evidence.max(axis=0))
    slopes = axes @ (signal * (belief[:, None] / precision).sum(axis=0) / belief.sum(axis=0)) * scale
    return np.vstack([target[0] / (gram[0, 0] * learnt) - mean[1:] @ slopes, slopes])
