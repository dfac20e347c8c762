"""The overall rating from biases and factors learnt by gradient descent."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from multicrit.algorithms.gradient_descent import Descent, descend, pair_scores
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Rows, Table, row_totals
from multicrit.errors import MulticritError
from multicrit.parts import Amount, Count, Share, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.overall import overall_only
from multicrit.progress import track

_START_SPREAD = 0.1
_WIDEST_SPAN = 12.0  # the usual learning rate diverges on a scale such as 0 to 100, so wider ones are shrunk to this
_SETTLED_REVIEWS = 50


@dataclass(eq=False)
class GradientFactors(Predictor):
    """Funk's SVD with biases, as Koren gives it: r̂(u,i) = mean + b(u) + b(i) + p(u)·q(i).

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
            descend(table.by_user, self.users_, self.items_, self._descent(table), True)
        if not np.isfinite(self.users_.sum() + self.items_.sum()):
            raise MulticritError(f"Gradient descent diverged. Set learning_rate below {self.learning_rate}.")

    def _descent(self, table: Table) -> Descent:
        unit = max(1.0, float(table.span[0]) / _WIDEST_SPAN)
        return Descent(self.mean_ or 0.0, unit, float(self.learning_rate), float(self.regularisation))

    def _fold_in(self, table: Table, rows: Rows, others: Array) -> Array:
        own = np.zeros((len(rows.start), 1 + self.factors), np.float32)
        for _ in range(self.epochs):
            descend(rows, own, others, self._descent(table), False)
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
            pair_scores(users, self.items_, pairs.who, pairs.item, scores)
            scores = self.mean_ + self._descent(table).unit * scores
        return overall_only(table, scores, table.item_count[pairs.item])
