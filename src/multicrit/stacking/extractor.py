"""The first level of the stack: the parts that learn from the reviews, and the blocks of features that they give."""

from dataclasses import dataclass

from multicrit.algorithms.passes import Run
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import InPasses, Stored
from multicrit.predictors.factors import Factors
from multicrit.stacking.blocks import histograms
from multicrit.stacking.blocks.criteria import CriteriaWeights
from multicrit.stacking.blocks.factor_terms import ESTIMATES, factor_terms
from multicrit.stacking.blocks.histograms import RatingHistograms
from multicrit.stacking.blocks.residuals import MOST_OF_A_USER, Residuals
from multicrit.stacking.blocks.tastes import KeptTastes, attribute_residuals, tastes_of
from multicrit.stacking.blocks.trends import USUAL_TRUST, Trends
from multicrit.stacking.features import Features


@dataclass(eq=False)
class FeatureExtractor(InPasses):
    """`factors` are of all columns. `trends`' baseline is of the overall alone, so criteria cannot mislead it."""

    factors: Factors
    trends: Trends
    histograms: RatingHistograms
    criteria: CriteriaWeights | None

    stored = Stored("feature-extractor", 1, tastes="tastes_")

    @property
    def factorisations(self) -> tuple[Factors, Factors]:
        return self.factors, self.trends.baseline

    def _parts(self) -> list[InPasses]:
        return [part for part in self.settings.values() if part]

    def learn(self, run: Run, table: Table, seed: int) -> None:
        for at, part in enumerate(self._parts()):
            part.learn(run, table, seed + at)
        self._keep_tastes(run, table)

    def resume(self, run: Run, table: Table, seed: int) -> None:
        for at, part in enumerate(self._parts()):
            part.resume(run, table, seed + at)
        self._keep_tastes(run, table)

    def _keep_tastes(self, run: Run, table: Table) -> None:
        needed = len(table.features.attribute) and not table.holds_reviews
        self.tastes_ = KeptTastes.learnt_by(run, self.trends.baseline, table.features) if needed else None

    def update(self, table: Table, change: Change) -> None:
        for part in self._parts():
            part.update(table, change)

    def features(self, table: Table, pairs: Pairs) -> Features:
        blocks, offsets, baseline = {}, {}, self.trends.baseline
        for name, factors in zip(("factors", "overall factors"), self.factorisations, strict=True):
            users = factors.of_users(pairs.profiles)
            blocks[name] = factor_terms(users, pairs.who, factors.of_items(pairs.item), factors.shared.loadings)
        residuals = Residuals.of(pairs.profiles.rows, users, baseline.item_, baseline.shared, MOST_OF_A_USER)
        for name, factors in zip(("kNN residuals", "broad kNN residuals"), self.factorisations, strict=True):
            blocks[name] = residuals.by_neighbours(pairs, factors.item_embedding_)
        if len(table.features.attribute):
            kept = self.tastes_ if pairs.profiles.stored else None
            tastes = kept.of(pairs.profiles.code) if kept else tastes_of(residuals, table.features)
            blocks["attribute residuals"] = attribute_residuals(tastes, pairs, table.features)
        for name, summary in zip(
            ("user histogram", "item histogram"), self.histograms.of_pairs(table, pairs), strict=True
        ):
            blocks[name], offsets[name] = summary[:, : histograms.FEATURES], summary[:, histograms.FEATURES :]
        if self.trends.dated:
            blocks["item trend"] = self.trends.features(pairs.item)
        return Features(blocks, offsets)

    def ratings(self, features: Features) -> Array:
        """The factors' own estimates (pairs, 1 + criteria)."""
        return self.factors.shared.centre + self.factors.shared.unit * features.blocks["factors"][:, ESTIMATES:]

    def guess(self, features: Features) -> Array:
        """The mean of the two factorisations' overall ratings, and most of the item's drift."""
        shared, estimate = self.trends.baseline.shared, features.blocks["overall factors"][:, ESTIMATES]
        drift = features.blocks["item trend"][:, : len(USUAL_TRUST)] @ USUAL_TRUST if self.trends.dated else 0
        return (self.ratings(features)[:, 0] + shared.centre[0]) / 2 + shared.unit[0] * (estimate / 2 + drift)
