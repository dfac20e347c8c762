"""The changes that a store takes, and what the served model knows of the reviews that they concern."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError
from multicrit.models import updates
from multicrit.models.fitted import Fitted
from multicrit.models.ledger import NEVER, ItemField, is_erased

type Seen = float | Literal["undated", "absent"]


class StaleError(MulticritError):
    """A review is no longer as the writer saw it."""


class Entry(NamedTuple):
    """A review, or its deletion if `ratings` is None. With a `time`, it gives way to anything later.

    With `seen`, it is refused unless that is the time of the review that stands. A patch keeps the ratings that it does
    not name, and blanks those that it gives as None.
    """

    user: str
    item: str
    ratings: Mapping[str, float | None] | None
    time: float | None = None
    seen: Seen | None = None
    is_patch: bool = False


class Forget(NamedTuple):
    user: str
    time: float | None = None


class ItemWrite(NamedTuple):
    fields: list[ItemField]


type Write = list[Entry] | Forget | ItemWrite


class Word(NamedTuple):
    """The latest word on a pair: its review's ratings or None, their time or the deletion's, and the erasure's."""

    ratings: Mapping[str, float | None] | None = None
    time: float = NEVER
    erased: float = NEVER

    def under(self, stored: Word) -> Word:
        """With the store's word laid over this one."""
        latest = stored if stored.time != NEVER and stored.time >= self.time else self
        erased = max(self.erased, stored.erased)
        return Word(None if erased != NEVER and is_erased(latest.time, erased) else latest.ratings, latest.time, erased)

    def changed_by(self, entry: Entry) -> Mapping[str, float | None] | None:
        """The ratings that an entry leaves, if it may be made at all."""
        stands: Seen = "absent" if self.ratings is None else "undated" if self.time == NEVER else self.time
        if entry.seen is not None and _in_microseconds(entry.seen) != _in_microseconds(stands):
            change = "deleted" if self.ratings is None else "written" if entry.seen == "absent" else "changed"
            raise StaleError(
                f"The review of {entry.item!r} has been {change} since it was read, so nothing was written. "
                "Read it again."
            )
        if not entry.is_patch:
            return entry.ratings
        merged = {**(self.ratings or {}), **(entry.ratings or {})}
        if not (ratings := {name: value for name, value in merged.items() if value is not None}):
            raise MulticritError(f"The review of {entry.item!r} would have no rating left. Use DELETE /ratings.")
        return ratings


def _in_microseconds(seen: Seen) -> int | str:
    return seen if isinstance(seen, str) else round(seen * 1e6)


class Known(NamedTuple):
    """What a model holds that the store may not: the word on some pairs, and the latest time of some users."""

    words: Mapping[tuple[str, str], Word] = {}
    latest: Mapping[str, float] = {}

    @classmethod
    def of(cls, fitted: Fitted, writes: Sequence[Write]) -> Known:
        entries = [entry for write in writes if isinstance(write, list) for entry in write]
        found = updates.standings(fitted, [one.user for one in entries], [one.item for one in entries])
        values, words = fitted.table.by_user.values, {}
        for entry, (position, held, erased) in zip(entries, found, strict=True):
            ratings = None if position < 0 else _as_ratings(values[position].tolist(), fitted.schema)
            words[entry.user, entry.item] = Word(ratings, held, erased)
        leaving = [write.user for write in writes if isinstance(write, Forget)]
        return cls(words, {user: updates.latest_word(fitted, user) for user in leaving})


def _as_ratings(values: list[float], schema: Schema) -> dict[str, float]:
    """Six digits undo the table's single precision."""
    columns = zip(schema.columns, schema.scales, values, strict=True)
    return {name: float(f"{scale.mirror(value):.6g}") for name, scale, value in columns if not math.isnan(value)}
