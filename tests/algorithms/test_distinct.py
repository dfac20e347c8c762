import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from multicrit.algorithms.distinct import distinct_rows


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([-1.5, 0.0, 2.0])))
def test_agrees_with_numpy(rows):
    _, first, numbers = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(distinct_rows(rows)[0], first)
    np.testing.assert_array_equal(distinct_rows(rows)[1], numbers)


def test_blanks_are_equal():
    assert distinct_rows(np.array([[1, np.nan], [1, 2], [1, np.nan]]))[1].tolist() == [1, 0, 1]
