"""What has been written through the service: the latest word on each review and item, and who is forgotten.

Every transaction first takes the next number from the header's one row, and so holds that row's lock until it commits.
Numbers therefore become visible in order, which those of a database sequence do not, and a process that has read up to
some number has missed nothing below it.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError
from multicrit.models.holdings import Ends, ends_in_words, misreads, rating_ends
from multicrit.models.ledger import (
    EVERY_FIELD,
    EVERY_ITEM,
    NEVER,
    ItemField,
    Tombstone,
    digest,
    is_erased,
    time_after,
    time_now,
    winning_time,
)
from multicrit.service import tables
from multicrit.service.database import NoStoreError, Sqlite, StoreError, open_database
from multicrit.service.tables import DELETED, FORGOTTEN, HEADER, ITEMS, REVIEWS, SCHEMA_VERSION
from multicrit.service.writes import Entry, Forget, ItemWrite, Known, Word, Write

_PROBE_BYTES = 1 << 18
_HEAD = "SELECT sequence FROM multicrit_store"
_HEADER = sa.select(HEADER)
_TAKE_NUMBER = sa.update(HEADER).values(sequence=HEADER.c.sequence + 1)
_TOMBSTONES: sa.Executable = sa.union_all(
    sa.select(*DELETED.c["digest", "item_id", "time"]).where(DELETED.c.digest.in_(sa.bindparam("digests"))),
    sa.select(FORGOTTEN.c.digest, sa.literal(EVERY_ITEM), FORGOTTEN.c.time).where(
        FORGOTTEN.c.digest.in_(sa.bindparam("digests"))
    ),
)
_STORED = sa.select(*REVIEWS.c["user_id", "item_id", "ratings", "time"]).where(
    REVIEWS.c.user_id.in_(sa.bindparam("users")),  # SQLite would scan the table for the pairs alone
    sa.tuple_(REVIEWS.c.user_id, REVIEWS.c.item_id).in_(sa.bindparam("pairs")),
)
_REMOVE = {
    table: sa.delete(table).where(*(column == sa.bindparam(column.name) for column in table.primary_key))
    for table in (REVIEWS, DELETED)
}


def _rows_since(sources: Sequence[sa.Table]) -> sa.Executable:
    """One statement, so that all tables are seen at one moment."""
    columns = {column.name: column.type for table in sources for column in table.c}
    return sa.union_all(
        *(
            sa.select(
                sa.literal(table.name).label("source"),
                *(table.c.get(name, sa.cast(sa.null(), kind)).label(name) for name, kind in columns.items()),
            ).where(table.c.sequence > sa.bindparam("since"))
            for table in sources
        )
    )


_SINCE = {version: _rows_since(sources) for version, sources in tables.BY_VERSION.items()}


class Changes(NamedTuple):
    """What was committed after some number, up to `sequence`."""

    sequence: int
    tombstones: list[Tombstone]
    entries: list[Entry]
    fields: list[ItemField]


class Store:
    """Only one thread may call `head`, and one `commit`. With `read_only` it needs no right but SELECT, reads any
    version as it is, and may be opened before it exists. Without a `schema` it is only to be copied."""

    def __init__(self, location: str, schema: Schema | None, read_only: bool = False) -> None:
        self.database, self.read_only = open_database(location, read_only), read_only
        self.name, self.is_local = self.database.name, isinstance(self.database, Sqlite)
        self._ends = rating_ends(schema) if schema else {}
        self._watcher: sa.Connection | None = None
        self._put = {table: self.database.upsert(table) for table in tables.BY_VERSION[SCHEMA_VERSION]}
        try:
            with suppress(NoStoreError), self.database.reading() as connection:
                self._check_columns(self._header(connection, opening=True))
            if not read_only:
                with self.database.setting_up() as connection:
                    tables.set_up(connection)
        except MulticritError:
            self.close()
            raise

    def _header(self, connection: sa.Connection, opening: bool = False) -> Any:
        if opening and not sa.inspect(connection).has_table(HEADER.name):
            raise NoStoreError(self.name)
        header = connection.execute(_HEADER).one()
        if header.version not in tables.BY_VERSION:
            raise StoreError(
                f"The store {self.name} has schema version {header.version}, and this multicrit reads up to "
                f"{SCHEMA_VERSION}. Upgrade multicrit to open it."
            )
        return header

    def _check_columns(self, header: Any, running: bool = False) -> Ends:
        """A `running` server goes on when another adds a criterion, so that they can be replaced one by one."""
        stored = json.loads(header.scales) if header.sequence else {}
        if self._ends and misreads(self._ends, stored) and (not running or misreads(stored, self._ends)):
            raise StoreError(
                f"The store {self.name} holds ratings of {ends_in_words(stored)}, but this model has "
                f"{ends_in_words(self._ends)}. Fit with matching --criteria and --scale, or name another --store."
            )
        return stored

    def commit(self, writes: Sequence[Write], known: Known = Known()) -> list[int | MulticritError]:  # noqa: B008
        """Make these writes durable, all or none. For each: how many of its changes gave way, or why it is refused."""
        with self.database.writing() as connection:
            connection.execute(_TAKE_NUMBER)
            header = self._header(connection)
            stored = self._check_columns(header, running=True)
            commit = _Commit(connection, self._put, header.salt, header.sequence, known)
            results = [commit.write(write) for write in writes]
            if commit.has_ratings and self._ends.keys() - stored.keys():
                connection.execute(sa.update(HEADER).values(scales=json.dumps(self._ends | stored, sort_keys=True)))
        return results

    def probe(self) -> None:
        """Raise unless a large write can be made. No follower reads a row with the number 0."""
        row = {"item_id": "", "name": "", "value": "0" * _PROBE_BYTES, "time": 0, "sequence": 0}
        with self.database.writing() as connection:
            connection.execute(sa.update(HEADER).values(sequence=HEADER.c.sequence))
            self._check_columns(self._header(connection), running=True)
            connection.execute(self._put[ITEMS], row)
        with self.database.writing() as connection:
            connection.execute(sa.delete(ITEMS).where(ITEMS.c.sequence == 0))

    def head(self) -> int:
        """The number of the latest commit. It is asked before every answer, so it has a connection of its own."""
        with self.database.reporting():
            if self._watcher:
                with suppress(sa.exc.DBAPIError):  # the database may have restarted since
                    return self._watcher.exec_driver_sql(_HEAD).scalar_one()
                self._watcher.close()
                self._watcher = None
            self._watcher = self.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            return self._watcher.exec_driver_sql(_HEAD).scalar_one()

    def _rows(self, since: int) -> tuple[Any, Sequence[Any]]:
        with self.database.reading() as connection:
            header = self._header(connection, opening=not since)
            self._check_columns(header, running=True)
            return header, connection.execute(_SINCE[header.version], {"since": since}).all()

    def changes(self, since: int) -> Changes:
        """Everything that was committed after the number `since`."""
        header, rows = self._rows(since)
        # A store of an earlier version may have been migrated meanwhile, and have rows in tables that were not read.
        later = [row.sequence for row in rows] if header.version == SCHEMA_VERSION else []
        changes = Changes(max([header.sequence, *later]), [], [], [])
        for row in rows:
            if row.source == REVIEWS.name:  # version 1 has its deletions here
                changes.entries.append(Entry(row.user_id, row.item_id, json.loads(row.ratings or "null"), row.time))
            elif row.source == ITEMS.name:
                changes.fields.append(ItemField(row.item_id, row.name, json.loads(row.value), row.time))
            else:
                changes.tombstones.append(Tombstone(header.salt, row.digest, row.item_id or EVERY_ITEM, row.time))
        return changes

    def follows(self, other: Store) -> bool:
        """Whether the other store is this one as it was earlier, or as it is."""
        with self.database.reading() as ours, other.database.reading() as theirs:
            own, earlier = self._header(ours, opening=True), other._header(theirs, opening=True)
        return bool(own.salt == earlier.salt and own.sequence >= earlier.sequence)

    def copy_to(self, path: Path) -> int:
        """Write the store as it is at one moment to a new SQLite file. Returns how many reviews it has."""
        header, rows = self._rows(0)
        sequence = max([header.sequence, *(row.sequence for row in rows)])
        with closing(Store(str(path), None)) as copy, copy.database.writing() as connection:
            connection.execute(sa.update(HEADER).values(header._asdict() | {"sequence": sequence}))
            for table in tables.BY_VERSION[header.version]:
                if own := [{c.name: getattr(row, c.name) for c in table.c} for row in rows if row.source == table.name]:
                    connection.execute(table.insert(), own)
        with closing(sqlite3.connect(path)) as plain:  # or it could not be read on a read-only disk
            plain.execute("PRAGMA journal_mode = DELETE")
        return sum(row.ratings is not None for row in rows)

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self.database.engine.dispose()


class _Commit:
    """One transaction's writes, each settled by the rule of times against the store and what the model knows."""

    def __init__(
        self, connection: sa.Connection, put: Mapping[sa.Table, sa.Insert], salt: str, sequence: int, known: Known
    ) -> None:
        self._connection, self._upserts, self._known = connection, put, known
        self._salt, self._sequence, self.has_ratings = salt, sequence, False

    def write(self, write: Write) -> int | MulticritError:
        if isinstance(write, Forget):
            return self._forget(*write)
        if isinstance(write, ItemWrite):
            return self._put_items(write.fields)
        try:
            return self._put_entries(write)
        except MulticritError as refusal:
            return refusal

    def _put(self, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(self._upserts[table], [row | {"sequence": self._sequence} for row in rows])

    def _stored(self, pairs: Sequence[tuple[str, str]], digests: dict[str, int]) -> dict[tuple[str, str], Word]:
        rows = self._connection.execute(_TOMBSTONES, {"digests": list(digests.values())})
        buried = {(owner, item): time for owner, item, time in rows}
        rows = self._connection.execute(_STORED, {"users": list(digests), "pairs": pairs})
        reviews = {(user, item): (json.loads(ratings), time) for user, item, ratings, time in rows}
        words = {}
        for user, item in pairs:
            ratings, time = reviews.get((user, item), (None, buried.get((digests[user], item), NEVER)))
            words[user, item] = Word(ratings, time, buried.get((digests[user], EVERY_ITEM), NEVER))
        return words

    def _put_entries(self, entries: Sequence[Entry]) -> int:
        digests = {entry.user: digest(entry.user, self._salt) for entry in entries}
        stored = self._stored([entry[:2] for entry in entries], digests)
        won: dict[tuple[str, str], Word] = {}
        superseded, now = 0, time_now()
        for entry in entries:
            pair = entry[:2]
            word = won.get(pair) or self._known.words.get(pair, Word()).under(stored[pair])
            ratings = word.changed_by(entry)
            if (time := winning_time(entry.time, word.time, word.erased, now)) is None:
                superseded += 1
            else:
                won[pair] = Word(ratings, time, word.erased)
        for table, other, is_deletion in ((REVIEWS, DELETED, False), (DELETED, REVIEWS, True)):
            rows, replaced = [], []
            for (user, item), word in won.items():
                if (word.ratings is None) == is_deletion:
                    key = {"user_id": user, "digest": digests[user], "item_id": item}
                    rows.append(key | {"ratings": json.dumps(word.ratings), "time": word.time})
                    if stored[user, item].time != NEVER and (stored[user, item].ratings is None) != is_deletion:
                        replaced.append(key)
            self._put(table, rows)
            if replaced:
                self._connection.execute(_REMOVE[other], replaced)
        self.has_ratings |= any(word.ratings for word in won.values())
        return superseded

    def _forget(self, user: str, time: float | None) -> int:
        execute, owner = self._connection.execute, digest(user, self._salt)
        buried = {item: when for _, item, when in execute(_TOMBSTONES, {"digests": [owner]})}
        if time is None:
            reviewed = execute(sa.select(REVIEWS.c.time).where(REVIEWS.c.user_id == user)).scalars()
            time = time_after(max([self._known.latest.get(user, NEVER), *buried.values(), *reviewed]), time_now())
        elif is_erased(time, buried.get(EVERY_ITEM, NEVER)):
            return 1
        execute(sa.delete(REVIEWS).where(REVIEWS.c.user_id == user, is_erased(REVIEWS.c.time, time)))
        execute(sa.delete(DELETED).where(DELETED.c.digest == owner, is_erased(DELETED.c.time, time)))
        self._put(FORGOTTEN, [{"digest": owner, "time": time}])
        return 0

    def _put_items(self, fields: Sequence[ItemField]) -> int:
        execute, items = self._connection.execute, list({one.item for one in fields})
        latest = execute(sa.select(sa.func.max(ITEMS.c.time)).where(ITEMS.c.item_id.in_(items))).scalar() or NEVER
        time = time_after(latest, max((one.time for one in fields), default=0))
        execute(sa.delete(ITEMS).where(ITEMS.c.item_id.in_([one.item for one in fields if one.name == EVERY_FIELD])))
        values = {(one.item, one.name): json.dumps(one.value) for one in fields}
        rows = [{"item_id": item, "name": name, "value": value, "time": time} for (item, name), value in values.items()]
        self._put(ITEMS, rows)
        return 0
