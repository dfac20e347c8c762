"""Whom lists are for: ids, or a table of users with each one's own `where`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute
from multicrit.data.ids import as_ids, id_text, id_texts, written_from_floats
from multicrit.data.ratings import Schema
from multicrit.data.value_index import folded
from multicrit.reading import names
from multicrit.reading.attributes import LIST, listed_as_bars
from multicrit.reading.faults import Faults
from multicrit.reading.options import Options
from multicrit.reading.sources.opening import open_sheet
from multicrit.reading.sources.sheet import Sheet

_BOUND = re.compile(r"(?P<name>.+)[._ ](?P<end>min|max)|(?P<first>min|max)[._ ](?P<last>.+)", re.IGNORECASE)


class Users(NamedTuple):
    """User u wants the items that meet `wheres[group[u]]`. `group` is None where nobody has a `where` of their own."""

    ids: pl.Series  # as text
    group: Array | None = None
    wheres: Sequence[dict[str, Any]] = ()
    library: str | None = None


def as_users(users: Any, schema: Schema, attributes: Sequence[Attribute]) -> Users:
    """From one id, a collection of ids, a frame, or a list of dicts."""
    if isinstance(users, Users):
        return users
    is_records = isinstance(users, list | tuple) and users and isinstance(users[0], Mapping)
    if is_records or isinstance(users, Mapping | pl.LazyFrame) or hasattr(users, "columns"):
        return read_users(users, schema, attributes)
    return Users(pl.Series([id_text(user) for user in as_ids(users)], dtype=pl.String))


def read_users(source: Any, schema: Schema, attributes: Sequence[Attribute], encoding: str | None = None) -> Users:
    """From a path or a frame. Each column but the user's is an attribute, or its bound, as in `price_max`."""
    sheet = open_sheet(source, Options(criteria=("id", *(one.name for one in attributes)), encoding=encoding))
    user = user_column(sheet, schema)
    ids = id_texts(Faults(sheet, False).ids(user))
    ids = ids.str.strip_suffix(".0") if sheet.library is None and written_from_floats(ids) else ids
    others = [at for at in range(len(sheet.names)) if at != user and sheet.names[at]]
    if not others:
        return Users(ids, library=sheet.library)
    known = {folded(one.name) for one in attributes}
    keys = [_key(sheet.names[at], known) for at in others]
    group_of: dict[tuple[Any, ...], int] = {}
    cells = zip(*(map(_cell, sheet.columns[at].to_list()) for at in others), strict=True)
    group = np.array([group_of.setdefault(row, len(group_of)) for row in cells], np.int32)
    # With no rows, the columns' names are still to be checked.
    return Users(ids, group, [_where(keys, row) for row in group_of or [[None] * len(keys)]], sheet.library)


def user_column(sheet: Sheet, schema: Schema) -> int:
    """The only column, or the one named as in the model's ratings, or the one with a usual name."""
    if len(sheet.names) == 1:
        return 0
    every, as_fitted = range(len(sheet.names)), schema.reading.get("columns", {}).get("user")
    found = [at for at in every if sheet.names[at] == as_fitted] or names.surest("user", sheet.names, list(every))
    found = found or names.find("id", sheet.names)
    if len(found) != 1:
        raise sheet.refusal("has no clear column of users. Name it 'user'.")
    return found[0]


def _key(column: str, known: set[str]) -> tuple[str, str | None]:
    """The attribute that a column is about, and "min" or "max" if it holds a bound."""
    if folded(column) in known or not (bound := _BOUND.fullmatch(column)):
        return column, None
    return bound["name"] or bound["last"], (bound["end"] or bound["first"]).lower()


def _cell(cell: Any) -> Any:
    """A cell that can be a dict's key: None where it is blank."""
    if isinstance(cell, list):
        return tuple(cell) or None
    if isinstance(cell, str) and re.match(LIST, cell):
        return listed_as_bars(cell) or None
    return None if cell != cell or (isinstance(cell, str) and not cell.strip()) else cell  # NaN


def _where(keys: Sequence[tuple[str, str | None]], row: Sequence[Any]) -> dict[str, Any]:
    where: dict[str, Any] = {name: None for name, _ in keys}
    for (name, end), cell in zip(keys, row, strict=True):
        if cell is not None:
            bounds = where[name] if isinstance(where[name], dict) else {}
            where[name] = bounds | {end: cell} if end else cell
    return where
