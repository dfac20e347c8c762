"""The chance that a user's next review is of an item."""

from dataclasses import dataclass

import numpy as np

from multicrit.algorithms.holdout import Dataset, Holdout
from multicrit.algorithms.poisson_regression import Observations, poisson_regression
from multicrit.compute import Array, each_in_parallel, kernel
from multicrit.data.scales import like_threshold
from multicrit.data.table import Change, Table
from multicrit.parts import FromDataset, Stored
from multicrit.ranking.signals.base import Signal
from multicrit.ranking.signals.extractor import SignalExtractor
from multicrit.ranking.signals.histories import Histories
from multicrit.ranking.training_set import TrainingSet, holdouts, training_sets

KNOTS = np.array([0, 1, 4, 16, 64, 256])
# How much each knot's weights count for a user with 0, 1, ... 256 reviews.
KNOT_SHARES = np.column_stack(
    [np.interp(np.log(np.arange(KNOTS[-1] + 1) + 1e-9), np.log(KNOTS + 1e-9), one) for one in np.eye(len(KNOTS))]
).astype(np.float32)
_PULL_TO_USUAL, _PULL_TO_NEXT_KNOT = 0.3, 3.0


@dataclass(eq=False)
class PoissonRanker(FromDataset):
    """A Poisson regression of picks on the signals: chance = 1 − exp(−rate), and log(rate) = weights · signals.

    A user with two reviews is best served by other signals than one with two hundred. So it is a varying-coefficient
    model (Hastie and Tibshirani, 1993): there are weights for each count of reviews in `KNOTS`, and a user's are
    interpolated on a log scale. They are learnt from held-out reviews, which are the latest if reviews are dated.
    """

    like: float | None = None

    stored = Stored("poisson-ranker", 1, extractor="extractor_", weights="weights_")

    def learn(self, data: Dataset, seed: int) -> None:
        like, dated = like_threshold(data.table.scales[0], self.like), data.dated
        self.extractor_ = SignalExtractor(like, dated)

        def learn(holdout: Holdout | None) -> list[TrainingSet]:
            if holdout is None:
                self.extractor_.learn(data.run, data.with_picks(), seed)
                return []
            (rest, held), extractor = data.split(holdout), SignalExtractor(like, dated)
            if not len(held.user) or not rest.size:
                return []
            extractor.learn(rest.run, rest.with_picks(), seed)
            return training_sets(rest.with_picks(), extractor, held, seed)

        sets = [one for some in each_in_parallel(learn, [*holdouts(data, seed), None]) for one in some]
        self.weights_ = learn_weights(self.extractor_.signals(), sets).astype(np.float32)

    def update(self, table: Table, change: Change) -> None:
        self.extractor_.update(table, change)

    def weights_of(self, histories: Histories) -> Array:
        """(users, signals)."""
        return KNOT_SHARES.take(histories.bounds[1:] - histories.bounds[:-1], axis=0, mode="clip") @ self.weights_

    def log_rates(self, table: Table, histories: Histories, bounds: Array, item: Array) -> Array:
        """Of user u with the items `item[bounds[u]:bounds[u + 1]]`."""
        log_rates = np.zeros(len(item), np.float32)
        _weigh(self.weights_of(histories), bounds, self.extractor_.extract(table, histories, bounds, item), log_rates)
        return log_rates


def chance(log_rate: Array) -> Array:
    """Always between 0 and 1."""
    return -np.expm1(-np.exp(np.minimum(np.maximum(log_rate, -60, dtype=float), 2.5)))


def learn_weights(signals: list[Signal], sets: list[TrainingSet]) -> Array:
    """The weights (knots, signals), drawn toward each other and the usual ones, which are all that tiny data have."""
    count, knots = len(signals), len(KNOTS)
    usual = np.array([[one.usual_for_newcomers for one in signals], *[[one.usual for one in signals]] * (knots - 1)])
    if not sets:
        return usual
    examples, groups = TrainingSet.joined(sets), []
    lower = (np.searchsorted(KNOTS, examples.reviews, "right") - 1).clip(0, knots - 2)
    for knot in np.unique(lower).tolist():  # a user's weights lie between two knots
        own = TrainingSet(*(column.compress(lower == knot, axis=-1) for column in examples))
        shares = KNOT_SHARES.take(own.reviews, axis=0, mode="clip").T[knot : knot + 2]
        design = (shares[:, None] * own.signals).reshape(2 * count, -1)
        groups.append(Observations(slice(knot * count, (knot + 2) * count), design, own.exposure, own.picks))
    steps = np.diff(np.eye(knots), axis=0)[1:]  # newcomers have other evidence, so their weights stand apart
    precision = np.kron(_PULL_TO_USUAL * np.eye(knots) + _PULL_TO_NEXT_KNOT * steps.T @ steps, np.eye(count))
    floor = np.tile([0 if one.never_negative else -np.inf for one in signals], knots)
    return poisson_regression(groups, usual.ravel(), precision, floor).reshape(knots, count)


@kernel(fastmath=True)
def _weigh(weights: Array, bounds: Array, signals: Array, total: Array) -> None:
    for user in range(len(weights)):
        for signal in range(len(signals)):
            weight = weights[user, signal]
            for pair in range(np.uint64(bounds[user]), np.uint64(bounds[user + 1])):
                total[pair] += weight * signals[signal, pair]
