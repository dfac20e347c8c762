"""What items' attributes say of their biases and factors: regression-based priors (Agarwal and Chen, 2009).

Each category, tag and band has a random effect, and each number a slope. An item's prior mean gains their sum. Every
attribute has its own variance, learnt by MacKay's (1992) update, so one that says nothing is shrunk to nothing.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from multicrit.compute import Array
from multicrit.data.item_features import ItemFeatures

_STEP = 0.7  # the priors' slopes answer to the same errors at the same time
_USUAL_RIDGE, _USUAL_VALUES = 10.0, 1.0  # what a ridge starts from, and how many values' worth of belief that has
_SLOPE_RIDGE = 0.5


class AttributeEffects(NamedTuple):
    """`size` is that of an item's biases and factors."""

    values: Array  # (values, size); the blank's row stays 0
    slopes: Array  # (numbers, size)
    ridges: Array  # (attributes,): the variance among items over the variance among the attribute's values

    @classmethod
    def zero(cls, features: ItemFeatures, size: int) -> AttributeEffects:
        ridges = np.full(features.attribute.max(initial=-1) + 1, _USUAL_RIDGE)
        return cls(np.zeros((features.n_values, size)), np.zeros((features.number.shape[1], size)), ridges)

    def of_items(self, features: ItemFeatures, items: Array | slice = slice(None)) -> Array:
        """float32 (items, size)."""
        effects = features.number[items] @ self.slopes
        for slot in features.value[items].T:
            effects += self.values.take(slot, axis=0)
        return effects.astype(np.float32)

    def improved(self, features: ItemFeatures, offsets: Array, learnt: Array, bias: Array) -> AttributeEffects:
        """One round of backfitting.

        `offsets` (items, size) are posterior mean − prior mean, and `learnt` (items,) is the share of the prior's
        variance that an item's reviews have removed. `bias` (size,) gives the items' mean bias, with unit variance.
        """
        offsets = offsets - learnt[:, None] * (offsets.sum(axis=0) / max(learnt.sum(), 1e-9))  # the intercept's share
        number = features.number.astype(float)
        gram = (number.T * learnt) @ number + _SLOPE_RIDGE * np.eye(number.shape[1])
        step = _STEP * np.linalg.solve(gram, number.T @ offsets - _SLOPE_RIDGE * self.slopes)
        offsets -= learnt[:, None] * (number @ step)
        values, slopes, ridges = self.values.copy(), self.slopes + step, self.ridges.copy()
        for attribute, ridge in enumerate(self.ridges):
            design = _indicators(features.value[:, features.attribute == attribute], len(values))
            evidence = design.T @ learnt
            own = evidence > 0
            # An item's tags all move at once, so each answers for the others too.
            curvature = design.T @ (learnt * design.sum(axis=1)) + ridge
            step = _STEP * (design.T @ offsets - ridge * values) * (own / curvature)[:, None]
            offsets -= learnt[:, None] * (design @ step)
            values += step
            settled = (values + step * (1 / _STEP - 1))[own] @ bias
            determined = (evidence / (evidence + ridge)).sum()
            ridges[attribute] = (determined + _USUAL_VALUES) / (settled @ settled + _USUAL_VALUES / _USUAL_RIDGE)
        return AttributeEffects(values, slopes, ridges)


def _indicators(slots: Array, values: int) -> sparse.csr_array:
    """(items, values): ones where an item has a value."""
    item, slot = np.nonzero(slots)
    return sparse.csr_array((np.ones(len(item)), (item, slots[item, slot])), (len(slots), values))
