import numpy as np
import pytest

from multicrit.algorithms.subspace import subspace_iteration


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("size", "true_rank"), [(3, 3), (40, 40), (300, 300), (300, 2), (300, 0)])
def test_it_finds_the_eigenpairs_that_a_matrix_was_built_from(size, true_rank, dtype):
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.standard_normal((size, size))).Q
    spectrum = 0.7 ** np.arange(size) * (np.arange(size) < true_rank)
    matrix = (axes * spectrum @ axes.T).astype(dtype)
    values, vectors = subspace_iteration(matrix.__matmul__, size, 5, random, rounds=5, dtype=dtype)
    assert (vectors.shape, vectors.dtype) == ((size, min(size, 5)), dtype)
    np.testing.assert_allclose(values, spectrum[:5], atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-5)
    np.testing.assert_allclose(np.abs((vectors * axes[:, :5]).sum(axis=0))[:true_rank], 1, atol=1e-4)
