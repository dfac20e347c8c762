import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from multicrit.algorithms.top_k import top_k, top_k_by_group

SCORES = st.sampled_from([-np.inf, -1.5, -0.0, 0.0, 1e-40, 2.0, 3.0, np.inf, np.nan])


@given(st.lists(st.tuples(st.integers(0, 3), SCORES), max_size=60), st.integers(0, 30), st.randoms())
def test_equals_a_full_sort(rows, k, random):
    rows = sorted(rows, key=lambda row: row[0])
    group, score = np.array([row[0] for row in rows], int), np.array([row[1] for row in rows], float)
    tie = np.array(random.sample(range(len(rows)), len(rows)), int)
    falling = np.where(np.isnan(score), np.inf, -score)
    order = np.lexsort((tie, falling, group))
    rank = np.arange(len(rows)) + 1 - np.searchsorted(group, group)
    found, ranks = top_k_by_group(group, score, tie, k)
    assert (found.tolist(), ranks.tolist()) == (order[rank <= k].tolist(), rank[rank <= k].tolist())
    assert top_k(score, tie, k).tolist() == np.lexsort((tie, falling))[:k].tolist()
