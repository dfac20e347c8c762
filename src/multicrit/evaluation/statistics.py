"""Confidence intervals and paired tests for the MAE and the RMSE.

One user's errors are not independent, and a repeated hold-out may score a row twice, so the unit is the user: standard
errors are cluster-robust, by the delta method. They cover the draw of users, and not that of the training rows.
"""

from typing import Literal, NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.evaluation.metrics import mean_errors

Error = Literal["rmse", "mae"]

_CONFIDENCE = 0.95


class Interval(NamedTuple):
    """An estimate, its 95% interval, and the two-sided p-value of its being 0. With one user, only the estimate."""

    value: float
    low: float
    high: float
    p: float


def error_interval(totals: Array, error: Error) -> Interval:
    """A model's error, from each user's `error_totals` (users, 3)."""
    interval = _interval(*_linearised(totals, error))
    return interval._replace(low=float(np.maximum(interval.low, 0)))


def paired_gap(totals: Array, other_totals: Array, error: Error) -> Interval:
    """How far one model's error is above another's on the same rows."""
    (value, influence), (other_value, other_influence) = _linearised(totals, error), _linearised(other_totals, error)
    return _interval(value - other_value, influence - other_influence)


def _linearised(totals: Array, error: Error) -> tuple[float, Array]:
    """The error, and to first order how far each user moves it."""
    totals = totals[totals[:, 0] > 0]
    count, absolute, squared = totals.T
    mae, rmse = map(float, mean_errors(totals.sum(axis=0)))
    if error == "mae":
        return mae, (absolute - mae * count) / count.sum()
    return rmse, (squared - rmse**2 * count) / count.sum() / (2 * rmse or 1)


def _interval(value: float, influence: Array) -> Interval:
    from scipy.special import stdtr, stdtrit

    freedom = len(influence) - 1
    if freedom < 1:
        return Interval(value, np.nan, np.nan, np.nan)
    spread = float(np.sqrt((influence**2).sum() * len(influence) / freedom))
    margin = float(stdtrit(freedom, (1 + _CONFIDENCE) / 2)) * spread
    p = 2 * stdtr(freedom, -abs(value) / spread) if spread else value == 0
    return Interval(value, value - margin, value + margin, float(p))


def holm(p_values: Array) -> Array:
    """Holm's adjustment, which keeps the chance of any false finding among these tests at the stated level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
