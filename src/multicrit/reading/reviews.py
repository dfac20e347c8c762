"""Further rows for a fitted model, read as its ratings were and checked against its scales."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.ids import written_from_floats
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.scales import Scale, mean_rating
from multicrit.errors import MulticritError
from multicrit.reading.cells import Spelling
from multicrit.reading.faults import Faults
from multicrit.reading.layout import (
    UNRATED,
    Purpose,
    as_remembered,
    check_strangers,
    left_out_time,
    match_columns,
    needed_roles,
)
from multicrit.reading.long import widen
from multicrit.reading.options import Options
from multicrit.reading.plain_dicts import read_plain_dicts
from multicrit.reading.sources.opening import open_sheet
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.times import TimeStyle, read_times

_FEW_ROWS = 64
_NO_OPTIONS = Options()


def read_rows(source: Any, schema: Schema, purpose: Purpose, options: Options = _NO_OPTIONS) -> Reviews:
    if isinstance(source, Ratings):
        source = _from_ratings(source, schema, purpose)
    elif options is _NO_OPTIONS and purpose != "part" and type(source) is list and 0 < len(source) <= _FEW_ROWS:
        source = read_plain_dicts(source, schema, purpose) or source
    if not isinstance(source, Reviews):
        source = _from_sheet(source, schema, purpose, options)
    return _for_purpose(source, schema, purpose)


def _for_purpose(reviews: Reviews, schema: Schema, purpose: Purpose) -> Reviews:
    """Hide what the purpose must not see, whatever the source was."""
    if purpose in UNRATED:
        values = np.full((len(reviews.item), len(schema.scales)), np.nan, np.float32)
    elif purpose == "complete":
        values = np.clip(reviews.values, *schema.ends)
        values[:, 0] = np.nan
    elif schema.overall_is_mean:
        values = reviews.values.copy()
        mean = mean_rating(values[:, 1:], schema.scales)
        values[:, 0] = np.where(np.isnan(mean), values[:, 0], mean)
    else:
        return reviews
    return Reviews(reviews.user, reviews.item, values, reviews.time, reviews.library, reviews.notes)


def _from_ratings(ratings: Ratings, schema: Schema, purpose: Purpose) -> Any:
    same_columns = ratings.criteria == schema.criteria
    if purpose not in UNRATED and not (
        same_columns and (purpose == "complete" or ratings.schema.scales == schema.scales)
    ):
        return ratings.to_polars()
    values = ratings.values
    if purpose == "complete" and ratings.schema.scales != schema.scales:
        both = zip(ratings.schema.scales, schema.scales, values.T, strict=True)
        values = np.column_stack([ours.mirror(theirs.mirror(column)) for theirs, ours, column in both])
    ids = ratings.users.series(ratings.user), ratings.items.series(ratings.item)
    return Reviews(*ids, values, ratings.time, ratings.library)


def _from_sheet(source: Any, schema: Schema, purpose: Purpose, options: Options) -> Reviews:
    if options.scale or options.lower_is_better:
        raise MulticritError(
            "The model's scales are fixed. To change them, fit again with --scale or --lower-is-better."
        )
    known = schema.reading.get("columns", {})
    hints = {role: known.get(role) for role in ("user", "item") if getattr(options, role) is None}
    sheet = open_sheet(source, replace(options, **hints))
    if not sheet.names:  # an empty list
        ids = pl.Series(dtype=pl.String)
        return Reviews(ids, ids, np.zeros((0, len(schema.scales)), np.float32))
    options = as_remembered(sheet, schema, options)
    if purpose not in UNRATED:
        sheet, options = widen(sheet, options, needed_roles(purpose))
        options = as_remembered(sheet, schema, options)
    layout = match_columns(sheet, schema, purpose, options)
    missing = [*schema.reading.get("missing", ()), *options.missing]
    spelling = Spelling(missing, options.levels or schema.reading.get("levels", ()))
    sources = known.get("overall", "overall"), *schema.reading.get("criteria", schema.criteria)
    spellings = [spelling.for_column(name) for name in sources]
    unrated = None
    if purpose in ("part", "test"):
        blank = [
            np.isnan(spellings[column].read(sheet.columns[at]).values)
            for column, at in enumerate(layout.rated)
            if at is not None
        ]
        unrated = np.logical_and.reduce(blank)
    faults = Faults(sheet, options.skip_bad_rows, excused=unrated)
    assert layout.roles.item is not None
    user = None if layout.roles.user is None else _ids(faults, layout.roles.user, "user", schema)
    item = _ids(faults, layout.roles.item, "item", schema)
    values = np.full((len(sheet), len(schema.scales)), np.nan, np.float32)
    if purpose not in UNRATED:
        if options.criteria is None:
            check_strangers(sheet, schema, purpose, layout, spelling)
        for column, at in enumerate(layout.rated):
            if at is not None:
                values[:, column] = _read_column(faults, at, schema, column, purpose, spellings[column])
    if purpose == "update":
        cure = "Fill one in. To delete a review, pass its pair to --delete (delete= in Python)."
        faults.add(np.isnan(values).sum(axis=1) == values.shape[1], 0, lambda row: "this review has no rating", cure)
    notes = (*sheet.notes, *faults.notes())
    if faults.dropped.any():
        rows = faults.good_rows()
        sheet, values, item = sheet.take(rows), values[rows], item.gather(rows)
        user = None if user is None else user.gather(rows)
    return Reviews(user, item, values, _times(sheet, layout.roles.time, schema, options), sheet.library, notes)


def _ids(faults: Faults, at: int, side: str, schema: Schema) -> pl.Series:
    """7.0 stands for 7 only if none of the model's ids has a point."""
    ids = faults.ids(at)
    if faults.sheet.library is None and side in schema.reading.get("whole_ids", ()) and written_from_floats(ids):
        return ids.str.strip_suffix(".0")
    return ids


def _read_column(faults: Faults, at: int, schema: Schema, column: int, purpose: Purpose, spelling: Spelling) -> Any:
    scale, cells = schema.scales[column], faults.sheet.columns[at]
    numbers = spelling.read(cells, out_of=scale.high)
    values = numbers.values
    if numbers.words and (scale.low, scale.high) != (1, len(spelling.levels)):
        values = np.where(cells.cast(pl.String).str.contains(r"\d").fill_null(True).to_numpy(), values, np.inf)
    faults.add_unreadable(values, at)
    allowed = scale
    if purpose in ("complete", "test") and schema.columns[column] in schema.reading.get("inferred", ()):
        # These rows may use an end of the scale that the model's own never did. A 0 below 1 is still suspect.
        margin = (scale.high - scale.low) / 2 or 1
        allowed = Scale(max(scale.low - margin, 0.01 if scale.low > 0 else -np.inf), scale.high + margin)
    faults.add_off_scale(values, at, scale, "fit again with", allowed)
    return scale.mirror(values)


def _times(sheet: Sheet, at: int | None, schema: Schema, options: Options) -> np.ndarray | None:
    if at is None:
        return None
    style = TimeStyle.of(schema.reading)
    style = style._replace(time_format=options.time_format or style.time_format)
    times = read_times(sheet.columns[at], style)
    if left_out_time(schema) and options.time is None and (times.style.time_counts or times.problem(sheet, at)):
        return None
    return times.checked(sheet, at)
