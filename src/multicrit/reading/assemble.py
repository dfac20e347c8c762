"""From a sheet to checked ratings, with a schema and a report."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from multicrit.data.ids import Ids, written_from_floats
from multicrit.data.ratings import Ratings, Schema
from multicrit.data.repeats import pair_keys, superseded
from multicrit.data.report import Report
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.attributes import mark_summaries
from multicrit.reading.cells import BARE_GRADES, Spelling
from multicrit.reading.columns import Roles, check_ids, check_overall, find_roles
from multicrit.reading.criteria import choose_criteria, result_names
from multicrit.reading.faults import Faults
from multicrit.reading.items import item_facts, items_of_reviews
from multicrit.reading.long import check_not_long, widen
from multicrit.reading.options import Options, flag, is_none
from multicrit.reading.rating_columns import RatingColumns
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.times import TimeStyle, read_times

_ROWS_A_BLOCK = 1 << 15


def assemble(sheet: Sheet, options: Options) -> Ratings:
    if not len(sheet):
        raise MulticritError(f"{sheet.source} has no rows of ratings.")
    sheet, options = widen(sheet, options, ("user", "item"))
    spelling = Spelling(options.missing, options.levels)
    chosen = [sheet.locate(column, flag("criteria")) for column in options.criteria or ()]
    roles = find_roles(sheet, options, ("user", "item", "overall"), chosen)
    criteria, left = choose_criteria(sheet, roles, options, spelling, chosen)
    if options.overall is None:
        check_overall(sheet, roles, criteria)
    called = result_names(sheet.source, [sheet.names[at] for at in criteria])

    rated = RatingColumns(sheet, roles, criteria, options, spelling)
    if not options.levels and rated.has_only_bare_grades():
        options = replace(options, levels=BARE_GRADES)
        rated = RatingColumns(sheet, roles, criteria, options, Spelling(options.missing, options.levels))
    faults = Faults(sheet, options.skip_bad_rows, excused=rated.unrated())
    report = Report(sheet.source, unrated=int(np.count_nonzero(faults.dropped)))
    coded, values = sheet.side_by_side(partial(faults.coded_ids, roles.user, roles.item), rated.values)
    (users, user), (items, item) = coded
    users, items = (_whole_numbers(ids, sheet, side, report) for side, ids in (("user", users), ("item", items)))
    time, style = _times(faults, roles, options, user, item, left, report)
    rated.check(faults, time)
    if faults.dropped.all():
        raise MulticritError(f"{sheet.source} has no row left. {' '.join(faults.notes())}")

    rows = faults.good_rows() if faults.dropped.any() else slice(None)
    replaced = superseded(user[rows], item[rows], None if time is None else time[rows])
    if len(replaced):
        replaced = replaced if isinstance(rows, slice) else rows[replaced]
        check_ids(sheet, roles, options, {"user": user, "item": item}, replaced, list(left))
        if options.criterion is None and len(criteria) < 2 and len(replaced) >= len(sheet) / 5:
            check_not_long(sheet, roles, list(left))
        faults.dropped[replaced] = True
        repeats = np.bincount(user[replaced])
        report.busiest = users.labels[int(repeats.argmax())], int(repeats.max())
    facts = item_facts(sheet, roles, list(left), item)
    catalogue = items_of_reviews(sheet, roles, facts, items) if facts else None

    reading = _how_it_was_read(sheet, roles, options, criteria, {"user": users, "item": items}) | style._asdict()
    reading["inferred"] = [
        name for name, known in zip(("overall", *called), rated.are_declared(), strict=True) if not known
    ]
    schema = Schema(called, rated.declared_scales(), reading).settle(rated.tallies(), values)
    if faults.dropped.any():
        user, item, values = (_compact(array, ~faults.dropped) for array in (user, item, values))
        (users, user), (items, item) = users.only(user), items.only(item)
        time = None if time is None else time[~faults.dropped]
    ratings = Ratings(schema, users, items, user, item, values, time, sheet.library or "polars", report)
    catalogue = catalogue and mark_summaries(catalogue, ratings)

    report.used = [(role, sheet.names[at]) for at, role in roles.taken().items()]
    report.used += [("criterion", name) for name in called]
    named = ((sheet.names[at], why, at) for at, why in left.items() if at not in facts)
    report.left = [(name or f"column {at + 1}", why) for name, why, at in named if name or why != "empty"]
    report.repeats, report.skipped = len(replaced), faults.count
    report.notes[:0] = [*sheet.notes, *faults.notes(), *rated.notes(called), *(catalogue.notes if catalogue else ())]
    return replace(ratings, catalogue=catalogue)


def _whole_numbers(ids: Ids, sheet: Sheet, side: str, report: Report) -> Ids:
    """A file that was written from a frame must give that frame's ids."""
    if sheet.library or ids.labels[-1] == "" or not written_from_floats(ids.labels[int(ids.labels[0] == "") :]):
        return ids
    report.notes.append(f"Every {side} id ends in .0, which was dropped.")
    return Ids(ids.labels.str.strip_suffix(".0"))


def _compact(array: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """`array[keep]` in the array's own memory."""
    length = 0
    for first in range(0, len(array), _ROWS_A_BLOCK):
        kept = array[first : first + _ROWS_A_BLOCK].compress(keep[first : first + _ROWS_A_BLOCK], axis=0)
        array[length : length + len(kept)] = kept
        length += len(kept)
    return array[:length]


def _times(
    faults: Faults,
    roles: Roles,
    options: Options,
    user: np.ndarray,
    item: np.ndarray,
    left: dict[int, str],
    report: Report,
) -> tuple[np.ndarray | None, TimeStyle]:
    """A time column that was not asked for, and that no repeated pair needs, refuses nothing."""
    sheet, at = faults.sheet, roles.time
    if at is None:
        return None, TimeStyle()
    times = read_times(sheet.columns[at], TimeStyle(options.time_format))
    times.seconds[faults.dropped] = np.nan
    if not (problem := times.problem(sheet, at)):
        return None if np.isnan(times.seconds).all() else times.seconds, times.style
    bad = np.isinf(times.seconds)
    if not options.skip_bad_rows or times.unclear is not None:
        pairs = pair_keys(user, item)
        needed = np.isin(pairs[bad if times.unclear is None else slice(None)], pairs[superseded(user, item)]).any()
        if needed or options.time is not None or options.time_format:
            times.checked(sheet, at)
    if times.unclear is None:
        report.notes.append(f"{bad.sum():,} review(s) count as undated, such as {problem}.")
        return np.where(bad, np.nan, times.seconds), times.style
    report.notes.append(f"Times are not used; {problem}. {times.cure}")
    left[at], roles.time = "a date", None
    return None, TimeStyle()


def _how_it_was_read(
    sheet: Sheet, roles: Roles, options: Options, criteria: list[int], ids: dict[str, Ids]
) -> dict[str, Any]:
    """What `Schema.reading` keeps, in model files too, so that later files are read the same way."""
    columns = {role: sheet.names[at] for at, role in roles.taken().items()}
    columns |= {role: "none" for role in ("overall", "time", "criterion") if is_none(getattr(options, role))}
    if options.rating is not None:
        columns |= {"criterion": str(options.criterion), "rating": str(options.rating)}
    return {
        "columns": columns,
        "criteria": [sheet.names[at] for at in criteria],
        "header": [name for name in sheet.names if names.words(name)],
        "missing": list(options.missing),
        "levels": list(options.levels),
        "whole_ids": [side for side, one in ids.items() if not one.labels.str.contains(".", literal=True).any()],
    }
