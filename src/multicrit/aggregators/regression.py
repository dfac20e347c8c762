"""The overall rating as a least-squares linear function of the criteria.

Every column is mapped from its scale to −½…½. Coefficients are (..., 1 + criteria), with the intercept first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from multicrit.aggregators.base import Aggregator
from multicrit.algorithms.passes import ITEMS, USERS, Run, each_row, total
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Pairs, Rows, Table
from multicrit.parts import Amount, InPasses, Names, Notes, Stored

_RIDGE = 1e-6

_ROWS_A_BLOCK = 1024


def _centred(table: Table, values: Array, columns: slice) -> Array:
    return (values - table.low[columns]) / table.span[columns] - 0.5


def features(table: Table, criteria: Array) -> Array:
    """A column of ones and the criteria. A blank counts as the mean of the review's other criteria."""
    design = np.ones((len(criteria), 1 + table.n_criteria))
    design[:, 1:] = _centred(table, criteria, slice(1, None))
    blank = np.isnan(design)
    return np.where(blank, np.nanmean(design[:, 1:], axis=1, keepdims=True), design) if blank.any() else design


def examples(table: Table, values: Array) -> tuple[Array, Array, Array]:
    """Which reviews (n, 1 + criteria) have an overall rating and a criterion, and their features and targets."""
    blank = np.isnan(values)
    usable = ~blank[:, 0] & ~blank[:, 1:].all(axis=1)
    return usable, features(table, values[usable, 1:]), _centred(table, values[usable, 0], slice(0, 1))


def fit_each(table: Table, rows: Rows, solve: Callable[[Array, Array, Array], Array]) -> Array:
    """Coefficients for each row, by `solve(bounds, features, targets)`; row r's examples are at `bounds[r:r + 2]`."""

    def fit_block(first: int, last: int) -> Array:
        row, position = rows.pick(slice(first, last)).entries()
        usable, design, targets = examples(table, rows.values[position])
        return solve(np.searchsorted(row[usable], np.arange(last - first + 1)), design, targets)

    return np.concatenate([np.zeros((0, len(table.scales))), *in_parallel(fit_block, len(rows.start), _ROWS_A_BLOCK)])


def overall_from(table: Table, coefficients: Array, criteria: Array) -> Array:
    """The overall rating, on its own scale."""
    return table.low[0] + table.span[0] * ((features(table, criteria) * coefficients).sum(axis=1) + 0.5)


def formula(table: Table, coefficients: Array, names: Names) -> Notes:
    """One set of coefficients, in the user's own numbers."""
    span = np.where([scale.lower_is_better for scale in table.scales], -table.span, table.span)
    slopes = dict(zip(names.criteria, (coefficients[1:] * span[0] / span[1:]).tolist(), strict=True))
    zeros = np.array([[scale.mirror(0.0) for scale in table.scales[1:]]])
    intercept = table.scales[0].mirror(overall_from(table, coefficients, zeros).item())
    terms = "".join(
        f" {'-' if round(slope, 2) < 0 else '+'} {abs(slope):.2f} × {name}" for name, slope in slopes.items()
    )
    return Notes([f"Combined as {intercept:z.2f}{terms}."], {"intercept": intercept, "slopes": slopes})


def normal_equations(table: Table, values: Array) -> Array:
    """[XᵀX | Xᵀy] of some reviews (n, 1 + criteria). Those of several batches add up; only the scales are read."""
    _, design, targets = examples(table, values)
    return design.T @ np.column_stack([design, targets])


def _solve(equations: Array) -> Array:
    """Coefficients from normal equations (..., d, d + 1). What the reviews leave open goes to the criteria's mean."""
    size = equations.shape[-2]
    plain_mean = np.r_[0, np.full(size - 1, 1 / (size - 1))]
    equations = equations + _RIDGE * np.column_stack([np.eye(size), plain_mean])
    return np.linalg.solve(equations[..., :-1], equations[..., -1:])[..., 0]


@dataclass(eq=False)
class Regression(InPasses, Aggregator):
    """overall = a + Σ w(c) · rating(c), by least squares: one for all reviews, or one for each user or item.

    This is the aggregation function of Adomavicius and Kwon (2007). A user's or an item's regression also counts
    `prior_reviews` average reviews of the whole data, so that it exists however few reviews there are. A blank counts
    as the mean of the review's other criteria.
    """

    per: Literal["all", "user", "item"] = "all"
    prior_reviews: Amount = 20.0

    per_item = ("item_coefficients_",)
    stored = Stored(
        "regression", 1, equations="equations_", coefficients="coefficients_", item_coefficients="item_coefficients_"
    )

    def learn(self, run: Run, table: Table, seed: int) -> None:
        self.adopt(total(run, USERS, lambda rows: normal_equations(table, rows.values[rows.entries()[1]])))
        self.item_coefficients_ = each_row(run, ITEMS, partial(self.fit_rows, table)) if self.per == "item" else None

    def adopt(self, equations: Array) -> None:
        """Learn the whole data's regression from its summed `normal_equations`."""
        self.equations_, self.coefficients_ = equations, _solve(equations)

    def fit_rows(self, table: Table, rows: Rows) -> Array:
        """The coefficients (rows, 1 + criteria) of each row's reviews."""
        prior = self.prior_reviews * self.equations_ / max(self.equations_[0, 0], 1)

        def solve(bounds: Array, design: Array, targets: Array) -> Array:
            equations = np.tile(prior, (len(bounds) - 1, 1, 1))
            filled = np.flatnonzero(np.diff(bounds))
            both = np.column_stack([design, targets])
            for at, column in enumerate(design.T):
                equations[filled, at] += np.add.reduceat(column[:, None] * both, bounds[filled])
            return _solve(equations)

        return fit_each(table, rows, solve)

    def update(self, table: Table, change: Change) -> None:
        self.adopt(self.equations_ + normal_equations(table, change.after) - normal_equations(table, change.before))
        if self.item_coefficients_ is not None:
            self.item_coefficients_[change.items] = self.fit_rows(table, table.by_item.pick(change.items))

    def _coefficients(self, table: Table, pairs: Pairs) -> Array:
        if self.per == "user":
            return self.fit_rows(table, pairs.profiles.rows)[pairs.who]
        if self.item_coefficients_ is not None:
            return np.where(pairs.item[:, None] >= 0, self.item_coefficients_[pairs.item], self.coefficients_)
        return self.coefficients_[None]

    def combine(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        return overall_from(table, self._coefficients(table, pairs), criteria)

    def describe(self, table: Table, pair: Pairs, criteria: Array, names: Names) -> Notes:
        return formula(table, self._coefficients(table, pair)[0], names)
