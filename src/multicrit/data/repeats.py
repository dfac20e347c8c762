"""Several reviews of one pair: the latest wins."""

import numpy as np

from multicrit.data.distinct import scramble, top_bits

_MOST_BITS = 24
_ROWS_A_BLOCK = 1 << 16


def last_of_each_pair(user: np.ndarray, item: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
    """Positions of the latest review of each pair, by `time` and then by position, in ascending order."""
    if len(user) < 2:
        return np.arange(len(user))
    return np.delete(np.arange(len(user)), superseded(user, item, time))


def superseded(user: np.ndarray, item: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
    """Positions of the reviews that a later one of the same pair replaces. A review with no time is the oldest."""
    # A sort of values is many times quicker than one of positions, which only the few suspects then need.
    in_order = pair_keys(user, item)
    in_order.sort()
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(repeated):
        return repeated
    bits = min(_MOST_BITS, len(repeated).bit_length() + 6)
    suspect = np.zeros(1 << bits, bool)
    suspect[top_bits(scramble(repeated), bits)] = True
    blocks = (slice(first, first + _ROWS_A_BLOCK) for first in range(0, len(user), _ROWS_A_BLOCK))
    slots = (top_bits(scramble(pair_keys(user[block], item[block])), bits) for block in blocks)
    rows = np.flatnonzero(np.concatenate([suspect.take(slot) for slot in slots]))
    if time is not None:
        rows = rows[np.argsort(np.nan_to_num(time[rows], nan=-np.inf), kind="stable")]
    pair = pair_keys(user[rows], item[rows])
    order = np.argsort(pair, kind="stable")
    return rows[order[:-1][pair[order[1:]] == pair[order[:-1]]]]


def pair_keys(user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """One int64 for each pair of codes."""
    keys = np.left_shift(user, 32, dtype=np.int64)
    keys += item
    return keys
