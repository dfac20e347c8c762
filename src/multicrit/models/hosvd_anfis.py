"""HOSVD, cosine clusters and an ANFIS for each cluster (Nilashi, Ibrahim and Ithnin, 2014)."""

import os
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from multicrit.aggregators.anfis import AnfisRules, MaxRules, Membership, Radius
from multicrit.data.frames import to_library
from multicrit.models.method import Method
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.models.rule_plots import plot_rules
from multicrit.models.rules import rule_table
from multicrit.parts import Amount, Count
from multicrit.predictors.hosvd import Clusters, Hosvd, Rank

P = TypeVar("P", Hosvd, AnfisRules)


@dataclass(eq=False)
class HosvdAnfis(Model):
    """`Hosvd` predicts the criteria, and `AnfisRules` turns them into the overall rating. The settings are theirs."""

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

    def method(self) -> Method:
        return TwoStep(self._part(Hosvd), self._part(AnfisRules))

    def _part(self, kind: type[P]) -> P:
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def rules(self) -> Any:
        """The whole data's rules and each cluster's, in words, with their support."""
        return to_library(rule_table(self.fitted), self.fitted.library)

    def plot_rules(self, path: str | os.PathLike[str], cluster: int | None = None) -> None:
        """Draw the membership functions, the response surface and the learning curve (needs the extra `plot`)."""
        plot_rules(self.fitted, path, cluster)
