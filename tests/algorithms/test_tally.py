import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from multicrit.algorithms.tally import add, clear, keep_largest, kept_tally, new_tally


@given(st.lists(st.lists(st.integers(0, 9), unique=True), max_size=6))
def test_adds_and_lists_each_code_once(batches):
    tally, count, expected = new_tally(10), 0, np.zeros(11)
    for amount, codes in enumerate(batches, 1):
        count = add(tally, count, np.array(codes, np.int32), np.float32(amount))
        expected[codes] += amount
    assert tally.totals.tolist() == expected.tolist()
    assert sorted(tally.codes[:count]) == np.flatnonzero(expected).tolist()
    clear(tally, count)
    assert not tally.totals.any()


@given(st.lists(st.sampled_from([0, 1e-30, 0.5, 1, 1 + 2**-23, 7, 1e30]), max_size=40), st.integers(0, 45))
def test_keeps_the_largest_positive_keys_and_of_equals_the_first(keys, most):
    tally, count = new_tally(len(keys)), len(keys)
    tally.codes[:count], tally.keys[:count] = range(count), keys
    kept = keep_largest(tally, count, most)
    expected = [code for code in sorted(range(count), key=lambda code: -keys[code]) if keys[code] > 0][:most]
    assert sorted(tally.codes[:kept]) == sorted(expected)
    assert sorted(tally.codes[:count]) == list(range(count))
    assert tally.keys[:count].tolist() == np.float32(keys)[tally.codes[:count]].tolist()


def test_a_kept_tally_grows_with_the_codes():
    assert kept_tally("growing", 3) is kept_tally("growing", 2)
    assert all(len(array) > 100 for array in kept_tally("growing", 100))
