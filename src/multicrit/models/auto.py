"""The default model: a stacked rating model, and a ranker that weighs its ratings."""

from dataclasses import dataclass

from multicrit.algorithms.holdout import Dataset
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table
from multicrit.models.method import Method
from multicrit.models.model import Model
from multicrit.parts import FromDataset, Stored
from multicrit.predictors.base import Estimate
from multicrit.predictors.factors import Factors, Rank, Sweeps
from multicrit.predictors.means import DampedMeans
from multicrit.ranking.poisson import PoissonRanker
from multicrit.ranking.utility import UtilityRanker
from multicrit.stacking.rating_model import StackedRatingModel


@dataclass(eq=False)
class AutoMethod(FromDataset, Method):
    """Each call goes to the part that answers it."""

    ratings: StackedRatingModel
    lists: UtilityRanker

    stored = Stored("auto-method", 1, means="means_")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lists.pair_with(self.ratings)

    def learn(self, data: Dataset, seed: int) -> None:
        self.ratings.learn(data, seed)
        self.lists.learn(data, seed)
        self.means_ = None if data.table.holds_reviews else DampedMeans()  # for explanations, in place of the reviews
        if self.means_:
            self.means_.learn(data.run, data.table, seed)

    def update(self, table: Table, change: Change) -> None:
        self.ratings.update(table, change)
        self.lists.update(table, change)

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        return self.ratings.estimate(table, pairs)

    def chances(self, table: Table, pairs: Pairs) -> tuple[Levels, Array]:
        return self.ratings.chances(table, pairs)

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        return self.ratings.complete(table, pairs, criteria)

    @property
    def ranker(self) -> UtilityRanker:
        return self.lists

    def totals(self, table: Table, items: Array | None = None) -> tuple[Array, Array]:
        return self.means_.totals(items) if self.means_ else super().totals(table, items)

    def similarity(self, table: Table, item: int) -> Array:
        return self.lists.similarity(table, item)


@dataclass(eq=False)
class Auto(Model):
    """The default model. It needs no tuning.

    `like` is the lowest overall rating that counts as liking, for `p_like` and for lists. By default it is three
    quarters of the way up the scale, at the nearest level. `rank` and `sweeps` are those of `Factors`.
    """

    like: float | None = None
    rank: Rank = Factors.rank
    sweeps: Sweeps | None = None

    stored = Stored("model/auto", 1)

    def method(self) -> Method:
        return AutoMethod(
            StackedRatingModel(self.rank, self.sweeps, self.like), UtilityRanker(PoissonRanker(self.like))
        )
