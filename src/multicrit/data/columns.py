"""Which columns hold the user, the item, the overall rating, the time and the criteria."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from multicrit.data import names
from multicrit.data.cells import Numbers, Spelling
from multicrit.data.options import Options, flag, is_none
from multicrit.data.scales import Tally
from multicrit.data.sheet import Sheet, shown
from multicrit.errors import MulticritError

MAX_CRITERIA = 62  # sets of criteria are bit masks
RESULT_COLUMNS = ("user", "item", "overall", "rank", "score", "basis", "median", "low", "high", "p_like", "title")
_SAMPLE_ROWS = 20_000
_ENOUGH_ROWS = 30


@dataclass
class Roles:
    """Positions of columns, from 0."""

    user: int | None = None
    item: int | None = None
    overall: int | None = None
    time: int | None = None

    def taken(self) -> dict[int, str]:
        return {at: role for role, at in vars(self).items() if at is not None}


def find_roles(sheet: Sheet, options: Options, needed: Collection[str], reserved: Collection[int] = ()) -> Roles:
    """The columns that the user named, and for the other roles those with the usual names, except the `reserved`."""
    roles = Roles()
    given = {role: getattr(options, role) for role in vars(roles)}
    for role, column in given.items():
        if column is not None and not (is_none(column) and role in ("overall", "time")):
            at = sheet.locate(column, flag(role))
            if at in roles.taken():
                raise sheet.refusal(f"cannot have {sheet.names[at]!r} as both {roles.taken()[at]} and {role}.")
            setattr(roles, role, at)
    lacking = []
    for role in (role for role in given if given[role] is None):
        free = [at for at in range(len(sheet.names)) if at not in roles.taken() and at not in reserved]
        if role == "time":
            free = [at for at in free if names.rank(role, sheet.names[at]) is not None and not _is_small(sheet, at)]
        found = names.surest(role, sheet.names, free)
        if len(found) > 1 and role != "time":
            tied = " and ".join(repr(sheet.names[at]) for at in found)
            raise sheet.refusal(f"has {tied}, and either may be the {role} column. Choose with {flag(role)}.")
        if found:
            setattr(roles, role, found[0])
        elif role in needed:
            lacking.append(role)
    if lacking:
        raise _lacking(sheet, lacking)
    return roles


def _is_small(sheet: Sheet, at: int) -> bool:
    """A column called time may also be a criterion, or a count of minutes."""
    tally = Tally.of(Spelling().read(sheet.columns[at].head(200)).values)
    return tally.total > tally.unreadable and tally.levels[-1] <= 100 and len(tally.levels) <= min(20, tally.total / 2)


def _lacking(sheet: Sheet, roles: list[str]) -> MulticritError:
    problem = f"has no clear {' or '.join(roles)} column" if sheet.has_header else "has no header"
    flags, keywords = ", ".join(f"--{role}-col" for role in roles), ", ".join(f"{role}=" for role in roles)
    cure = f"Pass {flags} ({keywords} in Python) with a {'name or a ' * sheet.has_header}position from 1"
    without = ", or --overall-col none if there are only criteria" if "overall" in roles and sheet.has_header else ""
    return sheet.refusal(f"{problem}. {cure}{without}.")


class CriteriaChooser:
    """Tells criteria from the text, dates, ids, counters, flags and facts that an export also holds."""

    def __init__(self, sheet: Sheet, roles: Roles, options: Options, spelling: Spelling) -> None:
        self.sheet, self.roles, self.spelling = sheet, roles, spelling
        self.has_levels = bool(options.levels)
        self.highest = max((high for _, _, high in options.scale), default=0)
        overall = None if roles.overall is None else spelling.read(self._sample(roles.overall))
        self.graded = overall is None or bool(overall.words)
        self.overall = Tally.of(np.zeros(0) if overall is None else overall.values).without_strays()

    def _sample(self, at: int) -> pl.Series:
        column = self.sheet.columns[at]
        column = column.drop_nulls() if column.null_count() > len(column) // 2 else column
        return column.gather_every(1 + len(column) // _SAMPLE_ROWS) if len(column) > _SAMPLE_ROWS else column

    def objection(self, at: int) -> str | None:
        """What a column is, if it is not a criterion."""
        name, column = self.sheet.names[at], self.sheet.columns[at]
        if column.dtype.is_temporal():
            return "a date"
        if column.null_count() == len(column):
            return "empty"
        numbers = self.spelling.read(self._sample(at))
        tally = Tally.of(numbers.values)
        if tally.unreadable > tally.total or (numbers.words and not self._takes_words(numbers)):
            return "text"
        if not tally.total:
            return "empty" if np.isnan(self.spelling.read(column).values).all() else None
        if kind := names.not_a_rating(name):
            return kind
        if names.rank("overall", name) == 0:
            return "another overall rating"
        return self._objection_to_values(at, tally.without_strays()) or self._fact_about(at)

    def _takes_words(self, numbers: Numbers) -> bool:
        """Bare letters beside a numeric overall rating are more often classes or sexes than grades."""
        return self.has_levels or self.graded or any(len(word) > 1 for word in numbers.words)

    def _objection_to_values(self, at: int, tally: Tally) -> str | None:
        low, high = tally.levels[0], tally.levels[-1]
        overall_top = self.overall.levels[-1] if self.overall.total else None
        binary = np.isin(tally.levels, (0, 1)).all() and (low == 0 or tally.total >= _ENOUGH_ROWS)
        if (binary or self.sheet.columns[at].dtype == pl.Boolean) and (overall_top is None or overall_top > 1):
            return "a 0/1 flag"
        top = 100 if overall_top is None or names.says_rating(self.sheet.names[at]) else 1.5 * overall_top
        if max(high, -low) > max(top, self.highest, 20 if low >= 1 and _is_dense(tally) else 10):
            return f"numbers from {shown(low)} to {shown(high)}"
        mostly_zero = low == 0 and tally.counts[0] > tally.total / 3 and tally.total >= _ENOUGH_ROWS
        if mostly_zero and overall_top is not None and high > overall_top and tally.counts[1] > 3 * tally.counts[-1]:
            return "a count"
        return None

    def _fact_about(self, at: int) -> str | None:
        """A hotel's own stars, or a user's age group, is the same in each of their reviews."""
        column = self.sheet.columns[at].head(_SAMPLE_ROWS)
        for side, ids in (("item", self.roles.item), ("user", self.roles.user)):
            assert ids is not None
            if not self._repeats_only(ids, column) or self.roles.overall is None:
                continue
            if not self._repeats_only(ids, self.sheet.columns[self.roles.overall].head(_SAMPLE_ROWS)):
                return f"a fact about the {side}"
        return None

    def _repeats_only(self, ids: int, column: pl.Series) -> bool:
        owners = self.sheet.columns[ids].head(_SAMPLE_ROWS)
        if owners.dtype.is_nested() or owners.dtype == pl.Object or column.dtype == pl.Object:
            return False
        rows = pl.DataFrame({"id": owners, "value": column}).drop_nulls()
        distinct = rows["id"].n_unique()
        return len(rows) - distinct >= _ENOUGH_ROWS and rows.n_unique() == distinct and rows["value"].n_unique() > 1


def _is_dense(tally: Tally) -> bool:
    """Ratings up to 20 have most of their weight well above 1, where a counter has it at the bottom."""
    return bool(np.average(tally.levels, weights=tally.counts) > 0.4 * tally.levels[-1])


def result_names(source: str, criteria: Sequence[str]) -> tuple[str, ...]:
    """The criteria's names in results. One that a result column or an earlier criterion has gets `_rating` added."""
    if len(criteria) > MAX_CRITERIA:
        raise MulticritError(
            f"{source} has {len(criteria)} criteria, past the limit of {MAX_CRITERIA}. Choose with {flag('criteria')}."
        )
    chosen: list[str] = []
    for name in criteria:
        # Polars would take * and ^…$ for patterns that select other columns.
        name = name.strip("*^$") or "criterion"
        while name.casefold() in (*RESULT_COLUMNS, *map(str.casefold, chosen)):
            name += "_rating"
        chosen.append(name)
    return tuple(chosen)
