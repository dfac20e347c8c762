"""A sheet's overall rating and criteria: their numbers, their declared scales, and the checks on both."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from multicrit.data.scales import LARGEST_RATING, Scale, Tally, find_step
from multicrit.errors import MulticritError
from multicrit.reading.cells import BARE_GRADES, Numbers, Spelling
from multicrit.reading.columns import Roles, rating_column
from multicrit.reading.faults import Faults
from multicrit.reading.options import EVERY_COLUMN, Column, Options, flag
from multicrit.reading.sources.sheet import Sheet, shown

_TELLING_GRADES = 100
_ROWS_A_BLOCK = 1 << 15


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
        numbers = spelling.read(self.sheet.columns[at])
        return numbers, numbers.tally

    def _check_any(self) -> None:
        if self.roles.overall is None and not any(tally.total for tally in self.tally.values()):
            raise self.sheet.refusal(f"has no criteria. Pass {flag('criteria')}, and --levels if they are words.")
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

    def check(self, faults: Faults) -> None:
        for at, numbers in self.numbers.items():
            if self.tally[at].unreadable:
                faults.add_unreadable(numbers.values, at)
        self._check_marks()
        cure = f"If it means not rated, pass {flag('missing')}. If it is a real rating, pass {flag('scale')}."
        for at, tally in self.tally.items():
            if tally.total and (scale := self._plausible_scale(at)):
                faults.add_off_scale(self.numbers[at].values, at, scale, cure)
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
        """Stop where criteria start at 0 or -1 and the overall rating never goes so low, or the other way round."""
        overall = self.roles.overall
        if overall is None:
            return
        rated = {at: tally for at, tally in self.tally.items() if tally.total}
        criteria = [at for at in rated if at != overall]
        alike = [at for at in criteria if rated[at].levels[-1] == rated[overall].levels[-1] and rated[at].total >= 100]
        for mark in (-1, 0):
            for suspects, others in ((criteria, [overall]), ([overall], criteria if len(alike) > 1 else [])):
                marked = [at for at in suspects if at not in self.ends and rated[at].levels[0] == mark]
                if marked and others and all(rated[at].levels[0] >= mark + 0.5 for at in others):
                    raise self._unclear_mark(mark, marked, others)

    def _unclear_mark(self, mark: int, marked: list[int], others: list[int]) -> MulticritError:
        cells = sum(int(self.tally[at].counts[0]) for at in marked)
        top = shown(max(tally.without_strays().levels[-1] for tally in self.tally.values() if tally.total))
        has, lacks = (", ".join(self.sheet.names[at] for at in columns) for columns in (marked, others))
        first = self.sheet.place(int(np.argmax(self.numbers[marked[0]].values == mark)), marked[0])
        return MulticritError(
            f"{self.sheet.source} has {mark} in {cells:,} cell(s) of {has}, as in {first}, and never in {lacks}. "
            f"If it means not rated, pass --missing {mark}. If it is a rating, pass --scale {mark}..{top}. If a column "
            f"is no criterion, choose with --criteria. (In Python: missing={mark}, scale=({mark}, {top}), criteria=.)"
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
