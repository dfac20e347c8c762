"""From a sheet to checked ratings, with a schema and a report."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from multicrit.data import names
from multicrit.data.cells import BARE_GRADES, Spelling
from multicrit.data.ids import Ids, written_from_floats
from multicrit.data.options import Options, flag, is_none
from multicrit.data.ratings import Ratings, Schema
from multicrit.data.reading.columns import Roles, find_roles
from multicrit.data.reading.criteria import choose_criteria, result_names
from multicrit.data.reading.faults import Faults
from multicrit.data.reading.long import splits_pairs, widen
from multicrit.data.reading.rating_columns import RatingColumns
from multicrit.data.reading.times import read_times
from multicrit.data.repeats import superseded
from multicrit.data.report import Report
from multicrit.data.sources.sheet import Sheet
from multicrit.errors import MulticritError

_ROWS_A_BLOCK = 1 << 15


def assemble(sheet: Sheet, options: Options) -> Ratings:
    if not len(sheet):
        raise MulticritError(f"{sheet.source} has no rows of ratings.")
    sheet, options = widen(sheet, options, ("user", "item"))
    spelling = Spelling(options.missing, options.levels)
    chosen = [sheet.locate(column, flag("criteria")) for column in options.criteria or ()]
    roles = find_roles(sheet, options, ("user", "item", "overall"), chosen)
    criteria, left = choose_criteria(sheet, roles, options, spelling, chosen)
    called = result_names(sheet.source, [sheet.names[at] for at in criteria])

    rated = RatingColumns(sheet, roles, criteria, options, spelling)
    if not options.levels and rated.has_only_bare_grades():
        options = replace(options, levels=BARE_GRADES)
        rated = RatingColumns(sheet, roles, criteria, options, Spelling(options.missing, options.levels))
    faults = Faults(sheet, options.skip_bad_rows, excused=rated.unrated())
    report = Report(sheet.source, left=left, unrated=int(np.count_nonzero(faults.dropped)))
    coded, values = sheet.side_by_side(partial(faults.coded_ids, roles.user, roles.item), rated.values)
    (users, user), (items, item) = coded
    users, items = (_whole_numbers(ids, sheet, side, report) for side, ids in (("user", users), ("item", items)))
    rated.check(faults)
    if faults.dropped.all():
        raise MulticritError(f"{sheet.source} has no row left. {' '.join(faults.notes())}")

    rows = faults.good_rows() if faults.dropped.any() else slice(None)
    time, replaced = _times_and_repeats(sheet, roles, options, user[rows], item[rows], rows, report)
    _check_not_long(sheet, roles, options, len(replaced), criteria)
    if len(replaced):
        time = None if time is None else np.delete(time, replaced)
        replaced = replaced if isinstance(rows, slice) else rows[replaced]
        faults.dropped[replaced] = True
        repeats = np.bincount(user[replaced])
        report.busiest = users.labels[int(repeats.argmax())], int(repeats.max())

    reading = _how_it_was_read(sheet, roles, options, criteria, {"user": users, "item": items})
    reading["inferred"] = [
        name for name, known in zip(("overall", *called), rated.are_declared(), strict=True) if not known
    ]
    schema = Schema(called, rated.declared_scales(), reading).settle(rated.tallies(), values)
    report.used = [(role, sheet.names[at]) for at, role in roles.taken().items()]
    report.used += [("criterion", name) for name in called]
    report.repeats, report.skipped = len(replaced), faults.count
    report.notes[:0] = [*sheet.notes, *faults.notes(), *rated.notes(called)]
    if faults.dropped.any():
        user, item, values = (_compact(array, ~faults.dropped) for array in (user, item, values))
        (users, user), (items, item) = users.only(user), items.only(item)
    return Ratings(schema, users, items, user, item, values, time, sheet.library or "polars", report)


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


def _times_and_repeats(
    sheet: Sheet, roles: Roles, options: Options, user: np.ndarray, item: np.ndarray, rows: Any, report: Report
) -> tuple[np.ndarray | None, np.ndarray]:
    """Of the `rows`. A time column that was not asked for, and that no repeated pair needs, may be unreadable."""
    if roles.time is None:
        return None, superseded(user, item)
    try:
        time = read_times(sheet if isinstance(rows, slice) else sheet.take(rows), roles.time, options.time_format)
    except MulticritError as error:
        if options.time is not None or options.time_format or len(replaced := superseded(user, item)):
            raise
        report.left.append((sheet.names[roles.time], "a date"))
        report.notes.append(f"Times are not used. {error}")
        roles.time = None
        return None, replaced
    return time, superseded(user, item, time)


def _check_not_long(sheet: Sheet, roles: Roles, options: Options, repeats: int, criteria: list[int]) -> None:
    """A long layout under unusual names would lose all but one rating of each review as repeats."""
    if options.criterion is not None or len(criteria) > 1 or repeats < len(sheet) / 5:
        return
    for at in range(len(sheet.names)):
        if at in roles.taken() or at in criteria or names.rank("time", sheet.names[at]) is not None:
            continue
        if splits_pairs(sheet, roles, at, uses=3):
            raise sheet.refusal(
                f"has several rows for a pair, which differ in {sheet.names[at]!r}. If that column names the criterion "
                f"of each rating, pass it to {flag('criterion')}. To keep a pair's last row, pass --criterion-col none."
            )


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
        "time_format": options.time_format,
        "whole_ids": [side for side, one in ids.items() if not one.labels.str.contains(".", literal=True).any()],
    }
