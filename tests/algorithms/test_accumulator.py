import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from multicrit.algorithms.accumulator import keep_largest

compiled = numba.njit(lambda codes, keys, most: keep_largest(codes, keys, len(keys), most))


@given(st.lists(st.sampled_from([0, 1, 2]) | st.floats(0, 1e6, width=32), max_size=40), st.integers(0, 45))
def test_keeps_the_largest_positive_keys_and_of_equals_the_first(keys, most):
    expected = sorted(sorted((at for at, key in enumerate(keys) if key > 0), key=lambda at: -keys[at])[:most])
    codes, moved = np.arange(len(keys), dtype=np.uint32), np.array(keys, np.float32)
    kept = compiled(codes, moved, most)
    assert codes[:kept].tolist() == expected
    assert moved[:kept].tolist() == [keys[at] for at in expected]
