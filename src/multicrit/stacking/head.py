"""The second level of the stack: from features to the distribution of the overall rating."""

import numpy as np

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.mlp import Standardiser, Weights, train
from multicrit.compute import Array
from multicrit.parts import Part, Stored
from multicrit.stacking.features import Features
from multicrit.stacking.out_of_fold import Examples

_CORRECTION_ROWS = 60_000
_CORRECTION_PENALTY = 3000.0


class SoftmaxHead(Part):
    """An `algorithms.mlp` over the levels, and ridge regressions that correct the factors' criteria.

    Its loss is a proper scoring rule on held-out reviews, which is what calibrates the distribution.
    """

    stored = Stored(
        "softmax-head",
        1,
        blocks="blocks_",
        offsets="offsets_",
        standardiser="standardiser_",
        weights="weights_",
        corrections="corrections_",
    )

    @classmethod
    def trained(cls, examples: Examples, levels: Levels, noise: float, seed: int) -> SoftmaxHead:
        head, order = cls(), np.random.default_rng(seed).permutation(len(examples.ratings))
        head.blocks_, head.offsets_ = map(list, examples.features)
        inputs, offsets = head._stacked(examples.features.map(lambda block: block.take(order, axis=0)), np.float32)
        standardiser = Standardiser.of(inputs)
        weights = train(
            standardiser.apply(inputs), offsets, levels.spread(examples.ratings[order]), levels.value, noise, seed
        )
        head.standardiser_, head.weights_ = standardiser._asdict(), weights._asdict()
        head.corrections_ = np.zeros((len(inputs), examples.errors.shape[1]))
        for column, error in enumerate(examples.errors[order[:_CORRECTION_ROWS]].T):
            given = np.flatnonzero(~np.isnan(error))
            design = inputs.take(given, axis=1)
            gram = design @ design.T + _CORRECTION_PENALTY * np.eye(len(inputs))
            head.corrections_[:, column] = np.linalg.solve(gram, design @ error[given].astype(np.float32))
        return head

    def _stacked(self, features: Features, dtype: type) -> tuple[Array, Array]:
        """The features and a one, and the offsets, with a column for each pair."""
        blocks = [features.blocks[name] for name in self.blocks_]
        inputs = np.concatenate([*blocks, np.ones((len(blocks[0]), 1))], axis=1, dtype=dtype)
        offsets = np.concatenate([inputs[:, :0], *(features.offsets[name] for name in self.offsets_)], axis=1)
        return inputs.T, offsets.T

    def predict(self, features: Features) -> tuple[Array, Array]:
        """The chances (levels, pairs), and what to add to the factors' criteria (pairs, criteria)."""
        inputs, offsets = self._stacked(features, float)
        Standardiser(**self.standardiser_).apply(inputs)
        return Weights(**self.weights_).forward(inputs, offsets)[1], inputs.T @ self.corrections_
