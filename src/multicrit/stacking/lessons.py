"""What `auto`'s heads learn from: clues to held-out reviews, from evidence that was gathered without them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from multicrit.aggregators.ordinal import Clues
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.stacking.evidence import Evidence

_FOLDS = 5
_FEW_LESSONS, _AMPLE_LESSONS, _MOST_LESSONS = 20_000, 100_000, 300_000
_NEWCOMER_SHARE = 0.03
_NEWCOMER_REVIEWS = 4
_PAIRS_A_BLOCK = 16_384


class Lesson(NamedTuple):
    """With a column for each review."""

    clues: Clues
    ratings: Array  # (reviews,): the overall
    errors: Array  # (criteria, reviews): of the factors' criteria; no rows in a lesson on completing

    @classmethod
    def of(cls, clues: Clues, ratings: Array, errors: Array) -> Lesson:
        """In single precision, which halves the memory."""
        features, hints, ratings, errors = (part.astype(np.float32) for part in (*clues, ratings, errors))
        return cls(Clues(features, hints), ratings, errors)

    @classmethod
    def joined(cls, lessons: list[Lesson]) -> Lesson:
        parts = zip(*((*clues, ratings, errors) for clues, ratings, errors in lessons), strict=True)
        features, hints, ratings, errors = (np.concatenate(part, axis=-1) for part in parts)
        return cls(Clues(features, hints), ratings, errors)


Lessons = tuple[list[Lesson], list[Lesson]]  # on predicting, and on completing


class Syllabus:
    """The reviews of a table, cut into folds. Where no review has an overall rating, the criteria's mean stands in."""

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self.seed = table, seed
        self.user, self.item, self.values = table.reviews()
        self.overall = self.values[:, 0]
        self.has_overall = not np.isnan(self.overall).all()
        if not self.has_overall:
            self.overall = np.nanmean(table.on_overall_scale(self.values[:, 1:]), axis=1)
        rated = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(self.overall)))
        step = float(table.step[0] * self.has_overall)
        self.levels = Levels.of(self.overall[rated[:_MOST_LESSONS]], table.low[0], table.high[0], step)
        # Each fold costs a fit, so only those are used that the heads need: all five, three, or just one.
        wanted = max(min(3 * len(rated) / _FOLDS, _AMPLE_LESSONS), _FEW_LESSONS)
        count = min(max(round(wanted * _FOLDS / len(rated)), 1), len(rated))
        self.folds = [np.sort(fold[:_MOST_LESSONS]) for fold in np.array_split(rated, _FOLDS)[:count]]

    def study(self, new_evidence: Callable[[], Evidence]) -> tuple[Evidence, list[Lessons]]:
        """The evidence of the whole table, and the lessons of each fold."""
        whole = new_evidence()

        def learn(held: Array | None, evidence: Evidence) -> Lessons:
            rest = self.table if held is None else self.table.without(held)
            evidence.gather(rest, self.levels, self.seed)
            return ([], []) if held is None else self._lessons(rest, evidence, held)

        if len(self.folds) == 1:  # large data, where going on from the fold's fit saves a second one
            lessons = learn(self.folds[0], whole)
            whole.extend(self.table, self.levels, self.seed)
            return whole, [lessons]
        jobs = [None, *self.folds]
        studied = each_in_parallel(
            lambda held: learn(held, whole if held is None else new_evidence()), jobs, "Learning"
        )
        return whole, list(studied)

    def _lessons(self, rest: Table, evidence: Evidence, held: Array) -> Lessons:
        """On predicting and on completing the held-out reviews, from the evidence of the rest."""

        def answer(question: tuple[Pairs, Array]) -> tuple[Lesson, Lesson | None]:
            pairs, reviews = question
            values, (estimates, clues) = self.values[reviews], evidence.clues(rest, pairs)
            predicting = Lesson.of(clues, self.overall[reviews], (values - estimates).T[1:])
            given = np.flatnonzero(~np.isnan(values[:, 1:]).all(axis=1) & self.has_overall)
            if not len(given):
                return predicting, None
            clues = evidence.clues_with(rest, pairs.take(given), values[given, 1:], self.levels, clues.take(given))
            return predicting, Lesson.of(clues, values[given, 0], values[given].T[:0])

        predicting, completing = zip(*each_in_parallel(answer, self._questions(rest, held)), strict=True)
        return list(predicting), [lesson for lesson in completing if lesson]

    def _questions(self, rest: Table, held: Array) -> list[tuple[Pairs, Array]]:
        """The held-out pairs; and a few of them again, as if the user had just arrived, or the item had."""
        random, user, item = np.random.default_rng(self.seed), self.user, self.item
        new_user, new_item = (held[random.random(len(held)) < _NEWCOMER_SHARE / part] for part in (1, 3))
        rows = rest.by_user.pick(user[new_user])
        lengths = np.minimum(random.integers(_NEWCOMER_REVIEWS + 1, size=len(new_user)), rows.stop - rows.start)
        start = rows.start + random.integers(rows.stop - rows.start - lengths + 1)
        profiles = Profiles(np.full(len(start), -1, np.int32), rows._replace(start=start, stop=start + lengths), False)
        blocks = np.array_split(held, len(held) // _PAIRS_A_BLOCK + 1)
        return [
            *((rest.pairs(user[block], item[block]), block) for block in blocks),
            (Pairs(profiles, np.arange(len(start), dtype=np.int32), item[new_user]), new_user),
            (rest.pairs(user[new_item], np.full(len(new_item), -1)), new_item),
        ]
