"""HOSVD, cosine clusters and an ANFIS for each cluster (Nilashi, Ibrahim and Ithnin, 2014)."""

from dataclasses import dataclass, field, fields

from multicrit.aggregators.anfis import AnfisRules, MaxRules, Membership, Radius
from multicrit.models.method import Method
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.parts import Amount, Count, Stored
from multicrit.predictors.hosvd import Clusters, Hosvd, Rank
from multicrit.ranking.base import Ranker
from multicrit.ranking.bias_shortlists import BiasRanker


@dataclass(eq=False)
class HosvdAnfisMethod(TwoStep):
    """The two steps, with lists drawn from the n + `spare` items with the best biases, or (None) from all."""

    predictor: Hosvd
    aggregator: AnfisRules | None = field(default_factory=AnfisRules)
    spare: Count | None = 100

    stored = Stored("bias-shortlists", 1, fallback="fallback_")

    @property
    def ranker(self) -> Ranker:
        if self.spare is None:
            return Ranker()
        return BiasRanker(self.predictor.biases_, self.aggregator, self.fallback_, self.spare)


@dataclass(eq=False)
class HosvdAnfis(Model):
    """`Hosvd` predicts the criteria, and `AnfisRules` turns them into the overall rating.

    The settings are theirs, but for `shortlist`: how many items beyond n a list from a large catalogue scores in full.
    None scores them all.
    """

    rank: Rank = Hosvd.rank
    layer_rank: Rank = Hosvd.layer_rank
    clusters: Clusters = Hosvd.clusters
    k: Count = Hosvd.k
    shrinkage: Amount = Hosvd.shrinkage
    candidates: Count = Hosvd.candidates
    radius: Radius = AnfisRules.radius
    max_rules: MaxRules = AnfisRules.max_rules
    membership: Membership = AnfisRules.membership
    epochs: Count = AnfisRules.epochs
    min_reviews: Count = AnfisRules.min_reviews
    shortlist: Count | None = HosvdAnfisMethod.spare

    stored = Stored("model/hosvd-anfis", 1)

    def method(self) -> Method:
        return HosvdAnfisMethod(self._part(Hosvd), self._part(AnfisRules), self.shortlist)

    def _part[P: (Hosvd, AnfisRules)](self, kind: type[P]) -> P:
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})
