"""Connections to SQLite and PostgreSQL, set up so that a commit is durable and no message shows a password."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from multicrit.errors import MulticritError

_OLDEST_SQLITE = 3, 24  # the first with ON CONFLICT DO UPDATE
_LOCK_MILLISECONDS = 10_000
_READER_MILLISECONDS = 250
_RETRY_SECONDS = 0.01
_PRAGMAS = "synchronous = FULL", "fullfsync = ON", "secure_delete = ON"
# For one transaction only, since a pooler hands the session on. A frozen process must not keep the others from writing.
_POSTGRESQL_SETTINGS = f"""SELECT
    set_config('lock_timeout', '{_LOCK_MILLISECONDS}', true),
    set_config('idle_in_transaction_session_timeout', '{_LOCK_MILLISECONDS}', true),
    set_config('synchronous_commit',
        CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)"""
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


class NoStoreError(StoreError):
    """No server has made the store yet."""

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no store at {name}. Name the one that the writing server uses with --store.")


def open_database(location: str, read_only: bool = False) -> Database:
    url = _parse(location)
    return Sqlite(Path(str(url.database)), read_only) if url.get_backend_name() == "sqlite" else Postgresql(url)


class Database:
    """`name` says where it is, without any secret. `is_settled` is false while `settle` has work left."""

    name: str
    engine: sa.Engine
    set_up_lock: str
    is_settled = True

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the driver's errors into a `StoreError`."""
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            raise StoreError(f"Cannot use the store {self.name}: {cause}.") from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self.reporting(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.reporting(), self.engine.begin() as connection:
            yield connection
        self.settle()

    @contextmanager
    def setting_up(self) -> Iterator[sa.Connection]:
        """A transaction that servers which start together enter one at a time, even before any table exists."""
        with self.writing() as connection:
            connection.exec_driver_sql(self.set_up_lock)
            yield connection

    def upsert(self, table: sa.Table) -> sa.Insert:
        """An INSERT that replaces the row with the same key."""
        insert = sqlite.insert(table) if isinstance(self, Sqlite) else postgresql.insert(table)
        values = {column.name: column for column in insert.excluded if column.name not in table.primary_key.columns}
        return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)

    def settle(self) -> None:
        """Finish what a commit leaves undone."""


class Postgresql(Database):
    """It leaves nothing in a session, neither a setting nor a prepared statement, so a pooler may stand in front."""

    set_up_lock = "SELECT pg_advisory_xact_lock(hashtext('multicrit'))"

    def __init__(self, url: sa.URL) -> None:
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.engine = sa.create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=True,
            isolation_level="READ COMMITTED",  # a writer must see what the one that it waited for has written
            connect_args={"prepare_threshold": None},
        )

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with super().writing() as connection:
            connection.exec_driver_sql(_POSTGRESQL_SETTINGS)
            yield connection


class Sqlite(Database):
    """One file, which is whole between writes."""

    set_up_lock = "BEGIN IMMEDIATE"

    def __init__(self, path: Path, read_only: bool) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise MulticritError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a store needs 3.24 or later. "
                "Upgrade it, or give --store a postgresql:// URL."
            )
        self.name, self._path, self._read_only = str(path), path, read_only
        self._inode: int | None = None
        if not read_only:
            _create_private(path)
        self.engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, hide_parameters=True)

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode={'ro' if self._read_only else 'rw'}"
        connection = sqlite3.connect(uri, timeout=_LOCK_MILLISECONDS / 1000, uri=True, check_same_thread=False)
        try:
            if not self._read_only:
                _switch_to_wal(connection)
                for pragma in _PRAGMAS:
                    connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """SQLite goes on with a file that has been moved or removed, where no restart would find what it wrote."""
        self._check_place()
        with super().reporting():
            yield
        self._check_place()

    def _check_place(self) -> None:
        try:
            inode = self._path.stat().st_ino
        except OSError:
            inode = None
        if (first := self._inode or inode) is None:
            raise NoStoreError(self.name)
        if inode != first:
            raise StoreError(f"The store {self.name} has been moved or replaced. Put it back, or restart the server.")
        self._inode = inode

    def settle(self) -> None:
        """Move the log into the file and empty it: a copy of the file needs its rows, and it holds the erased ones.

        That cannot be done while another program is in the middle of reading. Only the first write waits for it.
        """
        patience, self.is_settled = _READER_MILLISECONDS * self.is_settled, False
        with suppress(StoreError), self.reading() as connection:  # the commit is durable all the same
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {patience}")
            try:
                self.is_settled = not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_MILLISECONDS}")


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


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """The switch turns a read lock into a write lock, and there SQLite does not wait, as two readers could deadlock."""
    deadline = time.monotonic() + _LOCK_MILLISECONDS / 1000
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_SECONDS)


def _create_private(path: Path) -> None:
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise MulticritError(f"Cannot create the store {path}: {error.strerror}. Name another with --store.") from None
