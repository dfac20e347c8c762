"""Connections to SQLite and PostgreSQL, set up so that a commit is durable and no message shows a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from multicrit.errors import MulticritError

_SETTINGS = {
    "sqlite": (
        "PRAGMA busy_timeout = 10000",
        "PRAGMA journal_mode = WAL",
        "PRAGMA synchronous = FULL",
        "PRAGMA fullfsync = ON",
        "PRAGMA secure_delete = ON",
    ),
    "postgresql": (
        "SET synchronous_commit = on",
        "SET lock_timeout = '10s'",
        "SET idle_in_transaction_session_timeout = '10s'",  # a frozen process must not keep the others from writing
    ),
}
_SET_UP_LOCK = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(hashtext('multicrit'))"}
_NETWORK_DEFAULTS = {
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "10",
}
_MEANT_AS_URL = re.compile(r"^\s*[\w+]{2,}:|://|password\s*=")  # as a file's name, its password would be shown
_FORMS = "Give --store a file name, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE."


class StoreError(MulticritError):
    """The database cannot be used just now."""


class Database:
    """`name` says where it is, without any secret."""

    def __init__(self, location: str) -> None:
        url = _parse(location)
        self.kind = url.get_backend_name()
        if self.kind == "sqlite":
            self.name = str(url.database)
            _create_private(Path(self.name))
        else:
            self.name = url.set(drivername=self.kind, query={}).render_as_string(hide_password=True)
        self.engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=self.kind != "sqlite")
        sa.event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _: Any) -> None:
        for statement in _SETTINGS[self.kind]:
            connection.execute(statement)
        connection.commit()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the driver's errors into a `StoreError`."""
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            raise StoreError(f"Cannot use the store {self.name}: {cause}.") from None

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.reporting(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def setting_up(self) -> Iterator[sa.Connection]:
        """A transaction that servers which start together enter one at a time, even before any table exists."""
        with self.transaction() as connection:
            connection.exec_driver_sql(_SET_UP_LOCK[self.kind])
            yield connection

    def upsert(self, table: sa.Table) -> sa.Insert:
        """An INSERT that replaces the row with the same key."""
        insert = sqlite.insert(table) if self.kind == "sqlite" else postgresql.insert(table)
        values = {column.name: column for column in insert.excluded if column.name not in table.primary_key.columns}
        return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds the rows that were just deleted."""
        if self.kind == "sqlite":
            with self.transaction() as connection:
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise StoreError(f"Cannot empty the log of the store {self.name} while another program reads it.")


def _parse(location: str) -> sa.URL:
    try:
        url = sa.make_url(location) if _MEANT_AS_URL.search(location) else sa.URL.create("sqlite", database=location)
    except sa.exc.ArgumentError, ValueError:
        raise MulticritError(f"The store's URL cannot be read. {_FORMS}") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        if re.search("[@?].*@", location):  # part of the password could be taken for the host, and shown
            raise MulticritError("The store's URL is ambiguous. In a name or a password, write @ as %40 and ? as %3F.")
        return url.set(drivername="postgresql+psycopg", query={**_NETWORK_DEFAULTS, **url.query})
    if url.get_backend_name() != "sqlite":
        raise MulticritError(f"The store must be SQLite or PostgreSQL. {_FORMS}")
    if url.database in (None, "", ":memory:"):
        raise MulticritError(f"A store in memory would lose its ratings. {_FORMS}")
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).expanduser().absolute()))


def _create_private(path: Path) -> None:
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise MulticritError(f"Cannot create the store {path}: {error.strerror}. Name another with --store.") from None
