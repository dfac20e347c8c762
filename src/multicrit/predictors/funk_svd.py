"""The overall rating from biases and factors learnt by stochastic gradient descent.

Each side is a float32 array (codes, 1 + factors) with the bias in column 0.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Rows, Table, row_totals
from multicrit.errors import MulticritError
from multicrit.parts import Amount, Count, Share, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.progress import track

_START_SPREAD = 0.1
_WIDEST_SPAN = 12.0  # the usual learning rate diverges on a scale such as 0 to 100, so wider ones are shrunk to this
_SETTLED_REVIEWS = 50


class _Descent(NamedTuple):
    mean: float  # a rating r is fitted as (r − mean) / unit
    unit: float
    rate: float
    penalty: float


@dataclass(eq=False)
class FunkSVDPredictor(Predictor):
    """Funk SVD with biases (Koren, Bell and Volinsky, 2009): r̂(u,i) = mean + b(u) + b(i) + p(u)·q(i).

    Stochastic gradient descent minimises Σ (r − r̂)² + regularisation · (b(u)² + b(i)² + |p(u)|² + |q(i)|²).
    A history or an update learns the user again, with the items fixed; so too an item that has few reviews.
    """

    factors: Annotated[int, 0, 1000] = 100
    epochs: Count = 20
    learning_rate: Share = 0.005
    regularisation: Amount = 0.02

    per_user = ("users_",)
    per_item = ("items_",)
    stored = Stored("funk-svd", 1, mean="mean_", users="users_", items="items_")

    def fit(self, table: Table, seed: int) -> None:
        count, total = (totals[:, 0].sum() for totals in row_totals(table.by_item))
        self.mean_ = float(total / count) if count else None
        rng = np.random.default_rng(seed)
        self.users_, self.items_ = (
            rng.standard_normal((codes, 1 + self.factors), np.float32) for codes in (table.n_users, table.n_items)
        )
        for side in (self.users_, self.items_):
            side *= _START_SPREAD
            side[:, 0] = 0
        for _ in track(range(self.epochs), "Descending"):
            _descend(table.by_user, self.users_, self.items_, self._descent(table), True)
        if not np.isfinite(self.users_.sum() + self.items_.sum()):
            raise MulticritError(f"Gradient descent diverged. Set learning_rate below {self.learning_rate}.")

    def _descent(self, table: Table) -> _Descent:
        unit = max(1.0, float(table.span[0]) / _WIDEST_SPAN)
        return _Descent(self.mean_ or 0.0, unit, float(self.learning_rate), float(self.regularisation))

    def _fold_in(self, table: Table, rows: Rows, others: Array) -> Array:
        own = np.zeros((len(rows.start), 1 + self.factors), np.float32)
        for _ in range(self.epochs):
            _descend(rows, own, others, self._descent(table), False)
        return own

    def update(self, table: Table, change: Change) -> None:
        self.users_[change.users] = self._fold_in(table, table.by_user.pick(change.users), self.items_)
        young = change.items[table.item_count[change.items] < _SETTLED_REVIEWS]
        self.items_[young] = self._fold_in(table, table.by_item.pick(young), self.users_)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        code, rows, stored = pairs.profiles
        users = self.users_[code] if stored else self._fold_in(table, rows, self.items_)
        scores = np.full(len(pairs.who), np.nan)
        if self.mean_ is not None:
            _pair_scores(users, self.items_, pairs.who, pairs.item, scores)
            scores = self.mean_ + self._descent(table).unit * scores
        return Estimate.of_overall(table, scores, table.item_count[pairs.item])


@kernel(fastmath={"reassoc", "contract"})
def _descend(rows: Rows, own: Array, others: Array, descent: _Descent, move_others: bool) -> None:
    """One pass over the reviews of `rows`, whose row r belongs to `own[r]`.

    With e = r − b − c − p·q for a row's bias b and factors p, and the other side's c and q:
    b += rate · (e − penalty · b) and p += rate · (e · q − penalty · p); the same for c and q if `move_others`.
    """
    keep = np.float32(1 - descent.rate * descent.penalty)
    for row in range(len(rows.start)):
        for position in range(rows.start[row], rows.stop[row]):
            rating, other = rows.values[position, 0], rows.other[position]
            if np.isnan(rating):
                continue
            product = np.float32(0)
            for factor in range(1, own.shape[1]):
                product += own[row, factor] * others[other, factor]
            error = (rating - descent.mean) / descent.unit - own[row, 0] - others[other, 0] - product
            step = np.float32(descent.rate * error)
            own[row, 0] = keep * own[row, 0] + step
            if move_others:
                others[other, 0] = keep * others[other, 0] + step
                for factor in range(1, own.shape[1]):
                    mine, theirs = own[row, factor], others[other, factor]
                    own[row, factor], others[other, factor] = keep * mine + step * theirs, keep * theirs + step * mine
            else:
                for factor in range(1, own.shape[1]):
                    own[row, factor] = keep * own[row, factor] + step * others[other, factor]


@kernel(fastmath={"reassoc", "contract"})
def _pair_scores(users: Array, items: Array, user: Array, item: Array, scores: Array) -> None:
    """Write b + c + p·q of each pair of a row of `users` and a row of `items` to `scores`."""
    for pair in range(len(scores)):
        product = np.float32(0)
        for factor in range(1, users.shape[1]):
            product += users[user[pair], factor] * items[item[pair], factor]
        scores[pair] = np.float64(product) + users[user[pair], 0] + items[item[pair], 0]
