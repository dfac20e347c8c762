"""Filling the blanks of a row from its other columns, under one multivariate normal for all rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from multicrit.algorithms.distinct import distinct_rows
from multicrit.compute import Floats

ROUNDS = 8
MAX_ROWS = 10_000
CHUNK_CELLS = 1 << 20


@dataclass(frozen=True)
class BlankFiller:
    """The columns' `mean` (d,) and `precision` (d, d), the inverse of their covariance."""

    mean: Floats
    precision: Floats

    @classmethod
    def fit(cls, table: Floats) -> Self:
        """Estimate both by expectation-maximisation from `table` (n, d), in which NaN is a blank."""
        rows = table[:: len(table) // MAX_ROWS + 1]
        blank = np.isnan(rows)
        mean = np.nansum(table, axis=0) / np.maximum((~np.isnan(table)).sum(axis=0), 1)
        variance = np.nansum((rows - mean) ** 2, axis=0) / np.maximum((~blank).sum(axis=0), 1)
        # One imaginary row of unrelated columns keeps the covariance invertible.
        prior = np.diag(np.where(variance > 0, variance, 1))
        filler = cls(mean, np.linalg.inv(prior))
        for _ in range(ROUNDS if blank.any() else 1):
            filled, doubt = filler._expect(rows)
            mean = filled.mean(axis=0)
            filler = cls(mean, np.linalg.inv(((filled - mean).T @ (filled - mean) + doubt + prior) / (len(rows) + 1)))
        return filler

    def fill(self, table: Floats) -> Floats:
        """`table` with each blank replaced by its expected value, given the rest of its row."""
        return self._expect(table)[0] if np.isnan(table).any() else table

    def _expect(self, table: Floats) -> tuple[Floats, Floats]:
        """The filled table, and the covariance (d, d) that the blanks still have, summed over the rows.

        With precision Λ, blanks b and given columns g: E[x_b] = μ_b − Λ_bb⁻¹ Λ_bg (x_g − μ_g), with covariance Λ_bb⁻¹.
        """
        filled, doubt = table.copy(), np.zeros_like(self.precision)
        incomplete = np.flatnonzero(np.isnan(table).any(axis=1))
        step = max(CHUNK_CELLS // self.precision.size, 1)
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            blank = np.isnan(table[rows])
            first, pattern = distinct_rows(blank)
            both_blank = blank[first, :, None] & blank[first, None, :]
            covariances = (np.linalg.inv(np.where(both_blank, self.precision, np.eye(len(doubt)))) * both_blank)[
                pattern
            ]
            pull = np.where(blank, 0, table[rows] - self.mean) @ self.precision
            filled[rows] = np.where(blank, self.mean - np.einsum("nij,nj->ni", covariances, pull), table[rows])
            doubt += covariances.sum(axis=0)
        return filled, doubt
