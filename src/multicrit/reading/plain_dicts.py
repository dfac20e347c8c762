"""A few clean rows as dicts, read in microseconds: the usual input of one update or one prediction."""

from typing import Any

import numpy as np
import polars as pl

from multicrit.data.ratings import Reviews, Schema
from multicrit.errors import MulticritError
from multicrit.reading.cells import Spelling
from multicrit.reading.layout import UNRATED, Layout, Purpose, as_remembered, match_columns
from multicrit.reading.options import Options
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.times import one_time

_REMEMBERED_LAYOUTS = 256


def read_plain_dicts(rows: list[Any], schema: Schema, purpose: Purpose) -> Reviews | None:
    """A few rows with the same keys, clean ids and numbers on the scale. Anything else gives None."""
    if any(type(row) is not dict or row.keys() != rows[0].keys() for row in rows):
        return None
    keys = tuple(rows[0])
    if (keys, purpose) not in schema.layouts:
        if len(schema.layouts) >= _REMEMBERED_LAYOUTS:
            schema.layouts.clear()
        schema.layouts[keys, purpose] = _plain_layout(keys, schema, purpose)
    layout = schema.layouts.get((keys, purpose))
    if layout is None:
        return None
    times = [] if layout.roles.time is None else [one_time(row[keys[layout.roles.time]]) for row in rows]
    if None in times or (times and schema.reading.get("time_format")):
        return None
    user, item = (None if at is None else _plain_ids(rows, keys[at]) for at in (layout.roles.user, layout.roles.item))
    if item is None or (user is None and layout.roles.user is not None):
        return None
    marks, values = {one.rpartition("=")[2] for one in schema.reading.get("missing", ())}, []
    blank = Spelling(list(marks)).blank_numbers if marks else ()
    for row in rows:
        cells = [None if at is None else row[keys[at]] for at in layout.rated]
        cells = [None if type(cell) is float and cell != cell else cell for cell in cells]  # pandas' blank is NaN
        if purpose == "update" and all(cell is None for cell in cells):
            return None
        for cell, scale in zip(cells, schema.scales, strict=True):
            if cell is not None and (type(cell) not in (int, float) or scale.excludes(cell) or cell in blank):
                return None
            values.append(np.nan if cell is None else scale.mirror(cell))
    return Reviews(user, item, np.array(values, np.float32).reshape(len(rows), -1), np.array(times) if times else None)


def _plain_layout(keys: tuple[Any, ...], schema: Schema, purpose: Purpose) -> Layout | None:
    if any(type(key) is not str for key in keys):
        return None
    sheet = Sheet("", list(keys), [pl.Series(dtype=pl.String)] * len(keys))
    try:
        layout = match_columns(sheet, schema, purpose, as_remembered(sheet, schema, Options()))
    except MulticritError:
        return None
    unused = len(keys) - len({*layout.roles.taken(), *layout.rated} - {None})
    return layout if purpose in UNRATED or not unused else None


def _plain_ids(rows: list[Any], key: str) -> pl.Series | None:
    ids = [row[key] for row in rows]
    if all(type(one) is str and one.isprintable() and one.strip() and not one.endswith(".0") for one in ids):
        return pl.Series(ids, dtype=pl.String)
    return pl.Series(ids, dtype=pl.Int64) if all(type(one) is int and abs(one) < 2**63 for one in ids) else None
