"""The methods that the multi-criteria papers compare against, and simple ones that any method should beat.

Those that look at the overall rating alone report each criterion as the damped user and item means.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from multicrit.aggregators.regression import Regression
from multicrit.aggregators.svr import SupportVectors
from multicrit.data.table import Change, Pairs, Table, row_means
from multicrit.models.method import Method, has_reviews
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.parts import Stored
from multicrit.predictors.base import Estimate
from multicrit.predictors.biases import Biases
from multicrit.predictors.funk_svd import FunkSVDPredictor
from multicrit.predictors.item_means import ItemMeans
from multicrit.predictors.neighbours import Neighbours
from multicrit.predictors.slope_one import SlopeOnePredictor
from multicrit.ranking.base import Ranker
from multicrit.ranking.ease import EaseRanker
from multicrit.ranking.popularity import PopularityRanker
from multicrit.ranking.trending import TrendingRanker


@dataclass(eq=False)
class _ByNeighbours(Model):
    """`Neighbours` describes the settings."""

    k: int = Neighbours.k
    z_score: bool = Neighbours.z_score
    shrinkage: float = Neighbours.shrinkage
    candidates: int | None = Neighbours.candidates

    def _neighbours(self, **fixed: str) -> Neighbours:
        return Neighbours(self.k, self.z_score, self.shrinkage, self.candidates, **fixed)  # type: ignore[arg-type]


@dataclass(eq=False)
class CF(_ByNeighbours):
    """Collaborative filtering of the overall rating, from the 14 users with the highest Pearson correlation."""

    stored = Stored("model/cf", 1)

    def method(self) -> Method:
        return TwoStep(self._neighbours(columns="overall"))


@dataclass(eq=False)
class UBPearson(CF):
    """`CF` with 200 neighbours."""

    k: int = 200

    stored = Stored("model/ub-pearson", 1)


@dataclass(eq=False)
class MCSimilarity(_ByNeighbours):
    """Adomavicius and Kwon's neighbours by one similarity over all rating columns; by default, the worst case."""

    similarity: Literal["minimum", "mean", "manhattan", "euclidean", "chebyshev"] = "minimum"

    stored = Stored("model/mc-similarity", 1)

    def method(self) -> Method:
        return TwoStep(self._neighbours(similarity=self.similarity))


@dataclass(eq=False)
class TotalReg(_ByNeighbours):
    """Adomavicius and Kwon's aggregation function: `Neighbours` for each criterion, then a `Regression`."""

    per: Literal["all", "user", "item"] = Regression.per
    prior_reviews: float = Regression.prior_reviews

    stored = Stored("model/total-reg", 1)

    def method(self) -> Method:
        return TwoStep(self._neighbours(columns="criteria"), Regression(self.per, self.prior_reviews))


@dataclass(eq=False)
class SVR(_ByNeighbours):
    """`Neighbours` for each criterion, then the user's and the item's `SupportVectors`."""

    cost: float = SupportVectors.cost
    epsilon: float = SupportVectors.epsilon

    stored = Stored("model/svr", 1)

    def method(self) -> Method:
        return TwoStep(self._neighbours(columns="criteria"), SupportVectors(self.cost, self.epsilon))


class AroundUserMean(TwoStep):
    """For Slope One, where an item that can be compared with none of the user's gets the user's plain mean."""

    stored = Stored("around-user-mean", 1, fallback="fallback_")

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        estimate = super().estimate(table, pairs)
        mean = row_means(pairs.profiles.rows)[pairs.who, 0]
        alone = np.logical_and(*has_reviews(table, pairs)) & (estimate.support[:, 0] == 0) & ~np.isnan(mean)
        estimate.values[alone, 0] = mean[alone]
        return estimate


@dataclass(eq=False)
class SlopeOne(Model):
    """Lemire and Maclachlan's Slope One; see `SlopeOnePredictor`."""

    stored = Stored("model/slope-one", 1)

    def method(self) -> Method:
        return AroundUserMean(SlopeOnePredictor())


@dataclass(eq=False)
class FunkSVD(Model):
    """Matrix factorisation of the overall rating. `FunkSVDPredictor` describes the settings."""

    factors: int = FunkSVDPredictor.factors
    epochs: int = FunkSVDPredictor.epochs
    learning_rate: float = FunkSVDPredictor.learning_rate
    regularisation: float = FunkSVDPredictor.regularisation

    stored = Stored("model/funk-svd", 1)

    def method(self) -> Method:
        return TwoStep(FunkSVDPredictor(self.factors, self.epochs, self.learning_rate, self.regularisation))


@dataclass(eq=False)
class Bias(Model):
    """The mean, plus how the user and the item differ from it. `Biases` describes the settings."""

    user_damping: float | None = None
    item_damping: float | None = None

    stored = Stored("model/bias", 1)

    def method(self) -> Method:
        return TwoStep(Biases(self.user_damping, self.item_damping))


class MostReviewed(TwoStep):
    """Lists by the number of reviews."""

    stored = Stored("most-reviewed", 1, fallback="fallback_")
    personal = False

    @property
    def ranker(self) -> Ranker:
        return PopularityRanker()


@dataclass(eq=False)
class Popular(Model):
    """Recommends the most reviewed items, and predicts each item's damped mean, whoever asks."""

    stored = Stored("model/popular", 1)

    def method(self) -> Method:
        return MostReviewed(ItemMeans())


@dataclass(eq=False)
class WithRanker(TwoStep):
    """A ranker that learns makes the lists, and the predictor gives their ratings."""

    lists: Ranker = field(kw_only=True)

    stored = Stored("with-ranker", 1, fallback="fallback_")

    def fit(self, table: Table, seed: int) -> None:
        self.lists.fit(table, seed)
        super().fit(table, seed)

    def update(self, table: Table, change: Change) -> None:
        self.lists.update(table, change)
        super().update(table, change)

    @property
    def ranker(self) -> Ranker:
        return self.lists


class NonPersonal(WithRanker):
    personal = False

    stored = Stored("non-personal", 1, fallback="fallback_")


@dataclass(eq=False)
class Trending(Model):
    """Recommends what was liked lately (see `TrendingRanker`), and predicts as `Popular`. `like` is as for `Auto`."""

    like: float | None = None

    stored = Stored("model/trending", 1)

    def method(self) -> Method:
        return NonPersonal(ItemMeans(), lists=TrendingRanker(self.like))


@dataclass(eq=False)
class Ease(Model):
    """Recommends by Steck's EASE (see `EaseRanker`), and predicts as `Bias` does."""

    regularisation: float = EaseRanker.regularisation

    stored = Stored("model/ease", 1)

    def method(self) -> Method:
        return WithRanker(Biases(), lists=EaseRanker(self.regularisation))
