"""The live sparse table of ratings, indexed both by user and by item. It holds codes and arrays, and no ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, in_parallel, inner_kernel, kernel
from multicrit.data.clock import ReviewClock
from multicrit.data.item_features import ItemFeatures
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.scales import Scale

_PADDING = 16  # rows kept free at the end of a pool, since kernels read four columns at a time


class Rows(NamedTuple):
    """Sparse rows, which can go straight into a kernel. Row r is the positions `start[r]:stop[r]`, sorted by `other`.

    Unlike CSR, rows may lie anywhere in the pool, with gaps between them, so that one can grow in place. Never read
    `other` or `values` whole.
    """

    start: Array  # int64 (rows,)
    stop: Array  # int64 (rows,)
    other: Array  # int32 (pool,): the item of a user's review, or the user of an item's
    values: Array  # float32 (pool, 1 + criteria): the overall rating first; NaN where blank
    time: Array  # float64 (pool,): seconds since 1970 in UTC; NaN where undated

    def pick(self, rows: Array | slice) -> Rows:
        """Some of the rows, sharing the pool."""
        return Rows(self.start[rows], self.stop[rows], self.other, self.values, self.time)

    def entries(self) -> tuple[Array, Array]:
        """For each review, in row order: its row, and its position in the pool."""
        lengths = self.stop - self.start
        row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return row, np.arange(len(row)) + np.repeat(self.stop - np.cumsum(lengths), lengths)


class Profiles(NamedTuple):
    """The users that a query is about, each with the reviews that the answer must rest on."""

    code: Array  # int32 (profiles,): the user's code in the table, or -1
    rows: Rows  # a row for each profile
    stored: bool  # False where a history has changed the rows, so that what was learnt under `code` is out of date

    def pick(self, profiles: Array | slice) -> Profiles:
        return Profiles(self.code[profiles], self.rows.pick(profiles), self.stored)


class Pairs(NamedTuple):
    """Pairs of a user and an item. A user's pairs are adjacent: `who` never decreases."""

    profiles: Profiles
    who: Array  # int32 (pairs,): a position in `profiles`
    item: Array  # int32 (pairs,): the item's code, or -1

    def take(self, pairs: Array | slice) -> Pairs:
        return Pairs(self.profiles, self.who[pairs], self.item[pairs])

    def bounds(self) -> Array:
        """Profile p has the pairs `bounds[p]:bounds[p + 1]`."""
        return np.searchsorted(self.who, np.arange(len(self.profiles.code) + 1, dtype=np.int32))


class Change(NamedTuple):
    """Reviews that were just added, changed or deleted. An absent review is NaN throughout.

    When items' attributes have changed, they are in `items`, and there may be no reviews at all.
    """

    user: Array
    item: Array
    before: Array
    after: Array
    users: Array  # the distinct users, some of whom may be new or have no review left
    items: Array
    time_before: Array
    time_after: Array

    @classmethod
    def of(cls, user: Array, item: Array, before: Array, after: Array, time_before: Array, time_after: Array) -> Change:
        users, items = (np.unique(codes) if len(codes) > 1 else codes for codes in (user, item))
        return cls(user, item, before, after, users, items, time_before, time_after)

    def of_ratings(self) -> Change:
        """Without the reviews whose ratings were already so, in order that repeating an update moves nothing."""
        changed = ((self.before != self.after) & ~(np.isnan(self.before) & np.isnan(self.after))).any(axis=1)
        if changed.all():
            return self
        columns = self.user, self.item, self.before, self.after, self.time_before, self.time_after
        return Change.of(*(column[changed] for column in columns))


def lengthen(array: Array, length: int) -> Array:
    """`array` with zero rows added, in amortised constant time: the result is the head of a larger buffer.

    The array must own its memory, or be an earlier result. A shorter length cuts it.
    """
    if length <= len(array):
        return array if length == len(array) else array[:length]
    buffer = array.base
    if not isinstance(buffer, _Spare) or len(buffer) < length:
        buffer = _Spare((length + length // 4 + 64, *array.shape[1:]), array.dtype)
        buffer[: len(array)] = array
    buffer[len(array) : length] = 0
    return np.ndarray((length, *array.shape[1:]), array.dtype, buffer)


def rows_of(array: Array, codes: Array) -> Array:
    """The rows of these codes, with zeros for the code -1."""
    found = array.take(codes, axis=0)
    found[codes < 0] = 0
    return found


class _Spare(np.ndarray):
    """Marks a buffer whose tail is free, as opposed to the parent of an ordinary view."""


def group(row: Array, other: Array, values: Array, count: int, time: Array | None = None) -> Rows:
    """Rows from reviews in any order."""
    by_other = np.argsort(other, kind="stable")
    return _scatter(row[by_other], other[by_other], values, _or_undated(time, len(row)), by_other, count)


def _or_undated(time: Array | None, count: int) -> Array:
    return np.full(count, np.nan) if time is None else np.require(time, float, ["C", "W"])


def _scatter(row: Array, other: Array, values: Array, time: Array, source: Array, count: int) -> Rows:
    """A counting sort by `row` of reviews that are in order of `other`; review r's ratings are `values[source[r]]`."""
    rows = _empty_rows(np.bincount(row, minlength=count), values.shape[1])
    _append_all(rows, row, other, values, time, source)
    return rows


def _empty_rows(room: Array, columns: int) -> Rows:
    start = np.cumsum(room, dtype=np.int64) - room
    pool = int(room.sum()) * 5 // 4 + _PADDING  # spare room costs no memory until it is written
    return Rows(start, start.copy(), np.zeros(pool, np.int32), np.zeros((pool, columns), np.float32), np.zeros(pool))


def packed_rows(lengths: Array, other: Array, values: Array, time: Array | None = None) -> Rows:
    """Rows from reviews that are already sorted by row, and then by `other`."""
    rows = _empty_rows(lengths, values.shape[1])
    rows.other[: len(other)], rows.values[: len(other)] = other, values
    rows.time[: len(other)] = np.nan if time is None else time
    return rows._replace(stop=rows.start + lengths)


@kernel
def _append_all(rows: Rows, row: Array, other: Array, values: Array, time: Array, source: Array) -> None:
    for review in range(len(row)):
        position = rows.stop[row[review]]
        rows.stop[row[review]] += 1
        rows.other[position], rows.time[position] = other[review], time[source[review]]
        for column in range(values.shape[1]):
            rows.values[position, column] = values[source[review], column]


def transpose(rows: Rows, count: int) -> Rows:
    """The same reviews, with a row for each of the `count` codes of the other side."""
    row, position = rows.entries()
    return _scatter(rows.other[position], row, rows.values, rows.time, position, count)


class Table:
    """Every review, by user and by item. `low`, `high` and `step` (0 if continuous) give each column's scale.

    `features` are the items' attributes; an item may have those and no review. After a fit on a cluster it has only
    the counts, and perhaps `seen`: each user's items, the latest last, with no ratings.
    """

    def __init__(self, by_user: Rows, n_items: int, scales: Sequence[Scale]) -> None:
        self.scales = tuple(scales)
        self.low = np.array([scale.low for scale in scales], float)
        self.high = np.array([scale.high for scale in scales], float)
        self.step = np.array([scale.step or 0 for scale in scales], float)
        self.span = np.where(self.high > self.low, self.high - self.low, 1.0)
        self._sides = _Side(by_user), _Side(transpose(by_user, n_items))
        self.user_count = self.by_user.stop - self.by_user.start
        self.item_count = self.by_item.stop - self.by_item.start
        self.holds_reviews = True
        self.touched = np.zeros(len(scales), np.int64)  # how many ratings of each column `put` has written or erased
        self._totals: tuple[Array, Array] | None = None
        self.writes = 0  # how often it has changed, for whatever is cached from it
        self._clock: tuple[int, ReviewClock] | None = None
        self.seen: Rows | None = None
        self.features = ItemFeatures.none(n_items)

    @classmethod
    def of_counts(
        cls,
        user_count: Array,
        item_count: Array,
        scales: Sequence[Scale],
        seen: Array | None = None,
        clock: ReviewClock | None = None,
    ) -> Table:
        """How many reviews each code has, without the reviews. `seen` is their items, in the order of their users."""
        codes, values = np.zeros(0, np.int32), np.zeros((0, len(scales)), np.float32)
        table = cls.of(codes, codes, values, (len(user_count), len(item_count)), scales)
        table.user_count, table.item_count = user_count.astype(np.int64), item_count.astype(np.int64)
        table.holds_reviews, table._clock = False, clock and (0, clock)
        if seen is not None:
            stop = np.cumsum(table.user_count)
            table.seen = Rows(stop - table.user_count, stop, seen, values, np.zeros(0))
        return table

    @classmethod
    def of(
        cls,
        user: Array,
        item: Array,
        values: Array,
        shape: tuple[int, int],
        scales: Sequence[Scale],
        time: Array | None = None,
    ) -> Table:
        """From one review for each pair, in any order; `shape` is (users, items)."""
        time = _or_undated(time, len(user))
        unsorted = _scatter(item, user, np.ascontiguousarray(values), time, np.arange(len(user)), shape[1])
        return cls(transpose(unsorted, shape[0]), shape[1], scales)

    @property
    def by_user(self) -> Rows:
        return self._sides[0].rows

    @property
    def by_item(self) -> Rows:
        return self._sides[1].rows

    @property
    def n_users(self) -> int:
        return len(self.user_count)

    @property
    def n_items(self) -> int:
        return len(self.item_count)

    @property
    def n_criteria(self) -> int:
        return len(self.scales) - 1

    def reviews(self) -> tuple[Array, Array, Array]:
        """A copy of every review as (user, item, values), sorted by user and then by item."""
        user, position = self.by_user.entries()
        return user, self.by_user.other[position], self.by_user.values.take(position, axis=0)

    def times(self) -> Array:
        """The time of each of `reviews()`."""
        return self.by_user.time[self.by_user.entries()[1]]

    def clock(self) -> ReviewClock:
        if self._clock is None or self._clock[0] != self.writes:
            self._clock = self.writes, ReviewClock.of(self.times())
        return self._clock[1]

    @property
    def picks(self) -> Rows:
        """Each user's items, even if the table holds no ratings. Read only `start`, `stop` and `other`."""
        return self.seen or self.by_user

    def totals(self) -> tuple[Array, Array]:
        """How many ratings each column has, and their sum."""
        if self._totals is None:
            counts, sums = row_totals(self.by_item)
            self._totals = counts.sum(axis=0), sums.sum(axis=0)
        return self._totals

    def without(self, held: Array) -> Table:
        """A table with the same codes and features that lacks some reviews, given by their places in `reviews()`."""
        user, position = (np.delete(column, held) for column in self.by_user.entries())
        kept = (column.take(position, axis=0) for column in self.by_user[2:])
        rest = Table(packed_rows(np.bincount(user, minlength=self.n_users), *kept), self.n_items, self.scales)
        rest.features = self.features
        return rest

    def hold_out(self, share: float, seed: int, most: int = 100_000) -> tuple[Table, Pairs, Array]:
        """A random validation split: a table of the other reviews with the same codes, the pairs, and their values."""
        user, item, values = self.reviews()
        held = np.sort(np.random.default_rng(seed).choice(len(user), min(most, int(share * len(user))), replace=False))
        rest = self.without(held)
        return rest, rest.pairs(user[held], item[held]), values[held]

    def profiles(self, users: Array) -> Profiles:
        """These users as they are stored. The code -1 gives a user with no reviews."""
        rows = self.by_user.pick(users)
        rows.stop[users < 0] = rows.start[users < 0]
        return Profiles(users, rows, stored=True)

    def picks_of(self, profiles: Profiles) -> Rows:
        """The profiles' rows, with what they have `seen` added: blank, and dated by its order alone."""
        if self.seen is None:
            return profiles.rows
        known = np.flatnonzero(profiles.code >= 0)
        (row, place), (who, position) = self.seen.pick(profiles.code[known]).entries(), profiles.rows.entries()
        who, item = (
            np.r_[known[row], who].astype(np.int32),
            np.r_[self.seen.other[place], profiles.rows.other[position]],
        )
        values = np.r_[np.full((len(row), len(self.scales)), np.nan, np.float32), profiles.rows.values[position]]
        time, kept = np.r_[place, np.full(len(position), np.inf)], last_of_each_pair(who, item)
        return group(who[kept], item[kept], values[kept], len(profiles.code), time[kept])

    def reviewed(self, profiles: Profiles) -> tuple[Array, Array]:
        """Every profile and item such that the one has reviewed the other."""
        rows = self.picks_of(profiles)
        who, position = rows.entries()
        return who, rows.other[position]

    def pairs(self, user: Array, item: Array) -> Pairs:
        """Pairs from codes that are sorted by user."""
        users, who = np.unique(user, return_inverse=True)
        return Pairs(self.profiles(users.astype(np.int32)), who.astype(np.int32), item.astype(np.int32))

    def on_overall_scale(self, criteria: Array) -> Array:
        """Criteria (..., criteria), each mapped linearly from its own scale to the overall rating's."""
        return self.low[0] + (criteria - self.low[1:]) * ((self.high[0] - self.low[0]) / self.span[1:])

    def resize(self, n_users: int, n_items: int) -> None:
        """Make room for new codes, or drop the last ones again once they are empty."""
        self.writes += 1
        self.user_count = lengthen(self.user_count, n_users)
        self.item_count = lengthen(self.item_count, n_items)
        self._sides[0].resize(n_users)
        self._sides[1].resize(n_items)
        if n_items != len(self.features.value):
            value, number = (lengthen(array, n_items) for array in (self.features.value, self.features.number))
            self.features = self.features._replace(value=value, number=number)

    def put(self, user: Array, item: Array, values: Array, time: Array | None = None) -> Change:
        """Write one review for each pair, in time that depends on those rows alone. All NaN deletes a review.

        If it fails, nothing is written.
        """
        self.writes += 1
        time = _or_undated(time, len(user))
        before, time_before = self._sides[0].put(user, item, values, time, self.user_count)
        try:
            self._sides[1].put(item, user, values, time, self.item_count)
        except BaseException:
            self._sides[0].put(user, item, before, time_before, self.user_count)
            raise
        was_rated, is_rated = ~np.isnan(before), ~np.isnan(values)
        self.touched = self.touched + (was_rated | is_rated).sum(axis=0)
        if self._totals:
            added, removed = values.sum(0, float, where=is_rated), before.sum(0, float, where=was_rated)
            self._totals = self._totals[0] + is_rated.sum(0) - was_rated.sum(0), self._totals[1] + added - removed
        return Change.of(user, item, before, values, time_before, time)


class _Side:
    """Rows that can change. A row that outgrows its room moves to the end of the pool, with a quarter more room."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.limit = rows.stop.copy()
        self.used = np.array([rows.stop.max(initial=0)], np.int64)

    def resize(self, count: int) -> None:
        if count != len(self.limit):
            start, stop, self.limit = (lengthen(a, count) for a in (*self.rows[:2], self.limit))
            self.rows = self.rows._replace(start=start, stop=stop)

    def put(self, row: Array, other: Array, values: Array, time: Array, counts: Array) -> tuple[Array, Array]:
        """Returns what was there. The kernel notes its progress in arrays, which an interrupt cannot lose."""
        before, time_before, done = np.full_like(values, np.nan), np.full(len(row), np.nan), np.zeros(1, np.int64)
        try:
            while not _put(
                self.rows, self.limit, self.used, row, other, values, time, before, time_before, counts, done
            ):
                self.rows = Rows(*self.rows[:2], *(lengthen(pool, 2 * len(pool)) for pool in self.rows[2:]))
        except BaseException:
            if written := done[0]:
                self.put(row[:written], other[:written], before[:written], time_before[:written], counts)
            raise
        return before, time_before


@inner_kernel()
def _move(rows: Rows, source: int, target: int, length: int) -> None:
    for step in range(length):
        offset = length - 1 - step if target > source else step
        rows.other[target + offset] = rows.other[source + offset]
        rows.time[target + offset] = rows.time[source + offset]
        for column in range(rows.values.shape[1]):
            rows.values[target + offset, column] = rows.values[source + offset, column]


@kernel
def _put(
    rows: Rows,
    limit: Array,
    used: Array,
    row: Array,
    other: Array,
    values: Array,
    time: Array,
    before: Array,
    time_before: Array,
    counts: Array,
    done: Array,
) -> bool:
    """Write reviews from `done[0]` on, and return False if the pool, which is used up to `used[0]`, gets full."""
    for review in range(done[0], len(row)):
        code = row[review]
        length = rows.stop[code] - rows.start[code]
        if rows.stop[code] == limit[code]:
            free, room = used[0], length + length // 4 + 4
            if free + room + _PADDING > len(rows.other):
                return False
            _move(rows, rows.start[code], free, length)
            rows.start[code], rows.stop[code], limit[code] = free, free + length, free + room
            used[0] = limit[code]
        stop = rows.stop[code]
        position = stop
        while position > rows.start[code] and rows.other[position - 1] >= other[review]:
            position -= 1
        existed = position < stop and rows.other[position] == other[review]
        exists = False
        if existed:
            time_before[review] = rows.time[position]
        for column in range(values.shape[1]):
            exists |= not np.isnan(values[review, column])
            if existed:
                before[review, column] = rows.values[position, column]
        _move(rows, position + existed, position + exists, stop - position - existed if exists != existed else 0)
        rows.stop[code] += int(exists) - int(existed)
        counts[code] += int(exists) - int(existed)
        if exists:
            rows.other[position], rows.time[position] = other[review], time[review]
            for column in range(values.shape[1]):
                rows.values[position, column] = values[review, column]
        done[0] += 1
    return True


def row_totals(rows: Rows) -> tuple[Array, Array]:
    """How many ratings each row has in each column, and their sum: two float64 arrays (rows, columns)."""
    counts, sums = np.zeros((2, len(rows.start), rows.values.shape[1]))
    in_parallel(lambda first, last: _add_totals(rows, first, last, counts, sums), len(counts), 1 << 15)
    return counts, sums


def row_means(rows: Rows) -> Array:
    """Each row's mean in each column; NaN where it has no rating."""
    counts, sums = row_totals(rows)
    return sums / np.where(counts > 0, counts, np.nan)


@kernel
def _add_totals(rows: Rows, first: int, last: int, counts: Array, sums: Array) -> None:
    for row in range(first, last):
        for position in range(rows.start[row], rows.stop[row]):
            for column in range(counts.shape[1]):
                if not np.isnan(rows.values[position, column]):
                    counts[row, column] += 1
                    sums[row, column] += rows.values[position, column]
