"""From a sheet to checked ratings, with scales and a report."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.data import names
from multicrit.data.cells import Numbers, Spelling
from multicrit.data.columns import CriteriaChooser, Roles, find_roles, result_names
from multicrit.data.faults import Faults
from multicrit.data.long import splits_pairs, widen
from multicrit.data.options import EVERY_COLUMN, Column, Options, flag, is_none
from multicrit.data.ratings import Ratings, Schema
from multicrit.data.repeats import superseded
from multicrit.data.report import Report
from multicrit.data.scales import Scale, Tally, find_step
from multicrit.data.sheet import Sheet, shown
from multicrit.data.times import read_times
from multicrit.errors import MulticritError

_OFF_SCALE_CURE = f"If it means not rated, pass {flag('missing')}. If it is a real rating, pass {flag('scale')}."


def assemble(sheet: Sheet, options: Options) -> Ratings:
    if not len(sheet):
        raise MulticritError(f"{sheet.source} has no rows of ratings.")
    sheet, options = widen(sheet, options, ("user", "item"))
    spelling = Spelling(options.missing, options.levels)
    chosen = [sheet.locate(column, flag("criteria")) for column in options.criteria or ()]
    roles = find_roles(sheet, options, ("user", "item", "overall"), chosen)
    criteria, left = _choose_criteria(sheet, roles, options, spelling, chosen)
    rated = criteria if roles.overall is None else [roles.overall, *criteria]
    criteria_names = result_names(sheet.source, [sheet.names[at] for at in criteria])

    numbers = {at: spelling.read(sheet.columns[at]) for at in rated}
    tallies = {at: Tally.of(numbers[at].values) for at in rated}
    if not rated or not tallies[rated[0]].total:
        raise _no_ratings(sheet, roles)
    unrated = _unrated(numbers, tallies, len(sheet))
    report = Report(sheet.source, left=left, unrated=int(unrated.sum()))
    faults = Faults(sheet, options.skip_bad_rows, unrated)
    (users, user), (items, item) = faults.coded_ids(roles.user), faults.coded_ids(roles.item)
    declared = _declared_scales(sheet, roles, options, spelling, numbers)
    for at in rated:
        if tallies[at].unreadable:
            faults.add_unreadable(numbers[at].values, at)
    _check_marks(sheet, roles, tallies, declared)
    for at in rated:
        _check_range(faults, at, numbers[at].values, tallies[at], declared.get(at))

    rows = faults.good_rows() if faults.dropped.any() else slice(None)
    if faults.dropped.all():
        raise MulticritError(f"{sheet.source} has no row left. {' '.join(faults.notes())}")
    time, replaced = _times_and_repeats(sheet, roles, options, user[rows], item[rows], rows, report)
    if len(replaced):
        _check_not_long(sheet, roles, options, len(replaced), criteria)
        faults.dropped[np.arange(len(sheet))[rows][replaced]] = True
    # Bad rows go before the scales are inferred, and must leave no trace in them.
    columns = [numbers[at].values for at in rated]
    if faults.count:
        tallies = {at: Tally.of(numbers[at].values[rows]) for at in rated}
    if roles.overall is None:
        columns.insert(0, np.full(len(sheet), np.nan, np.float32))
    values = pl.DataFrame({str(at): column for at, column in enumerate(columns)}).to_numpy(order="c", writable=True)

    schema = _draft_schema(sheet, roles, options, criteria, criteria_names, declared, tallies)
    schema = schema.settle([tallies[at] for at in rated], values)
    report.used = [(role, sheet.names[at]) for at, role in roles.taken().items()]
    report.used += [("criterion", name) for name in criteria_names]
    report.repeats, report.skipped = len(replaced), faults.count
    report.notes[:0] = [
        *sheet.notes,
        *faults.notes(),
        *_criteria_notes(sheet, roles, criteria, criteria_names, tallies),
    ]
    ratings = Ratings(schema, users, items, user, item, values, time, sheet.library or "polars", report)
    return replace(ratings.take(~faults.dropped), report=report) if faults.dropped.any() else ratings


def _choose_criteria(
    sheet: Sheet, roles: Roles, options: Options, spelling: Spelling, chosen: list[int]
) -> tuple[list[int], list[tuple[str, str]]]:
    """The criteria's positions, and each other column's name with the reason that it was left."""
    taken = roles.taken()
    free = [at for at in range(len(sheet.names)) if at not in taken]
    if options.criteria is not None:
        if twice := [at for at in chosen if at in taken or chosen.count(at) > 1]:
            raise sheet.refusal(f"would use {sheet.names[twice[0]]!r} twice. Check {flag('criteria')}.")
        objections: dict[int, str | None] = {at: "not chosen" for at in free if at not in chosen}
    else:
        chooser = CriteriaChooser(sheet, roles, options, spelling)
        # To say how a column is rated is to say that it is a criterion.
        described = [*(column for column, _, _ in options.scale), *options.lower_is_better]
        vouched = {_rating_column(sheet, roles, one, "scale or --lower-is-better") for one in described}
        objections = {at: None if at in vouched else chooser.objection(at) for at in free}
        chosen = [at for at in free if not objections[at]]
    left = [(sheet.names[at], why, at) for at, why in objections.items() if why]
    return chosen, [(name or f"column {at + 1}", why) for name, why, at in left if name or why != "empty"]


def _rating_column(sheet: Sheet, roles: Roles, column: Column, option: str) -> int | None:
    if column == EVERY_COLUMN:
        return None
    return roles.overall if column == "overall" and roles.overall is not None else sheet.locate(column, f"--{option}")


def _no_ratings(sheet: Sheet, roles: Roles) -> MulticritError:
    if roles.overall is None:
        return sheet.refusal(f"has no criteria to go by. Pass {flag('criteria')}, and --levels if they are words.")
    return sheet.refusal(
        f"has no number in {sheet.names[roles.overall]!r}. If its ratings are words, list them from worst to best in "
        f"{flag('levels')}. Or choose another column with {flag('overall')}, or none."
    )


def _unrated(numbers: dict[int, Numbers], tallies: dict[int, Tally], length: int) -> np.ndarray:
    if any(tally.total == length for tally in tallies.values()):
        return np.zeros(length, bool)
    return np.logical_and.reduce([np.isnan(one.values) for one in numbers.values()])


def _declared_scales(
    sheet: Sheet, roles: Roles, options: Options, spelling: Spelling, numbers: dict[int, Numbers]
) -> dict[int, tuple[float, float]]:
    """The ends that the user gave, or that a column's words or fractions imply."""
    ends: dict[int, tuple[float, float]] = {}
    for column, low, high in sorted(options.scale, key=lambda one: one[0] != EVERY_COLUMN):
        at = _rating_column(sheet, roles, column, "scale")
        if at is not None and at not in numbers:
            raise sheet.refusal(f"has no ratings in {column!r}, which was given to {flag('scale')}.")
        ends |= dict.fromkeys(numbers if at is None else [at], (low, high))
    for at, found in numbers.items():
        if found.words:
            ends[at] = (1.0, float(len(spelling.levels)))
        elif found.out_of and at not in ends:
            low = 0.0 if (found.values < 1).any() else 1.0
            ends[at] = (low, float(max(sorted(found.out_of), key=found.out_of.__getitem__)))
    return ends


def _check_marks(sheet: Sheet, roles: Roles, tallies: dict[int, Tally], declared: dict[int, Any]) -> None:
    """Stop where a criterion's lowest value is 0 or -1 and the overall rating never goes so low."""
    if roles.overall is None:
        return
    lowest = tallies[roles.overall].levels[0]
    for mark in (-1, 0):
        marked = [at for at, one in tallies.items() if at not in declared and one.total and one.levels[0] == mark]
        if marked and lowest >= max(mark + 0.5, 0):
            cells = sum(int(tallies[at].counts[0]) for at in marked)
            top = max(one.without_strays().levels[-1] for one in tallies.values() if one.total)
            raise MulticritError(
                f"{sheet.source} has {mark} in {cells:,} cell(s) of {', '.join(sheet.names[at] for at in marked)}, "
                f"and never in {sheet.names[roles.overall]}. If it means not rated, pass --missing {mark}. If it is "
                f"a rating, pass --scale {mark}..{shown(top)}. If a column is no criterion, choose with --criteria. "
                f"(In Python: missing={mark}, scale=({mark}, {shown(top)}), criteria=.)"
            )


def _check_range(faults: Faults, at: int, values: np.ndarray, tally: Tally, ends: tuple[float, float] | None) -> None:
    if ends is not None:
        faults.add_off_scale(values, at, Scale(*ends), _OFF_SCALE_CURE)
        return
    core = tally.without_strays()
    core = core.where(np.abs(core.levels) <= 1e9)
    if core.total < tally.total:
        scale = Scale(core.levels[0], core.levels[-1]) if core.total else Scale(-1e9, 1e9)
        faults.add_off_scale(values, at, scale, _OFF_SCALE_CURE)


def _times_and_repeats(
    sheet: Sheet, roles: Roles, options: Options, user: np.ndarray, item: np.ndarray, rows: Any, report: Report
) -> tuple[np.ndarray | None, np.ndarray]:
    """A time column that was not asked for, and that no repeated pair needs, may be unreadable."""
    if roles.time is None:
        return None, superseded(user, item)
    time = np.full(len(sheet), np.nan)
    try:
        time[rows] = read_times(sheet if isinstance(rows, slice) else sheet.take(rows), roles.time, options.time_format)
    except MulticritError as error:
        if options.time is not None or options.time_format or len(replaced := superseded(user, item)):
            raise
        report.left.append((sheet.names[roles.time], "a date"))
        report.notes.append(f"Times are not used. {error}")
        roles.time = None
        return None, replaced
    return time, superseded(user, item, time[rows])


def _check_not_long(sheet: Sheet, roles: Roles, options: Options, repeats: int, criteria: list[int]) -> None:
    """A long layout under unusual names would lose all but one rating of each review as repeats."""
    if options.criterion is not None or len(criteria) > 1 or repeats < len(sheet) / 5:
        return
    for at in range(len(sheet.names)):
        if at not in roles.taken() and at not in criteria and splits_pairs(sheet, roles, at):
            raise sheet.refusal(
                f"has several rows for a pair, which differ in {sheet.names[at]!r}. If that column names the criterion "
                f"of each rating, pass it to {flag('criterion')}. To keep a pair's last row, pass --criterion-col none."
            )


def _draft_schema(
    sheet: Sheet,
    roles: Roles,
    options: Options,
    criteria: list[int],
    criteria_names: tuple[str, ...],
    declared: dict[int, tuple[float, float]],
    tallies: dict[int, Tally],
) -> Schema:
    """The schema with the declared scales, the direction of each column, and how the source was read."""
    reversed_ = {_rating_column(sheet, roles, column, "lower-is-better") for column in options.lower_is_better}
    if wrong := [at for at in reversed_ if at is not None and at not in tallies]:
        raise sheet.refusal(f"has no ratings in {sheet.names[wrong[0]]!r}, given to {flag('lower_is_better')}.")
    scales, inferred = [], []
    for name, at in zip(("overall", *criteria_names), (roles.overall, *criteria), strict=True):
        if at in declared:
            step = find_step(np.union1d(tallies[at].levels, declared[at]), declared[at][0])
            scales.append(Scale(*declared[at], step, at in reversed_))
        else:
            scales.append(Scale(0, 0, None, at is not None and at in reversed_))
            inferred.append(name)
    remembered = {role: sheet.names[at] for at, role in roles.taken().items()}
    remembered |= {role: "none" for role in ("overall", "time", "criterion") if is_none(getattr(options, role))}
    if options.rating is not None:
        remembered |= {"criterion": str(options.criterion), "rating": str(options.rating)}
    reading = {
        "columns": remembered,
        "criteria": [sheet.names[at] for at in criteria],
        "header": [name for name in sheet.names if names.words(name)],
        "has_header": sheet.has_header,
        "missing": list(options.missing),
        "levels": list(options.levels),
        "time_format": options.time_format,
        "inferred": inferred,
    }
    return Schema(criteria_names, tuple(scales), reading)


def _criteria_notes(
    sheet: Sheet, roles: Roles, criteria: list[int], criteria_names: tuple[str, ...], tallies: dict[int, Tally]
) -> list[str]:
    notes = ["The overall rating is the mean of the criteria."] if roles.overall is None else []
    for at, name in zip(criteria, criteria_names, strict=True):
        if name != sheet.names[at]:
            notes.append(f"The criterion {sheet.names[at]!r} is called {name!r} in results.")
        if not tallies[at].total:
            notes.append(f"Nobody has rated {name!r}, so its predictions mean nothing.")
    return notes
