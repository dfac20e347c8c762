"""Writes to the catalogue, field by field, so that they outlive the next table of items."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import polars as pl

from multicrit.data.catalogue import Attribute, Items
from multicrit.data.ids import id_text, id_texts
from multicrit.models.fitted import Fitted
from multicrit.models.items import changing_items
from multicrit.models.ledger import EVERY_FIELD, ItemField, Ledger
from multicrit.models.updates import apply_reviews
from multicrit.reading.attributes import named_attribute

_KINDS: dict[type, Literal["category", "number", "tags"]] = {str: "category", float: "number", list: "tags"}
_TYPES: dict[str, Any] = {"category": pl.String, "number": pl.Float64, "tags": pl.List(pl.String)}
_OWN_COLUMNS = {"item": pl.String, "title": pl.String, "hidden": pl.Boolean}


def as_fields(fitted: Fitted, pieces: Sequence[Items], deleted: Iterable[object] = ()) -> Iterator[ItemField]:
    """A write that happens now. It deletes some items, of those that the model has, and then adds or changes others."""
    for item in map(id_text, deleted):
        if fitted.items.codes([item])[0] >= 0:
            yield ItemField(item, EVERY_FIELD, None, fitted.ledger.item_time(item))
    for items in pieces:
        for row in items.frame.with_columns(item=id_texts(items.frame["item"])).iter_rows(named=True):
            time = fitted.ledger.item_time(row["item"])
            yield from (ItemField(row["item"], name, value, time) for name, value in row.items())


def apply_fields(fitted: Fitted, fields: Sequence[ItemField]) -> None:
    """Take in the writes of a store or of an earlier model."""
    held = fitted.ledger.items
    merged = Ledger(items={one.item: dict(held.get(one.item, {})) for one in fields})
    merged.write_items(fields)
    changed = {item: written for item, written in merged.items.items() if written != held.get(item)}
    _replay(fitted, changed)
    held |= changed


def lay_under(fitted: Fitted, pieces: Sequence[Items]) -> None:
    """Add a table of items that is no write but part of the source, so that every write stands over it."""
    _change(fitted, pieces)
    _replay(fitted, fitted.ledger.items)


def _change(fitted: Fitted, pieces: Sequence[Items], deleted: Sequence[str] = ()) -> None:
    with changing_items(fitted, pieces, deleted) as codes:
        apply_reviews(fitted, items=codes)


def _replay(fitted: Fitted, writes: dict[str, dict[str, ItemField]]) -> None:
    deleted = [item for item, fields in writes.items() if EVERY_FIELD in fields]
    if unknown := [item for item, code in zip(deleted, fitted.items.codes(deleted), strict=True) if code < 0]:
        _change(fitted, [Items(pl.DataFrame({"item": unknown}))])  # so that a later review does not list them
    attributes = {one.name: one for one in fitted.catalogue.attributes}
    groups = defaultdict(list)
    for item, fields in writes.items():
        if row := {name: one.value for name, one in sorted(fields.items()) if name and _fits(one, attributes)}:
            groups[tuple(row)].append(row | {"item": item})
    types = {name: _TYPES[one.kind] for name, one in attributes.items()} | _OWN_COLUMNS
    pieces = [
        Items(
            pl.DataFrame(rows, {name: types[name] for name in rows[0]}),
            tuple(one for one in attributes.values() if one.name in names),
        )
        for names, rows in groups.items()
    ]
    _change(fitted, pieces, deleted)


def _fits(field: ItemField, attributes: dict[str, Attribute]) -> bool:
    """Whether the catalogue can hold a value. A new attribute takes the kind of its first, and joins `attributes`."""
    if field.name in _OWN_COLUMNS or field.value is None:
        return field.name in _OWN_COLUMNS or field.name in attributes
    kind = _KINDS[type(field.value)]
    if (held := attributes.setdefault(field.name, named_attribute(field.name, kind)).kind) != kind:
        message = "What was written to %r of the item %r is not used, since that attribute now has the kind %r."
        logging.getLogger("multicrit").warning(message, field.name, field.item, held)
    return held == kind
