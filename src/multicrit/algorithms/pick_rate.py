"""The rate at which a user picks an item: log(rate) = signals · weights, with weights that depend on activity.

A user with two reviews is best served by other signals than one with two hundred. So there is a set of weights for each
of the review counts in KNOTS, and a user's own are interpolated between them on a log scale.
"""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms.directions import BROAD, LEAST_FIRMNESS, WIDTH, find_taste
from multicrit.algorithms.links import LINKS, Links
from multicrit.algorithms.prefetching import fetch_row
from multicrit.compute import Array, kernel
from multicrit.data.table import Rows

BASE, POPULARITY, FAME, QUALITY, LIFT, VOTE, BROAD_TASTE, FINE_TASTE, PULL, BOND = range(10)
SIGNALS = 10
KNOTS = np.array([1, 4, 16, 64, 256])
QUALITY_SHRINKAGE = 3.0
BOND_DAMPING = 5.0


class Catalogue(NamedTuple):
    """What is known of each item."""

    reviewers: Array  # int64 (items,)
    praise: Array  # float64 (items,): the sum of its reviews' standardised mean ratings
    directions: Array  # float32 (items, WIDTH)
    firmness: Array  # float32 (items,)
    links: Links
    reviews: int


@kernel(fastmath=True)
def signals(catalogue: Catalogue, rows: Rows, bounds: Array, item: Array, vote: Array, seen: Array) -> Array:
    """The signals, float32 (pairs, SIGNALS), of row r with the items `item[bounds[r]:bounds[r + 1]]`.

        POPULARITY  log(share), where share is the item's smoothed share of all reviews
        FAME        1 / √(reviews + 1), which lets the rate bend for rare items
        QUALITY     its mean standardised rating, shrunk toward 0
        LIFT, VOTE  log(1 + 2.5 vote / share) and 3 √vote
        *_TASTE     the cosine of its direction with the user's taste
        PULL        √(Σ pull) over its sources that the user reviewed
        BOND        10 × the strongest `bond` with one of those

    The factors bring the signals to like sizes. `seen` is float32 scratch by item, zero before and after.
    """
    count, praise, directions, firmness, (mass, source, together, pull), reviews = catalogue
    result = np.zeros((len(item), SIGNALS), np.float32)
    taste = np.empty(WIDTH, np.float32)
    for row in range(len(rows.start)):
        past = rows.other[rows.start[row] : rows.stop[row]]
        find_taste(directions, firmness, past, taste)
        for code in past:
            seen[code] = 1
        for pair in range(bounds[row], bounds[row + 1]):
            code, coming = item[pair], item[min(pair + 4, len(item) - 1)]
            fetch_row(directions, coming)
            fetch_row(source, coming)
            fetch_row(together, coming)
            fetch_row(pull, coming)
            raters = np.float32(count[code] if code >= 0 else 0)
            share = (raters + np.float32(1)) / np.float32(reviews + len(count) + 1)
            result[pair, BASE] = 1
            result[pair, POPULARITY] = np.log(share)
            result[pair, FAME] = 1 / np.sqrt(raters + np.float32(1))
            if code < 0:
                continue
            result[pair, QUALITY] = praise[code] / (raters + QUALITY_SHRINKAGE)
            result[pair, LIFT] = np.log(np.float32(1 + 2.5 * vote[pair] / share))
            result[pair, VOTE] = 3 * np.sqrt(vote[pair])
            broad = fine = pulled = strongest = np.float32(0)
            for axis in range(BROAD):
                broad += taste[axis] * directions[code, axis]
            for axis in range(BROAD, WIDTH):
                fine += taste[axis] * directions[code, axis]
            for link in range(LINKS):
                origin = source[code, link]
                pulled += seen[origin] * pull[code, link]
                strongest = max(strongest, seen[origin] * bond(together[code, link], mass[origin], mass[code]))
            result[pair, BROAD_TASTE], result[pair, FINE_TASTE] = broad, fine
            result[pair, PULL], result[pair, BOND] = np.sqrt(pulled), 10 * strongest
        for code in past:
            seen[code] = 0
    return result


@kernel(fastmath=True)
def bond(together: np.float32, source_mass: np.float32, mass: np.float32) -> np.float32:
    """The share of a source's reviewers who reviewed the item, less one for luck, and discounted if it is popular."""
    damping = np.float32(BOND_DAMPING)
    return (together - np.float32(1)) / ((source_mass + damping) * np.sqrt(np.sqrt(mass + damping)))


@kernel
def knot_shares(rows: Rows) -> Array:
    """How much each knot's weights count for each row: float32 (rows, knots), summing to 1."""
    shares = np.zeros((len(rows.start), len(KNOTS)), np.float32)
    for row in range(len(shares)):
        reviews, knot = min(max(rows.stop[row] - rows.start[row], KNOTS[0]), KNOTS[-1]), 0
        while KNOTS[knot + 1] < reviews:
            knot += 1
        shares[row, knot + 1] = np.log(reviews / KNOTS[knot]) / np.log(KNOTS[knot + 1] / KNOTS[knot])
        shares[row, knot] = 1 - shares[row, knot + 1]
    return shares


@kernel
def chances(weights: Array, rows: Rows, bounds: Array, signal: Array) -> Array:
    """1 − exp(−rate) for each pair, always above 0; `weights` is (knots, SIGNALS). With no reviews, rate = share."""
    result, shares, own = np.empty(len(signal)), knot_shares(rows), np.empty(SIGNALS)
    for row in range(len(rows.start)):
        for column in range(SIGNALS):
            own[column] = 0
            for knot in range(len(KNOTS)):
                own[column] += shares[row, knot] * weights[knot, column]
            if rows.start[row] == rows.stop[row]:
                own[column] = column == POPULARITY
        for pair in range(bounds[row], bounds[row + 1]):
            log_rate = 0.0
            for column in range(SIGNALS):
                log_rate += own[column] * signal[pair, column]
            result[pair] = -np.expm1(-np.exp(min(max(log_rate, -60.0), 2.5)))
    return result


def contributions(catalogue: Catalogue, weights: Array, signal: Array, past: Array, votes: Array, item: int) -> Array:
    """What each of a user's past items adds to one pair's log(rate); they sum to the terms from LIFT on.

    `weights` and `signal` are (SIGNALS,), and `votes` is each past item's share of the vote.
    """
    terms, (mass, source, together, pull) = weights * signal, catalogue.links
    result = votes * (terms[LIFT] + terms[VOTE])
    directions = catalogue.directions[past].astype(float)
    directions[:, BROAD:] *= catalogue.firmness[past, None] + LEAST_FIRMNESS
    for axes, weight in ((slice(BROAD), weights[BROAD_TASTE]), (slice(BROAD, WIDTH), weights[FINE_TASTE])):
        own = directions[:, axes]
        result += weight * (own @ catalogue.directions[item, axes]) / np.sqrt(1e-20 + np.square(own.sum(axis=0)).sum())
    is_source = past[:, None] == source[item]
    pulls = is_source @ pull[item]
    result += terms[PULL] * pulls / (pulls.sum() or 1)
    result[np.argmax(((is_source @ together[item]) - 1) / (mass[past] + BOND_DAMPING))] += terms[BOND]
    return result
