"""Changing a fitted model's reviews by the rule of times: wholly, or not at all."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array, kernel
from multicrit.data.ids import id_text
from multicrit.data.ratings import Reviews
from multicrit.data.repeats import pair_keys
from multicrit.data.table import lengthen
from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted
from multicrit.models.ledger import EVERY_ITEM, NEVER, Tombstone, is_erased, time_after, time_now, winning_time
from multicrit.reading.times import TimeStyle, read_times

MAX_SECONDS_AHEAD = 300

_NONE = np.zeros(0, np.int32)


class Standing(NamedTuple):
    """What a write to a pair is up against."""

    position: int  # of its review in `table.by_user`, or -1
    held: float  # the time of its review or of its deletion
    erased: float  # the time of its user's erasure


def standings(fitted: Fitted, users: Sequence[str], items: Sequence[str]) -> list[Standing]:
    positions, times = _held(fitted, fitted.users.codes(users), fitted.items.codes(items))
    removals = {user: fitted.ledger.removals(user) for user in set(users)}
    return [
        Standing(position, max(time, removals[user].get(item, NEVER)), removals[user].get(EVERY_ITEM, NEVER))
        for user, item, position, time in zip(users, items, positions.tolist(), times.tolist(), strict=True)
    ]


def _held(fitted: Fitted, user: Array, item: Array) -> tuple[Array, Array]:
    """The position of each pair's review, or -1, and its time, which is `NEVER` if it has none."""
    rows = fitted.table.by_user
    return _look_up(rows.start, rows.stop, rows.other, rows.time, user, item)


@kernel
def _look_up(start: Array, stop: Array, other: Array, time: Array, user: Array, item: Array) -> tuple[Array, Array]:
    positions, times = np.full(len(user), -1), np.full(len(user), NEVER)
    for pair, code in enumerate(user):
        if code >= 0:
            at = start[code] + np.searchsorted(other[start[code] : stop[code]], item[pair])
            if at < stop[code] and other[at] == item[pair]:
                positions[pair], times[pair] = at, NEVER if np.isnan(time[at]) else time[at]
    return positions, times


def apply_reviews(
    fitted: Fitted, reviews: Reviews | None = None, deletions: Reviews | None = None, items: Array = _NONE
) -> int:
    """Delete some pairs' reviews, then add or replace others. Returns how many rows gave way to something later.

    `items` are new, or have new features.
    """
    values = np.zeros((0, len(fitted.schema.scales)), np.float32) if reviews is None else reviews.values
    if np.isnan(values).all(axis=1).any():
        raise MulticritError("An update has a row with no rating. To delete reviews, pass them as `delete`.")
    winners, superseded = _settle(fitted, deletions, reviews)
    if winners and not fitted.table.holds_reviews:
        raise MulticritError("This model was fitted on a cluster and holds no reviews. Fit it again to change them.")
    kept = [pair for pair, (_, row) in winners.items() if row is not None]
    users, item_ids = [user for user, _ in winners], [item for _, item in winners]
    sizes = len(fitted.users), len(fitted.items)
    try:
        fitted.users.add(user for user, _ in kept)
        fitted.items.add(item for _, item in kept)
        user, item = fitted.users.codes(users), fitted.items.codes(item_ids)
        time = np.array([time for time, _ in winners.values()], float)
        rows = [-1 if row is None else row for _, row in winners.values()]
        if len(kept) < len(winners):
            known = (user >= 0) & (item >= 0)
            user, item, time, rows = user[known], item[known], time[known], np.compress(known, rows).tolist()
            values = np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan)
        _apply(fitted, user, item, values.take(rows, axis=0), time, items)
    except BaseException:
        fitted.users.truncate(sizes[0])
        fitted.items.truncate(sizes[1])
        raise
    for pair, (when, row) in winners.items():
        if row is None:
            fitted.ledger.bury([fitted.ledger.tombstone(*pair, when)])
        else:
            fitted.ledger.revive(*pair)
    return superseded


def _settle(
    fitted: Fitted, deletions: Reviews | None, reviews: Reviews | None
) -> tuple[dict[tuple[str, str], tuple[float, int | None]], int]:
    """For each pair that changes, its new time and its row of `reviews` or None; and how many rows gave way."""
    winners: dict[tuple[str, str], tuple[float, int | None]] = {}
    superseded, now = 0, time_now()
    for rows in (deletions, reviews):
        if rows is None or rows.user is None:
            continue
        users, items = (list(map(id_text, ids.to_list())) for ids in (rows.user, rows.item))
        times = [math.nan] * len(users) if rows.time is None else rows.time.tolist()
        against = zip(zip(users, items, strict=True), times, standings(fitted, users, items), strict=True)
        for row, (pair, time, (_, held, erased)) in enumerate(against):
            held = winners[pair][0] if pair in winners else held
            if (won := winning_time(None if math.isnan(time) else time, held, erased, now)) is None:
                superseded += 1
            else:
                winners[pair] = won, row if rows is reviews else None
    return winners, superseded


def latest_word(fitted: Fitted, user: str) -> float:
    """The latest time among a user's reviews and tombstones."""
    rows = fitted.table.profiles(fitted.users.codes([user])).rows
    reviewed = np.fmax.reduce(rows.time[rows.entries()[1]], initial=NEVER)
    return max([float(reviewed), *fitted.ledger.removals(user).values()])


def erasure_time(time: object) -> float:
    """Seconds, from a time as a user gives it. A later review would be erased too, so it cannot be ahead."""
    seconds = float(read_times(pl.Series([time]), TimeStyle()).seconds[0])
    if not seconds <= time_now() + MAX_SECONDS_AHEAD:
        raise MulticritError(f"The time of an erasure must be a past one, such as 2025-05-01T12:00:00Z, not {time!r}.")
    return seconds


def forget_users(fitted: Fitted, users: pl.Series | Sequence[object], time: float | None = None) -> None:
    """Erase what these users wrote up to `time`, by default everything."""
    texts, now = list(dict.fromkeys(map(id_text, users))), time_now()
    codes = fitted.users.codes(texts)
    if unknown := np.count_nonzero(codes < 0):
        message = "Nothing was erased for %d id(s) that the model lacks. The erasure holds for later exports."
        logging.getLogger("multicrit").warning(message, unknown)
    times = [time_after(latest_word(fitted, user), now) if time is None else time for user in texts]
    _erase(fitted, codes, np.array(times, float))
    fitted.ledger.bury(fitted.ledger.tombstone(user, EVERY_ITEM, when) for user, when in zip(texts, times, strict=True))


def apply_tombstones(fitted: Fitted, tombstones: Sequence[Tombstone]) -> None:
    """Take in the deletions and erasures of a store or of an earlier model. After a failure, it may be repeated."""
    if not tombstones:
        return
    user, time = fitted.ledger.owners(tombstones, fitted.users), np.array([one.time for one in tombstones])
    item = fitted.items.codes([one.item for one in tombstones])
    positions, held = _held(fitted, user, item)
    beaten = [winning_time(when, was, NEVER, when) is not None for when, was in zip(time, held, strict=True)]
    (deleted,) = np.nonzero((positions >= 0) & beaten)
    deleted = deleted[np.unique(positions[deleted], return_index=True)[1]]  # a pair may have one for each salt
    _delete(fitted, user[deleted], item[deleted])
    is_erasure = np.array([one.item == EVERY_ITEM for one in tombstones])
    _erase(fitted, user[is_erasure], time[is_erasure])
    fitted.ledger.bury(tombstones)


def _erase(fitted: Fitted, codes: Array, times: Array) -> None:
    """Delete these users' reviews up to these times; of those with none left, also what was learnt and the id."""
    known = codes >= 0
    codes, at = np.unique(codes[known], return_inverse=True)
    if not len(codes):
        return
    erased, table = np.full(len(codes), NEVER), fitted.table
    np.maximum.at(erased, at, times[known])
    rows = table.by_user.pick(codes)
    who, position = rows.entries()
    gone = is_erased(np.nan_to_num(rows.time[position], nan=NEVER), erased[who])
    # From the end of each row, so that nothing has to move up.
    _delete(fitted, codes[who[gone][::-1]], rows.other[position[gone][::-1]])
    codes = np.delete(codes, who[~gone])
    table.user_count[codes] = 0
    if seen := table.seen:
        seen.other[seen.pick(codes).entries()[1]] = 0
        seen.stop[codes] = seen.start[codes]
    for part in fitted.method.family():
        for _, array in part.arrays(part.per_user):
            array[codes] = 0
    fitted.users.retire(codes)


def _delete(fitted: Fitted, user: Array, item: Array) -> None:
    absent = np.full((len(user), len(fitted.schema.scales)), np.nan, np.float32)
    _apply(fitted, user, item, absent, np.full(len(user), np.nan))


def _apply(fitted: Fitted, user: Array, item: Array, values: Array, time: Array, items: Array = _NONE) -> None:
    """Write one review for each pair, or delete it where `values` are blank, and note that a write did so."""
    if not len(user) and not len(items):
        return
    fitted.ledger.folded += _fold_in(fitted, user, item, values, time, items)
    for key, is_deleted in zip(pair_keys(user, item).tolist(), np.isnan(values).all(axis=1).tolist(), strict=True):
        (fitted.ledger.written.discard if is_deleted else fitted.ledger.written.add)(key)


def _fold_in(fitted: Fitted, user: Array, item: Array, values: Array, time: Array, items: Array) -> int:
    """Returns how many reviews' ratings have changed."""
    table = fitted.table
    shape = table.n_users, table.n_items
    attributes = [(part, vars(part).copy()) for part in fitted.method.family()]
    rows, written = [], None
    try:
        table.resize(len(fitted.users), len(fitted.items))
        written = table.put(user, item, values, time)
        change = written.of_ratings()
        if len(items):
            change = change._replace(items=np.union1d(change.items, items))
        if not len(change.items):
            return 0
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
    return len(change.user)
