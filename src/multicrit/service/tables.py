"""The store's tables, and the way from each version of them to the next."""

import json

import sqlalchemy as sa

from multicrit.models.ledger import digest, new_salt

SCHEMA_VERSION = 2

_TABLES = sa.MetaData()


def _table(name: str, *columns: sa.Column[str] | sa.Column[int]) -> sa.Table:
    time = sa.Column("time", sa.Double, nullable=False)
    return sa.Table(name, _TABLES, *columns, time, sa.Column("sequence", sa.BigInteger, nullable=False, index=True))


def _digest() -> sa.Column[int]:
    return sa.Column("digest", sa.BigInteger, primary_key=True, autoincrement=False)


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, primary_key=True)


HEADER = sa.Table(
    "multicrit_store",
    _TABLES,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("scales", sa.Text, nullable=False),  # a JSON object: the ends of each column that reviews were put in
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
)
REVIEWS = _table("multicrit_reviews", _key("user_id"), _key("item_id"), sa.Column("ratings", sa.Text))
FORGOTTEN = _table("multicrit_forgotten", _digest())
DELETED = _table("multicrit_deleted", _digest(), _key("item_id"))
ITEMS = _table("multicrit_items", _key("item_id"), _key("name"), sa.Column("value", sa.Text, nullable=False))
BY_VERSION = {1: (REVIEWS, FORGOTTEN), 2: (REVIEWS, FORGOTTEN, DELETED, ITEMS)}


def set_up(connection: sa.Connection) -> None:
    """Make the tables, or bring those of an earlier version up to date."""
    if not sa.inspect(connection).has_table(HEADER.name):
        _TABLES.create_all(connection)
        first = {"version": SCHEMA_VERSION, "scales": json.dumps({}), "salt": new_salt(), "sequence": 0}
        connection.execute(HEADER.insert(), first)
    elif connection.scalar(sa.select(HEADER.c.version)) == 1:
        _from_version_1(connection)


def _from_version_1(connection: sa.Connection) -> None:
    """It kept a deletion as a review with no ratings, and so with the id of a user who may have been erased."""
    connection.execute(sa.update(HEADER).where(HEADER.c.sequence == 0).values(scales=json.dumps({})))
    connection.execute(sa.update(HEADER).values(version=2, sequence=HEADER.c.sequence + 1))  # holds off its writers
    header, is_deletion = connection.execute(sa.select(HEADER)).one(), REVIEWS.c.ratings.is_(None)
    _TABLES.create_all(connection, [DELETED, ITEMS])
    moved = [
        {"digest": digest(user, header.salt), "item_id": item, "time": time, "sequence": header.sequence}
        for user, item, time in connection.execute(
            sa.select(*REVIEWS.c["user_id", "item_id", "time"]).where(is_deletion)
        )
    ]
    if moved:
        connection.execute(DELETED.insert(), moved)
        connection.execute(sa.delete(REVIEWS).where(is_deletion))
