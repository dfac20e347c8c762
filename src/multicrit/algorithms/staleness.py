"""When to solve an item again, so that the cost of an update does not grow with the item's reviews."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Change, Table

_REVIEWS_A_CHANGE = 64


def are_due(changes: Array, table: Table, change: Change) -> Array:
    """Count a change in `changes` (items,). Which of `change.items` have had 1/64 of their reviews changed by now?"""
    np.add.at(changes, change.item, 1)
    due = changes[change.items] * _REVIEWS_A_CHANGE >= table.item_count[change.items]
    changes[change.items[due]] = 0
    return due


def items_due(changes: Array, table: Table, change: Change) -> Array:
    """The same, as codes."""
    return change.items[are_due(changes, table, change)]
