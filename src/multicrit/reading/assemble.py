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
from multicrit.reading.cells import BARE_GRADES, Spelling
from multicrit.reading.columns import Roles, find_roles
from multicrit.reading.criteria import choose_criteria, result_names
from multicrit.reading.faults import Faults
from multicrit.reading.long import splits_pairs, widen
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
    time, style = _times(
        sheet if isinstance(rows, slice) else sheet.take(rows), roles, options, user[rows], item[rows], report
    )
    replaced = superseded(user[rows], item[rows], time)
    _check_not_long(sheet, roles, options, len(replaced), criteria)
    if len(replaced):
        time = None if time is None else np.delete(time, replaced)
        replaced = replaced if isinstance(rows, slice) else rows[replaced]
        faults.dropped[replaced] = True
        repeats = np.bincount(user[replaced])
        report.busiest = users.labels[int(repeats.argmax())], int(repeats.max())

    reading = _how_it_was_read(sheet, roles, options, criteria, {"user": users, "item": items}) | style._asdict()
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


def _times(
    sheet: Sheet, roles: Roles, options: Options, user: np.ndarray, item: np.ndarray, report: Report
) -> tuple[np.ndarray | None, TimeStyle]:
    """A time column that was not asked for, and that no repeated pair needs, refuses nothing."""
    if roles.time is None:
        return None, TimeStyle()
    times = read_times(sheet.columns[roles.time], TimeStyle(options.time_format))
    if not (problem := times.problem(sheet, roles.time)):
        return times.seconds, times.style
    bad = np.isinf(times.seconds)
    if not options.skip_bad_rows or times.unclear is not None:
        pairs = pair_keys(user, item)
        needed = np.isin(pairs[bad if times.unclear is None else slice(None)], pairs[superseded(user, item)]).any()
        if needed or options.time is not None or options.time_format:
            times.checked(sheet, roles.time)
    if times.unclear is None:
        report.notes.append(f"{bad.sum():,} review(s) count as undated, such as {problem}.")
        return np.where(bad, np.nan, times.seconds), times.style
    report.left.append((sheet.names[roles.time], "a date"))
    report.notes.append(f"Times are not used; {problem}. To use them, pass {flag('time_format')}, as in %d/%m/%Y.")
    roles.time = None
    return None, TimeStyle()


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
        "whole_ids": [side for side, one in ids.items() if not one.labels.str.contains(".", literal=True).any()],
    }
