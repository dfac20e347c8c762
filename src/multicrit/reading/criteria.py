"""Which columns are criteria, and what results call them.

A column must earn its place. Its name, its scale, how it follows the overall rating and the company that it keeps each
give log odds that it is a rating. Their sum decides, and where that is near 0 the user does.
"""

import math
import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from multicrit.data.ratings import MAX_CRITERIA
from multicrit.data.scales import LARGEST_RATING, USUAL_TOPS, Tally, find_step, infer_scales
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.cells import Numbers, Spelling
from multicrit.reading.columns import Roles, is_fact_about, rating_column
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.sheet import Sheet, shown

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
_CLOSE_CALL = 0.5
_FEW_ROWS, _SHORT_TABLE = 12, 50
_UNIX_TIMES = 6e8, 4e9
# The mean and spread of Fisher's z of a column's correlation with the overall rating.
_CRITERION_Z, _OTHER_Z = (0.6, 0.3), (0.0, 0.09)


class Evidence(NamedTuple):
    """Log odds that a column is a rating, and what speaks against that."""

    odds: float
    against: str = ""


class _Signs(NamedTuple):
    name: Evidence
    scale: Evidence
    agreement: Evidence = Evidence(0)
    shares_scale: bool = False

    def summed(self, company: float) -> Evidence:
        telling = min(self.name, self.scale)  # these say more of what it is
        against = telling if self.name.odds < 0 or self.scale.odds < -1 else min(telling, self.agreement)
        odds = self.name.odds + self.scale.odds + self.agreement.odds + company
        return Evidence(odds, against.against or self.agreement.against or "no sign of a rating")


def choose_criteria(
    sheet: Sheet, roles: Roles, options: Options, spelling: Spelling, chosen: list[int]
) -> tuple[list[int], dict[int, str]]:
    """The criteria's positions, and the reason that each other column was left."""
    taken = roles.taken()
    free = [at for at in range(len(sheet.names)) if at not in taken]
    if options.criteria is not None:
        if twice := [at for at in chosen if at in taken or chosen.count(at) > 1]:
            raise sheet.refusal(f"would use {sheet.names[twice[0]]!r} twice. Check {flag('criteria')}.")
        return chosen, {at: "not chosen" for at in free if at not in chosen}
    # To say how a column is rated is to say that it is a criterion.
    described = [*(column for column, _, _ in options.scale), *options.lower_is_better]
    vouched = {rating_column(sheet, roles, one, "--scale or --lower-is-better") for one in described}
    found = _Judge(sheet, roles, options, spelling, free).weigh_all()
    found |= {at: Evidence(math.inf) for at in free if at in vouched}
    chosen = [at for at in free if found[at].odds >= _CLOSE_CALL]
    if close := [at for at in free if abs(found[at].odds) < _CLOSE_CALL]:
        doubts = ", ".join(f"{sheet.names[at]!r} ({found[at].against})" for at in close)
        yes, no = (shlex.quote(",".join(map(sheet.ref, one)) or "none") for one in (sorted(chosen + close), chosen))
        raise sheet.refusal(
            f"has numbers that may be ratings or not: {doubts}. If they are, pass --criteria {yes}. If not, pass "
            f"--criteria {no}. (In Python: criteria=.)"
        )
    return chosen, {at: found[at].against for at in free if at not in chosen}


class _Judge:
    """Tells criteria from the text, dates, codes, counts and measurements that an export also holds, on a sample."""

    def __init__(self, sheet: Sheet, roles: Roles, options: Options, spelling: Spelling, free: list[int]) -> None:
        self.sheet, self.roles, self.spelling, self.free = sheet, roles, spelling, free
        self.highest = max((high for _, _, high in options.scale), default=0)
        self.numbers = {at: self._read(sheet.sample, at) for at in (*free, roles.overall) if at is not None}
        overall = None if roles.overall is None else self.numbers[roles.overall]
        self.takes_words = bool(options.levels) or overall is None or bool(overall.words)
        self.overall = Tally.of(np.zeros(0) if overall is None else overall.values).without_strays()
        self.scale = infer_scales([self.overall])[0]

    def _read(self, rows: Sheet, at: int) -> Numbers:
        return self.spelling.for_column(rows.names[at]).read(rows.columns[at])

    def weigh_all(self) -> dict[int, Evidence]:
        """Codes come in company, each with its own number of values, while criteria share one scale.

        That decides where agreement cannot: in a short table, or where no column follows the overall rating.
        """
        signs = {at: self._weigh(at) for at in self.free}
        small = [one for one in signs.values() if one.scale.odds > -3 and one.name.odds > -6]
        alike = len(small) > 1 and all(one.name.odds > 0 or (one.shares_scale and not one.name.odds) for one in small)
        if alike:
            decides = len(self.sheet) < _SHORT_TABLE or all(one.agreement.odds < 2 for one in small)
            return {at: one.summed(one.shares_scale * (3 if decides else 0.75)) for at, one in signs.items()}
        among_codes = sum(one.name.against in ("a circumstance", "a category") for one in small) > 1
        return {at: one.summed(among_codes * (-1 if one.shares_scale else -4)) for at, one in signs.items()}

    def _weigh(self, at: int) -> _Signs:
        rows, numbers = self.sheet.sample, self.numbers[at]
        if len(rows) < len(self.sheet) and np.count_nonzero(~np.isnan(numbers.values)) < len(rows) // 100:
            rows = self.sheet.take(np.flatnonzero(~np.isnan(self._read(self.sheet, at).values))[: len(rows)])
            numbers = self._read(rows, at)
        if why := self._ruled_out(rows, at, numbers):
            return _Signs(Evidence(0), Evidence(-math.inf, why))
        tally = numbers.tally.without_strays()
        ratings = np.where(np.isin(numbers.values, tally.levels), numbers.values, np.nan)
        if tally.levels[0] in (0, -1) and self.scale.low > 0:  # which may mean not rated
            ratings[ratings == tally.levels[0]] = np.nan
        by_name, by_scale = Evidence(*names.rating_odds(rows.names[at])), self._by_scale(at, tally)
        if by_name.odds > 0 and names.says_rating(rows.names[at]):  # which is believed of any likely range
            by_scale = by_scale._replace(odds=max(by_scale.odds, -0.5 if by_scale.odds > -3 else -5))
        may_share = not by_name.odds and by_scale.odds >= -1 and self._may_miss_the_top(tally)
        if (shares_scale := by_scale.odds >= 1 or may_share) and by_name.odds <= 0:
            by_scale = Evidence(max(by_scale.odds, 0.5) + self._by_spread(tally))
        return _Signs(by_name, by_scale, _by_agreement(ratings, self._verdicts(rows, at)), shares_scale)

    def _ruled_out(self, rows: Sheet, at: int, numbers: Numbers) -> str | None:
        column, tally = rows.columns[at], numbers.tally
        if column.dtype.is_temporal():
            return "a date"
        # Bare letters beside a numeric overall rating are more often classes or sexes than grades.
        clearly_grades = any(len(word) > 1 for word in numbers.words) or numbers.words >= set("abcf")
        if numbers.words and not (self.takes_words or clearly_grades):
            return "text"
        # Ratings among one or two other texts are a criterion that most people skipped, under a mark of its own.
        if tally.unreadable > tally.total and (
            len(tally.levels) < 3 or column.filter(np.isinf(numbers.values)).n_unique() > 2
        ):
            return "text"
        if not tally.total:
            return "empty"
        if names.rank("overall", rows.names[at]) == 0:
            return "another overall rating"
        for side, other in (("item", "user"), ("user", "item")):
            ids = getattr(self.roles, side), getattr(self.roles, other)
            overall = self.roles.overall
            is_fact = is_fact_about(rows, at, *ids, expected=tally.levels[-1] > max(10, self.scale.high))
            if is_fact and (overall is None or not is_fact_about(rows, overall, *ids)):
                return f"a fact about the {side}"
        return None

    def _by_scale(self, at: int, tally: Tally) -> Evidence:
        low, high, ours = tally.levels[0], tally.levels[-1], self.scale
        span, few = f"numbers from {shown(low)} to {shown(high)}", tally.total < _FEW_ROWS
        binary = np.isin(tally.levels, (0, 1)).all() and (low == 0 or not few)
        if (binary or self.sheet.columns[at].dtype == pl.Boolean) and ours.high > 1:
            return Evidence(-8, "a 0/1 flag")
        if low in (0, 1) and high - low + 1 == len(tally.levels) == len(self.sheet) > (20 if at else 3):
            return Evidence(-8, "a row number")
        if _UNIX_TIMES[0] < low and high < _UNIX_TIMES[1] and not self.sheet.has_header and self.roles.time is None:
            return Evidence(-math.inf, f"if these are times, pass --time-col {at + 1}")
        if max(high, -low) > max(100, 1.5 * ours.high, self.highest):
            return Evidence(-math.inf, span)
        if high == ours.high and low >= ours.low and (find_step(tally.levels) or not ours.step or few):
            return Evidence(1)  # where an aspect that people dislike may fade as a count does
        if not few and ours.step and not find_step(tally.levels):
            has_a_top = low >= 0 and any(0.9 * top <= high <= top for top in (*USUAL_TOPS, ours.high))
            return Evidence(-2 if has_a_top else -5, "a measurement")
        if not few and _fades(tally):
            return Evidence(-2.5 if ours.low <= low and high <= ours.high else -5, "a count")
        may_fit = few and (low > 0 or low >= ours.low) and high <= max(10, ours.high)
        if may_fit or high in (*USUAL_TOPS[:2], 7, ours.high, self.highest, -low):
            return Evidence(0.5)
        return Evidence(-1 if high <= max(ours.high, 10) or high in USUAL_TOPS else -3, span)

    def _may_miss_the_top(self, tally: Tally) -> bool:
        """Whether these ratings are within the overall scale, and too few to be sure to reach its top."""
        if len(self.sheet) < _FEW_ROWS or not self.overall.total or self.scale.excludes(tally.levels).any():
            return False
        expected = tally.total * self.overall.counts[-1] / self.overall.total
        return bool(tally.total < _FEW_ROWS or (expected < 3 and tally.levels[-1] >= self.overall.levels[-2:][0]))

    def _by_spread(self, tally: Tally) -> float:
        """The log likelihood ratio of being spread over the scale as the overall rating is, and evenly as codes are."""
        if min(tally.total, self.overall.total) < _FEW_ROWS:
            return 0
        ends, bins = (self.scale.low, self.scale.high), min(5, len(self.overall.levels))
        own, overall = (np.histogram(one.levels, bins, ends, weights=one.counts)[0] for one in (tally, self.overall))
        odds = float(own @ np.log(0.5 + 0.5 * bins * overall / overall.sum()))
        return -1.5 if odds < -5 else min(max(odds, 0), 1.5)  # a slight difference is chance

    def _verdicts(self, rows: Sheet, at: int) -> np.ndarray:
        """What a criterion goes with: the overall rating, or else the sum of the other columns that may be ratings."""
        others = [one for one in self.free if one != at and names.rating_odds(rows.names[one])[0] >= 0]
        total = np.zeros(len(rows))
        for one in others if self.roles.overall is None else [self.roles.overall]:
            values = (self.numbers[one] if rows is self.sheet.sample else self._read(rows, one)).values
            given = np.isin(values, Tally.of(values).without_strays().levels) & (np.abs(values) <= LARGEST_RATING)
            if given.any() and (one == self.roles.overall or np.abs(values[given]).max() <= 100):
                total[given] += (values[given] - values[given].mean()) / (values[given].std() or 1)
        return total


def _by_agreement(ratings: np.ndarray, verdicts: np.ndarray) -> Evidence:
    """The log likelihood ratio of their correlation. A few rows say nothing against, and lower is seldom better."""
    given = ~np.isnan(ratings)
    ratings, verdicts = ratings[given], verdicts[given]
    if len(ratings) < _FEW_ROWS / 2 or not np.ptp(ratings) or not np.ptp(verdicts):
        return Evidence(0)
    z = math.atanh(0.999 * np.corrcoef(ratings, verdicts)[0, 1])

    def log_density(mean: float, spread: float) -> float:
        variance = spread**2 + 1 / (len(ratings) - 3)
        return -((abs(z) - mean) ** 2 / variance + math.log(variance)) / 2

    odds = log_density(*_CRITERION_Z) - log_density(*_OTHER_Z) - (z < 0)
    return Evidence(
        min(max(odds, -3 * (len(ratings) >= _FEW_ROWS)), 4), "hardly follows the overall rating" * (odds < 1)
    )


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
