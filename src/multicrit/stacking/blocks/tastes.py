"""What a user makes of items' attributes, beyond what a factorisation finds: one brewery, one style, a high price."""

from functools import partial

import numpy as np

from multicrit.algorithms.accumulator import Accumulator, accumulator, as_int, keep_largest
from multicrit.algorithms.factorisation import Shared
from multicrit.algorithms.passes import USERS, Arrays, Run
from multicrit.compute import Array, kernel
from multicrit.data.item_features import ItemFeatures
from multicrit.data.table import Pairs, Rows, rows_of
from multicrit.parts import Part, Stored
from multicrit.predictors.factors import Factors
from multicrit.stacking.blocks.residuals import MOST_OF_A_USER, Residuals

MOST_VALUES = 32  # of a user; more predict no better
_VALUE_DAMPING, _SLOPE_DAMPING = 4.0, 1.0


def tastes_of(residuals: Residuals, features: ItemFeatures) -> Arrays:
    """For each user: the values that explain most of their residuals, the damped mean on each, and slopes in numbers.

    The first two are (users, `MOST_VALUES`), padded with zeros, and the slopes are (users, numbers).
    """
    (bounds, _, rated, residual), users = residuals, len(residuals.bounds) - 1
    values, means = np.zeros((users, MOST_VALUES), np.int32), np.zeros((users, MOST_VALUES), np.float32)
    slopes = np.zeros((users, features.number.shape[1]), np.float32)
    counts, sums = accumulator("values", features.n_values), accumulator("residuals", features.n_values).keys
    _summarise(bounds, rated, residual, features.value, features.number, values, means, slopes, counts, sums)
    return values, means, slopes


def attribute_residuals(tastes: Arrays, pairs: Pairs, features: ItemFeatures) -> Array:
    """For each attribute, the user's means on the item's values; then their slope in each number, times the item's."""
    found = np.zeros((len(pairs.who), features.attribute[-1] + 1 + features.number.shape[1]), np.float32)
    (values, means, slopes), items = tastes, (features.value, features.attribute, features.number)
    _look_up(values, means, slopes, pairs.who, pairs.item, *items, found)
    return found


class KeptTastes(Part):
    """Every user's tastes, for a model that does not hold the reviews."""

    per_user = ("values_", "means_", "slopes_")
    stored = Stored("kept-tastes", 1, values="values_", means="means_", slopes="slopes_")

    values_: Array
    means_: Array
    slopes_: Array

    @classmethod
    def learnt_by(cls, run: Run, baseline: Factors, features: ItemFeatures) -> KeptTastes:
        kept, step = cls(), partial(_of_rows, baseline.shared, features.n_values)
        items = baseline.item_, features.value, features.attribute, features.number
        (kept.values_, kept.means_, kept.slopes_), _ = run(USERS, step, (baseline.user_,), items)
        return kept

    def of(self, users: Array) -> Arrays:
        return tuple(rows_of(array, users) for _, array in self.arrays(self.per_user))


def _of_rows(shared: Shared, n_values: int, rows: Rows, own: Arrays, other: Arrays) -> tuple[Arrays, Arrays]:
    state, value, attribute, number = other
    residuals = Residuals.of(rows, own[0], state, shared, MOST_OF_A_USER)
    return tastes_of(residuals, ItemFeatures(value, attribute, number, n_values)), ()


@kernel
def _summarise(
    bounds: Array,
    rated: Array,
    residual: Array,
    value: Array,
    number: Array,
    values: Array,
    means: Array,
    slopes: Array,
    counts: Accumulator,
    sums: Array,
) -> None:
    """`sums` is scratch by value, of which only the cells that will be read are cleared."""
    reviews, codes, keys = counts
    for user in range(len(values)):
        entries, count = range(bounds[user], bounds[user + 1]), as_int(0)
        for at in entries:
            for slot in range(value.shape[1]):
                code = value[rated[at], slot]
                if code:
                    if not reviews[code]:
                        codes[count], sums[code] = code, 0
                        count += 1
                    reviews[code] += 1
                    sums[code] += residual[at]
        for at in range(count):
            code = codes[at]
            sums[code] /= reviews[code] + _VALUE_DAMPING
            keys[at], reviews[code] = reviews[code] * sums[code] * sums[code], 0
        for at in range(keep_largest(codes, keys, count, values.shape[1])):
            values[user, at], means[user, at] = codes[at], sums[codes[at]]
        for column in range(number.shape[1]):
            products, squares = 0.0, _SLOPE_DAMPING
            for at in entries:
                products += residual[at] * number[rated[at], column]
                squares += number[rated[at], column] * number[rated[at], column]
            slopes[user, column] = products / squares


@kernel(fastmath=True)
def _look_up(
    values: Array,
    means: Array,
    slopes: Array,
    who: Array,
    item: Array,
    value: Array,
    attribute: Array,
    number: Array,
    found: Array,
) -> None:
    for pair in range(len(who)):
        user, target = who[pair], item[pair]
        if target >= 0:
            for slot in range(len(attribute)):
                code, mean = value[target, slot], np.float32(0)
                for at in range(MOST_VALUES):
                    mean += means[user, at] * np.float32(values[user, at] == code)
                found[pair, attribute[slot]] += mean
            for column in range(number.shape[1]):
                found[pair, attribute[-1] + 1 + column] = slopes[user, column] * number[target, column]
