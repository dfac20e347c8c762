"""Changing a fitted model's reviews: wholly, or not at all."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.ratings import Reviews
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.table import lengthen
from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted

_NONE = np.zeros(0, np.int32)


def apply_reviews(fitted: Fitted, reviews: Reviews | None, deletions: Reviews | None, items: Array = _NONE) -> None:
    """Delete some pairs' reviews, then add or replace others. `items` are new, or have new features."""
    sizes = len(fitted.users), len(fitted.items)
    try:
        pieces = []
        if deletions is not None and deletions.user is not None:
            user, item = fitted.users.codes(deletions.user), fitted.items.codes(deletions.item)
            known = (user >= 0) & (item >= 0)
            pieces.append((user[known], item[known], _absent(fitted, int(known.sum()))))
        if reviews is not None and reviews.user is not None:
            if np.isnan(reviews.values).all(axis=1).any():
                raise MulticritError("An update has a row with no rating. To delete reviews, pass them as `delete`.")
            user, item = fitted.users.add(reviews.user.to_list()), fitted.items.add(reviews.item.to_list())
            latest = last_of_each_pair(user, item, reviews.time)
            pieces.append((user[latest], item[latest], reviews.values[latest]))
        if len(pieces) == 1 and deletions is None:
            _apply(fitted, *pieces[0], items)
        elif pieces:
            user, item, values = map(np.concatenate, zip(*pieces, strict=True))
            latest = last_of_each_pair(user, item)
            _apply(fitted, user[latest], item[latest], values[latest], items)
        else:
            _apply(fitted, _NONE, _NONE, _absent(fitted, 0), items)
    except BaseException:
        fitted.users.truncate(sizes[0])
        fitted.items.truncate(sizes[1])
        raise


def forget_users(fitted: Fitted, users: pl.Series | Sequence[object]) -> None:
    """Delete these users' reviews, what was learnt about each of them, and their ids."""
    codes = fitted.users.codes(users)
    if unknown := np.count_nonzero(codes < 0):
        logging.getLogger("multicrit").warning("Nothing was erased for %d id(s) that the model lacks.", unknown)
    codes = np.unique(codes[codes >= 0])
    rows = fitted.table.by_user.pick(codes)
    who, position = rows.entries()
    # From the end of each row, so that nothing has to move up.
    _apply(fitted, codes[who[::-1]], rows.other[position[::-1]], _absent(fitted, len(who)))
    fitted.table.user_count[codes] = 0
    if seen := fitted.table.seen:
        seen.other[seen.pick(codes).entries()[1]] = 0
        seen.stop[codes] = seen.start[codes]
    for part in fitted.method.family():
        for _, array in part.arrays(part.per_user):
            array[codes] = 0
    fitted.users.retire(codes)


def _absent(fitted: Fitted, count: int) -> Array:
    return np.full((count, len(fitted.schema.scales)), np.nan, np.float32)


def _apply(fitted: Fitted, user: Array, item: Array, values: Array, items: Array = _NONE) -> None:
    if not len(user) and not len(items):
        return
    table = fitted.table
    if len(user) and not table.holds_reviews:
        raise MulticritError("This model was fitted on a cluster and holds no reviews. Fit it again to change them.")
    shape = table.n_users, table.n_items
    attributes = [(part, vars(part).copy()) for part in fitted.method.family()]
    rows, written = [], None
    try:
        table.resize(len(fitted.users), len(fitted.items))
        written = table.put(user, item, values)
        change = written.of_ratings()
        if len(items):
            change = change._replace(items=np.union1d(change.items, items))
        if not len(change.items):
            return
        for part, _ in attributes:
            for names, length, touched in (
                (part.per_user, table.n_users, change.users),
                (part.per_item, table.n_items, change.items),
            ):
                for name, array in part.arrays(names):
                    array = lengthen(array, length)
                    setattr(part, name, array)
                    rows.append((array, touched, array[touched]))
        fitted.method.update(table, change)
        fitted.catalogue = fitted.catalogue.lengthened(table.n_items)
    except BaseException:
        for array, touched, before in rows:
            array[touched] = before
        for part, before_update in attributes:
            part.__dict__ = before_update
        if written:
            table.put(written.user, written.item, written.before, written.time_before)
        table.resize(*shape)
        raise
