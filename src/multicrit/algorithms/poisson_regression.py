"""Poisson regression with a normal prior and lower bounds, by projected Newton steps (Bertsekas, 1982)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array

_MOST_STEPS, _MOST_HALVINGS = 40, 30
_ENOUGH_GAIN = 0.5  # in log-likelihood


class Observations(NamedTuple):
    """events ~ Poisson(exposure × exp(weights[span] · design)); the other weights do not concern these."""

    span: slice
    design: Array  # (weights in the span, observations)
    exposure: Array
    events: Array


def poisson_regression(groups: Sequence[Observations], mean: Array, precision: Array, floor: Array) -> Array:
    """The most probable weights that are not below `floor`, under a prior with this mean and precision."""
    observed = np.zeros_like(mean)
    for group in groups:
        observed[group.span] += group.design @ group.events

    def rates_and_loss(weights: Array) -> tuple[list[Array], float]:
        logs = (weights[one.span].astype(one.design.dtype) @ one.design for one in groups)
        rates = [one.exposure * np.exp(log.clip(-40, 20)) for one, log in zip(groups, logs, strict=True)]
        penalty = (weights - mean) @ precision @ (weights - mean) / 2
        return rates, sum(rate.sum(dtype=float) for rate in rates) - observed @ weights + penalty

    weights = mean.copy()
    rates, loss = rates_and_loss(weights)
    for _ in range(_MOST_STEPS):
        slope, curvature = observed - precision @ (weights - mean), precision.copy()
        for group, rate in zip(groups, rates, strict=True):
            weighted = group.design * np.sqrt(rate)
            slope[group.span] -= group.design @ rate
            curvature[group.span, group.span] += weighted @ weighted.T
        step = _newton_step(curvature, slope, at_floor=weights <= floor)
        if slope @ step < _ENOUGH_GAIN:
            break
        for halvings in range(_MOST_HALVINGS):
            tried = np.maximum(weights + step / 2**halvings, floor)
            if (found := rates_and_loss(tried))[1] <= loss:
                weights, (rates, loss) = tried, found
                break
        else:
            break
    return weights


def _newton_step(curvature: Array, slope: Array, at_floor: Array) -> Array:
    """The step, with each weight held still that is at its floor and would go lower."""
    free = ~(at_floor & (slope < 0))
    while True:
        step = np.zeros_like(slope)
        step[free] = np.linalg.solve(curvature[free][:, free], slope[free])
        if not (sinking := at_floor & (step < 0)).any():
            return step
        free &= ~sinking
