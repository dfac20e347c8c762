"""Which columns are criteria, and what results call them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from multicrit.data.scales import Tally
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.cells import Numbers, Spelling
from multicrit.reading.columns import Roles, rating_column
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.sheet import Sheet, shown

MAX_CRITERIA = 62  # sets of criteria are bit masks
RESULT_COLUMNS = (
    "user",
    "item",
    "overall",
    "rank",
    "score",
    "basis",
    "median",
    "low",
    "high",
    "p_like",
    "title",
    "reasons",
)
_SAMPLE_ROWS = 20_000
_ENOUGH_ROWS = 30


def choose_criteria(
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
        judge = _Judge(sheet, roles, options, spelling)
        # To say how a column is rated is to say that it is a criterion.
        described = [*(column for column, _, _ in options.scale), *options.lower_is_better]
        vouched = {rating_column(sheet, roles, one, "--scale or --lower-is-better") for one in described}
        objections = {at: None if at in vouched else judge.objection(at) for at in free}
        chosen = [at for at in free if not objections[at]]
        if options.overall is None and judge.overall_is_the_items_own(chosen):
            raise sheet.refusal(
                f"has the same {sheet.names[roles.overall or 0]!r} in all reviews of an item, so that may be its "
                f"own class and no rating. Name the overall rating, or none, with {flag('overall')}."
            )
    left = [(sheet.names[at], why, at) for at, why in objections.items() if why]
    return chosen, [(name or f"column {at + 1}", why) for name, why, at in left if name or why != "empty"]


class _Judge:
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
        tally = numbers.tally
        if self._is_text(at, numbers, tally):
            return "text"
        if not tally.total:
            return "empty" if np.isnan(self.spelling.read(column).values).all() else None
        if kind := names.not_a_rating(name):
            return kind
        if names.rank("overall", name) == 0:
            return "another overall rating"
        return self._objection_to_values(at, tally.without_strays()) or self._fact_about(at)

    def _is_text(self, at: int, numbers: Numbers, tally: Tally) -> bool:
        # Bare letters beside a numeric overall rating are more often classes or sexes than grades.
        clearly_grades = any(len(word) > 1 for word in numbers.words) or numbers.words >= set("abcf")
        if numbers.words and not (self.has_levels or self.graded or clearly_grades):
            return True
        if tally.unreadable <= tally.total:
            return False
        # Ratings among one or two other texts are a criterion that most people skipped, under a mark of its own.
        return len(tally.levels) < 3 or self._sample(at).filter(np.isinf(numbers.values)).n_unique() > 2

    def _objection_to_values(self, at: int, tally: Tally) -> str | None:
        low, high = tally.levels[0], tally.levels[-1]
        overall_top = self.overall.levels[-1] if self.overall.total else None
        binary = np.isin(tally.levels, (0, 1)).all() and (low == 0 or tally.total >= _ENOUGH_ROWS)
        if (binary or self.sheet.columns[at].dtype == pl.Boolean) and (overall_top is None or overall_top > 1):
            return "a 0/1 flag"
        consecutive = low in (0, 1) and high - low + 1 == len(tally.levels) == len(self.sheet)
        if consecutive and len(self.sheet) > (20 if at else 3):
            return "a row number"
        top = 100 if overall_top is None or names.says_rating(self.sheet.names[at]) else 1.5 * overall_top
        if max(high, -low) > max(top, self.highest, 20 if low >= 1 and not _fades(tally) else 10):
            follows = max(high, -low) <= 100 and self._agreement(at) > 0.5
            return None if follows else f"numbers from {shown(low)} to {shown(high)}"
        # On the overall rating's own scale, a column that fades is just an aspect that people dislike.
        if overall_top is not None and (low == 0 < self.overall.levels[0] or high > overall_top):
            fades = tally.total >= _ENOUGH_ROWS and _fades(tally) and abs(self._agreement(at)) < 0.3
            return "a count" if fades or (low == 0 and names.may_count(self.sheet.names[at])) else None
        return None

    def _agreement(self, at: int) -> float:
        """The correlation with the overall rating, leaving out zeros, which may mean not rated; 0 if it is unknown."""
        if self.roles.overall is None:
            return 0
        heads = (self.sheet.columns[one].head(_SAMPLE_ROWS) for one in (at, self.roles.overall))
        ours, overall = (self.spelling.read(head).values for head in heads)
        both = np.isfinite(ours) & np.isfinite(overall) & (ours != 0)
        rows = pl.DataFrame({"ours": ours[both], "overall": overall[both]})
        return rows.select(pl.corr("ours", "overall").fill_nan(0)).item() if len(rows) >= _ENOUGH_ROWS else 0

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

    def overall_is_the_items_own(self, criteria: list[int]) -> bool:
        """Whether a column such as "stars" was taken for the overall rating, and only the criteria vary by review."""
        overall, item = self.roles.overall, self.roles.item
        if overall is None or item is None or "overall" in names.words(self.sheet.names[overall]):
            return False
        fixed = (self._repeats_only(item, self.sheet.columns[at].head(_SAMPLE_ROWS)) for at in (overall, *criteria))
        return next(fixed) and not all(fixed)

    def _repeats_only(self, ids: int, column: pl.Series) -> bool:
        owners = self.sheet.columns[ids].head(_SAMPLE_ROWS)
        if owners.dtype.is_nested() or owners.dtype == pl.Object or column.dtype == pl.Object:
            return False
        rows = pl.DataFrame({"id": owners, "value": column}).drop_nulls()
        distinct = rows["id"].n_unique()
        return len(rows) - distinct >= _ENOUGH_ROWS and rows.n_unique() == distinct and rows["value"].n_unique() > 1


def _fades(tally: Tally) -> bool:
    """A counter has most of its weight at the bottom and a thin tail. Ratings do not, even apart from their zeros."""
    rated = tally.where(tally.levels > 0)
    if len(rated.levels) < 3:
        return False
    mean = np.average(rated.levels - rated.levels[0], weights=rated.counts)
    return bool(mean < 0.35 * (rated.levels[-1] - rated.levels[0]) and 4 * rated.counts[-1] < rated.counts.max())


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
