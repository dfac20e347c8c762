"""The overall rating from a user's and an item's support-vector regressions, blended."""

from dataclasses import dataclass

import numpy as np

from multicrit.aggregators.base import Aggregator
from multicrit.aggregators.regression import Regression, examples, fit_each, formula, overall_from
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Rows, Table
from multicrit.parts import Amount, Names, Notes, Share, Stored

_BLEND_SHARE = 0.15
_BLEND_PRIOR = 0.05
# A small constant column penalises the intercept more, and makes the descent converge in far fewer passes.
_INTERCEPT_SCALE = 0.3

_TOLERANCE = 1e-3


@dataclass(eq=False)
class SupportVectors(Aggregator):
    """overall = g(criteria) + a · f_user(criteria) + b · f_item(criteria), after Jannach, Karakaya and Gedikli (2012).

    g is one least-squares regression. Each f is a linear support-vector regression of what g leaves in the user's or
    the item's reviews, so that few reviews mean little change. a and b are fitted on training reviews held out from
    the f. `cost` is the usual C, and `epsilon` the error that costs nothing, as a share of the overall's scale.
    """

    cost: Amount = 0.1
    epsilon: Share = 0.025

    per_item = ("item_coefficients_",)
    stored = Stored("svr", 1, shared="shared_", item_coefficients="item_coefficients_", blend="blend_")

    def fit(self, table: Table, seed: int) -> None:
        self.shared_ = Regression()
        self.shared_.fit(table, seed)
        self.item_coefficients_ = self._fit_rows(table, table.by_item)
        self.blend_ = self._fit_blend(*table.hold_out(_BLEND_SHARE, seed))

    def _fit_rows(self, table: Table, rows: Rows) -> Array:
        scales = np.r_[_INTERCEPT_SCALE, np.ones(table.n_criteria)]

        def solve(bounds: Array, design: Array, targets: Array) -> Array:
            return scales * linear_svr(bounds, design * scales, self._left(design, targets), self.cost, self.epsilon)

        return fit_each(table, rows, solve)

    def _left(self, design: Array, targets: Array) -> Array:
        return targets - (design * self.shared_.coefficients_).sum(axis=1)

    def _fit_blend(self, rest: Table, pairs: Pairs, values: Array) -> Array:
        """Least squares for a and b, drawn toward ½ each and kept between 0 and 1."""
        usable, design, targets = examples(rest, values)
        pairs = pairs.take(usable)
        sides = self._fit_rows(rest, pairs.profiles.rows)[pairs.who], self._fit_rows(rest, rest.by_item)[pairs.item]
        moves = np.column_stack([(design * coefficients).sum(axis=1) for coefficients in sides])
        gram, pull = moves.T @ moves, moves.T @ self._left(design, targets)
        return np.linalg.solve(gram + _BLEND_PRIOR * np.eye(2), pull + _BLEND_PRIOR / 2).clip(0, 1)

    def update(self, table: Table, change: Change) -> None:
        self.shared_.update(table, change)
        self.item_coefficients_[change.items] = self._fit_rows(table, table.by_item.pick(change.items))

    def _coefficients(self, table: Table, pairs: Pairs) -> Array:
        of_user = self._fit_rows(table, pairs.profiles.rows)[pairs.who]
        of_item = (pairs.item[:, None] >= 0) * self.item_coefficients_[pairs.item]
        return self.shared_.coefficients_ + self.blend_[0] * of_user + self.blend_[1] * of_item

    def combine(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        return overall_from(table, self._coefficients(table, pairs), criteria)

    def describe(self, table: Table, pair: Pairs, criteria: Array, names: Names) -> Notes:
        return formula(table, self._coefficients(table, pair)[0], names)


def linear_svr(bounds: Array, design: Array, targets: Array, cost: float, epsilon: float, passes: int = 30) -> Array:
    """For each group g, the w that minimises ½|w|² + cost · Σ max(0, |y − w·x| − epsilon).

    It is found by coordinate descent on the dual (Ho and Lin, 2012).
    The group's examples are the rows `bounds[g]:bounds[g + 1]` of `design` (n, d) and `targets` (n,).
    """
    coefficients = np.zeros((len(bounds) - 1, design.shape[1]))
    lengths, duals = np.einsum("nd,nd->n", design, design), np.zeros(len(targets))
    _descend(bounds, design, targets, lengths, float(cost), float(epsilon), int(passes), duals, coefficients)
    return coefficients


@kernel
def _descend(
    bounds: Array,
    design: Array,
    targets: Array,
    lengths: Array,
    cost: float,
    epsilon: float,
    passes: int,
    duals: Array,
    coefficients: Array,
) -> None:
    """Keep w = Σ dual · x. One dual's best value is a Newton step, soft-thresholded by epsilon and cut to ±cost."""
    for group in range(len(coefficients)):
        for _ in range(passes):
            largest_move = 0.0
            for example in range(bounds[group], bounds[group + 1]):
                residual = targets[example]
                for column in range(design.shape[1]):
                    residual -= coefficients[group, column] * design[example, column]
                free = duals[example] * lengths[example] + residual
                size = min(max(abs(free) - epsilon, 0.0) / lengths[example], cost)
                move = (size if free > 0 else -size) - duals[example]
                if move:
                    duals[example] += move
                    largest_move = max(largest_move, abs(move))
                    for column in range(design.shape[1]):
                        coefficients[group, column] += move * design[example, column]
            if largest_move < _TOLERANCE * cost:
                break
