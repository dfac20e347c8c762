"""The heads' training sets: features of held-out reviews, from an extractor that has not seen them (Wolpert, 1992).

Undated reviews are held out at random. Dated ones are held out forward in time, by progressive validation (Blum, Kalai
and Langford, 1999), so that the heads meet new users and new items as they really come.
"""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.passes import run_here
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.stacking.extractor import TIME_BLOCKS, FeatureExtractor
from multicrit.stacking.features import Features

_FOLDS = 5
_WANTED, _MOST = 30_000, 100_000  # examples: folds are added until there are the first, and each has at most the second
_STEPS, _STEP_SHARE = 3, 0.1  # forward in time
_MOST_OF_A_USER = 32  # in one step, since a newcomer's errors are all one error
_MOST_TO_COMPLETE = 30_000
_NEWCOMER_SHARE, _NEWCOMER_REVIEWS = 0.03, 4
_PAIRS_A_BLOCK = 16_384


class Examples(NamedTuple):
    """A training set, with a row for each review."""

    features: Features
    ratings: Array  # (reviews,): the overall
    errors: Array  # (reviews, criteria): what the factors leave of each criterion; no columns when completing

    @classmethod
    def joined(cls, pieces: list[Examples]) -> Examples:
        features, ratings, errors = zip(*pieces, strict=True)
        return cls(Features.joined(features), np.concatenate(ratings), np.concatenate(errors))


class Series(NamedTuple):
    """One fit, which is tested on each step in turn and then learns from it. Steps are places in `table.reviews()`."""

    steps: list[Array]
    forward: bool


class OutOfFold:
    """A table's reviews, cut into folds. Where no review has an overall rating, the criteria's mean stands in."""

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self.seed = table, seed
        self.user, self.position = table.by_user.entries()
        self.overall = table.by_user.values[self.position, 0]
        self.has_overall = not np.isnan(self.overall).all()
        if not self.has_overall:
            self.overall = np.nanmean(table.on_overall_scale(table.by_user.values[self.position, 1:]), axis=1)
        rated = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(self.overall)))
        step = float(table.step[0] * self.has_overall)
        self.levels = Levels.of(self.overall[rated[:_MOST]], table.low[0], table.high[0], step)
        self.series = self._forward(rated)
        self.dated = bool(self.series)
        missing = _WANTED - sum(len(step) for series in self.series for step in series.steps)
        folds = min(max(round(missing * _FOLDS / len(rated)), not self.dated), len(rated))
        self.series += [Series([np.sort(fold[:_MOST])], False) for fold in np.array_split(rated, _FOLDS)[:folds]]

    def _forward(self, rated: Array) -> list[Series]:
        """The latest reviews, unless most have no date or all one date. Of equal times, the order is random."""
        time = self.table.by_user.time[self.position[rated]]
        dated, size = ~np.isnan(time), min(int(_STEP_SHARE * len(rated)), _MOST // _STEPS)
        if not size or 2 * dated.sum() < len(rated) or np.nanmin(time) == np.nanmax(time):
            return []
        latest = rated[dated][np.argsort(time[dated], kind="stable")[-_STEPS * size :]]
        return [Series([np.sort(step) for step in np.split(latest, _STEPS)], True)]

    def fit(self, new_extractor: Callable[[], FeatureExtractor]) -> tuple[FeatureExtractor, Examples, Examples | None]:
        """An extractor of the whole table, and the examples for predicting and for completing.

        The first series goes on to the whole table, which saves a fit.
        """

        def follow(series: Series) -> tuple[FeatureExtractor | None, list[tuple[Examples, Examples | None]]]:
            extractor, examples = new_extractor(), []
            for at, held in enumerate(series.steps):
                rest = self.table.without(np.concatenate(series.steps[at:]))
                (extractor.resume if at else extractor.learn)(run_here(rest), rest, self.seed)
                examples += self._examples(extractor, rest, held, series.forward)
                del rest
            if series is not self.series[0]:
                return None, examples
            extractor.resume(run_here(self.table), self.table, self.seed)
            return extractor, examples

        extractors, examples = zip(*each_in_parallel(follow, self.series, "Learning"), strict=True)
        predicting, completing = (list(filter(None, task)) for task in zip(*chain(*examples), strict=True))
        return extractors[0], Examples.joined(predicting), Examples.joined(completing) if completing else None

    def _examples(
        self, extractor: FeatureExtractor, rest: Table, held: Array, forward: bool
    ) -> list[tuple[Examples, Examples | None]]:
        stride = 1 + sum(len(step) for series in self.series for step in series.steps) // _MOST_TO_COMPLETE

        def answer(question: tuple[Pairs, Array]) -> tuple[Examples, Examples | None]:
            pairs, reviews = question
            features, values = extractor.features(rest, pairs), self.table.by_user.values[self.position[reviews]]
            if self.dated and not forward:  # these reviews were not written now
                features.blocks.update({name: 0 * features.blocks[name] for name in TIME_BLOCKS})
            predicting = Examples(features, self.overall[reviews], (values - extractor.ratings(features))[:, 1:])
            given = np.flatnonzero(~np.isnan(values[:, 1:]).all(axis=1) & self.has_overall)[::stride]
            if not extractor.criteria or not len(given):
                return predicting, None
            own = extractor.criteria.features(rest, pairs.take(given), values[given, 1:], self.levels)
            return predicting, Examples(
                features.map(lambda block: block[given]).beside(own), values[given, 0], values[given, :0]
            )

        return list(each_in_parallel(answer, self._questions(rest, self._thinned(held) if forward else held)))

    def _thinned(self, held: Array) -> Array:
        _, place, count = np.unique(self.user[held], return_inverse=True, return_counts=True)
        return held[np.random.default_rng(self.seed).random(len(held)) * count[place] < _MOST_OF_A_USER]

    def _questions(self, rest: Table, held: Array) -> list[tuple[Pairs, Array]]:
        """The held-out pairs; and a few of them again, as if the user had just arrived, or the item had."""
        random = np.random.default_rng(self.seed)
        new_user, new_item = (held[random.random(len(held)) < _NEWCOMER_SHARE / part] for part in (1, 3))
        rows = rest.by_user.pick(self.user[new_user])
        lengths = np.minimum(random.integers(_NEWCOMER_REVIEWS + 1, size=len(new_user)), rows.stop - rows.start)
        start = rows.start + random.integers(rows.stop - rows.start - lengths + 1)
        profiles = Profiles(np.full(len(start), -1, np.int32), rows._replace(start=start, stop=start + lengths), False)
        blocks = np.array_split(held, len(held) // _PAIRS_A_BLOCK + 1)
        return [
            *((rest.pairs(self.user[block], self._items(block)), block) for block in blocks),
            (Pairs(profiles, np.arange(len(start), dtype=np.int32), self._items(new_user)), new_user),
            (rest.pairs(self.user[new_item], np.full(len(new_item), -1)), new_item),
        ]

    def _items(self, reviews: Array) -> Array:
        return self.table.by_user.other[self.position[reviews]]
