"""Biases and latent factors for every rating column, learnt together with who rated what."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from multicrit.algorithms import factorisation
from multicrit.algorithms.cosine_clusters import unit_rows
from multicrit.algorithms.factorisation import Shared
from multicrit.algorithms.passes import ITEMS, USERS, Run, each_row, run_here
from multicrit.algorithms.posteriors import WEIGHT
from multicrit.algorithms.staleness import items_due
from multicrit.algorithms.traits import find_traits, surroundings
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import InPasses, Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.progress import track

Rank = Annotated[int, 0, 64]
Sweeps = Annotated[int, 1, 1000]

_TRAITS = 32


class Known(NamedTuple):
    """What is known of some users, or of some items, with a row for each."""

    state: Array  # see `algorithms.posteriors`
    traits: Array


@dataclass(eq=False)
class Factors(InPasses, Predictor):
    """rating = mean + user's bias + item's bias + loadings · (user's factors ∘ item's factors), in each column.

    The priors, the noise and the loadings are learnt from the data, and factors that the data do not call for
    fade. `columns="overall"` leaves the criteria out. See `algorithms.factorisation`.
    """

    rank: Rank = 8
    sweeps: Sweeps = 10
    columns: Literal["all", "overall"] = "all"

    per_user = ("user_", "user_traits_")
    per_item = ("item_", "item_traits_", "item_changes_", "item_surveyed_")
    stored = Stored(
        "factors",
        1,
        whitening="whitening_",
        rated="rated_",
        shared="shared_",
        user="user_",
        item="item_",
        user_traits="user_traits_",
        item_traits="item_traits_",
        item_changes="item_changes_",
        item_surveyed="item_surveyed_",
    )

    def learn(self, run: Run, table: Table, seed: int) -> None:
        columns = slice(None if self.columns == "all" else 1)
        traits, self.whitening_ = find_traits(run, table.n_items, max(_TRAITS, self.rank), seed)
        shared, states, counts = factorisation.start(run, table.low[columns], table.span[columns], self.rank, traits)
        self.rated_ = counts > 0
        self._sweep(run, table, self.sweeps, shared, states, traits)

    def resume(self, table: Table, sweeps: int) -> None:
        """Go on with the fit, on a table with the same codes and somewhat more reviews."""
        run, traits = run_here(table), [self.user_traits_, self.item_traits_]
        for side in (USERS, ITEMS):
            traits[side] = (
                each_row(run, side, partial(surroundings, other_traits=traits[1 - side])) @ self.whitening_[side]
            )
        self._sweep(run, table, sweeps, self.shared, [self.user_, self.item_], traits)

    def _sweep(
        self, run: Run, table: Table, sweeps: int, shared: Shared, states: list[Array], traits: list[Array]
    ) -> None:
        for _ in track(range(sweeps), "Factorising"):
            shared = factorisation.sweep(run, shared, states, traits)
        self.shared_ = shared._asdict()
        (self.user_, self.item_), (self.user_traits_, self.item_traits_) = states, traits
        self.item_changes_, self.item_surveyed_ = np.zeros(table.n_items, np.int32), table.item_count.astype(np.int32)

    @property
    def shared(self) -> Shared:
        return Shared(**self.shared_)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """A column that is left out, or has no ratings at all, is left to the fallback."""
        shared = self.shared
        user, item = self.of_users(table, pairs.profiles).state[pairs.who], self.of_items(table, pairs.item).state
        ratings = shared.centre + shared.unit * shared.terms(user, item).sum(axis=0).T
        values = np.full((len(user), len(table.scales)), np.nan)
        values[:, : len(self.rated_)] = np.where(self.rated_, ratings, np.nan)
        return Estimate(values, table.item_count[pairs.item, None] * np.isfinite(values))

    def usual(self, table: Table, profiles: Profiles) -> Array:
        """What each user gives an average item: (profiles, columns)."""
        shared = self.shared
        return shared.centre + shared.unit * self.of_users(table, profiles).state[:, : len(shared.unit)]

    def of_users(self, table: Table, profiles: Profiles) -> Known:
        if not profiles.stored:
            return self._fold_in(USERS, profiles.rows)
        return self._stored(USERS, table, profiles.code)

    def of_items(self, table: Table, items: Array) -> Known:
        return self._stored(ITEMS, table, items)

    def _stored(self, side: int, table: Table, codes: Array) -> Known:
        """A code that is -1, or has no reviews, gets the prior."""
        state, traits = (array.take(codes, axis=0) for array in self.of_side(side))
        if (new := (codes < 0) | ((table.user_count, table.item_count)[side][codes] == 0)).any():
            state[new], traits[new] = self._newcomer(side, table), 0
        return Known(state, traits)

    def of_side(self, side: int) -> Known:
        """What is stored for every code of `USERS` or `ITEMS`."""
        return Known(self.user_, self.user_traits_) if side == USERS else Known(self.item_, self.item_traits_)

    def _newcomer(self, side: int, table: Table) -> Array:
        around = surroundings(table.profiles(np.array([-1])).rows, self.item_traits_)
        return self.shared.prior_state(side, around @ self.shared.slopes[side])

    def _fold_in(self, side: int, rows: Rows) -> Known:
        state, traits = self.of_side(1 - side)
        around = surroundings(rows, traits)
        return Known(factorisation.fold_in(self.shared, side, rows, around, state), around @ self.whitening_[side])

    def update(self, table: Table, change: Change) -> None:
        """Solve the users concerned again, then the items that are due, then those users once more."""
        due = items_due(self.item_changes_, table, change)
        unseen = change.items[self.item_[change.items, WEIGHT] == 0]
        if len(unseen):
            self.item_[unseen] = self._newcomer(ITEMS, table)
        users = table.by_user.pick(change.users)
        self.user_[change.users], self.user_traits_[change.users] = self._fold_in(USERS, users)
        if len(due):
            self.item_[due], traits = self._fold_in(ITEMS, table.by_item.pick(due))
            self._renew_traits(due, table.item_count[due], traits)
            self.user_[change.users], self.user_traits_[change.users] = self._fold_in(USERS, users)

    def _renew_traits(self, items: Array, counts: Array, traits: Array) -> None:
        """Only where an item's reviews have doubled or halved, and to no more than the usual length.

        Users' traits come from items' and items' from users'. Without a fit's whitening, that loop would blow up.
        """
        before = self.item_surveyed_[items]
        stale = (counts >= 2 * before) | (2 * counts <= before)
        if stale.any():
            traits[:, 1:] /= np.sqrt(np.square(traits[:, 1:]).mean(axis=1, keepdims=True)).clip(1)
            self.item_traits_[items[stale]], self.item_surveyed_[items[stale]] = traits[stale], counts[stale]

    def item_similarity(self, table: Table, item: int) -> Array:
        """The cosine of the items' traits, which say what kind of user picks them."""
        directions = unit_rows(self.item_traits_[:, 1:])
        return directions @ directions[item]

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        user, item = self.of_users(table, pair.profiles).state[pair.who], self.of_items(table, pair.item).state
        unit = self.shared.unit[0] * (-1 if table.scales[0].lower_is_better else 1)
        terms = unit * self.shared.terms(user, item)[:, 0, 0]
        details = dict(zip(("user_bias", "item_bias", "taste_match"), terms.tolist(), strict=True))
        sentence = (
            "Against the average overall rating, this user gives {user_bias:+.2f}, this item gets {item_bias:+.2f}, "
            "and their match in taste adds {taste_match:+.2f}."
        )
        return Notes([sentence.format(**details)], details) if self.rated_[0] else Notes([], {})
