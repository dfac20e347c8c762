"""User and item biases in every column, damped by as much as the data call for."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from multicrit.algorithms.staleness import items_due
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor

type Damping = Annotated[float, 0.001, 1_000_000]

_ROUNDS = 5
_LEAST_DAMPING, _MOST_DAMPING = 1.0, 50.0


@dataclass(eq=False)
class Biases(Predictor):
    """r ≈ mean + user's bias + item's bias, where a bias is Σ(what the rest leaves) / (reviews + damping).

    These are the baseline estimates of Koren (2010). Unless it is given, a side's damping is the variance of one review
    over the variance of true biases, which makes a bias its posterior mean. Both variances are estimated by moments.
    """

    user_damping: Damping | None = None
    item_damping: Damping | None = None

    per_user = ("user_",)
    per_item = ("item_", "item_counts_", "item_changes_")
    stored = Stored(
        "biases",
        1,
        mean="mean_",
        user="user_",
        item="item_",
        user_damping="user_damping_",
        item_damping="item_damping_",
        item_counts="item_counts_",
        item_changes="item_changes_",
    )

    def fit(self, table: Table, seed: int) -> None:
        self.mean_ = (table.low + table.high) / 2
        self.user_ = np.zeros((table.n_users, len(table.scales)), np.float32)
        self.item_changes_ = np.zeros(table.n_items, np.int32)
        for _ in range(_ROUNDS):
            self.item_, self.item_damping_, self.item_counts_ = self._fit_side(
                table.by_item, self.user_, self.item_damping
            )
            self.user_, self.user_damping_, _ = self._fit_side(table.by_user, self.item_, self.user_damping)

    def _fit_side(self, rows: Rows, other_biases: Array, given: float | None) -> tuple[Array, Array, Array]:
        """Solve for the mean and one side's biases together. Returns the biases, their damping and their counts."""
        counts, sums, squares = _deviation_totals(rows, self.mean_, other_biases)
        damping = _damping(counts, sums, squares) if given is None else np.full(len(squares), float(given))
        trust = 1 / (counts + damping)
        shift = (sums * trust).sum(axis=0) / np.maximum((counts * trust).sum(axis=0), 1e-9)
        self.mean_ = self.mean_ + shift
        return ((sums - counts * shift) * trust).astype(np.float32), damping, counts.astype(np.float32)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """A column in which nobody has rated the item is left to the fallback."""
        support = self.item_counts_.take(pairs.item, axis=0).astype(float)
        values = (self.mean_ + self.of_profiles(pairs.profiles)).take(pairs.who, axis=0)
        values += self.item_.take(pairs.item, axis=0)
        values[support == 0] = np.nan
        return Estimate(values, support)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        sign = -1 if table.scales[0].lower_is_better else 1
        user, item = (
            sign * float(self.of_profiles(pair.profiles)[pair.who[0], 0]),
            sign * float(self.item_[pair.item[0], 0]),
        )
        return Notes([], {"user_bias": user, "item_bias": item})

    def of_profiles(self, profiles: Profiles) -> Array:
        """The biases (profiles, columns) of users who have reviews."""
        return self.user_[profiles.code] if profiles.stored else self._of_rows(profiles.rows)

    def _of_rows(self, rows: Rows) -> Array:
        counts, sums, _ = _deviation_totals(rows, self.mean_, self.item_)
        return (sums / (counts + self.user_damping_)).astype(np.float32)

    def residuals(self, values: Array, user_biases: Array, item: Array) -> Array:
        """What the mean and the biases leave of some reviews' `values`; 0 where a rating is blank."""
        left = values - self.mean_
        left -= user_biases
        left -= self.item_[item]
        left[np.isnan(left)] = 0
        return left

    def update(self, table: Table, change: Change) -> None:
        """Solve the users concerned again, then the items that are due, then those users once more."""
        np.add.at(self.item_counts_, change.item, np.isnan(change.before) * np.float32(1) - np.isnan(change.after))
        users = table.by_user.pick(change.users)
        self.user_[change.users] = self._of_rows(users)
        if len(due := items_due(self.item_changes_, table, change)):
            counts, sums, _ = _deviation_totals(table.by_item.pick(due), self.mean_, self.user_)
            self.item_[due] = sums / (counts + self.item_damping_)
            self.user_[change.users] = self._of_rows(users)


def _damping(counts: Array, sums: Array, squares: Array) -> Array:
    """Variance within rows over variance between them, for each column: a one-way analysis of variance."""
    reviews, groups = counts.sum(axis=0), (counts > 0).sum(axis=0)
    explained = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    within = (squares - explained) / np.maximum(reviews - groups, 1)
    between = (explained - sums.sum(axis=0) ** 2 / np.maximum(reviews, 1) - groups * within) / np.maximum(reviews, 1)
    measurable = (between > 0) & (reviews > groups)
    ratio = np.divide(within, between, out=np.full(len(within), _MOST_DAMPING), where=measurable)
    return np.clip(ratio, _LEAST_DAMPING, _MOST_DAMPING)


@kernel
def _deviation_totals(rows: Rows, mean: Array, other_biases: Array) -> tuple[Array, Array, Array]:
    """Of rating − mean − the other side's bias: each row's count and sum (rows, columns), and the sum of squares."""
    counts = np.zeros((len(rows.start), len(mean)))
    sums = np.zeros((len(rows.start), len(mean)))
    squares = np.zeros(len(mean))
    for row in range(len(rows.start)):
        for position in range(rows.start[row], rows.stop[row]):
            other = rows.other[position]
            for column in range(len(mean)):
                deviation = rows.values[position, column] - mean[column] - other_biases[other, column]
                if not np.isnan(deviation):
                    counts[row, column] += 1
                    sums[row, column] += deviation
                    squares[column] += deviation * deviation
    return counts, sums, squares
