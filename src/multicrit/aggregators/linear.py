"""What the linear aggregators share: reviews as a design matrix, and fitting one model for each user or item.

Every column is mapped from its scale to −½…½. Coefficients are (..., 1 + criteria), with the intercept first.
"""

from collections.abc import Callable

import numpy as np

from multicrit.compute import Array, in_parallel
from multicrit.data.table import Rows, Table
from multicrit.parts import Names, Notes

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
    terms = "".join(f" {'-' if slope < 0 else '+'} {abs(slope):.2f} × {name}" for name, slope in slopes.items())
    return Notes([f"Combined as {intercept:.2f}{terms}."], {"intercept": intercept, "slopes": slopes})
