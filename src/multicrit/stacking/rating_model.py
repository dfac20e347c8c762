"""The ratings of `auto`: a Bayesian factorisation of all ratings, under a small ordinal head."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from multicrit.aggregators.ordinal import OrdinalHead
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array, each_in_parallel
from multicrit.data.scales import like_threshold
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Account, Names, Notes, Part
from multicrit.predictors.base import Estimate
from multicrit.predictors.factors import Factors, Rank, Sweeps
from multicrit.stacking.evidence import Evidence
from multicrit.stacking.lessons import Lesson, Syllabus

_NOISE = 1.0, 0.2  # roughly how much of a rating is left to chance, without and with the review's criteria
_MANY_REVIEWS, _SWEEPS_FOR_MANY = 100_000, 16
_SURE = 1e-6  # no chance is given as 0 or 1
_NOTABLE = 0.005  # of the overall's scale


@dataclass(eq=False)
class StackedRatingModel(Part):
    """`Evidence` describes a pair, and two heads turn that into the overall rating: without and with its criteria."""

    rank: Rank
    sweeps: Sweeps | None
    like: float | None

    def fit(self, table: Table, seed: int) -> None:
        self.like_ = like_threshold(table.scales[0], self.like)
        syllabus = Syllabus(table, seed)
        sweeps = self.sweeps or (Factors.sweeps if len(syllabus.user) < _MANY_REVIEWS else _SWEEPS_FOR_MANY)
        self.levels_ = syllabus.levels._asdict()
        self.evidence_, studied = syllabus.study(partial(Evidence, self.rank, sweeps))

        def teach(task: int) -> OrdinalHead | None:
            lessons = [lesson for fold in studied for lesson in fold[task]]
            if not lessons:
                return None
            head = OrdinalHead()
            clues, ratings, errors = Lesson.joined(lessons)
            head.learn(syllabus.levels, clues, ratings, errors, _NOISE[task], seed)
            return head

        self.head_, self.completer_ = each_in_parallel(teach, range(2))
        studied.clear()  # frees the memory

    @property
    def levels(self) -> Levels:
        return Levels(**self.levels_)

    def update(self, table: Table, change: Change) -> None:
        self.evidence_.update(table, change)

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        levels, (values, clues) = self.levels, self.evidence_.clues(table, pairs)
        assert self.head_
        values[:, 0], chances, corrections = self.head_.forecast(clues)
        values[:, 1:] += corrections
        np.clip(values, table.low, table.high, out=values)
        extras = dict(zip(("median", "low", "high"), levels.summarise(chances, self.head_.mass_), strict=True))
        extras["p_like"] = _SURE + (1 - 2 * _SURE) * (levels.share_from(self.like_) @ chances)
        support = (table.item_count[pairs.item] * (pairs.item >= 0)).astype(float)
        return Estimate(values, np.repeat(support[:, None], values.shape[1], axis=1), extras)

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        if not self.completer_:
            return np.nanmean(table.on_overall_scale(criteria), axis=1)
        clues = self.evidence_.clues_with(table, pairs, criteria, self.levels, self.evidence_.clues(table, pairs)[1])
        return self.completer_.forecast(clues).rating

    def account(self, table: Table, pair: Pairs, estimate: Estimate, names: Names) -> Account:
        """A criterion contributes its slope for this user and item, times its distance from the user's usual rating."""
        weights = contributions = np.zeros(0)
        if table.n_criteria:
            emphasis, usual = self.evidence_.emphasis_, self.evidence_.together_.usual(table, pair.profiles)[0, 1:]
            weights = emphasis.weights(table, pair)
            contributions = emphasis.slopes(table, pair) * (estimate.values[0, 1:] - usual) / table.span[1:]
        reviews = int((pair.profiles.rows.stop - pair.profiles.rows.start)[0]), int(estimate.support[0, 0])
        notes = [
            _criteria_notes(contributions, names, "this user's usual" if reviews[0] else "average"),
            self.evidence_.alone_.describe(table, pair, names),
            Notes(
                ["The estimate rests on {:,} reviews by this user and {:,} of this item.".format(*reviews)],
                {"user_reviews": reviews[0], "item_reviews": reviews[1]},
            ),
        ]
        return Account(weights, contributions * table.span[0], Notes.joined(notes))

    def importance(self, table: Table, user: int | None, item: int | None) -> Array:
        pair = table.pairs(*(np.array([-1 if code is None else code]) for code in (user, item)))
        return self.evidence_.emphasis_.weights(table, pair)


def _criteria_notes(contributions: Array, names: Names, yardstick: str) -> Notes:
    order = np.argsort(-np.abs(contributions), kind="stable")
    lifting = [names.criteria[at] for at in order if contributions[at] > _NOTABLE]
    lowering = [names.criteria[at] for at in order if contributions[at] < -_NOTABLE]
    sentences = [
        f"Expected to be {side} than {yardstick} on {', '.join(criteria)}."
        for side, criteria in (("better", lifting), ("worse", lowering))
        if criteria
    ]
    return Notes(sentences, {"lifting": lifting, "lowering": lowering})
