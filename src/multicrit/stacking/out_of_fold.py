"""The heads' training sets: features of held-out reviews, from an extractor that has not seen them (Wolpert, 1992).

Undated reviews are held out at random. Dated ones are held out forward in time, by progressive validation (Blum, Kalai
and Langford, 1999), so that the heads meet new users and new items as they really come.
"""

import math
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.holdout import Dataset, HeldOut, Holdout, at_random, by_time
from multicrit.algorithms.levels import Levels
from multicrit.algorithms.passes import ITEMS, total
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Rows, Table
from multicrit.errors import MulticritError
from multicrit.stacking.extractor import FeatureExtractor
from multicrit.stacking.features import Features

_FOLD_SHARE = 0.2
_WANTED, _MOST = 30_000, 100_000  # examples: folds are added until there are the first, and each has at most the second
_MOST_STEPS, _STEP_SHARE = 5, 0.1  # forward in time
_FEWEST_DATED = 1000
_MOST_OF_A_USER = 32  # in one step, since a newcomer's errors are all one error
_MOST_TO_COMPLETE = 30_000
_NEWCOMER_SHARE, _NEWCOMER_REVIEWS = 0.03, 4
_PAIRS_A_BLOCK = 16_384


class Examples(NamedTuple):
    """A training set, with a row for each review."""

    features: Features
    ratings: Array  # (reviews,): the overall
    guesses: Array  # (reviews,): a plain estimate of it, linear in the features
    errors: Array  # (reviews, criteria): what the factors leave of each criterion; no columns when completing

    @classmethod
    def joined(cls, pieces: list[Examples]) -> Examples:
        features, *columns = zip(*pieces, strict=True)
        return cls(Features.joined(features), *map(np.concatenate, columns))


class OutOfFold:
    """Reviews, cut into series of folds. Where no review has an overall rating, the criteria's mean stands in.

    A series is one fit, which is tested on each of its folds in turn and then learns from it.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data, self.seed, table = data, seed, data.table
        rated = int(total(data.run, ITEMS, _count_overall))
        self.has_overall, self.dated = rated > 0, data.dated and table.clock().now >= _FEWEST_DATED
        self.dated &= 2 * rated >= data.size or not rated  # or the latest reviews may have nothing to foretell
        step, rated = float(table.step[0] * self.has_overall), rated or data.size
        share = min(_FOLD_SHARE, _MOST / rated)

        def sample() -> Array:
            return self._rated(data.held_out(at_random(seed, 0, share))).values[:, 0]

        self.levels = Levels.of(sample, table.low[0], table.high[0], step)
        if self.dated:
            share = min(_STEP_SHARE, _MOST / table.clock().now)
            steps = min(math.ceil(_WANTED / (share * rated)), _MOST_STEPS)
            self.series = [[by_time(table.clock(), seed, share, window) for window in reversed(range(steps))]]
        else:
            folds = min(max(round(_WANTED / (share * rated)), 1), data.most_folds)
            self.series = [[at_random(seed, fold * share, (fold + 1) * share)] for fold in range(folds)]
        self._stride = 1 + int(sum(map(len, self.series)) * share * rated) // _MOST_TO_COMPLETE

    def _rated(self, held: HeldOut) -> HeldOut:
        if not self.has_overall:
            held.values[:, 0] = np.nanmean(self.data.table.on_overall_scale(held.values[:, 1:]), axis=1)
        return held.take(~np.isnan(held.values[:, 0]))

    def fit(self, new_extractor: Callable[[], FeatureExtractor]) -> tuple[FeatureExtractor, Examples, Examples | None]:
        """An extractor of all the reviews, and the examples for predicting and for completing.

        The first series goes on to all the reviews, which saves a fit.
        """

        def follow(series: list[Holdout]) -> tuple[FeatureExtractor | None, list[tuple[Examples, Examples | None]]]:
            extractor, examples = new_extractor(), []
            for at, holdout in enumerate(series):
                rest, held = self.data.split(holdout)
                (extractor.resume if at else extractor.learn)(rest.run, rest.table, self.seed)
                examples += self._examples(extractor, rest.table, self._rated(held))
                del rest
            if series is not self.series[0]:
                return None, examples
            extractor.resume(self.data.run, self.data.table, self.seed)
            return extractor, examples

        extractors, examples = zip(*each_in_parallel(follow, self.series, "Learning"), strict=True)
        predicting, completing = (list(filter(None, task)) for task in zip(*chain(*examples), strict=True))
        if not any(len(one.ratings) for one in predicting):
            raise MulticritError("There are too few overall ratings to fit this on a cluster. Fit on one machine.")
        return extractors[0], Examples.joined(predicting), Examples.joined(completing) if completing else None

    def _examples(
        self, extractor: FeatureExtractor, rest: Table, held: HeldOut
    ) -> list[tuple[Examples, Examples | None]]:
        def answer(question: tuple[Pairs, Array]) -> tuple[Examples, Examples | None]:
            pairs, values = question
            features = extractor.features(rest, pairs)
            errors = (values - extractor.ratings(features))[:, 1:]
            predicting = Examples(features, values[:, 0], extractor.guess(features), errors)
            given = np.flatnonzero(~np.isnan(values[:, 1:]).all(axis=1) & self.has_overall)[:: self._stride]
            if not extractor.criteria or not len(given):
                return predicting, None
            own, guesses = extractor.criteria.features(rest, pairs.take(given), values[given, 1:], self.levels)
            features = features.map(lambda block: block[given]).beside(own)
            return predicting, Examples(features, values[given, 0], guesses, values[given, :0])

        return list(each_in_parallel(answer, self._questions(rest, self._thinned(held) if self.dated else held)))

    def _thinned(self, held: HeldOut) -> HeldOut:
        _, place, count = np.unique(held.user, return_inverse=True, return_counts=True)
        return held.take(np.random.default_rng(self.seed).random(len(place)) * count[place] < _MOST_OF_A_USER)

    def _questions(self, rest: Table, held: HeldOut) -> list[tuple[Pairs, Array]]:
        """The held-out pairs and ratings; and a few of them again, as if the user had just arrived, or the item had."""
        random, count = np.random.default_rng(self.seed), len(held.user)
        new_user, new_item = (held.take(random.random(count) < _NEWCOMER_SHARE / part) for part in (1, 3))
        rows = rest.by_user.pick(new_user.user)
        lengths = np.minimum(random.integers(_NEWCOMER_REVIEWS + 1, size=len(rows.start)), rows.stop - rows.start)
        start = rows.start + random.integers(rows.stop - rows.start - lengths + 1)
        profiles = Profiles(np.full(len(start), -1, np.int32), rows._replace(start=start, stop=start + lengths), False)
        blocks = map(held.take, np.array_split(np.arange(count), count // _PAIRS_A_BLOCK + 1))
        return [
            *((rest.pairs(block.user, block.item), block.values) for block in blocks),
            (Pairs(profiles, np.arange(len(start), dtype=np.int32), new_user.item), new_user.values),
            (rest.pairs(new_item.user, np.full(len(new_item.user), -1)), new_item.values),
        ]


def _count_overall(rows: Rows) -> Array:
    return np.array(np.count_nonzero(~np.isnan(rows.values[rows.entries()[1], 0])))
