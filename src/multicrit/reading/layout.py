"""Which columns of a further file are which of a fitted model's."""

import difflib
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.cells import Spelling
from multicrit.reading.columns import Roles, find_roles
from multicrit.reading.options import Options, flag, is_none
from multicrit.reading.sources.sheet import Sheet

# A "test" is held-out reviews: like an update, but free to lie outside a scale that was inferred.
# A "part" is some of the rows of a source: unrated ones are dropped, and times are read to order it among the rest.
Purpose = Literal["pairs", "delete", "complete", "history", "update", "test", "part"]
UNRATED = ("pairs", "delete")  # no rating is read; what is to be deleted may have times


class Layout(NamedTuple):
    """`rated` gives the position of the overall rating and of each criterion, or None where it is not to be read."""

    roles: Roles
    rated: list[int | None]
    strangers: list[int]  # columns that the model has never seen


def needed_roles(purpose: Purpose) -> tuple[str, ...]:
    return ("item",) if purpose == "history" else ("user", "item")


def as_remembered(sheet: Sheet, schema: Schema, options: Options) -> Options:
    """The options, and for the rest the columns that the model's ratings had, where this sheet has them too."""
    reading = schema.reading
    known: dict[str, Any] = {}
    if sheet.has_header or len(sheet.names) == len(reading.get("header", ())):
        for role, name in reading.get("columns", {}).items():
            found = [at for at, other in enumerate(sheet.names) if names.key(other) == names.key(name)]
            if getattr(options, role) is None and (role != "time" if name == "none" else len(found) == 1):
                known[role] = name
    if options.criterion is None and not {"criterion", "rating"} <= known.keys():
        known.pop("rating", None)
        known["criterion"] = "none" if known.get("criterion") == "none" else None
    return replace(options, **known)


def left_out_time(schema: Schema) -> bool:
    """Whether the model's source had a column called time that was something else, such as "Weekend"."""
    used = schema.reading.get("columns", {}).get("time", "")
    return "time" in map(names.key, schema.reading.get("header", ())) and names.key(used) != "time"


def match_columns(sheet: Sheet, schema: Schema, purpose: Purpose, options: Options) -> Layout:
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
    if purpose in (*UNRATED, "complete"):
        options = replace(options, overall=options.overall or "none")
    if purpose in ("pairs", "complete"):
        options = replace(options, time="none")
    elif options.time is None and not left_out_time(schema) and "time" in sheet.names and "time" not in sources:
        options = replace(options, time=sheet.names.index("time") + 1)  # whatever it holds, so that a bad time shows
    roles = find_roles(sheet, options, needed_roles(purpose), [*old, *(at for at in criteria if at is not None)])
    rated = [None if purpose == "complete" else roles.overall, *criteria]
    if purpose in UNRATED:
        return Layout(roles, [None] * len(rated), [])
    if all(at is None for at in rated) and (schema.criteria or purpose != "complete"):
        wanted = ", ".join(schema.criteria if purpose == "complete" else schema.columns)
        raise sheet.refusal(f"has none of the model's rating columns: {wanted}. Rename them, or pass --criteria.")
    old += [at for at in positions if names.key(sheet.names[at]) == "time"]
    strangers = [at for at in positions if at not in roles.taken() and at not in rated and at not in old]
    return Layout(roles, rated, strangers)


def check_strangers(sheet: Sheet, schema: Schema, purpose: Purpose, layout: Layout, spelling: Spelling) -> None:
    """A rating under a name that the model does not know would be lost, or its criterion taken for blank."""
    unread = purpose == "complete" or schema.overall_is_mean  # the overall rating
    if purpose not in ("update", "history") and None not in layout.rated[unread:]:
        return
    for at in layout.strangers:
        name, cells = sheet.names[at], sheet.columns[at].drop_nulls().head(1000)
        if cells.is_empty() or (unread and names.rank("overall", name) is not None):
            continue
        known = {names.key(one): one for one in (*schema.columns, schema.time_column)}
        close = difflib.get_close_matches(names.key(names.last_part(name)), known, 2, 0.75)
        values = spelling.read(cells).values
        rated = 2 * np.sum(np.abs(values) <= max(100, schema.ends[1].max())) > np.sum(~np.isnan(values))
        if (rated or close) and not names.not_a_rating(name) and cells.dtype != pl.Boolean:
            hint = f"Did you mean {' or '.join(repr(known[one]) for one in close)}? " if close else ""
            raise MulticritError(
                f"{sheet.source} has {'ratings' if rated else 'values'} in {name!r}, which the model does not know. "
                f"{hint}Its ratings are {', '.join(schema.columns)}. Rename or remove that column, or fit again."
            )
