"""Leading eigenvectors by randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from multicrit.compute import Array

_EXACT_SIZE = 128


def subspace_iteration(
    multiply: Callable[[Array], Array],
    size: int,
    rank: int,
    random: np.random.Generator,
    *,
    rounds: int,
    oversampling: int = 8,
    dtype: DTypeLike = np.float64,
) -> tuple[Array, Array]:
    """The `rank` largest eigenvalues of a positive semi-definite matrix, and their orthonormal vectors (size, rank).

    The matrix is given by `multiply`, which takes and returns (size, width) arrays of `dtype`, and is called
    `rounds` + 1 times. A small matrix is solved exactly, and a rank above its size is cut to it.
    """
    if size <= max(_EXACT_SIZE, rank + oversampling):
        basis = np.eye(size, dtype=dtype)
    else:
        basis = random.standard_normal((size, rank + oversampling)).astype(dtype, copy=False)
        for _ in range(rounds - 1):
            basis = _whitened(multiply(basis))
        basis = np.ascontiguousarray(np.linalg.qr(multiply(basis)).Q)
    values, vectors = leading_eigenpairs(basis.T @ multiply(basis), rank)
    return values, basis @ vectors


def leading_eigenpairs(gram: Array, rank: int) -> tuple[Array, Array]:
    """The same for a dense matrix, largest first. Rounding never makes an eigenvalue negative."""
    values, vectors = np.linalg.eigh(gram)
    return values[::-1][:rank].clip(0), np.ascontiguousarray(vectors[:, ::-1][:, :rank])


def _whitened(basis: Array) -> Array:
    """Nearly orthonormal columns with the same span: enough between rounds, at a tenth of the cost of QR."""
    precise = basis.astype(float, copy=False)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    return basis @ (axes / np.sqrt(np.maximum(squares, 1e-14 * squares[-1] or 1))).astype(basis.dtype)
