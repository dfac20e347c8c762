"""How alike items are, by how the same users rate them."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Table, row_totals

_SHRINKAGE = 10.0


def adjusted_cosine(table: Table, item: int) -> Array:
    """The adjusted cosine (Sarwar et al., 2001) of every item with one, over common raters and all rating columns.

    Ratings are scaled by their column's span and centred on the user's mean. With n common raters, the cosine is
    multiplied by n / (n + 10), so that one shared rater does not make two items twins.
    """
    own = slice(table.by_item.start[item], table.by_item.stop[item])
    raters = table.by_user.pick(table.by_item.other[own])
    counts, sums = row_totals(raters)
    means = sums / np.maximum(counts, 1)
    rater, position = raters.entries()
    here = ((table.by_item.values[own] - means) / table.span)[rater]
    there = (raters.values[position] - means[rater]) / table.span
    blank = np.isnan(here + there)
    here[blank] = there[blank] = 0

    def total(products: Array) -> Array:
        return np.bincount(raters.other[position], products.sum(axis=1), table.n_items)

    common = total(np.ones((len(rater), 1)))
    lengths = np.sqrt(total(here * here) * total(there * there))
    return total(here * there) / np.maximum(lengths, 1e-12) * common / (common + _SHRINKAGE)
