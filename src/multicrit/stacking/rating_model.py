"""The ratings of `auto`: stacked generalisation (Wolpert, 1992), with a softmax head over named blocks of features."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from multicrit.algorithms.holdout import Dataset
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array, each_in_parallel
from multicrit.data.scales import like_threshold
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.parts import FromDataset, Stored
from multicrit.predictors.base import Estimate
from multicrit.predictors.factors import Factors, Rank, Sweeps
from multicrit.stacking.blocks.criteria import CriteriaWeights
from multicrit.stacking.blocks.histograms import RatingHistograms
from multicrit.stacking.blocks.trends import Trends
from multicrit.stacking.extractor import FeatureExtractor
from multicrit.stacking.head import SoftmaxHead
from multicrit.stacking.out_of_fold import OutOfFold

NOISE = 1.0, 0.2  # roughly how much of a rating is left to chance, without and with the review's criteria
CAUTION = 1.0, 15.0  # for reviews held out at random, and forward in time, where errors come in runs
_ROUNDS, _BROAD_AXES = 6, 12  # of the embeddings; the baseline's is coarser, to give other neighbours
_LARGE, _SWEEPS_IF_LARGE = 100_000, 16  # reviews; with so many, the loadings of the criteria take longer to settle
_MASS = 0.8
_SURE = 1e-6  # no chance of liking is given as 0 or 1


@dataclass(eq=False)
class StackedRatingModel(FromDataset):
    """An extractor describes a pair, and two heads turn that into the overall rating: without and with its criteria."""

    rank: Rank
    sweeps: Sweeps | None
    like: float | None

    stored = Stored(
        "stacked-rating-model",
        1,
        threshold="like_",
        levels="levels_",
        extractor="extractor_",
        head="head_",
        completer="completer_",
    )

    def learn(self, data: Dataset, seed: int) -> None:
        table, folds = data.table, OutOfFold(data, seed)
        self.like_ = like_threshold(table.scales[0], self.like)
        self.levels_ = folds.levels._asdict()
        self.extractor_, *examples = folds.fit(partial(self.new_extractor, table, folds))

        def train(task: int) -> SoftmaxHead | None:
            caution, own = CAUTION[folds.dated and not task], examples[task]
            return own and SoftmaxHead.trained(own, folds.levels, NOISE[task], caution, seed)

        head, self.completer_ = each_in_parallel(train, range(2))
        assert head is not None
        self.head_ = head

    def new_extractor(self, table: Table, folds: OutOfFold) -> FeatureExtractor:
        is_large = folds.data.size >= _LARGE and table.n_criteria
        sweeps = _SWEEPS_IF_LARGE if is_large else Factors.sweeps
        of_all = Factors(self.rank, self.sweeps or sweeps, rounds=_ROUNDS)
        baseline = Factors(self.rank, self.sweeps or Factors.sweeps, "overall", axes=_BROAD_AXES, rounds=_ROUNDS)
        if folds.dated:
            of_all, baseline = replace(of_all, priors="picks"), replace(baseline, priors="plain")
        return FeatureExtractor(
            of_all,
            Trends(baseline, folds.dated),
            RatingHistograms(tuple(((folds.levels.value - table.low[0]) / table.span[0]).tolist())),
            CriteriaWeights() if table.n_criteria else None,
        )

    @cached_property
    def levels(self) -> Levels:
        return Levels(**self.levels_)

    @property
    def mean_rating(self) -> float:
        """The mean overall rating at the fit; where there was none, the middle of the scale."""
        return float(self.extractor_.factors.shared.centre[0])

    @cached_property
    def _liked(self) -> Array:
        return _SURE + (1 - 2 * _SURE) * self.levels.share_from(self.like_)

    def update(self, table: Table, change: Change) -> None:
        self.extractor_.update(table, change)

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        """The overall rating is the mean of the distribution that `chances` gives, and the extras are of it too."""
        features = self.extractor_.features(table, pairs)
        chances, corrections = self.head_.predict(features)
        chances = _in_double_precision(chances)
        values, (mean, median, low, high) = self.extractor_.ratings(features), self.levels.summarise(chances, _MASS)
        values[:, 0] = mean
        values[:, 1:] += corrections
        np.minimum(np.maximum(values, table.low, out=values), table.high, out=values)
        support = (table.item_count[pairs.item] * (pairs.item >= 0))[:, None] * np.ones(values.shape[1])
        return Estimate(values, support, {"median": median, "low": low, "high": high, "p_like": self._liked @ chances})

    def chances(self, table: Table, pairs: Pairs) -> tuple[Levels, Array]:
        """The levels of the overall rating, and the chance of each (levels, pairs)."""
        return self.levels, _in_double_precision(self.head_.predict(self.extractor_.features(table, pairs))[0])

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        if not self.completer_ or not self.extractor_.criteria:
            return np.nanmean(table.on_overall_scale(criteria), axis=1)
        own, _ = self.extractor_.criteria.features(table, pairs, criteria, self.levels)
        return self.levels.value @ self.completer_.predict(self.extractor_.features(table, pairs).beside(own))[0]

    def user_vectors(self, profiles: Profiles) -> Array:
        """float32 (profiles, width). Their dot products with `item_vectors` are a cheap guess at the overall rating."""
        return np.concatenate([factors.user_vectors(profiles) for factors in self.extractor_.factorisations], axis=1)

    def item_vectors(self, items: Array) -> Array:
        """float32 (items, width): biases and factors, which hold what attributes say. Updates change them."""
        return np.hstack([factors.item_vectors(items) for factors in self.extractor_.factorisations]) / 2


def _in_double_precision(chances: Array) -> Array:
    """So that they still sum to 1."""
    return chances / chances.sum(axis=0, dtype=float)
