"""First-order fuzzy rules (Takagi and Sugeno, 1985): their output, and how it changes with their memberships."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from multicrit.compute import Floats, kernel
from multicrit.errors import MulticritError

Indices = NDArray[np.int64]

CENTRE, WIDTH, SLOPE = 0, 1, 2
FAR = 1e12  # distances, in widths, are cut here so that no square overflows


@dataclass(frozen=True)
class Sugeno:
    """Rule r reads: IF each input j is its term `terms[r, j]` THEN y = `consequents[r]` · (x, 1).

    premises     (inputs, terms, 2) centre c and width a of Gaussians, μ = exp(−((x − c)/a)² / 2); or
                 (inputs, terms, 3) with the slope b of bells, μ = 1 / (1 + |(x − c)/a|^2b)
    terms        (rules, inputs)
    consequents  (rules, inputs + 1), the intercept last
    """

    premises: Floats
    terms: Indices
    consequents: Floats

    def __post_init__(self) -> None:
        columns, count, parameters = self.premises.shape
        if (
            parameters not in (2, 3)
            or self.terms.shape != (len(self.consequents), columns)
            or self.consequents.shape[1:] != (columns + 1,)
            or not 0 <= self.terms.min() <= self.terms.max() < count
        ):
            raise MulticritError("These premises, terms and consequents do not fit together. See help(Sugeno).")

    def memberships(self, inputs: Floats) -> Floats:
        """μ of every term, (n, inputs, terms), at `inputs` (n, inputs)."""
        logs = np.empty((len(inputs), *self.premises.shape[:2]))
        for row, row_logs in zip(self._checked(inputs), logs, strict=True):
            _log_memberships(row, self.premises, row_logs)
        return np.exp(logs)

    def firing(self, inputs: Floats) -> Floats:
        """Each rule's share of the output, (n, rules): the product of its memberships, normalised to sum to 1."""
        return _firing(self._checked(inputs), self.premises, self.terms)

    def rule_outputs(self, inputs: Floats) -> Floats:
        """What each rule alone would answer, (n, rules)."""
        return inputs @ self.consequents[:, :-1].T + self.consequents[:, -1]

    def predict(self, inputs: Floats) -> Floats:
        """y = Σ firing × rule output, (n,)."""
        return np.einsum("nr,nr->n", self.firing(inputs), self.rule_outputs(inputs))

    def prototypes(self) -> Floats:
        """The input at which each rule holds fully, (rules, inputs)."""
        return self.premises[np.arange(len(self.premises)), self.terms, CENTRE]

    def premise_gradient(self, inputs: Floats, pulls: Floats) -> Floats:
        """The gradient of a loss by centre, log width and log slope, shaped as `premises`.

        `pulls` (n, rules) is the gradient of that loss by the log of each rule's product of memberships.
        """
        return _premise_gradient(self._checked(inputs), self.premises, self.terms, pulls)

    def _checked(self, inputs: Floats) -> Floats:
        if np.shape(inputs)[1:] != self.premises.shape[:1]:
            raise MulticritError(
                f"These rules take inputs of shape (rows, {len(self.premises)}), not {np.shape(inputs)}."
            )
        return np.ascontiguousarray(inputs, dtype=np.float64)


@kernel
def _log_memberships(row: Floats, premises: Floats, logs: Floats) -> None:
    """Write log μ of every term at the point `row` (inputs,) to `logs` (inputs, terms)."""
    for column in range(premises.shape[0]):
        for term in range(premises.shape[1]):
            distance = min(abs(row[column] - premises[column, term, CENTRE]) / premises[column, term, WIDTH], FAR)
            if premises.shape[2] <= SLOPE:
                logs[column, term] = -0.5 * distance * distance
            else:
                power = 2 * premises[column, term, SLOPE] * math.log(max(distance, 1 / FAR))
                logs[column, term] = -max(power, 0.0) - math.log(1 + math.exp(-abs(power)))


@kernel
def _firing(inputs: Floats, premises: Floats, terms: Indices) -> Floats:
    """A softmax over the rules' log products, so that far from every rule the nearest one still answers."""
    shares = np.empty((len(inputs), len(terms)))
    logs = np.empty((premises.shape[0], premises.shape[1]))
    for row in range(len(inputs)):
        _log_memberships(inputs[row], premises, logs)
        highest = -math.inf
        for rule in range(len(terms)):
            log_product = 0.0
            for column in range(terms.shape[1]):
                log_product += logs[column, terms[rule, column]]
            shares[row, rule] = log_product
            highest = max(highest, log_product)
        total = 0.0
        for rule in range(len(terms)):
            shares[row, rule] = math.exp(shares[row, rule] - highest)
            total += shares[row, rule]
        for rule in range(len(terms)):
            shares[row, rule] /= total
    return shares


@kernel
def _premise_gradient(inputs: Floats, premises: Floats, terms: Indices, pulls: Floats) -> Floats:
    """With z = (x − c)/a, let s be ∂log μ/∂log a: z² for a Gaussian and 2b(1 − μ) for a bell.

    Then ∂log μ/∂c = s/(x − c), and ∂log μ/∂log b = −s log|z|.
    """
    gradient = np.zeros(premises.shape)
    term_pulls = np.empty(premises.shape[1])
    for row in range(len(inputs)):
        for column in range(premises.shape[0]):
            term_pulls.fill(0.0)
            for rule in range(len(terms)):
                term_pulls[terms[rule, column]] += pulls[row, rule]
            for term in range(premises.shape[1]):
                offset = inputs[row, column] - premises[column, term, CENTRE]
                distance = min(abs(offset) / premises[column, term, WIDTH], FAR)
                if distance < 1 / FAR:
                    continue
                if premises.shape[2] <= SLOPE:
                    by_width = term_pulls[term] * distance * distance
                else:
                    exponent, log_distance = 2 * premises[column, term, SLOPE], math.log(distance)
                    by_width = term_pulls[term] * exponent / (1 + math.exp(-exponent * log_distance))
                    gradient[column, term, SLOPE] -= by_width * log_distance
                gradient[column, term, WIDTH] += by_width
                gradient[column, term, CENTRE] += by_width / offset
    return gradient
