"""How much each criterion counts: its slope in a regression of the overall rating, as a share of all the slopes."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from multicrit.algorithms.incomplete_regression import IncompleteRegression, Normal, RandomSlopes
from multicrit.compute import Array
from multicrit.data.table import Pairs, Rows, Table, row_totals
from multicrit.errors import unknown
from multicrit.explaining.site import Site

LEVEL = 0.95  # of every interval of importance and of the scorecard
Source = Literal["reviews", "model"]

_DRAWS = 2000
_MOST_REVIEWS = 20_000  # of one user or item, and of those that a model's own weights are averaged over
_GROUP_CELLS = 1 << 15  # users or items × columns², in learning how far they differ


@dataclass(frozen=True)
class _Regression:
    """The whole data's, on the `columns` that vary, less their `centre` and over their `unit`."""

    columns: Array
    centre: Array
    unit: Array
    whole: IncompleteRegression
    sides: dict[str, RandomSlopes] = field(default_factory=dict)

    def residuals(self, rows: Rows, row: int) -> Array:
        values = rows.values[rows.start[row] : rows.stop[row]]
        values = values[:: len(values) // _MOST_REVIEWS + 1, self.columns]
        return self.whole.residuals((values - self.centre) / self.unit)

    def difference(self, table: Table, side: str, rows: Rows) -> Normal:
        """How the slopes of one row of a side, "by_user" or "by_item", differ from the whole data's."""
        if side not in self.sides:
            every, size = getattr(table, side), len(self.columns)
            sample = np.flatnonzero(every.stop - every.start > 2)
            sample = sample[:: len(sample) * size**2 // _GROUP_CELLS + 1]
            self.sides[side] = RandomSlopes.fit([self.residuals(every, row) for row in sample.tolist()], size)
        return self.sides[side].difference(self.residuals(rows, 0))


def _regression(site: Site) -> _Regression | None:
    """None if the overall rating, or every criterion, never varies."""
    values = site.table.reviews()[2]
    values = values[~np.isnan(values[:, 0])]
    varies = np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)
    if not (varies[0] and varies[1:].any()):
        return None
    values = values[:, varies]
    centre, unit = np.nanmean(values, axis=0, dtype=float), np.nanstd(values, axis=0, dtype=float)
    return _Regression(np.flatnonzero(varies), centre, unit, IncompleteRegression.fit((values - centre) / unit))


@cache
def standard_normals(columns: int, seed: int = 0) -> Array:
    """The same draws every time, so that an interval changes only with the data."""
    half = np.random.default_rng(seed).normal(size=(_DRAWS // 2, columns))
    return np.r_[half, -half]


def interval(estimate: Array, draws: Array) -> tuple[Array, Array]:
    """The middle of the draws, widened to hold the estimate."""
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    return np.minimum(low, estimate), np.maximum(high, estimate)


def slopes(site: Site, user: Rows | None = None, item: int = -1) -> tuple[Array, Array]:
    """The overall rating's rise for one point of each criterion, never negative, and draws from its posterior.

    A user's and an item's own reviews each move the whole data's slopes as far as they bear out.
    """
    table = site.table
    found = np.zeros((1 + _DRAWS, table.n_criteria))
    if table.n_criteria and (regression := site.derived(_regression)):
        beliefs = [regression.whole.slopes]
        if user is not None:
            beliefs.append(regression.difference(table, "by_user", user))
        if item >= 0:
            beliefs.append(regression.difference(table, "by_item", table.by_item.pick(np.array([item]))))
        mean, covariance = (np.sum(part, axis=0) for part in zip(*beliefs, strict=True))
        standardised = np.vstack([mean, mean + standard_normals(len(mean)) @ np.linalg.cholesky(covariance).T])
        found[:, regression.columns[1:] - 1] = standardised.clip(0) * regression.unit[0] / regression.unit[1:]
    return found[0], found[1:]


def shares_of(site: Site, amounts: Array) -> Array:
    """Amounts (..., criteria) as shares. Where all are 0, the criteria that anyone has rated share alike."""
    rated = site.counts[1:] > 0
    amounts = np.where((amounts * rated).any(axis=-1, keepdims=True), amounts * rated, rated)
    return amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), np.finfo(float).tiny)


def weights_of(site: Site, slope: Array, draws: Array) -> tuple[Array, Array, Array]:
    """Each criterion's weight and its interval. Slopes are compared over whole scales, which may differ."""
    weight = shares_of(site, slope * site.table.span[1:])
    if not draws.any():  # the reviews cannot tell
        return weight, np.zeros_like(weight), np.ceil(weight)
    return weight, *interval(weight, shares_of(site, draws * site.table.span[1:]))


def importance(site: Site, user: int | None, item: int | None, source: Source | None = None) -> pl.DataFrame:
    """Columns criterion, weight, low, high and count, for a known user, a known item, both, or the whole data.

    A method's own weights are no estimate, so their interval is the range of those that it applies to these reviews.
    """
    if source not in (None, "reviews", "model"):
        raise unknown("source", source, ["reviews", "model"])
    table, method = site.table, site.fitted.method
    rows = None if user is None else table.by_user.pick(np.array([user]))
    if not table.n_criteria:
        weight = low = high = np.zeros(0)
    elif source == "model" or (source is None and method.states_weights(table)):
        applied = method.weights(table, _reviews_of(table, user, item))
        weight = shares_of(site, applied.mean(axis=0))
        low, high = interval(weight, shares_of(site, applied))
    else:
        site.require_reviews("measure importance from")
        weight, low, high = weights_of(site, *slopes(site, rows, -1 if item is None else item))
    columns = {"weight": weight, "low": low, "high": high, "count": _counts(site, rows, item)[1:]}
    frame = pl.DataFrame({"criterion": pl.Series(site.fitted.schema.criteria, dtype=pl.String), **columns})
    return frame.fill_nan(None).cast({"count": pl.Int64})


def _counts(site: Site, user: Rows | None, item: int | None) -> Array:
    """How many of the reviews concerned rate each column; NaN if that is not held."""
    table = site.table
    if user is None:
        return site.counts if item is None else site.fitted.method.totals(table, np.array([item]))[0][0]
    if not table.holds_reviews:
        return np.full(len(table.scales), np.nan)
    if item is None:
        return row_totals(user)[0][0]
    _, position = user.entries()
    of_others = user.values[position[user.other[position] != item]]
    return _counts(site, None, item) + (~np.isnan(of_others)).sum(axis=0)


def _reviews_of(table: Table, user: int | None, item: int | None) -> Pairs:
    if user is not None and item is not None:
        return table.pairs(np.array([user]), np.array([item]))
    if item is not None:
        users = table.by_item.other[table.by_item.start[item] : table.by_item.stop[item]]
        items = np.full(len(users), item)
    else:
        rows = table.by_user if user is None else table.by_user.pick(np.array([user]))
        users, position = rows.entries()
        users, items = users + (user or 0), rows.other[position]
    if not len(users):  # a new item, or a model that holds no reviews
        items = np.flatnonzero(table.item_count) if item is None else np.array([item])
        users = np.full(len(items), -1)
    stride = len(users) // _MOST_REVIEWS + 1
    return table.pairs(users[::stride], items[::stride])
