"""A sheet's overall rating and criteria: their numbers, their declared scales, and the checks on both."""

import itertools
import shlex
from collections.abc import Sequence
from functools import partial

import numpy as np

from multicrit.data.ratings import to_datetimes
from multicrit.data.scales import LARGEST_RATING, USUAL_TOPS, Scale, Tally, find_step, infer_scales
from multicrit.errors import MulticritError
from multicrit.reading.cells import BARE_GRADES, Numbers, Spelling
from multicrit.reading.columns import NO_RATINGS, Roles, rating_column
from multicrit.reading.faults import Faults, scale_option
from multicrit.reading.options import EVERY_COLUMN, Column, Options, flag
from multicrit.reading.sources.sheet import Sheet, shown

_TELLING_GRADES = 100
_FEWEST_PAST = 4
_ROWS_A_BLOCK = 1 << 15


def _towers(tally: Tally) -> bool:
    """Whether the lowest value outnumbers every other, while the next rating up is rare or absent."""
    lowest, above = tally.counts[0], tally.where(tally.levels > tally.levels[0])
    if len(above.levels) < 2 or above.levels[-1] < 4:
        return False
    next_up = above.where(above.levels <= tally.levels[0] + max(1, find_step(tally.levels) or 1)).total
    return bool(lowest > max(above.counts.max(), 4 * next_up, 4))


def _first_past(values: np.ndarray, time: np.ndarray, top: float) -> float | None:
    """When ratings first pass `top`, if they had kept to it for too long to be chance. A few dates may be wrong."""
    known = np.isfinite(values) & np.isfinite(time)
    values, time = values[known], time[known]
    past = np.sort(time[values > top])
    beyond_chance = 2.5 * np.log(len(values) + 1)  # -log of a probability; a long file has longer runs by chance
    for wrong in dict.fromkeys((0, len(past) // 100)) if len(past) >= _FEWEST_PAST else ():
        before = values[time < past[wrong]]
        share = (len(past) - wrong) / (len(values) - len(before) + 1)
        if share > 0.15 and top in before and len(before) * -np.log1p(-share) > beyond_chance * (wrong + 1):
            return float(past[wrong])
    return None


class RatingColumns:
    """Everything is kept by the column's position in the sheet."""

    def __init__(self, sheet: Sheet, roles: Roles, criteria: list[int], options: Options, spelling: Spelling) -> None:
        self.sheet, self.roles = sheet, roles
        self.positions = [roles.overall, *criteria]
        read = [at for at in self.positions if at is not None]
        found = sheet.side_by_side(*(partial(self._read, spelling, at) for at in read))
        self.numbers: dict[int, Numbers] = {at: numbers for at, (numbers, _) in zip(read, found, strict=True)}
        self.tally: dict[int, Tally] = {at: tally for at, (_, tally) in zip(read, found, strict=True)}
        self._check_any()
        self.ends = self._declared_ends(options, len(spelling.levels))
        self.reversed = {at for one in options.lower_is_better for at in self._find(one, flag("lower_is_better"))}

    def _read(self, spelling: Spelling, at: int) -> tuple[Numbers, Tally]:
        numbers = spelling.for_column(self.sheet.names[at]).read(self.sheet.columns[at])
        return numbers, numbers.tally

    def _check_any(self) -> None:
        if self.roles.overall is None and not any(tally.total for tally in self.tally.values()):
            cure = f"has no criteria. Pass {flag('criteria')}, and --levels if they are words. Otherwise it "
            raise self.sheet.refusal(cure * (len(self.sheet.names) > len(self.roles.taken())) + NO_RATINGS)
        if self.roles.overall is not None and not self.tally[self.roles.overall].total:
            raise self.sheet.refusal(
                f"has no number in {self.sheet.names[self.roles.overall]!r}. If its ratings are words, list them from "
                f"worst to best in {flag('levels')}. Or choose another column, or none, with {flag('overall')}."
            )

    def _find(self, column: Column, option: str) -> list[int]:
        at = rating_column(self.sheet, self.roles, column, option)
        if at is not None and at not in self.numbers:
            raise self.sheet.refusal(f"has no ratings in {column!r}, which was given to {option}.")
        return list(self.numbers) if at is None else [at]

    def _declared_ends(self, options: Options, levels: int) -> dict[int, tuple[float, float]]:
        """The ends that the user gave, or that a column's words or fractions imply."""
        ends: dict[int, tuple[float, float]] = {}
        for column, low, high in sorted(options.scale, key=lambda one: one[0] != EVERY_COLUMN):
            ends |= dict.fromkeys(self._find(column, flag("scale")), (low, high))
        for at, numbers in self.numbers.items():
            if numbers.words:
                ends[at] = 1.0, float(levels)
            elif numbers.out_of and at not in ends:
                ends[at] = (
                    0.0 if (numbers.values < 1).any() or numbers.out_of > 20 else 1.0,
                    float(numbers.out_of),
                )
        return ends

    def has_only_bare_grades(self) -> bool:
        """Whether there are enough letter grades to show that none ever has a plus or a minus."""
        graded = [at for at, numbers in self.numbers.items() if numbers.words]
        enough = sum(self.tally[at].total for at in graded) >= _TELLING_GRADES
        return enough and all(self.numbers[at].words <= set(BARE_GRADES) for at in graded)

    def unrated(self) -> np.ndarray:
        """A mask of the rows that are blank throughout."""
        if any(tally.total == len(self.sheet) for tally in self.tally.values()):
            return np.zeros(len(self.sheet), bool)
        return np.logical_and.reduce([np.isnan(numbers.values) for numbers in self.numbers.values()])

    def check(self, faults: Faults, time: np.ndarray | None) -> None:
        for at, numbers in self.numbers.items():
            if self.tally[at].unreadable:
                faults.add_unreadable(numbers.values, at)
        self._check_marks()
        for at, tally in self.tally.items():
            if time is not None and at not in self.ends and tally.total:
                self._check_one_scale(at, time)
            if tally.total and (scale := self._plausible_scale(at)):
                faults.add_off_scale(self.numbers[at].values, at, scale, "pass")
        if faults.count:  # bad rows must leave no trace in the scales
            self.tally = {at: Tally.of(one.values[~faults.dropped]) for at, one in self.numbers.items()}

    def _plausible_scale(self, at: int) -> Scale | None:
        if at in self.ends:
            return Scale(*self.ends[at])
        core = self.tally[at].without_strays()
        if np.abs(core.levels).max() > LARGEST_RATING:
            return Scale(-LARGEST_RATING, LARGEST_RATING)
        return Scale(core.levels[0], core.levels[-1]) if core.total < self.tally[at].total else None

    def _check_marks(self) -> None:
        """Stop at a 0 or -1 that towers over a gap, or that only the criteria have, or only the overall rating."""
        rated = {at: tally for at, tally in self.tally.items() if tally.total}
        overall = [at for at in rated if at == self.roles.overall]
        criteria = [at for at in rated if at not in overall]
        alike = [
            at
            for at in criteria
            for one in overall
            if rated[at].levels[-1] == rated[one].levels[-1] and rated[at].total >= 100
        ]
        for mark in (-1, 0):
            starts = [at for at in rated if at not in self.ends and rated[at].levels[0] == mark]
            if any(_towers(rated[at]) for at in starts):
                raise self._unclear_mark(mark, starts, "more often than any rating, with a gap above it")
            for suspects, others in ((criteria, overall), (overall, criteria if len(alike) > 1 else [])):
                marked = [at for at in suspects if at in starts]
                if marked and others and all(rated[at].levels[0] >= mark + 0.5 for at in others):
                    raise self._unclear_mark(mark, marked, f"and never in {self._listed(others)}")

    def _listed(self, columns: list[int]) -> str:
        return ", ".join(self.sheet.names[at] for at in columns)

    def _unclear_mark(self, mark: int, marked: list[int], why: str) -> MulticritError:
        cells = sum(int(self.tally[at].counts[0]) for at in marked)
        first = self.sheet.place(int(np.argmax(self.numbers[marked[0]].values == mark)), marked[0])
        scales = {at: Scale(mark, infer_scales([self.tally[at].without_strays()])[0].high) for at in marked}
        marks = [str(mark)]
        if any(mark in tally.levels for at, tally in self.tally.items() if at not in marked):
            marks = [f"{self.sheet.names[at]}={mark}" for at in marked]
        return MulticritError(
            f"{self.sheet.source} has {mark} in {cells:,} cell(s) of {self._listed(marked)}, as in {first}, {why}. "
            f"If it means not rated, pass --missing {shlex.quote(','.join(marks))}. If it is a rating, pass "
            f"{scale_option(self.sheet, scales)}. If a column is no criterion, choose with --criteria. "
            "(In Python: missing=, scale=, criteria=.)"
        )

    def _check_one_scale(self, at: int, time: np.ndarray) -> None:
        """Stop where the ratings keep to 5, 10 or 20 up to some date and go far past it after, or the reverse."""
        values, high = self.numbers[at].values, self.tally[at].levels[-1]
        step = 1 + len(time) // _ROWS_A_BLOCK
        for top, sign in itertools.product((top for top in USUAL_TOPS if 1.5 * top <= high), (1, -1)):
            if _first_past(values[::step], sign * time[::step], top) is None:
                continue
            if (change := _first_past(values, sign * time, top)) is not None:
                day = to_datetimes(np.array([sign * change])).dt.to_string("%Y-%m-%d")[0]
                wide = Scale(self.tally[at].levels[0], high)
                raise MulticritError(
                    f"{self.sheet.source}: the scale of {self.sheet.names[at]!r} seems to change on {day}. It runs to "
                    f"{top} {'before' if sign > 0 else 'after'} that, and otherwise to {shown(high)}. Convert the "
                    "ratings to one scale, or keep the reviews on one side of that date. If the scale never changed, "
                    f"pass {scale_option(self.sheet, {at: wide})} (scale= in Python)."
                )

    def values(self) -> np.ndarray:
        """Float32 (rows, 1 + criteria), filled in blocks that stay in the cache."""
        values = np.empty((len(self.sheet), len(self.positions)), np.float32)
        for first in range(0, len(values), _ROWS_A_BLOCK):
            block = slice(first, first + _ROWS_A_BLOCK)
            for column, at in enumerate(self.positions):
                values[block, column] = np.nan if at is None else self.numbers[at].values[block]
        return values

    def tallies(self) -> list[Tally]:
        return list(self.tally.values())

    def are_declared(self) -> list[bool]:
        return [at in self.ends for at in self.positions]

    def declared_scales(self) -> tuple[Scale, ...]:
        """Where the ends are still to be inferred, only the direction is set."""
        scales = []
        for at in self.positions:
            if at is not None and (ends := self.ends.get(at)):
                step = find_step(np.union1d(self.tally[at].levels, ends), ends[0])
                scales.append(Scale(*ends, step, at in self.reversed))
            else:
                scales.append(Scale(0, 0, None, at in self.reversed))
        return tuple(scales)

    def _starts_oddly(self, tally: Tally) -> bool:
        """At 0 or -1, with no overall rating to check that against, or with more of it than of the next level."""
        if len(tally.levels) < 4 or tally.levels[0] not in (0, -1):
            return False
        return self.roles.overall is None or bool(tally.counts[0] > max(10, 1.5 * tally.counts[1]))

    def notes(self, called: Sequence[str]) -> list[str]:
        notes = ["The overall rating is the mean of the criteria."] if self.roles.overall is None else []
        for at, name in zip(list(self.tally)[self.roles.overall is not None :], called, strict=True):
            if name != self.sheet.names[at]:
                notes.append(f"The criterion {self.sheet.names[at]!r} is called {name!r} in results.")
            if not self.tally[at].total:
                notes.append(f"Nobody has rated {name!r}, so its predictions mean nothing.")
            elif at not in self.ends and self._starts_oddly(self.tally[at]):
                notes.append(
                    f"{name!r} starts at {shown(self.tally[at].levels[0])}. If that means not rated, pass --missing."
                )
        return notes
