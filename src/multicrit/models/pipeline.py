"""Methods in two steps: predict each criterion, then aggregate."""

import copy
from dataclasses import dataclass

import numpy as np

from multicrit.aggregators.base import Aggregator
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Pairs, Table
from multicrit.models.method import Method, has_reviews
from multicrit.models.model import Model
from multicrit.models.named_parts import make_part
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.means import DampedMeans
from multicrit.ranking.similar import with_attributes

_CALIBRATION_SHARE = 0.15


@dataclass(eq=False)
class TwoStep(Method):
    """A predictor, an aggregator and the fallback. With no aggregator, the predictor's own overall rating stands."""

    predictor: Predictor
    aggregator: Aggregator | None = None

    stored = Stored("two-step", 1, fallback="fallback_")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.aggregator:
            self.aggregator.pair_with(self.predictor)

    def fit(self, table: Table, seed: int) -> None:
        trial = TwoStep(copy.deepcopy(self.predictor))
        for part in self.steps_to_fit(table):
            part.fit(table, seed)
        if self.aggregator and self.aggregator.calibrates:
            rest, pairs, values = table.hold_out(_CALIBRATION_SHARE, seed)
            trial.fit(rest, seed)
            usable = np.logical_and(*has_reviews(rest, pairs)) & ~np.isnan(values[:, 0])
            pairs = pairs.take(usable)

            def predict(first: int, last: int) -> Array:
                block = pairs.take(np.arange(first, last))
                return trial.estimate(rest, rest.pairs(block.profiles.code[block.who], block.item)).values

            predicted = np.concatenate([values[:0], *in_parallel(predict, len(pairs.who), 4096)])
            self.aggregator.calibrate(table, pairs, predicted, values[usable, 0])

    def steps_to_fit(self, table: Table) -> list[Predictor | Aggregator]:
        if not table.n_criteria:
            self.aggregator = None
        self.fallback_ = DampedMeans()
        return self._steps()

    def _steps(self) -> list[Predictor | Aggregator]:
        return [self.fallback_, self.predictor, *([self.aggregator] if self.aggregator else [])]

    def update(self, table: Table, change: Change) -> None:
        for part in self._steps():
            part.update(table, change)

    def estimate(self, table: Table, pairs: Pairs) -> Estimate:
        known = np.logical_and(*has_reviews(table, pairs))
        rows = slice(None) if known.all() else np.flatnonzero(known)
        values = self.fallback_.predict(table, pairs).values
        support = np.zeros_like(values)
        if known.any():
            predicted = self.predictor.predict(table, pairs.take(rows))
            found = np.isfinite(predicted.values)
            values[rows] = np.where(found, predicted.values, values[rows])
            support[rows] = np.where(found, np.maximum(predicted.support, 1), 0)
        np.clip(values, table.low, table.high, out=values)
        if self.aggregator:
            support[:, 0] = support[:, 1:].max(axis=1)
            # Without evidence on any criterion, the fallback's own overall rating is the better guess.
            backed = np.flatnonzero(support[:, 0])
            if len(backed):
                overall = self.aggregator.combine_predicted(table, pairs.take(backed), values[backed])
                found = np.isfinite(overall)
                values[backed[found], 0] = np.clip(overall[found], table.low[0], table.high[0])
                support[backed[~found], 0] = 0
        return Estimate(values, support)

    def complete(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        if self.aggregator:
            return self.aggregator.combine(table, pairs, criteria)
        return np.full(len(criteria), np.nan)

    def notes(self, table: Table, pair: Pairs, estimate: Estimate, names: Names) -> Notes:
        notes = [super().notes(table, pair, estimate, names)]
        if estimate.support[0, 0]:
            notes.append(self.predictor.describe(table, pair, names))
            if self.aggregator:
                notes.append(self.aggregator.describe(table, pair, estimate.values[:, 1:], names))
        return Notes.joined(notes)

    def states_weights(self, table: Table) -> bool:
        """An aggregator that has `weights` of its own does, and so does any where there are no reviews to measure."""
        if self.aggregator is None:
            return False
        return type(self.aggregator).weights is not Aggregator.weights or not table.holds_reviews

    def weights(self, table: Table, pairs: Pairs, criteria: Array | None = None) -> Array:
        if self.aggregator is None:
            return super().weights(table, pairs, criteria)
        if criteria is None:
            criteria = np.clip(self.fallback_.predict(table, pairs).values, table.low, table.high)[:, 1:]
        return self.aggregator.weights(table, pairs, criteria)

    def totals(self, table: Table, items: Array | None = None) -> tuple[Array, Array]:
        """The fallback has these even after a fit on a cluster."""
        return self.fallback_.totals(items)

    def similarity(self, table: Table, item: int) -> Array:
        return with_attributes(table, item, self.predictor.item_similarity(table, item))


@dataclass(eq=False)
class Pipeline(Model):
    """Any predictor with any aggregator, each given as a part or by name: `Pipeline("hosvd", RoughWeights())`."""

    predictor: Predictor | str
    aggregator: Aggregator | str | None = None

    stored = Stored("model/pipeline", 1)

    def method(self) -> Method:
        aggregator = None if self.aggregator is None else make_part("aggregator", self.aggregator)
        return TwoStep(make_part("predictor", self.predictor), aggregator)

    @property
    def name(self) -> str:
        parts = [part for part in (self.predictor, self.aggregator) if part is not None]
        return "+".join(part if isinstance(part, str) else part.short_name() for part in parts)
