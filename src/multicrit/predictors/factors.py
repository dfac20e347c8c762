"""Biases and latent factors for every rating column, learnt together with who rated what."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from multicrit.algorithms import factorisation
from multicrit.algorithms.attribute_effects import AttributeEffects
from multicrit.algorithms.correspondence import Embedded, covariates, embed, project
from multicrit.algorithms.cosine_clusters import unit_rows
from multicrit.algorithms.factorisation import Posterior, Shared
from multicrit.algorithms.passes import ITEMS, USERS, Run
from multicrit.algorithms.posteriors import WEIGHT, Likelihood
from multicrit.algorithms.staleness import are_due
from multicrit.compute import Array
from multicrit.data.item_features import ItemFeatures
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import InPasses, Stored
from multicrit.predictors.base import Estimate, Predictor

Rank = Annotated[int, 0, 64]
Sweeps = Annotated[int, 1, 1000]

_RESUMED_SWEEPS = 2
_UNUSED_COVARIATES = {"all": slice(0), "picks": slice(1, 2), "plain": slice(1, None)}


@dataclass(eq=False)
class Factors(InPasses, Predictor):
    """Bayesian matrix factorisation of every column at once; see `algorithms.factorisation`.

    rating = mean + user's bias + item's bias + loadings · (user's factors ∘ item's factors), in each column.

    The priors, the noise and the loadings are learnt from the data, and factors that the data do not call for
    fade. Items' attributes shape their priors. `columns="overall"` leaves the criteria out.

    `priors` says what else they follow. "all" is who rated what, and the number of reviews. "picks" leaves that number
    out, as going forward in time an item with few reviews is more often new than obscure. "plain" leaves out both, so
    attributes get all the credit that they can earn, which is what an item with no review needs.

    Who rated what is an embedding with `axes`, found in `rounds`. The items' factors start from its first axes.
    """

    rank: Rank = 8
    sweeps: Sweeps = 10
    columns: Literal["all", "overall"] = "all"
    priors: Literal["all", "picks", "plain"] = "all"
    axes: Annotated[int, 1, 256] = 32
    rounds: Sweeps = 3

    per_user = ("user_", "user_embedding_")
    per_item = ("item_", "item_embedding_", "item_changes_", "item_embedded_at_", "item_effect_")
    stored = Stored(
        "factors",
        2,
        shared="shared_",
        effects="effects_",
        whitening="whitening_",
        rated="rated_",
        user="user_",
        item="item_",
        user_traits="user_embedding_",
        item_traits="item_embedding_",
        item_changes="item_changes_",
        item_surveyed="item_embedded_at_",  # how many reviews the item then had
        item_effect="item_effect_",  # of its attributes on its overall rating, standardised
    )

    def migrate(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """Version 1 knew no attributes."""
        effects = AttributeEffects.zero(ItemFeatures.none(0), state["shared"]["covariance"].shape[-1])
        return state | {"effects": effects._asdict(), "item_effect": np.zeros(len(state["item"]), np.float32)}

    def learn(self, run: Run, table: Table, seed: int) -> None:
        embedded = embed(run, table.item_count, max(self.axes, self.rank), self.rounds, seed)
        columns = len(table.scales) if self.columns == "all" else 1
        posterior, counts = factorisation.start(run, table, columns, self.rank, embedded.embeddings[ITEMS])
        self.rated_ = counts > 0
        self._improve(run, table, posterior, embedded, self.sweeps)

    def resume(self, run: Run, table: Table, seed: int) -> None:
        posterior = Posterior(self.shared, AttributeEffects(**self.effects_), [self.user_, self.item_])
        self._improve(run, table, posterior, project(run, self.item_embedding_), _RESUMED_SWEEPS)

    def _improve(self, run: Run, table: Table, posterior: Posterior, embedded: Embedded, sweeps: int) -> None:
        for found in embedded.covariates:
            found[:, _UNUSED_COVARIATES[self.priors]] = 0
        shared, effects, states = factorisation.improve(run, table, posterior, embedded.covariates, sweeps)
        self.shared_, self.effects_, (self.user_, self.item_) = shared._asdict(), effects._asdict(), states
        self.shared = shared
        for derived in ("newcomers", "_to_vectors", "_beliefs"):
            vars(self).pop(derived, None)
        (self.user_embedding_, self.item_embedding_), self.whitening_ = embedded.embeddings, embedded.whitening
        self.item_changes_ = np.zeros(table.n_items, np.int32)
        self.item_embedded_at_ = table.item_count.astype(np.int32)
        of_attributes, unrated = effects.of_items(table.features), table.item_count == 0
        self.item_effect_ = of_attributes[:, 0].copy()
        self.item_[unrated] = self._prior(ITEMS, of_attributes[unrated])

    @cached_property
    def shared(self) -> Shared:
        return Shared(**self.shared_)

    @cached_property
    def newcomers(self) -> Array:
        """The states (2, width) of a user and of an item of whom nothing is known."""
        return np.concatenate([self._prior(side, np.zeros((1, 1))) for side in (USERS, ITEMS)])

    def _prior(self, side: int, shift: Array) -> Array:
        return self.shared.prior_state(side, [1, np.log(2)] @ self.shared.slopes[side, :2] + shift)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        """A column that is left out, or has no ratings at all, is left to the fallback."""
        ratings = self.shared.ratings(self.of_users(pairs.profiles)[pairs.who], self.of_items(pairs.item))
        values = np.full((len(ratings), len(table.scales)), np.nan)
        values[:, : len(self.rated_)] = np.where(self.rated_, ratings, np.nan)
        return Estimate(values, table.item_count[pairs.item, None] * np.isfinite(values))

    def of_users(self, profiles: Profiles) -> Array:
        """Each profile's state; see `algorithms.posteriors`."""
        if not profiles.stored:
            return self._fold_in(USERS, profiles.rows)[0]
        state = self.user_.take(profiles.code, axis=0)
        state[(profiles.code < 0) | (state[:, WEIGHT] == 0)] = self.newcomers[USERS]  # a forgotten user's row is 0
        return state

    def of_items(self, items: Array) -> Array:
        state = self.item_.take(items, axis=0)
        state[items < 0] = self.newcomers[ITEMS]
        return state

    def user_vectors(self, profiles: Profiles) -> Array:
        """(profiles, rank + 2), whose dot products with `item_vectors` are the overall ratings, before clipping."""
        places, scale, shift = self._to_vectors
        return self.of_users(profiles).take(places, axis=1) * scale + shift

    @cached_property
    def _to_vectors(self) -> tuple[Array, Array, Array]:
        (centre, *_), (unit, *_), (loadings, *_) = self.shared[:3]
        scale, shift = unit * np.r_[1, 0, loadings], np.r_[centre, unit, 0 * loadings]
        return np.r_[0, 0, len(self.rated_) + np.arange(self.rank)], scale.astype(np.float32), shift.astype(np.float32)

    def item_vectors(self, items: Array) -> Array:
        state, columns = self.of_items(items), len(self.rated_)
        return np.hstack([np.ones_like(state[:, :1]), state[:, :1], state[:, columns : columns + self.rank]])

    def _fold_in(self, side: int, rows: Rows, shift: Array | float = 0) -> tuple[Array, Array]:
        """The rows' states and embeddings. `shift` adds to their prior means."""
        state, embeddings = (self.item_, self.item_embedding_) if side == USERS else (self.user_, self.user_embedding_)
        found = covariates(rows, embeddings)
        prior_mean = found @ self.shared.slopes[side] + shift
        own = self.shared.prior_state(side, prior_mean)
        return factorisation.fold_in(rows, own, state, prior_mean, self._beliefs[side]), found @ self.whitening_[side]

    @cached_property
    def _beliefs(self) -> list[tuple[Array, Likelihood]]:
        return [self.shared.beliefs(side) for side in (USERS, ITEMS)]

    def update(self, table: Table, change: Change) -> None:
        """Solve the users concerned again, then the items that are due, then those users once more."""
        items, effects = change.items, AttributeEffects(**self.effects_).of_items(table.features, change.items)
        if (unseen := self.item_[items, WEIGHT] == 0).any():
            self.item_[items[unseen]] = self._prior(ITEMS, effects[unseen])
        due = are_due(self.item_changes_, table, change)
        due |= table.holds_reviews & (np.abs(effects[:, 0] - self.item_effect_[items]) > 1e-6)
        self.item_effect_[items] = effects[:, 0]
        users = table.by_user.pick(change.users)
        self.user_[change.users], self.user_embedding_[change.users] = self._fold_in(USERS, users)
        if due.any():
            items = items[due]
            self.item_[items], embeddings = self._fold_in(ITEMS, table.by_item.pick(items), effects[due])
            self._embed_again(items, table.item_count[items], embeddings)
            self.user_[change.users], self.user_embedding_[change.users] = self._fold_in(USERS, users)

    def _embed_again(self, items: Array, counts: Array, embeddings: Array) -> None:
        """Only where an item's reviews have doubled or halved, and to no more than the usual length.

        Users' embeddings come from items' and items' from users'. Without a fit's whitening, that loop would blow up.
        """
        before = self.item_embedded_at_[items]
        stale = (counts >= 2 * before) | (2 * counts <= before)
        if stale.any():
            embeddings[:, 1:] /= np.sqrt(np.square(embeddings[:, 1:]).mean(axis=1, keepdims=True)).clip(1)
            self.item_embedding_[items[stale]], self.item_embedded_at_[items[stale]] = embeddings[stale], counts[stale]

    def item_similarity(self, table: Table, item: int) -> Array:
        """The cosine of the items' embeddings, which say what kind of user picks them."""
        directions = unit_rows(self.item_embedding_[:, 1:])
        return directions @ directions[item]
