"""Biases and latent factors for every rating column, learnt together with who rated what."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from multicrit.algorithms import factorisation
from multicrit.algorithms.factorisation import Shared
from multicrit.algorithms.passes import ITEMS, USERS, Run
from multicrit.algorithms.posteriors import WEIGHT
from multicrit.algorithms.traits import find_traits, surroundings
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import InPasses, Names, Notes
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.staleness import items_due
from multicrit.progress import track

Rank = Annotated[int, 0, 64]
Sweeps = Annotated[int, 1, 1000]

_TRAITS = 32


@dataclass(eq=False)
class Factors(InPasses, Predictor):
    """rating = mean + user's bias + item's bias + loadings · (user's factors ∘ item's factors), in each column.

    Nothing needs tuning: the priors, the noise and the loadings are learnt, and factors that the data do not call for
    fade. `columns="overall"` leaves the criteria out. See `algorithms.factorisation`.
    """

    rank: Rank = 8
    sweeps: Sweeps = 16
    columns: Literal["all", "overall"] = "all"

    per_user = ("user_", "user_traits_")
    per_item = ("item_", "item_traits_", "item_changes_")

    def learn(self, run: Run, table: Table, seed: int) -> None:
        middle = ((table.low + table.high) / 2)[: None if self.columns == "all" else 1]
        traits, self.whitening_ = find_traits(run, table.n_items, max(_TRAITS, self.rank), seed)
        shared, states, counts = factorisation.start(run, middle, self.rank, traits)
        for _ in track(range(self.sweeps), "Factorising"):
            shared = factorisation.sweep(run, shared, states, traits)
        self.shared_, self.rated_ = shared._asdict(), counts > 0
        (self.user_, self.item_), (self.user_traits_, self.item_traits_) = states, traits
        self.item_changes_ = np.zeros(table.n_items, np.int32)

    @property
    def shared(self) -> Shared:
        return Shared(**self.shared_)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """A column that is left out, or has no ratings at all, is left to the fallback."""
        shared, (user, item) = self.shared, self.states(table, pairs)
        columns = len(shared.centre)
        ratings = shared.centre + shared.unit * (shared.match(user, item) + user[:, :columns] + item[:, :columns])
        values = np.full((len(user), len(table.scales)), np.nan)
        values[:, :columns] = np.where(self.rated_, ratings, np.nan)
        return Estimate(values, table.item_count[pairs.item, None] * np.isfinite(values))

    def states(self, table: Table, pairs: Pairs) -> tuple[Array, Array]:
        """For each pair, its user's state and its item's. Those with no reviews get the prior's."""
        item = self.item_.take(pairs.item, axis=0)
        if (new := (pairs.item < 0) | (table.item_count[pairs.item] == 0)).any():
            item[new] = self._newcomer(ITEMS, table)
        return self._user_states(table, pairs.profiles).take(pairs.who, axis=0), item

    def _user_states(self, table: Table, profiles: Profiles) -> Array:
        if not profiles.stored:
            return self._fold_in(USERS, profiles.rows)[0]
        user = self.user_.take(profiles.code, axis=0)
        if (new := (profiles.code < 0) | (table.user_count[profiles.code] == 0)).any():
            user[new] = self._newcomer(USERS, table)
        return user

    def _newcomer(self, side: int, table: Table) -> Array:
        around = surroundings(table.profiles(np.array([-1])).rows, self.item_traits_)
        return self.shared.prior_state(side, around @ self.shared.slopes[side])

    def _fold_in(self, side: int, rows: Rows) -> tuple[Array, Array]:
        """The states and traits of some rows of one side."""
        state, traits = (self.item_, self.item_traits_) if side == USERS else (self.user_, self.user_traits_)
        around = surroundings(rows, traits)
        return factorisation.fold_in(self.shared, side, rows, around, state), around @ self.whitening_[side]

    def update(self, table: Table, change: Change) -> None:
        """Solve the users concerned again, then the items that are due, then those users once more."""
        due = items_due(self.item_changes_, table, change)
        unseen = change.items[self.item_[change.items, WEIGHT] == 0]
        if len(unseen):
            self.item_[unseen] = self._newcomer(ITEMS, table)
        users = table.by_user.pick(change.users)
        self.user_[change.users], self.user_traits_[change.users] = self._fold_in(USERS, users)
        if len(due):
            self.item_[due], self.item_traits_[due] = self._fold_in(ITEMS, table.by_item.pick(due))
            self.user_[change.users], self.user_traits_[change.users] = self._fold_in(USERS, users)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        shared, (user, item) = self.shared, self.states(table, pair)
        unit = shared.unit[0] * (-1 if table.scales[0].lower_is_better else 1)
        terms = {"user_bias": user[0, 0], "item_bias": item[0, 0], "taste_match": shared.match(user, item)[0, 0]}
        details = {name: float(unit * term) for name, term in terms.items()}
        sentence = (
            "Against the average overall rating, this user gives {user_bias:+.2f}, this item gets {item_bias:+.2f}, "
            "and their match in taste adds {taste_match:+.2f}."
        )
        return Notes([sentence.format(**details)], details) if self.rated_[0] else Notes([], {})
