"""What a fitted model holds, as the named sections of a model file, and back.

A section may hold arrays, JSON values, Polars frames, parts, and lists, tuples or text-keyed dicts of these. Files
from before a section was added lack it, so read such a one with `sections.get`.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.catalogue import Attribute, Catalogue
from multicrit.data.frames import LIBRARIES
from multicrit.data.ids import Ids
from multicrit.data.item_features import ItemEncoder
from multicrit.data.ratings import Schema
from multicrit.data.table import Table, packed_rows
from multicrit.models.fitted import Fitted
from multicrit.models.ledger import Ledger
from multicrit.models.method import Method
from multicrit.persistence.file import Sections


def to_sections(fitted: Fitted) -> Sections:
    table = fitted.table
    return {
        "method": fitted.method,
        "schema": fitted.schema.to_json(),
        "library": fitted.library,
        "users": {"kind": fitted.users.kind, "labels": fitted.users.labels.alias("")},
        "items": {"kind": fitted.items.kind, "labels": fitted.items.labels.alias("")},
        "user_count": table.user_count,
        "item_count": table.item_count,
        "reviews": _reviews(table) if table.holds_reviews else None,
        "seen": None if table.seen is None else table.seen.other[table.seen.entries()[1]],
        "ledger": fitted.ledger.to_arrays(),
        "catalogue": {
            "frame": fitted.catalogue.frame,
            "entered": fitted.catalogue.entered,
            "attributes": [asdict(attribute) for attribute in fitted.catalogue.attributes],
            "encoder": fitted.encoder.entries,
        },
    }


def _reviews(table: Table) -> dict[str, Any]:
    (_, item, values), time = table.reviews(), table.times()
    return {"item": item, "values": values, "time": None if np.isnan(time).all() else time}


def from_sections(sections: Sections) -> Fitted:
    schema = Schema.from_json(sections["schema"])
    users, items = Ids(**sections["users"]), Ids(**sections["items"])
    # Kernels do not check bounds, so sizes and codes are checked before any of them runs.
    if not all(_consistent(sections, schema, users, items)):
        raise ValueError("its parts do not fit together")
    if reviews := sections["reviews"]:
        rows = packed_rows(sections["user_count"], reviews["item"], reviews["values"], reviews["time"])
        table = Table(rows, len(items), schema.scales)
    else:
        table = Table.of_counts(sections["user_count"], sections["item_count"], schema.scales, sections["seen"])
    ledger = Ledger.from_arrays(sections["ledger"]) if "ledger" in sections else Ledger()
    catalogue, encoder = Catalogue(), ItemEncoder([])
    if saved := sections.get("catalogue"):
        catalogue = Catalogue(saved["frame"], saved["entered"], tuple(Attribute(**one) for one in saved["attributes"]))
        if len(catalogue) != len(items) or not catalogue.is_sound():
            raise ValueError("its catalogue does not fit its items")
        encoder = ItemEncoder(saved["encoder"])
        table.features = encoder.encode(catalogue.frame)
    return Fitted(schema, users, items, table, sections["method"], sections["library"], catalogue, encoder, ledger)


def _consistent(sections: Sections, schema: Schema, users: Ids, items: Ids) -> Iterator[bool]:
    user_count, reviews = sections["user_count"], sections["reviews"]
    yield isinstance(sections["method"], Method) and sections["library"] in LIBRARIES
    yield len(schema.scales) == len(schema.columns) and schema.is_sound()
    for ids, counts in ((users, user_count), (items, sections["item_count"])):
        yield ids.labels.dtype == pl.String and not ids.labels.null_count()
        yield counts.shape == (len(ids),) and counts.dtype == np.int64 and 0 <= counts.min() <= counts.max() < 2**31
    item = reviews["item"] if reviews else sections["seen"]
    if item is not None:
        yield item.shape == (user_count.sum(),) and item.dtype == np.int32
        yield 0 <= item.min(initial=0) <= item.max(initial=0) < len(items)
    if reviews:
        yield reviews["values"].shape == (len(item), len(schema.scales))
        yield (time := reviews["time"]) is None or (time.shape == item.shape and time.dtype == np.float64)
    for part in sections["method"].family():
        yield all(len(array) == len(users) for _, array in part.arrays(part.per_user))
        yield all(len(array) == len(items) for _, array in part.arrays(part.per_item))
