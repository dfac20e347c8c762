"""Truncated higher-order SVD of a sparse tensor (De Lathauwer, De Moor and Vandewalle, 2000).

A tensor is given by its entries: `coords` (n, order) and `values` (n,); absent entries are zero and repeated ones add
up. When the last mode is short and dense, as the criteria of a review are, pass whole fibres instead, which is faster:
`coords` (n, order − 1) and `values` (n, size of the last mode).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multicrit.algorithms.distinct import distinct_rows
from multicrit.algorithms.subspace import leading_eigenpairs, subspace_iteration
from multicrit.compute import Floats, kernel
from multicrit.errors import MulticritError

Indices = NDArray[np.int64]

CHUNK_CELLS = 1 << 18  # products of factor rows are formed this many numbers at a time


@dataclass(frozen=True)
class Tucker:
    """X ≈ core ×₁ factors[0] ×₂ factors[1] …, with `factors[mode]` of shape (size, rank)."""

    core: Floats
    factors: Sequence[Floats]

    def reconstruct(self, coords: ArrayLike) -> Floats:
        """The approximation at `coords`: entries (n,), or with the last mode left out, fibres (n, size)."""
        index = _checked_coords(coords, [len(factor) for factor in self.factors])
        given = index.shape[1]
        core = self.core.reshape(prod(self.core.shape[:given]), -1)
        reduced = np.empty((len(index), core.shape[1]))
        for chunk in _chunks(len(index), len(core)):
            reduced[chunk] = _row_products(self.factors, index[chunk], range(given)) @ core
        return reduced[:, 0] if given == self.core.ndim else reduced @ self.factors[-1].T

    def fold_in(self, mode: int, coords: ArrayLike, values: ArrayLike, count: int) -> Floats:
        """Factor rows (count, rank) for new slices of `mode`, such as new users, with everything else held fixed.

        In `coords`, the column of `mode` numbers the new slices from 0. A slice x gets the row that reconstructs it
        best in least squares: x · (⊗ other factors) · G⁺, where G is the core unfolded along `mode`.
        """
        sizes = [count if other == mode else len(factor) for other, factor in enumerate(self.factors)]
        index, fibres = _checked_entries(coords, values, sizes)
        if not 0 <= mode < index.shape[1]:
            raise MulticritError(f"Cannot fold into mode {mode}: choose a column of coords, 0 to {index.shape[1] - 1}.")
        unfolded = np.moveaxis(self.core, mode, 0).reshape(self.core.shape[mode], -1)
        return _project(self.factors, mode, index, fibres, count) @ np.linalg.pinv(unfolded, rtol=1e-10)


def hosvd(
    coords: ArrayLike,
    values: ArrayLike,
    shape: Sequence[int],
    ranks: Sequence[int],
    *,
    iterations: int = 3,
    seed: int = 0,
) -> Tucker:
    """Each factor holds the leading left singular vectors of the tensor unfolded along its mode.

    A rank above its mode's size is cut to it. Long modes get `iterations` rounds of randomised subspace iteration,
    each linear in the entries; more rounds come closer to the exact vectors.
    """
    if len(shape) < 3 or len(ranks) != len(shape) or min(*shape, *ranks) < 1:
        raise MulticritError(f"Give a positive size and rank for each of 3 or more modes, not {shape} and {ranks}.")
    index, fibres = _checked_entries(coords, values, shape)
    random = np.random.default_rng(seed)
    factors = [
        _sparse_factor(index, fibres, mode, shape[mode], ranks[mode], iterations, random)
        for mode in range(index.shape[1])
    ]
    if len(factors) < len(shape):
        factors.append(leading_eigenpairs(fibres.T @ fibres, ranks[-1])[1])
    core = factors[0].T @ _project(factors, 0, index, fibres, shape[0])
    return Tucker(core.reshape([factor.shape[1] for factor in factors]), factors)


def _sparse_factor(
    index: Indices, fibres: Floats, mode: int, size: int, rank: int, iterations: int, random: np.random.Generator
) -> Floats:
    """Leading eigenvectors of A·Aᵀ, where A is the unfolding along `mode` with its empty columns left out."""
    others = np.delete(index, mode, axis=1)
    columns = others[:, 0] if others.shape[1] == 1 else distinct_rows(others)[1]
    order = np.argsort(columns, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(columns))])
    rows, fibres = index[order, mode], fibres[order]
    gram_times = partial(_gram_times, starts, rows, fibres)
    return subspace_iteration(gram_times, size, rank, random, rounds=iterations)[1]


@kernel
def _gram_times(starts: Indices, rows: Indices, fibres: Floats, basis: Floats) -> Floats:
    """A·Aᵀ·basis, for `basis` (size, width), one block of A's columns at a time.

    Block b is made of the entries starts[b]:starts[b + 1], and has `fibres[entry]` (depth,) in row `rows[entry]`.
    """
    depth, width = fibres.shape[1], basis.shape[1]
    product = np.zeros(basis.shape)
    inner = np.zeros((depth, width))
    for block in range(len(starts) - 1):
        inner.fill(0.0)
        for entry in range(starts[block], starts[block + 1]):
            source = basis[rows[entry]]
            for layer in range(depth):
                value = fibres[entry, layer]
                for column in range(width):
                    inner[layer, column] += value * source[column]
        for entry in range(starts[block], starts[block + 1]):
            target = product[rows[entry]]
            for layer in range(depth):
                value = fibres[entry, layer]
                for column in range(width):
                    target[column] += value * inner[layer, column]
    return product


def _project(factors: Sequence[Floats], mode: int, index: Indices, fibres: Floats, count: int) -> Floats:
    """The unfolding along `mode` times the Kronecker product of the other factors: (count, product of their ranks)."""
    others = [other for other in range(index.shape[1]) if other != mode]
    last = factors[-1] if index.shape[1] < len(factors) else np.ones((1, 1))
    width = prod(factors[other].shape[1] for other in others)
    sums = np.zeros((count, width, last.shape[1]))
    for chunk in _chunks(len(index), width):
        rows = np.ascontiguousarray(index[chunk, mode])
        _add_outer_products(sums, rows, _row_products(factors, index[chunk], others), fibres[chunk] @ last)
    return sums.reshape(count, width * last.shape[1])


@kernel
def _add_outer_products(sums: Floats, rows: Indices, left: Floats, right: Floats) -> None:
    """sums[rows[entry]] += left[entry] ⊗ right[entry], for `left` (n, p), `right` (n, q) and `sums` (count, p, q)."""
    for entry in range(len(rows)):
        target = sums[rows[entry]]
        for across in range(right.shape[1]):
            for down in range(left.shape[1]):
                target[down, across] += left[entry, down] * right[entry, across]


def _row_products(factors: Sequence[Floats], index: Indices, modes: Sequence[int]) -> Floats:
    """For each entry, the Kronecker product of its rows in the factors of `modes`."""
    products = factors[modes[0]][index[:, modes[0]]].astype(np.float64, copy=False)
    for mode in modes[1:]:
        products = (products[:, :, None] * factors[mode][index[:, mode], None, :]).reshape(len(index), -1)
    return products


def _chunks(count: int, width: int) -> list[slice]:
    step = max(CHUNK_CELLS // width, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def _checked_coords(coords: ArrayLike, shape: Sequence[int]) -> Indices:
    index = np.asarray(coords)
    if index.ndim != 2 or index.dtype.kind not in "iu" or len(shape) - index.shape[1] not in (0, 1):
        raise MulticritError(
            f"coords must be integers, a row for each entry and a column for each of {len(shape)} modes."
        )
    if index.size and (index.min() < 0 or (index >= shape[: index.shape[1]]).any()):
        raise MulticritError(f"Some coords lie outside the shape {tuple(shape)}. Number each mode from 0.")
    return index.astype(np.int64, copy=False)


def _checked_entries(coords: ArrayLike, values: ArrayLike, shape: Sequence[int]) -> tuple[Indices, Floats]:
    """The entries with their values as fibres (n, depth); single values are fibres of depth 1."""
    index = _checked_coords(coords, shape)
    fibres = np.ascontiguousarray(values, dtype=np.float64)
    expected = (len(index), *shape[index.shape[1] :])
    if fibres.shape != expected:
        raise MulticritError(f"values has shape {fibres.shape}; to go with these coords it must be {expected}.")
    if not np.isfinite(fibres).all():
        raise MulticritError("values must be finite. Leave a missing entry out, or give it as 0.")
    return index, fibres.reshape(len(index), prod(expected[1:]))
