"""Further rows for a fitted model, read as its ratings were and checked against its scales."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from multicrit.data import names
from multicrit.data.cells import Spelling
from multicrit.data.columns import Roles, find_roles
from multicrit.data.faults import Faults
from multicrit.data.long import widen
from multicrit.data.options import Options, flag, is_none
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.repeats import superseded
from multicrit.data.scales import Scale, mean_rating
from multicrit.data.sheet import Sheet
from multicrit.data.sources import open_sheet
from multicrit.data.times import read_times
from multicrit.errors import MulticritError

# A "test" is held-out reviews: like an update, but free to lie outside a scale that was inferred.
# A "part" is some of the rows of a source: unrated ones are dropped, and times are read to order it among the rest.
Purpose = Literal["pairs", "complete", "history", "update", "test", "part"]

_FEW_ROWS = 64
_REMEMBERED_LAYOUTS = 256
_NO_OPTIONS = Options()


class Layout(NamedTuple):
    """`rated` gives the position of the overall rating and of each criterion, or None where it is not to be read."""

    roles: Roles
    rated: list[int | None]
    strangers: list[int]  # columns that the model has never seen


def read_rows(source: Any, schema: Schema, purpose: Purpose, options: Options = _NO_OPTIONS) -> Reviews:
    if isinstance(source, Ratings):
        source = _from_ratings(source, schema, purpose)
    elif options is _NO_OPTIONS and type(source) is list and 0 < len(source) <= _FEW_ROWS:
        source = _from_plain_dicts(source, schema, purpose) or source
    if not isinstance(source, Reviews):
        source = _from_sheet(source, schema, purpose, options)
    return _for_purpose(source, schema, purpose)


def _for_purpose(reviews: Reviews, schema: Schema, purpose: Purpose) -> Reviews:
    """Hide what the purpose must not see, whatever the source was."""
    if purpose == "pairs":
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
    if purpose != "pairs" and not (same_columns and (purpose == "complete" or ratings.schema.scales == schema.scales)):
        return ratings.to_polars()
    values = ratings.values
    if purpose == "complete" and ratings.schema.scales != schema.scales:
        both = zip(ratings.schema.scales, schema.scales, values.T, strict=True)
        values = np.column_stack([ours.mirror(theirs.mirror(column)) for theirs, ours, column in both])
    ids = ratings.users.series(ratings.user), ratings.items.series(ratings.item)
    return Reviews(*ids, values, ratings.time, ratings.library)


def _from_plain_dicts(rows: list[Any], schema: Schema, purpose: Purpose) -> Reviews | None:
    """A few rows with the same keys, clean ids and numbers on the scale. Anything else is for `_from_sheet`."""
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
    user, item = (None if at is None else _plain_ids(rows, keys[at]) for at in (layout.roles.user, layout.roles.item))
    if item is None or (user is None and layout.roles.user is not None):
        return None
    marks, values = schema.spelling.blank_numbers, []
    for row in rows:
        cells = [None if at is None else row[keys[at]] for at in layout.rated]
        if purpose == "update" and all(cell is None for cell in cells):
            return None
        for cell, scale in zip(cells, schema.scales, strict=True):
            if cell is not None and (
                type(cell) not in (int, float) or not scale.low <= cell <= scale.high or cell in marks
            ):
                return None
            values.append(np.nan if cell is None else scale.mirror(cell))
    return Reviews(user, item, np.array(values, np.float32).reshape(len(rows), -1))


def _plain_layout(keys: tuple[Any, ...], schema: Schema, purpose: Purpose) -> Layout | None:
    if any(type(key) is not str for key in keys):
        return None
    sheet = Sheet("", list(keys), [pl.Series(dtype=pl.String)] * len(keys))
    try:
        layout = _match(sheet, schema, purpose, _as_remembered(sheet, schema, _NO_OPTIONS))
    except MulticritError:
        return None
    unused = len(keys) - len({*layout.roles.taken(), *layout.rated} - {None})
    plain = purpose == "pairs" or (layout.roles.time is None and not unused)
    return layout if plain else None


def _plain_ids(rows: list[Any], key: str) -> pl.Series | None:
    ids = [row[key] for row in rows]
    if all(type(one) is str and one.isprintable() and one.strip() for one in ids):
        return pl.Series(ids, dtype=pl.String)
    return pl.Series(ids, dtype=pl.Int64) if all(type(one) is int and abs(one) < 2**63 for one in ids) else None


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
    options = _as_remembered(sheet, schema, options)
    if purpose != "pairs":
        sheet, options = widen(sheet, options, _needed(purpose))
        options = _as_remembered(sheet, schema, options)
    layout = _match(sheet, schema, purpose, options)
    spelling = schema.spelling
    if options.missing or options.levels:
        missing = [*schema.reading.get("missing", ()), *options.missing]
        spelling = Spelling(missing, options.levels or schema.reading.get("levels", ()))
    unrated = None
    if purpose == "part":
        unrated = np.all(
            [np.isnan(spelling.read(sheet.columns[at]).values) for at in layout.rated if at is not None], 0
        )
    faults = Faults(sheet, options.skip_bad_rows, excused=unrated)
    assert layout.roles.item is not None
    user = None if layout.roles.user is None else _ids(faults, layout.roles.user, "user", schema)
    item = _ids(faults, layout.roles.item, "item", schema)
    values = np.full((len(sheet), len(schema.scales)), np.nan, np.float32)
    if purpose != "pairs":
        _check_strangers(sheet, schema, purpose, layout, spelling)
        for column, at in enumerate(layout.rated):
            if at is not None:
                values[:, column] = _read_column(faults, at, schema, column, purpose, spelling)
    if purpose in ("update", "test"):
        cure = "Fill one in. To delete a review, pass its pair to --delete (delete= in Python)."
        faults.add(np.isnan(values).sum(axis=1) == values.shape[1], 0, lambda row: "this review has no rating", cure)
    notes = (*sheet.notes, *faults.notes())
    if faults.dropped.any():
        rows = faults.good_rows()
        sheet, values, item = sheet.take(rows), values[rows], item.gather(rows)
        user = None if user is None else user.gather(rows)
    return Reviews(user, item, values, _times(sheet, layout.roles, purpose, options), sheet.library, notes)


def _ids(faults: Faults, at: int, side: str, schema: Schema) -> pl.Series:
    """A file whose ids all end in .0 was written from floats, if none of the model's ids has a point."""
    ids = faults.ids(at)
    in_a_file = faults.sheet.library is None and ids.dtype == pl.String
    if in_a_file and side in schema.reading.get("whole_ids", ()) and ids.str.contains(r"^\d{1,15}\.0$").all():
        return ids.str.strip_suffix(".0")
    return ids


def _needed(purpose: Purpose) -> tuple[str, ...]:
    return ("item",) if purpose == "history" else ("user", "item")


def _as_remembered(sheet: Sheet, schema: Schema, options: Options) -> Options:
    """The options, and for the rest the columns that the model's ratings had, where this sheet has them too."""
    reading = schema.reading
    known: dict[str, Any] = {"time_format": options.time_format or reading.get("time_format")}
    if sheet.has_header or len(sheet.names) == len(reading.get("header", ())):
        for role, name in reading.get("columns", {}).items():
            found = [at for at, other in enumerate(sheet.names) if names.key(other) == names.key(name)]
            if getattr(options, role) is None and (name == "none" or len(found) == 1):
                known[role] = name
    if options.criterion is None and not {"criterion", "rating"} <= known.keys():
        known.pop("rating", None)
        known["criterion"] = "none" if known.get("criterion") == "none" else None
    return replace(options, **known)


def _match(sheet: Sheet, schema: Schema, purpose: Purpose, options: Options) -> Layout:
    positions = range(len(sheet.names))
    sources = schema.reading.get("criteria", schema.criteria)
    criteria: list[int | None] = [None] * len(schema.criteria)
    if options.criteria is not None:
        if len(options.criteria) != len(criteria):
            raise sheet.refusal(
                f"needs a column in --criteria for each of {', '.join(schema.criteria)}, in that order."
            )
        criteria = [sheet.locate(column, flag("criteria")) for column in options.criteria]
    elif sheet.has_header or options.user is not None:
        given = {role: getattr(options, role) for role in ("user", "item", "overall")}
        taken = {sheet.locate(one, flag(role)) for role, one in given.items() if one is not None and not is_none(one)}
        taken |= {at for at in positions if given.get(sheet.names[at], "") is None}
        for spellings in (schema.criteria, sources):
            for column, name in enumerate(spellings):
                free = [at for at in positions if at not in taken and at not in criteria]
                found = [] if criteria[column] is not None else names.find(name, [sheet.names[at] for at in free])
                criteria[column] = free[found[0]] if found else criteria[column]
    seen = set(map(names.key, schema.reading.get("header", ()))) - set(vars(Roles()))
    # A column that the ratings had, and that was left out then, takes no role now.
    old = [at for at in positions if names.key(sheet.names[at]) in seen]
    roles = find_roles(sheet, options, _needed(purpose), [*old, *(at for at in criteria if at is not None)])
    rated = [None if purpose == "complete" else roles.overall, *criteria]
    if purpose == "pairs":
        return Layout(roles, [None] * len(rated), [])
    if all(at is None for at in rated) and (schema.criteria or purpose != "complete"):
        wanted = ", ".join(schema.criteria if purpose == "complete" else schema.columns)
        raise sheet.refusal(f"has none of the model's rating columns: {wanted}. Rename them, or pass --criteria.")
    strangers = [at for at in positions if at not in roles.taken() and at not in rated and at not in old]
    return Layout(roles, rated, strangers)


def _check_strangers(sheet: Sheet, schema: Schema, purpose: Purpose, layout: Layout, spelling: Spelling) -> None:
    """A misspelt rating column would be lost, and its criterion taken for blank."""
    absent = [name for name, at in zip(schema.columns, layout.rated, strict=True) if at is None]
    absent = [name for name in absent if name != "overall" or not (purpose == "complete" or schema.overall_is_mean)]
    for at in layout.strangers if absent else ():
        name, values = sheet.names[at], spelling.read(sheet.columns[at].head(1000)).values
        on_scale = (values >= schema.ends[0].min()) & (values <= schema.ends[1].max())
        if name != "overall" and not names.not_a_rating(name) and 2 * on_scale.sum() > (~np.isnan(values)).sum():
            raise sheet.refusal(
                f"has ratings in {name!r}, which the model does not know, and lacks {', '.join(absent)}. "
                "Rename or remove that column."
            )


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
    cure = f"If it means not rated, pass {flag('missing')}. If it is a real rating, fit again with {flag('scale')}."
    faults.add_off_scale(values, at, scale, cure, allowed)
    return scale.mirror(values)


def _times(sheet: Sheet, roles: Roles, purpose: Purpose, options: Options) -> np.ndarray | None:
    """Times matter only among the reviews of one pair."""
    if roles.time is not None and purpose == "part":
        return read_times(sheet, roles.time, options.time_format)
    if roles.time is None or purpose in ("pairs", "complete") or len(sheet) < 2:
        return None
    (_, user), (_, item) = Faults(sheet, skip=False).coded_ids(roles.user, roles.item)
    if not len(superseded(user, item)):
        return None
    return read_times(sheet, roles.time, options.time_format)
