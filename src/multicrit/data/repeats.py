"""Several reviews of one pair: the latest wins."""

import numpy as np


def last_of_each_pair(user: np.ndarray, item: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
    """Positions of the latest review of each pair, by `time` and then by position, in ascending order."""
    if len(user) < 2:
        return np.arange(len(user))
    return np.delete(np.arange(len(user)), superseded(user, item, time))


def superseded(user: np.ndarray, item: np.ndarray, time: np.ndarray | None = None) -> np.ndarray:
    """Positions of the reviews that a later one of the same pair replaces. A review with no time is the oldest."""
    pair = (user.astype(np.int64) << 32) + item
    # A sort of values is many times quicker than one of positions, which only the few suspects then need.
    in_order = np.sort(pair)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(repeated):
        return repeated
    suspect = np.zeros(1 << min(24, len(pair).bit_length() + 2), bool)
    suspect[_slot(repeated, len(suspect))] = True
    rows = np.flatnonzero(suspect[_slot(pair, len(suspect))])
    if time is not None:
        rows = rows[np.argsort(np.nan_to_num(time[rows], nan=-np.inf), kind="stable")]
    rows = rows[np.argsort(pair[rows], kind="stable")]
    return rows[:-1][pair[rows[1:]] == pair[rows[:-1]]]


def _slot(pair: np.ndarray, slots: int) -> np.ndarray:
    """Fibonacci hashing into a power of two of slots."""
    hashed = pair.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashed >>= np.uint64(65 - slots.bit_length())
    return hashed.view(np.int64)
