"""Biased matrix factorisation of the overall rating by stochastic gradient descent.

Each side is a float32 array (codes, 1 + factors) with the bias in column 0.
"""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Rows


class Descent(NamedTuple):
    mean: float  # a rating r is fitted as (r − mean) / unit
    unit: float
    rate: float
    penalty: float


@kernel(fastmath={"reassoc", "contract"})
def descend(rows: Rows, own: Array, others: Array, descent: Descent, move_others: bool) -> None:
    """One pass over the reviews of `rows`, whose row r belongs to `own[r]`.

    With e = r − b − c − p·q for a row's bias b and factors p, and the other side's c and q:
    b += rate · (e − penalty · b) and p += rate · (e · q − penalty · p); the same for c and q if `move_others`.
    """
    keep = np.float32(1 - descent.rate * descent.penalty)
    for row in range(len(rows.start)):
        for position in range(rows.start[row], rows.stop[row]):
            rating, other = rows.values[position, 0], rows.other[position]
            if np.isnan(rating):
                continue
            product = np.float32(0)
            for factor in range(np.uint64(1), np.uint64(own.shape[1])):
                product += own[row, factor] * others[other, factor]
            error = (rating - descent.mean) / descent.unit - own[row, 0] - others[other, 0] - product
            step = np.float32(descent.rate * error)
            own[row, 0] = keep * own[row, 0] + step
            if move_others:
                others[other, 0] = keep * others[other, 0] + step
                for factor in range(np.uint64(1), np.uint64(own.shape[1])):
                    mine, theirs = own[row, factor], others[other, factor]
                    own[row, factor], others[other, factor] = keep * mine + step * theirs, keep * theirs + step * mine
            else:
                for factor in range(np.uint64(1), np.uint64(own.shape[1])):
                    own[row, factor] = keep * own[row, factor] + step * others[other, factor]


@kernel(fastmath={"reassoc", "contract"})
def pair_scores(users: Array, items: Array, user: Array, item: Array, scores: Array) -> None:
    """Write b + c + p·q of each pair of a row of `users` and a row of `items` to `scores`."""
    for pair in range(len(scores)):
        product = np.float32(0)
        for factor in range(np.uint64(1), np.uint64(users.shape[1])):
            product += users[user[pair], factor] * items[item[pair], factor]
        scores[pair] = np.float64(product) + users[user[pair], 0] + items[item[pair], 0]
