"""The store that belongs to a SOURCE, for the commands that must not overlook it."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.errors import require
lazy from multicrit.data.ratings import Schema
lazy from multicrit.models.fitted import Fitted
lazy from multicrit.service.database import NoStoreError
lazy from multicrit.service.replica import take_in
lazy from multicrit.service.store import Store

StoreOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="MULTICRIT_STORE",
        help="The server's store: a SQLite file, a postgresql:// URL, or none. Default: SOURCE.sqlite, if it exists.",
    ),
]


def store_beside(source: str | Path) -> Path:
    return Path(f"{source}.sqlite").expanduser().absolute()


def find_store(named: str | None, *sources: str | Path) -> str | None:
    if named:
        return None if named == "none" else named
    return next((str(path) for path in map(store_beside, sources) if path.exists()), None)


@contextmanager
def reading_store(location: str, schema: Schema | None) -> Iterator[Store]:
    require("multicrit.service.store", "serve")
    with closing(Store(location, schema, read_only=True)) as store:
        yield store


def take_in_store(
    fitted: Fitted, location: str | None, users: Collection[str] | None = None, needed: bool = True
) -> None:
    """Apply a store's changes; of its reviews, only those of `users` if they are given."""
    if location is None or not fitted.table.holds_reviews:
        return
    with reading_store(location, fitted.schema) as store:
        try:
            changes = store.changes(0)
        except NoStoreError:
            if needed:
                raise
            return  # a model is fitted before its first server starts
    take_in(fitted, changes._replace(entries=[one for one in changes.entries if users is None or one.user in users]))
    if users is None:
        notice(f"Took in the store {store.name}, with {len(changes.entries):,} review(s).")
