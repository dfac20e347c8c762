"""The long layout, with a row for each rating: user, item, criterion, rating."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.ids import id_texts
from multicrit.data.ratings import MAX_CRITERIA
from multicrit.data.repeats import last_of_each_pair, pair_keys
from multicrit.reading import names
from multicrit.reading.columns import Roles, find_roles
from multicrit.reading.faults import Faults
from multicrit.reading.options import Options, flag, is_none
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.times import TimeStyle, read_times


def widen(sheet: Sheet, options: Options, needed: tuple[str, ...]) -> tuple[Sheet, Options]:
    """A long sheet with a column for each criterion, and the options for it. Any other sheet comes back as it is."""
    found = _long_columns(sheet, options)
    if found is None:
        return sheet, options
    label, rating = found
    has_own_overall = options.overall is not None and bool(names.find(str(options.overall), sheet.names))
    roles = find_roles(sheet, options if has_own_overall else replace(options, overall=None), needed, found)
    options = replace(options, criterion=sheet.names[label], rating=sheet.names[rating])
    faults = Faults(sheet, options.skip_bad_rows)
    user, item, criterion = faults.coded_ids(roles.user, roles.item, label)
    rows = faults.good_rows()
    # Spellings that differ only in case or punctuation are one criterion, under the spelling that is first as text.
    spellings: dict[str, str] = {}
    for text in criterion[0].labels:
        spellings.setdefault(names.key(text), text)
    if len(spellings) > MAX_CRITERIA + 1:
        raise sheet.refusal(
            f"has {len(spellings):,} criteria in {sheet.names[label]!r}, past the limit of {MAX_CRITERIA}. "
            "If that column does not name criteria, pass --criterion-col none."
        )
    code = np.array([list(spellings).index(names.key(text)) for text in criterion[0].labels], int)[criterion[1][rows]]
    _, first, pair = np.unique(pair_keys(user[1][rows], item[1][rows]), True, True)
    pair = np.argsort(np.argsort(first))[pair]
    latest = _latest(pair, code, _times(sheet, roles, options, rows, pair, code))
    origin = np.full((len(spellings) + 1, len(first)), -1)  # the source row of each cell; last, of the pair's others
    origin[code[latest], pair[latest]] = rows[latest]
    origin[-1] = origin.max(axis=0, initial=-1)

    kept = roles.taken()
    picks = [*((at, -1) for at in kept), *((rating, at) for at in range(len(spellings)))]
    columns = [sheet.columns[at].gather(pl.Series(origin[own]).replace(-1, None)) for at, own in picks]
    notes = [*sheet.notes, *faults.notes(), f"Long layout: {options.criterion!r} names each {options.rating!r}."]
    if len(rows) > len(latest):
        notes.append(f"{len(rows) - len(latest):,} repeated rating(s): the latest was kept.")

    def place(row: int, column: int) -> str:
        own = origin[picks[column][1], row]
        return sheet.place(int(own if own >= 0 else origin[-1, row]), picks[column][0])

    header = [*(sheet.names[at] for at in kept), *spellings.values()]
    wide = Sheet(sheet.source, header, columns, place, sheet.library, notes=notes)
    by_name: dict[str, Any] = {role: sheet.names[at] for at, role in kept.items()}
    return wide, replace(options, **by_name)


def _latest(pair: np.ndarray, code: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """The latest rating of each pair's criteria, without those that only an earlier review of the pair gave."""
    latest = last_of_each_pair(pair, code, time)
    if time is None:
        return latest
    replaced, newest = np.full((2, len(pair)), -np.inf)
    np.fmax.at(replaced, np.delete(pair, latest), np.delete(time, latest))
    np.fmax.at(newest, pair, time)
    return latest[~((time <= replaced[pair]) & (time < newest[pair]))[latest]]


def _times(
    sheet: Sheet, roles: Roles, options: Options, rows: np.ndarray, pair: np.ndarray, code: np.ndarray
) -> np.ndarray | None:
    if roles.time is None or len(last_of_each_pair(pair, code)) == len(rows):
        return None
    return read_times(sheet.columns[roles.time], TimeStyle(options.time_format)).checked(sheet, roles.time)[rows]


def _long_columns(sheet: Sheet, options: Options) -> tuple[int, int] | None:
    """The positions of the criterion's name and of its rating."""
    if is_none(options.criterion):
        return None
    positions = range(len(sheet.names))
    if options.criterion is not None:
        label = sheet.locate(options.criterion, flag("criterion"))
    elif found := names.surest("criterion", sheet.names, positions):
        label = found[0]
    elif options.rating is not None:
        raise sheet.refusal(f"needs {flag('criterion')} to go with --rating-col.")
    else:
        return None
    if options.rating is not None:
        return label, sheet.locate(options.rating, flag("rating"))
    ratings = names.surest("rating", sheet.names, [at for at in positions if at != label])
    if options.criterion is None and not (ratings and _mostly_repeats(sheet, options, label, ratings)):
        return None
    if len(ratings) != 1:
        raise sheet.refusal(f"has no clear column of ratings for its long layout. Pass {flag('rating')}.")
    return label, ratings[0]


def _mostly_repeats(sheet: Sheet, options: Options, label: int, ratings: list[int]) -> bool:
    """A column called "aspect" may also be a criterion itself, or a remark on a review with several criteria."""
    roles = find_roles(sheet, replace(options, overall="none"), (), [label, *ratings])
    if len(sheet.names) - len(roles.taken()) == 2 and not sheet.columns[label].dtype.is_numeric():
        return id_texts(sheet.sample.columns[label]).str.contains(r"^\pL{2}").any() or splits_pairs(sheet, roles, label)
    return splits_pairs(sheet, roles, label)


def splits_pairs(sheet: Sheet, roles: Roles, at: int, uses: int = 1) -> bool:
    """Whether pairs usually have several rows, told apart by this column's few values, each with about `uses` rows."""
    ids = {side: one for side in ("user", "item") if (one := getattr(roles, side)) is not None}
    if not ids or sheet.sample.hashed(label=at).n_unique() > min(200, len(sheet.sample) / uses):
        return False
    rows = sheet.hashed(label=at, **ids)
    distinct = rows.n_unique()
    return distinct >= 1.3 * rows.n_unique(list(ids)) and distinct >= 0.9 * len(rows) > 0


def check_not_long(sheet: Sheet, roles: Roles, spare: list[int]) -> None:
    """A long layout under unusual names would lose all but one rating of each review as repeats."""
    for at in spare:
        name = sheet.names[at]
        is_context = names.rank("time", name) is not None or names.not_a_rating(name) in ("a date", "a circumstance")
        if not is_context and splits_pairs(sheet, roles, at, uses=3):
            raise sheet.refusal(
                f"has several rows for a pair, which differ in {name!r}. If that column names the criterion of each "
                f"rating, pass --criterion-col {shlex.quote(sheet.ref(at))}. To keep a pair's last row, pass "
                "--criterion-col none. (In Python: criterion=.)"
            )
