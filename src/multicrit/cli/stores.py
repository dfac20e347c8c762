"""The store that belongs to a SOURCE, for the commands that must not overlook it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.errors import require
lazy from multicrit.data.ids import id_texts
lazy from multicrit.data.ratings import Reviews, Schema
lazy from multicrit.models.fitted import Fitted
lazy from multicrit.models.ledger import Ledger
lazy from multicrit.service.database import NoStoreError
lazy from multicrit.service.replica import take_in
lazy from multicrit.service.store import Changes, Store
lazy from multicrit.service.writes import Entry, Known

_LARGEST_WRITE = 1000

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
) -> Changes | None:
    """Apply a store's changes, and return them; of its reviews, only those of `users` if they are given."""
    if location is None or not fitted.table.holds_reviews:
        return None
    with reading_store(location, fitted.schema) as store:
        try:
            changes = store.changes(0)
        except NoStoreError:
            if needed:
                raise
            return None  # a model is fitted before its first server starts
    changes = changes._replace(entries=[one for one in changes.entries if users is None or one.user in users])
    take_in(fitted, changes)
    if users is None:
        notice(f"Took in the store {store.name}, with {len(changes.entries):,} review(s).")
    return changes


def pass_on_ties(fitted: Fitted, updated: Sequence[Reviews], location: str, stored: Changes) -> None:
    """Write to the store the updates that have the very time of its own word, as a corrected export has.

    They arrived last, but a server lays the store over the model file and would not serve them.
    """
    times, buried = {one[:2]: one.time for one in stored.entries}, Ledger()
    buried.bury(stored.tombstones)
    tied = {
        (user, item): Entry(user, item, None, time)
        for rows in updated
        if rows.user is not None and rows.time is not None
        for user, item, time in zip(id_texts(rows.user), id_texts(rows.item), rows.time.tolist(), strict=True)
        if time in (times.get((user, item)), buried.removals(user).get(item))
    }
    words = Known.of(fitted, [list(tied.values())]).words
    if won := [one._replace(ratings=words[pair].ratings) for pair, one in tied.items() if words[pair].time == one.time]:
        with closing(Store(location, fitted.schema)) as store:
            store.commit(list(map(list, batched(won, _LARGEST_WRITE, strict=False))))
        notice(f"Wrote {len(won):,} row(s) to the store {store.name} too, which held them with the same time.")
