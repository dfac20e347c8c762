"""Jang's hybrid learning: least squares for the consequents of Sugeno rules, gradient steps for their premises."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from multicrit.algorithms.distinct import distinct_rows
from multicrit.algorithms.sugeno import CENTRE, WIDTH, Sugeno
from multicrit.compute import Floats

RIDGES = 10.0 ** np.array([-8, -6, -4, -2, -1, 0, 0.5, 1, 1.5, 2, 2.5, 3, 4])
FIRST_STEP, LONGEST_STEP = 0.05, 0.3  # in standard deviations for a centre, in logs for a width or slope
AS_GOOD = 5e-4  # of the ridges within this share of the lowest error, the strongest is taken
GROW, SHRINK = 1.2, 0.5
CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Examples:
    """Distinct `inputs` (m, d) with their `counts` and mean `targets` (m,): least squares sees no difference.

    `scatter` is the squared error of the targets around those means, which no rules can remove.
    """

    inputs: Floats
    targets: Floats
    counts: Floats
    scatter: float

    @classmethod
    def of(cls, inputs: Floats, targets: Floats) -> Self:
        first, numbers = distinct_rows(inputs)
        counts = np.bincount(numbers).astype(np.float64)
        means = np.bincount(numbers, targets) / counts
        return cls(inputs[first], means, counts, float(((targets - means[numbers]) ** 2).sum()))

    def rmse(self, predicted: Floats) -> float:
        return float(np.sqrt((self.counts @ (predicted - self.targets) ** 2 + self.scatter) / self.counts.sum()))


class Lesson(NamedTuple):
    """The `rules` of the best epoch, the `ridge` used, and the `curve` (epochs, 2) of training and checking RMSE."""

    rules: Sugeno
    ridge: float
    curve: Floats


class LeastSquares:
    """Finds the consequents that minimise squared error + ridge × |consequents − prior|², on standardised inputs."""

    def __init__(self, examples: Examples, prior: Floats) -> None:
        self.examples, self.prior = examples, prior
        mean = np.average(examples.inputs, axis=0, weights=examples.counts)
        spread = np.sqrt(np.average((examples.inputs - mean) ** 2, axis=0, weights=examples.counts))
        self.spread = np.where(np.ptp(examples.inputs, axis=0) > 0, spread, 1)
        # Maps coefficients on standardised inputs to coefficients on the inputs as given.
        self._to_given = np.diag(np.append(1 / self.spread, 1))
        self._to_given[:-1, -1] = -mean / self.spread
        extended = np.vstack([examples.inputs.T, np.ones(len(examples.inputs))])
        self._roots = np.sqrt(examples.counts)
        self._features = self._to_given @ extended * self._roots
        self._prior_outputs = (prior @ extended).T

    def solve(self, firing: Floats, ridges: Floats) -> list[Floats]:
        """The consequents for each of `ridges`, given the rules' `firing` (m, rules) on the examples."""
        size = self.prior.size
        residuals = (self.examples.targets - np.einsum("nr,nr->n", firing, self._prior_outputs)) * self._roots
        gram, moments = np.zeros((size, size)), np.zeros(size)
        step = max(CHUNK_CELLS // size, 64)
        for start in range(0, len(firing), step):
            chunk = slice(start, start + step)
            design = (np.ascontiguousarray(firing[chunk].T)[:, None] * self._features[:, chunk]).reshape(size, -1)
            gram += design @ design.T
            moments += design @ residuals[chunk]
        floor = 1e-13 * gram.trace()  # solvable even when columns are constant or rules coincide
        changes = [np.linalg.solve(gram + max(ridge, floor) * np.eye(size), moments) for ridge in ridges]
        return [self.prior + change.reshape(self.prior.shape) @ self._to_given for change in changes]


def learn(
    start: Sugeno, training: Examples, checking: Examples, *, epochs: int, patience: int, ridge: float | None
) -> Lesson:
    """Train from `start`, whose consequents are also the prior, and keep the epoch with the lowest checking error.

    An epoch solves for the consequents, then moves each premise parameter against its gradient by a step of its own,
    which grows while the gradient keeps its sign and shrinks when it turns (Rprop). With no `ridge` given, the
    checking rows choose one in the first epoch.
    """
    least_squares = LeastSquares(training, start.consequents)
    if ridge is None:
        ridge = _best_ridge(start, least_squares, checking)
    rules = best = start
    steps, last_signs = np.full(start.premises.shape, FIRST_STEP), np.zeros(start.premises.shape)
    spanned = np.vstack([training.inputs, start.premises[..., CENTRE].T])
    reach = spanned.min(axis=0)[:, None], spanned.max(axis=0)[:, None]
    curve: list[tuple[float, float]] = []
    best_epoch = 0
    for epoch in range(epochs):
        firing = rules.firing(training.inputs)
        rules = replace(rules, consequents=least_squares.solve(firing, np.array([ridge]))[0])
        error, gradient = error_and_gradient(rules, firing, training)
        curve.append((error, error if checking is training else checking.rmse(rules.predict(checking.inputs))))
        if epoch == 0 or curve[epoch][1] < curve[best_epoch][1]:
            best, best_epoch = rules, epoch
        if epoch - best_epoch >= patience:
            break
        signs = np.sign(gradient)
        turned = signs * last_signs < 0
        steps = np.where(turned, steps * SHRINK, np.minimum(steps * np.where(last_signs, GROW, 1), LONGEST_STEP))
        last_signs = np.where(turned, 0, signs)
        rules = replace(rules, premises=_moved(rules.premises, -last_signs * steps, least_squares.spread, reach))
    return Lesson(best, ridge, np.array(curve))


def error_and_gradient(rules: Sugeno, firing: Floats, examples: Examples) -> tuple[float, Floats]:
    """The RMSE, and the gradient of half the summed squared error by centre, log width and log slope.

    ∂y/∂log(rule's product) = firing × (rule's output − y).
    """
    outputs = rules.rule_outputs(examples.inputs)
    predicted = np.einsum("nr,nr->n", firing, outputs)
    pulls = (examples.counts * (predicted - examples.targets))[:, None] * firing * (outputs - predicted[:, None])
    return examples.rmse(predicted), rules.premise_gradient(examples.inputs, pulls)


def _best_ridge(start: Sugeno, least_squares: LeastSquares, checking: Examples) -> float:
    firing = start.firing(checking.inputs)
    errors = [
        checking.rmse(np.einsum("nr,nr->n", firing, replace(start, consequents=found).rule_outputs(checking.inputs)))
        for found in least_squares.solve(start.firing(least_squares.examples.inputs), RIDGES)
    ]
    return float(RIDGES[np.array(errors) <= min(errors) * (1 + AS_GOOD)].max())


def _moved(premises: Floats, moves: Floats, spread: Floats, reach: tuple[Floats, Floats]) -> Floats:
    """Centres stay within `reach`, the range of the data, where a person can still name them."""
    moved = premises.copy()
    moved[..., CENTRE] = np.clip(premises[..., CENTRE] + moves[..., CENTRE] * spread[:, None], *reach)
    moved[..., WIDTH:] *= np.exp(moves[..., WIDTH:])
    return moved
