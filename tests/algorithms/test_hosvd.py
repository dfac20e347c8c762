import numpy as np
import pytest
import tensorly
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorly.decomposition import tucker

from multicrit.algorithms.hosvd import hosvd
from multicrit.errors import MulticritError


def random_sparse(shape, seed=0, density=0.5):
    random = np.random.default_rng(seed)
    return random.standard_normal(shape) * (random.random(shape) < density)


def entries(dense):
    return np.argwhere(dense), dense[dense != 0]


def fibres(dense):
    filled = dense.any(axis=-1)
    return np.argwhere(filled), dense[filled]


def rebuilt(decomposition, shape):
    return decomposition.reconstruct(np.argwhere(np.ones(shape))).reshape(shape)


def tensorly_hosvd(dense, ranks):
    return tensorly.tucker_to_tensor(tucker(dense, list(ranks), init="svd", n_iter_max=0))


@pytest.mark.parametrize("form", [entries, fibres])
@pytest.mark.parametrize(
    ("shape", "ranks"), [((9, 7, 4), (3, 4, 2)), ((6, 5, 4, 3), (3, 2, 3, 2)), ((4, 3, 4, 3, 5), (2, 2, 3, 1, 3))]
)
def test_agrees_with_tensorly(form, shape, ranks):
    dense = random_sparse(shape)
    np.testing.assert_allclose(
        rebuilt(hosvd(*form(dense), shape, ranks), shape), tensorly_hosvd(dense, ranks), atol=1e-9
    )


def test_long_modes_converge_to_tensorly():
    dense, ranks = random_sparse((200, 150, 3), density=0.05), (4, 4, 2)
    found = hosvd(*fibres(dense), dense.shape, ranks, iterations=200)
    np.testing.assert_allclose(rebuilt(found, dense.shape), tensorly_hosvd(dense, ranks), atol=1e-6)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 5), min_size=3, max_size=5), st.integers(0, 99), st.sampled_from([entries, fibres]))
def test_full_ranks_lose_nothing_and_factors_are_orthonormal(shape, seed, form):
    dense = random_sparse(shape, seed)
    found = hosvd(*form(dense), shape, [9] * len(shape))
    np.testing.assert_allclose(rebuilt(found, shape), dense, atol=1e-9)
    for factor in found.factors:
        np.testing.assert_allclose(factor.T @ factor, np.eye(factor.shape[1]), atol=1e-9)


def test_a_tensor_far_too_large_to_be_dense():
    coords = np.array([[0, 0, 0], [49_999, 49_999, 49_999]])
    found = hosvd(coords, [3.0, 2.0], (50_000,) * 3, (2, 2, 2))
    np.testing.assert_allclose(found.reconstruct(coords), [3, 2])


def test_repeated_entries_add_up():
    found = hosvd([[0, 1, 1], [0, 1, 1]], [1.0, 2.0], (2, 2, 2), (1, 1, 1))
    np.testing.assert_allclose(found.reconstruct([[0, 1, 1]]), [3])


@pytest.mark.parametrize("form", [entries, fibres])
@pytest.mark.parametrize("mode", [0, 1])
def test_folding_in_is_least_squares_on_the_fixed_factors(form, mode):
    dense = random_sparse((9, 9, 4))
    found = hosvd(*form(dense), dense.shape, (3, 4, 2))
    new = random_sparse((9, 9, 4), seed=1)
    others = [other for other in range(3) if other != mode]
    slices = tensorly.tenalg.multi_mode_dot(found.core, [found.factors[other] for other in others], others)
    expected = np.linalg.lstsq(tensorly.unfold(slices, mode).T, tensorly.unfold(new, mode).T)[0].T
    np.testing.assert_allclose(found.fold_in(mode, *form(new), 9), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("coords", "values", "shape", "ranks", "message"),
    [
        ([[0, 0]], [1.0], (2, 2), (1, 1), "3 or more modes"),
        ([[0, 0, 0]], [1.0], (2, 2, 2), (1, 0, 1), "positive size and rank"),
        ([[0, 0, 2]], [1.0], (2, 2, 2), (1, 1, 1), "outside the shape"),
        ([[0, -1, 0]], [1.0], (2, 2, 2), (1, 1, 1), "outside the shape"),
        ([[0.5, 0, 0]], [1.0], (2, 2, 2), (1, 1, 1), "must be integers"),
        ([[0, 0, 0]], [np.nan], (2, 2, 2), (1, 1, 1), "must be finite"),
        ([[0, 0]], [[1.0, 2.0, 3.0]], (2, 2, 2), (1, 1, 1), r"must be \(1, 2\)"),
    ],
)
def test_bad_input_is_refused(coords, values, shape, ranks, message):
    with pytest.raises(MulticritError, match=message):
        hosvd(coords, values, shape, ranks)
