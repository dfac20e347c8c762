"""The rate at which a user picks an item, log(rate) = signals · weights, and how to learn the weights."""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms.directions import BROAD, WIDTH, normalise, sum_rows
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

BASE, ACTIVITY, POPULARITY, FAME, QUALITY, LIFT, VOTE, BROAD_TASTE, FINE_TASTE, CHOOSINESS = range(10)
SIGNALS = 10
QUALITY_SHRINKAGE = 3.0
USUAL_WEIGHTS = np.array([-1.0, 0.05, 1.1, 1.0, 0.15, 0.6, 1.0, 1.0, 2.0, 0.5])
_PULL_TO_USUAL = 2.0


class Catalogue(NamedTuple):
    """What is known of each item."""

    count: Array  # int64 (items,): reviews
    praise: Array  # float64 (items,): the sum of its reviews' standardised mean ratings
    directions: Array  # float32 (items, WIDTH)
    reviews: int


@kernel(fastmath=True)
def signals(catalogue: Catalogue, rows: Rows, bounds: Array, item: Array, vote: Array) -> Array:
    """The signals, float32 (pairs, SIGNALS), of row r with the items `item[bounds[r]:bounds[r + 1]]`."""
    count, praise, directions, reviews = catalogue
    result = np.zeros((len(item), SIGNALS), np.float32)
    taste = np.empty(WIDTH, np.float32)
    for row in range(len(rows.start)):
        seen = rows.other[rows.start[row] : rows.stop[row]]
        sum_rows(directions, seen, np.int64(1), taste)
        normalise(taste)
        activity, choosiness = np.log((len(seen) + 1) / 10), 0.0
        for past in seen:
            choosiness += praise[past] / (count[past] + QUALITY_SHRINKAGE) / (len(seen) + 1)
        for pair in range(bounds[row], bounds[row + 1]):
            code, signal = item[pair], result[pair]
            raters = count[code] if code >= 0 else 0
            share = (raters + 1) / (reviews + len(count) + 1)
            signal[BASE], signal[ACTIVITY] = len(seen) > 0, activity
            signal[POPULARITY] = np.log(np.float32(share))
            signal[FAME] = 1 / np.sqrt(raters + 1)
            if code >= 0:
                signal[QUALITY] = praise[code] / (raters + QUALITY_SHRINKAGE)
                signal[CHOOSINESS] = signal[QUALITY] * choosiness
                signal[LIFT] = np.log(np.float32(1 + 2.5 * vote[pair] / share))
                signal[VOTE] = np.sqrt(vote[pair])
                direction, broad, fine = directions[code], np.float32(0), np.float32(0)
                for axis in range(BROAD):
                    broad += taste[axis] * direction[axis]
                for axis in range(BROAD, WIDTH):
                    fine += taste[axis] * direction[axis]
                signal[BROAD_TASTE], signal[FINE_TASTE] = broad, fine
    return result


def contributions(catalogue: Catalogue, weights: Array, signal: Array, past: Array, shares: Array, item: int) -> Array:
    """What each of a user's past items adds to one pair's log(rate), given its `shares` of the vote."""
    count, praise, directions, _ = catalogue
    result = shares * (weights[LIFT] * signal[LIFT] + weights[VOTE] * signal[VOTE])
    for axes, weight in ((slice(BROAD), weights[BROAD_TASTE]), (slice(BROAD, WIDTH), weights[FINE_TASTE])):
        own = directions[past, axes].astype(float)
        result += weight * (own @ directions[item, axes]) / np.sqrt(1e-20 + np.square(own.sum(axis=0)).sum())
    quality = praise[past] / (count[past] + QUALITY_SHRINKAGE)
    return result + weights[CHOOSINESS] * signal[QUALITY] * quality / (len(past) + 1)


def learn_weights(picked: Array, offered: Array, exposure: Array) -> Array:
    """Poisson regression by Newton's method, pulled toward the usual weights, which is all that tiny data has.

    `picked` (SIGNALS,) is the weighted sum of the picks' signals. `offered` (pairs, SIGNALS) holds the signals of what
    could have been picked, and `exposure` (pairs,) how many weighted chances each of those had.
    """

    def rates_and_loss(weights: Array) -> tuple[Array, float]:
        rates = exposure * np.exp(np.minimum(offered @ weights, 30))
        return rates, rates.sum() - picked @ weights + _PULL_TO_USUAL / 2 * np.square(weights - USUAL_WEIGHTS).sum()

    offered, weights = offered.astype(float), USUAL_WEIGHTS.copy()
    rates, loss = rates_and_loss(weights)
    for _ in range(50):
        slope = picked - rates @ offered - _PULL_TO_USUAL * (weights - USUAL_WEIGHTS)
        step = np.linalg.solve((offered.T * rates) @ offered + _PULL_TO_USUAL * np.eye(SIGNALS), slope)
        if slope @ step < 0.01:
            break
        while (tried := rates_and_loss(weights + step))[1] > loss:
            step /= 2
        weights, (rates, loss) = weights + step, tried
    return weights
