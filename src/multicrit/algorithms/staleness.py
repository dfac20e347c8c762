"""When to solve an item again, so that the cost of an update does not grow with the item's reviews."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Change, Table

_REVIEWS_A_CHANGE = 64


def items_due(changes: Array, table: Table, change: Change) -> Array:
    """Count a change in `changes` (items,), and return the items of whose reviews 1/64 have changed since last time."""
    np.add.at(changes, change.item, 1)
    due = change.items[changes[change.items] * _REVIEWS_A_CHANGE >= table.item_count[change.items]]
    changes[due] = 0
    return due
