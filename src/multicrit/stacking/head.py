"""The second level of the stack: from features to the distribution of the overall rating."""

from functools import cached_property

import numpy as np

from multicrit.algorithms.levels import Levels
from multicrit.algorithms.mlp import LIMIT, Standardiser, Weights, train
from multicrit.compute import Array
from multicrit.parts import Part, Stored
from multicrit.stacking.features import Features
from multicrit.stacking.out_of_fold import Examples

_RIDGE_ROWS = 60_000
_ANCHOR_PENALTY, _CORRECTION_PENALTY = 3.0, 3000.0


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

    blocks_: list[str]
    offsets_: list[str]
    standardiser_: dict[str, Array]
    weights_: dict[str, Array]
    corrections_: Array

    @classmethod
    def trained(cls, examples: Examples, levels: Levels, noise: float, caution: float, seed: int) -> SoftmaxHead:
        head, order = cls(), np.random.default_rng(seed).permutation(len(examples.ratings))
        head.blocks_, head.offsets_ = map(list, examples.features)
        stacked = head._stacked(examples.features).take(order, axis=0).T
        inputs, offsets = np.split(stacked, [1 + sum(block.shape[1] for block in examples.features.blocks.values())])
        standardiser = Standardiser.of(inputs)
        standardiser.apply(inputs)
        anchor = _ridge(inputs, (examples.guesses - examples.ratings.mean())[order], _ANCHOR_PENALTY)
        targets = levels.spread(examples.ratings[order])
        weights = train(inputs, offsets, targets, levels.value, anchor, noise, caution, seed)
        head.standardiser_, head.weights_ = standardiser._asdict(), weights._asdict()
        head.corrections_ = np.zeros((len(inputs), examples.errors.shape[1]))
        for column, error in enumerate(examples.errors[order[:_RIDGE_ROWS]].T):
            head.corrections_[:, column] = _ridge(inputs, error, _CORRECTION_PENALTY)
        return head

    def _stacked(self, features: Features) -> Array:
        """float32, with a row for each pair: the features, a one, and the offsets."""
        blocks = [features.blocks[name] for name in self.blocks_]
        blocks += [np.ones((len(blocks[0]), 1), np.float32), *(features.offsets[name] for name in self.offsets_)]
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    @cached_property
    def _unstandardised(self) -> tuple[Array, Array, Weights, Array]:
        """The bounds of `_stacked`, and weights and corrections that take it as it is, to save passes over it."""
        (centre, scale), (first, second, trust) = Standardiser(**self.standardiser_), Weights(**self.weights_)
        linear = np.vstack([first, self.corrections_.T]) * scale.T
        linear[:, -1:] -= linear @ centre
        from_offsets = np.zeros((len(linear), len(trust) * len(second)))
        from_offsets[second.shape[1] : len(first)] = np.kron(trust, np.eye(len(second)))
        first, corrections = np.split(np.hstack([linear, from_offsets], dtype=np.float32), [len(first)])
        reach = np.r_[LIMIT / np.maximum(scale[:, 0], 1e-30), np.full(from_offsets.shape[1], np.inf)]
        low, high = (np.pad(centre[:, 0], (0, from_offsets.shape[1])) + np.outer([-1, 1], reach)).astype(np.float32)
        return low, high, Weights(first, second.astype(np.float32), trust[:0]), np.ascontiguousarray(corrections.T)

    def predict(self, features: Features) -> tuple[Array, Array]:
        """The chances (levels, pairs), and what to add to the factors' criteria (pairs, criteria)."""
        (low, high, weights, corrections), stacked = self._unstandardised, self._stacked(features)
        np.minimum(np.maximum(stacked, low, out=stacked), high, out=stacked)
        return weights.forward(stacked.T)[1], stacked @ corrections


def _ridge(inputs: Array, target: Array, penalty: float) -> Array:
    """The weights of the inputs (features, rows) that give the target best, over the first rows that have one."""
    given = np.flatnonzero(~np.isnan(target[:_RIDGE_ROWS]))
    design = inputs.T.take(given, axis=0)
    return np.linalg.solve(design.T @ design + penalty * np.eye(len(inputs)), target[given].astype(np.float32) @ design)
