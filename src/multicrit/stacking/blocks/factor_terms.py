"""A factorisation's estimate of a pair, the terms that it is the sum of, and how sure those are."""

import numpy as np

from multicrit.algorithms.posteriors import VARIANCE, WEIGHT
from multicrit.compute import Array, kernel

ESTIMATES = 10  # the place of the first column's estimate


@kernel(fastmath=True)
def factor_terms(users: Array, who: Array, items: Array, loadings: Array) -> Array:
    """From the states of the pairs' users, `users[who]`, and of their items. All ratings are standardised.

    The features are the user's bias, the item's and their match, in the overall rating and then averaged over the
    columns; the logs of each side's posterior variance and weight; and each column's estimate.
    """
    columns, rank = loadings.shape
    found = np.zeros((len(who), ESTIMATES + columns), np.float32)
    for pair in range(len(who)):
        user = who[pair]
        for column in range(columns):
            match = 0.0
            for factor in range(columns, columns + rank):
                match += loadings[column, factor - columns] * users[user, factor] * items[pair, factor]
            if not column:
                found[pair, 0], found[pair, 1], found[pair, 2] = users[user, 0], items[pair, 0], match
            found[pair, 3] += users[user, column] / columns
            found[pair, 4] += items[pair, column] / columns
            found[pair, 5] += match / columns
            found[pair, ESTIMATES + column] = users[user, column] + items[pair, column] + match
        found[pair, 6], found[pair, 7] = np.log(users[user, VARIANCE]), np.log(users[user, WEIGHT])
        found[pair, 8], found[pair, 9] = np.log(items[pair, VARIANCE]), np.log(items[pair, WEIGHT])
    return found
