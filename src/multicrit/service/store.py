"""What has changed since the model's source was made: the latest word on each review, and who is forgotten.

Every transaction first takes the next number from the header's one row, and so holds that row's lock until it commits.
Numbers therefore become visible in order, which those of a database sequence do not, and a process that has read up to
some number has missed nothing below it.
"""

import hashlib
import json
import math
import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError
from multicrit.service.database import Database, StoreError

SCHEMA_VERSION = 1

_NEVER = -math.inf
_TABLES = sa.MetaData()
_HEADER = sa.Table(
    "multicrit_store",
    _TABLES,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("scales", sa.Text, nullable=False),
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
)
_REVIEWS = sa.Table(
    "multicrit_reviews",
    _TABLES,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("ratings", sa.Text),  # a JSON object by column, or NULL for a deleted review
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False, index=True),
)
_FORGOTTEN = sa.Table(
    "multicrit_forgotten",
    _TABLES,
    sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False, index=True),
)

_HEAD = "SELECT sequence FROM multicrit_store"
# One statement, so that both tables are seen at one moment.
_SINCE: sa.Executable = sa.union_all(
    sa.select(*_REVIEWS.c["sequence", "user_id", "item_id", "ratings"], sa.null().label("digest")).where(
        _REVIEWS.c.sequence > sa.bindparam("since")
    ),
    sa.select(_FORGOTTEN.c.sequence, sa.null(), sa.null(), sa.null(), _FORGOTTEN.c.digest).where(
        _FORGOTTEN.c.sequence > sa.bindparam("since")
    ),
)
_TIMES_FORGOTTEN = sa.select(*_FORGOTTEN.c["digest", "time"]).where(_FORGOTTEN.c.digest.in_(sa.bindparam("digests")))
_TIMES_WRITTEN = sa.select(*_REVIEWS.c["user_id", "item_id", "time"]).where(
    _REVIEWS.c.user_id.in_(sa.bindparam("users")),  # SQLite would scan the table for the pairs alone
    sa.tuple_(_REVIEWS.c.user_id, _REVIEWS.c.item_id).in_(sa.bindparam("pairs")),
)


class Entry(NamedTuple):
    """A review, or its deletion if `ratings` is None. With a `time`, it gives way to anything later."""

    user: str
    item: str
    ratings: dict[str, float] | None
    time: float | None = None


class Forget(NamedTuple):
    user: str
    time: float | None = None


Write = Sequence[Entry] | Forget


class Changes(NamedTuple):
    """Forgetting erases a user's entries, so those that remain came later: forget first, and then apply them."""

    sequence: int
    forgotten: list[int]  # digests
    entries: list[Entry]


class Store:
    """Only one thread may call `head`; any may call the rest."""

    def __init__(self, location: str, schema: Schema) -> None:
        self._database = Database(location)
        self.name, self.is_local = self._database.name, self._database.kind == "sqlite"
        self._scales = _describe(schema)
        self._watcher: sa.Connection | None = None
        self._put_review, self._put_forgotten = map(self._database.upsert, (_REVIEWS, _FORGOTTEN))
        self._take_number = (
            sa.update(_HEADER)
            .where(_HEADER.c.version == SCHEMA_VERSION, _HEADER.c.scales == self._scales)
            .values(sequence=_HEADER.c.sequence + 1)
            .returning(_HEADER.c.sequence)
        )
        try:
            with self._database.setting_up() as connection:
                self._salt = self._open(connection)
        except MulticritError:
            self.close()
            raise

    def _open(self, connection: sa.Connection) -> bytes:
        if not sa.inspect(connection).has_table(_HEADER.name):
            _TABLES.create_all(connection)
            first = {"version": SCHEMA_VERSION, "scales": self._scales, "salt": secrets.token_hex(16), "sequence": 0}
            connection.execute(_HEADER.insert(), first)
        version = connection.scalar(sa.select(_HEADER.c.version))
        if version != SCHEMA_VERSION:
            raise MulticritError(
                f"The store {self.name} has schema version {version}, and this multicrit reads {SCHEMA_VERSION}. "
                "Upgrade multicrit to open it."
            )
        connection.execute(sa.update(_HEADER).values(sequence=_HEADER.c.sequence))  # waits for, and holds off, writers
        header = connection.execute(sa.select(_HEADER)).one()
        stored, own = json.loads(header.scales), json.loads(self._scales)
        # A criterion may be added, since the stored reviews then just leave it blank.
        if header.sequence and any(own.get(name) != ends for name, ends in stored.items()):
            raise MulticritError(
                f"The store {self.name} holds ratings of {_in_words(stored)}, but this model has {_in_words(own)}. "
                "Fit with matching --criteria and --scale, or name another store with --store."
            )
        connection.execute(sa.update(_HEADER).values(scales=self._scales))
        return bytes.fromhex(header.salt)

    def digest(self, user: str) -> int:
        """What stands for a forgotten user, so that the source's copy can be found although the id is not kept."""
        return int.from_bytes(hashlib.blake2b(user.encode(), digest_size=8, salt=self._salt).digest(), signed=True)

    def commit(self, writes: Sequence[Write]) -> list[int]:
        """Make these writes durable, all or none. Returns how many changes of each gave way to later ones."""
        with self._database.transaction() as connection:
            sequence = connection.scalar(self._take_number)
            if sequence is None:
                raise StoreError(f"Another server has changed the columns or the version of the store {self.name}.")
            superseded = [
                self._forget(connection, write, sequence)
                if isinstance(write, Forget)
                else self._put(connection, write, sequence)
                for write in writes
            ]
        if any(isinstance(write, Forget) for write in writes):
            self._database.scrub()
        return superseded

    def _put(self, connection: sa.Connection, entries: Sequence[Entry], sequence: int) -> int:
        forgotten = self._times_forgotten(connection, {entry.user for entry in entries})
        latest = _times_written(connection, entries)
        rows, superseded = {}, 0
        for user, item, ratings, when in entries:
            written, erased = latest.get((user, item), _NEVER), forgotten[user]
            if when is None:
                if ratings is None and written == _NEVER and erased != _NEVER:
                    continue  # there is nothing to delete, and a record of it would bring the erased id back
                when = _now_after(written, erased)
            elif when < written or when <= erased:
                superseded += 1
                continue
            latest[user, item] = when
            rows[user, item] = {
                "user_id": user,
                "item_id": item,
                "ratings": ratings and json.dumps(ratings),
                "time": when,
                "sequence": sequence,
            }
        if rows:
            connection.execute(self._put_review, list(rows.values()))
        return superseded

    def _forget(self, connection: sa.Connection, forget: Forget, sequence: int) -> int:
        user, when = forget
        erased = self._times_forgotten(connection, [user])[user]
        if when is not None and when <= erased:
            return 1
        deleted = connection.scalars(sa.delete(_REVIEWS).where(_REVIEWS.c.user_id == user).returning(_REVIEWS.c.time))
        # No earlier than any erased review, so that a retry of one of them stays out.
        when = max([_now_after(erased) if when is None else when, *deleted])
        connection.execute(self._put_forgotten, {"digest": self.digest(user), "time": when, "sequence": sequence})
        return 0

    def _times_forgotten(self, connection: sa.Connection, users: Iterable[str]) -> dict[str, float]:
        digests = {user: self.digest(user) for user in users}
        rows = connection.execute(_TIMES_FORGOTTEN, {"digests": list(digests.values())})
        found = {row.digest: row.time for row in rows}
        return {user: found.get(digest, _NEVER) for user, digest in digests.items()}

    def head(self) -> int:
        """The number of the latest commit. It is asked before every answer, so it has a connection of its own."""
        with self._database.reporting():
            if self._watcher:
                with suppress(sa.exc.DBAPIError):  # the database may have restarted since
                    return self._watcher.exec_driver_sql(_HEAD).scalar_one()
                self._watcher.close()
                self._watcher = None
            self._watcher = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            return self._watcher.exec_driver_sql(_HEAD).scalar_one()

    def changes(self, since: int) -> Changes:
        """Everything that was committed after the number `since`."""
        with self._database.transaction() as connection:
            rows = connection.execute(_SINCE, {"since": since}).all()
        return Changes(
            max((row[0] for row in rows), default=since),
            [digest for _, user, _, _, digest in rows if user is None],
            [Entry(user, item, text and json.loads(text)) for _, user, item, text, _ in rows if user is not None],
        )

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._database.engine.dispose()


def _times_written(connection: sa.Connection, entries: Sequence[Entry]) -> dict[tuple[str, str], float]:
    wanted = {"users": list({entry.user for entry in entries}), "pairs": [entry[:2] for entry in entries]}
    return {(user, item): when for user, item, when in connection.execute(_TIMES_WRITTEN, wanted)}


def _now_after(*earlier: float) -> float:
    """The time of a change that names none. It must follow these, even if they came from a clock that is ahead."""
    return max(time.time(), math.nextafter(max(earlier), math.inf))


def _describe(schema: Schema) -> str:
    """Each column's worst and best rating, to the digits that a message shows: what the stored numbers mean."""
    ends = ([float(f"{scale.mirror(end):g}") for end in (scale.low, scale.high)] for scale in schema.scales)
    return json.dumps(dict(zip(schema.columns, ends, strict=True)), sort_keys=True)


def _in_words(scales: dict[str, list[float]]) -> str:
    return ", ".join(f"{name} ({worst:g} to {best:g})" for name, (worst, best) in scales.items())
