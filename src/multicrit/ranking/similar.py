"""How alike items are in their attributes."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.item_features import ItemFeatures
from multicrit.data.table import Table

_MOST_FOR_RATINGS = 0.75
_HALF_TRUST = 10  # reviews


def attribute_likeness(features: ItemFeatures, item: int) -> Array | None:
    """Each item's likeness to this one, from 0 to 1, or None if this one has no attribute that was learnt from.

    It is Gower's (1971) coefficient over this item's attributes: 1 for the same category, the cosine between two
    sets of tags, and for a number 1 less the gap between its quantiles. A blank counts 0.
    """
    total, count, numbers = np.zeros(len(features.value)), 0, iter(features.number.T)
    for attribute, is_number in enumerate(features.is_number):
        slots = features.value[:, features.attribute == attribute]
        quantile, own = next(numbers) if is_number else None, slots[item][slots[item] > 0]
        if not len(own):
            continue
        count += 1
        if quantile is None:
            total += np.isin(slots, own).sum(axis=1) / np.sqrt(len(own) * np.count_nonzero(slots, axis=1).clip(1))
        else:
            total += (slots[:, 0] > 0) * (1 - np.abs(quantile - quantile[item]))
    return total / count if count else None


def with_attributes(table: Table, item: int, by_ratings: Array) -> Array:
    """A similarity by ratings, blended with the likeness of attributes: the fewer its reviews, the more they count."""
    likeness = attribute_likeness(table.features, item)
    if likeness is None:
        return by_ratings
    share = _MOST_FOR_RATINGS * table.item_count[item] / (table.item_count[item] + _HALF_TRUST)
    return share * by_ratings.clip(0) + (1 - share) * likeness
