"""The rule that decides between two words on one review, and what a model must remember in order to apply it.

Each pair is a last-writer-wins register with tombstones (Johnson and Thomas, RFC 677): the review, deletion or erasure
with the latest time wins, wherever it came from and whenever it arrived.
"""

import hashlib
import json
import math
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.ids import Ids

NEVER = -math.inf  # the time of what is absent, and of an export's undated review
EVERY_ITEM = EVERY_FIELD = ""  # never an id or a name


def winning_time(time: float | None, held: float, erased: float, now: float) -> float | None:
    """The time under which a write is kept, or None if it gives way to what is `held` or to its user's erasure.

    One with no time happens now, and follows both even if their clock was ahead. Of equal times the newcomer wins,
    but never against an erasure.
    """
    if time is None:
        return time_after(max(held, erased), now)
    return time if time >= held and time > erased else None


def time_after(latest: float, now: float) -> float:
    return now if now > latest else max(round(latest + 1e-6, 6), math.nextafter(latest, math.inf))


def time_now() -> float:
    """In whole microseconds, so that it survives being written as text."""
    return datetime.now(UTC).timestamp()


def is_erased(time: Any, erased: Any) -> Any:
    """Whether an erasure removes what is dated `time`. Both may be arrays."""
    return time <= erased


def digest(user: str, salt: str) -> int:
    """What stands for a user in a tombstone, so that an export's copy can be found although the id is not kept."""
    return int.from_bytes(hashlib.blake2b(user.encode(), digest_size=8, salt=bytes.fromhex(salt)).digest(), signed=True)


def new_salt() -> str:
    return secrets.token_hex(16)


class Tombstone(NamedTuple):
    """The deletion of a user's review of `item`, or with `EVERY_ITEM` the user's erasure."""

    salt: str
    digest: int
    item: str
    time: float


class ItemField(NamedTuple):
    """What was written to an item's title, `hidden` or one attribute, as a JSON value; or with `EVERY_FIELD`, its
    deletion."""

    item: str
    name: str
    value: Any
    time: float


@dataclass(eq=False)
class Ledger:
    """What a model has been told besides its export, so that it outlives the next export.

    `written` has the `pair_keys` of the reviews that came by a write. `buried` has the tombstones' times by salt,
    digest and item; each store has a salt of its own. `items` has the catalogue's writes by item and name. `folded`
    counts the reviews that have changed since the fit.
    """

    written: set[int] = field(default_factory=set)
    buried: dict[str, dict[int, dict[str, float]]] = field(default_factory=dict)
    items: dict[str, dict[str, ItemField]] = field(default_factory=dict)
    folded: int = 0
    fitted_at: float | None = None
    _digests: dict[str, Array] = field(default_factory=dict, init=False)

    def tombstones(self) -> Iterator[Tombstone]:
        for salt, users in self.buried.items():
            for user, times in users.items():
                yield from (Tombstone(salt, user, item, time) for item, time in times.items())

    def tombstone(self, user: str, item: str, time: float) -> Tombstone:
        salt = next(iter(self.buried), None) or new_salt()
        self.buried.setdefault(salt, {})
        return Tombstone(salt, digest(user, salt), item, time)

    def _times_of(self, user: str) -> list[dict[str, float]]:
        return [times for salt, users in self.buried.items() if users and (times := users.get(digest(user, salt)))]

    def removals(self, user: str) -> dict[str, float]:
        """The time of each of a user's tombstones, by item."""
        found = sorted((time, item) for times in self._times_of(user) for item, time in times.items())
        return {item: time for time, item in found}

    def owners(self, tombstones: Sequence[Tombstone], users: Ids) -> Array:
        """The code of each tombstone's user, or -1. Codes are only ever added, so each id is hashed once."""
        code_of: dict[tuple[str, int], int] = {}
        for salt in {one.salt for one in tombstones}:
            known = self._digests.get(salt, np.zeros(0, np.int64))
            if unseen := [digest(user, salt) for user in users.labels[len(known) :]]:
                known = self._digests[salt] = np.r_[known, np.array(unseen, np.int64)]
            codes = np.flatnonzero(np.isin(known, np.array([one.digest for one in tombstones], np.int64)))
            code_of |= {(salt, int(known[code])): code for code in codes.tolist()}  # the last, if a user came back
        return np.array([code_of.get(one[:2], -1) for one in tombstones], np.int32)

    def bury(self, tombstones: Iterable[Tombstone]) -> None:
        """Keep these tombstones. An erasure stands for the deletions before it, which would tell what was reviewed."""
        for salt, user, item, time in tombstones:
            times = self.buried.setdefault(salt, {}).setdefault(user, {})
            erased = times.get(EVERY_ITEM, NEVER)
            if winning_time(time, times.get(item, NEVER), erased, time) is None:
                continue
            if item == EVERY_ITEM:
                for covered in [other for other, deleted in times.items() if is_erased(deleted, time)]:
                    del times[covered]
            times[item] = time

    def revive(self, user: str, item: str) -> None:
        """Drop the deletion that a review has beaten, lest it win a tie when both are carried over."""
        for times in self._times_of(user):
            times.pop(item, None)

    def item_fields(self) -> Iterator[ItemField]:
        for fields in self.items.values():
            yield from fields.values()

    def write_items(self, fields: Iterable[ItemField]) -> None:
        """Keep the latest word on each field. An item's deletion is to its fields as an erasure is to reviews."""
        for one in fields:
            held = self.items.setdefault(one.item, {})
            if winning_time(one.time, _time_of(held, one.name), _time_of(held, EVERY_FIELD), one.time) is None:
                continue
            if one.name == EVERY_FIELD:
                held = self.items[one.item] = {n: f for n, f in held.items() if not is_erased(f.time, one.time)}
            held[one.name] = one

    def item_time(self, item: str) -> float:
        """The time of a write to this item that happens now."""
        latest = max((one.time for one in self.items.get(item, {}).values()), default=NEVER)
        return time_after(latest, time_now())

    def to_arrays(self) -> dict[str, Array]:
        """Plain arrays, for the model file."""
        lists = {"tombstones": list(self.tombstones()), "items": list(self.item_fields())}
        text = json.dumps({"folded": self.folded, "fitted_at": self.fitted_at, **lists})
        written = np.sort(np.fromiter(self.written, np.int64, len(self.written)))
        return {"written": written, "json": np.frombuffer(text.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Ledger:
        saved = json.loads(arrays["json"].tobytes())
        ledger = cls(set(arrays["written"].tolist()), folded=int(saved["folded"]), fitted_at=saved["fitted_at"])
        ledger.bury(Tombstone(salt, int(user), item, float(time)) for salt, user, item, time in saved["tombstones"])
        ledger.write_items(ItemField(item, name, value, float(time)) for item, name, value, time in saved["items"])
        for salt in ledger.buried:
            digest("", salt)  # a damaged salt fails now, and not at the next write
        return ledger


def _time_of(fields: dict[str, ItemField], name: str) -> float:
    return fields[name].time if name in fields else NEVER
