"""Users as directions in the space that HOSVD finds, and the clusters that they form there."""

from dataclasses import dataclass

import numpy as np

from multicrit.algorithms.cosine_clusters import cosine_clusters, nearest_labels, unit_rows
from multicrit.algorithms.hosvd import Tucker, hosvd
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Profiles, Rows, Table
from multicrit.parts import Part, Stored
from multicrit.predictors.biases import Biases

_PRESENCE = 0.25  # the weight of having reviewed an item at all, where a residual of a whole scale weighs 1
_BUSY_DAMPING = 5
_BUSY_POWER = -0.25
_REFERENCE_USERS = 2_000
_VOTERS = 15
_MOST_REVIEWS = 1_000_000  # beyond this, a sample of users is decomposed
_USERS_A_BLOCK = 2_048
_SETTLED_ITEM = 200  # a new item's factors stop following its reviews once it has this many
_UNMOVED = 0.9999


@dataclass(eq=False)
class Tastes(Part):
    """A truncated HOSVD of the user × item × layer tensor. The layers are each column's residuals, and a constant.

    Entries are scaled down for busy users and items, which would otherwise take factors for themselves. Every user,
    old or new, is placed by folding in, so that all of them lie in one space.
    """

    rank: int
    layer_rank: int
    clusters: int

    per_user = ("user_factors_", "directions_", "cluster_")
    per_item = ("item_factors_", "item_weight_", "decomposed_")
    stored = Stored(
        "hosvd-embedding",
        1,
        item_weight="item_weight_",
        decomposed="decomposed_",
        core="core_",
        user_factors="user_factors_",
        item_factors="item_factors_",
        layer_factors="layer_factors_",
        stretch="stretch_",
        directions="directions_",
        cluster="cluster_",
        references="references_",
    )

    def learn(self, table: Table, biases: Biases, seed: int) -> None:
        shuffled = np.random.default_rng(seed).permutation(table.n_users)
        sampled = np.searchsorted(np.cumsum(table.user_count[shuffled]), _MOST_REVIEWS, side="right") + 1
        self.item_weight_, self.decomposed_ = _busy_weight(table.item_count), table.item_count > 0
        self._decompose(table, biases, np.sort(shuffled[:sampled]), seed)

        def fold_in(first: int, last: int) -> Array:
            return self._user_factors(table, biases, table.by_user.pick(slice(first, last)), biases.user_[first:last])

        self.user_factors_ = np.concatenate(in_parallel(fold_in, table.n_users, _USERS_A_BLOCK))
        # Factors × stretch have the same angles as the users' reconstructed slices of the tensor.
        axes, lengths, _ = np.linalg.svd(self.core_.reshape(len(self.core_), -1), full_matrices=False)
        self.stretch_ = axes * lengths
        self.directions_ = self._directions(self.user_factors_)
        self.cluster_ = cosine_clusters(self.directions_, self.clusters, seed=seed).astype(np.int16)
        self.references_ = shuffled[:_REFERENCE_USERS].copy()

    def _decompose(self, table: Table, biases: Biases, users: Array, seed: int) -> None:
        coords, fibres = self._entries(table, biases, table.by_user.pick(users), biases.user_[users])
        shape = len(users), table.n_items, fibres.shape[1]
        found = hosvd(coords, fibres, shape, (self.rank, self.rank, self.layer_rank), seed=seed)
        # Scaled so that the factors of all users, and not just of these, are about orthonormal.
        self.core_ = found.core * np.sqrt(table.n_users / len(users))
        self.user_factors_, self.item_factors_, self.layer_factors_ = found.factors

    def place(self, table: Table, biases: Biases, profiles: Profiles) -> tuple[Array, Array]:
        """Each profile's unit direction (profiles, rank) and cluster. A user with no reviews is in cluster -1."""
        if profiles.stored:
            directions, cluster = self.directions_[profiles.code], self.cluster_[profiles.code]
        else:
            _, directions, cluster = self._fold_in_users(table, biases, profiles)
        return directions, np.where(profiles.rows.stop > profiles.rows.start, cluster, np.int16(-1))

    def take_in(self, table: Table, biases: Biases, change: Change) -> None:
        """Fold in the users of a change, and then those of its items that the decomposition never saw."""
        users = change.users
        placed = self._fold_in_users(table, biases, table.profiles(users))
        self.user_factors_[users], self.directions_[users], self.cluster_[users] = placed
        self.decomposed_[change.items[table.item_count[change.items] == 0]] = False  # its factors would tell of raters
        new = change.items[~self.decomposed_[change.items]]
        if len(new):
            self.item_weight_[new] = _busy_weight(table.item_count[new])
            self.item_factors_[new] = self._item_factors(table, biases, new)

    def _fold_in_users(self, table: Table, biases: Biases, profiles: Profiles) -> tuple[Array, Array, Array]:
        """Factors, directions and clusters. A user who has not moved keeps their cluster; the rest are classified."""
        factors = self._user_factors(table, biases, profiles.rows, biases.of_profiles(profiles))
        directions, cluster = self._directions(factors), self.cluster_[profiles.code]
        moved = (profiles.code < 0) | ((directions * self.directions_[profiles.code]).sum(axis=1) < _UNMOVED)
        if moved.any():
            known = self.references_
            cluster[moved] = nearest_labels(directions[moved], self.directions_[known], self.cluster_[known], _VOTERS)
        return factors, directions, cluster

    def _user_factors(self, table: Table, biases: Biases, rows: Rows, user_biases: Array) -> Array:
        coords, fibres = self._entries(table, biases, rows, user_biases)
        return self._tucker().fold_in(0, coords, fibres, len(user_biases)).astype(np.float32)

    def _item_factors(self, table: Table, biases: Biases, items: Array) -> Array:
        rows = table.by_item.pick(items)
        row, position = rows._replace(stop=np.minimum(rows.stop, rows.start + _SETTLED_ITEM)).entries()
        user = rows.other[position]
        residuals = biases.residuals(rows.values[position], biases.user_[user], items[row])
        fibres = self._fibres(table, residuals, table.user_count[user], items[row])
        return self._tucker().fold_in(1, np.column_stack([user, row]), fibres, len(items))

    def _entries(self, table: Table, biases: Biases, rows: Rows, user_biases: Array) -> tuple[Array, Array]:
        """Some users' slices of the tensor: coords (reviews, 2), with the users numbered from 0, and fibres."""
        row, position = rows.entries()
        item = rows.other[position]
        residuals = biases.residuals(rows.values.take(position, axis=0), user_biases[row], item)
        fibres = self._fibres(table, residuals, (rows.stop - rows.start)[row], item)
        return np.stack([row, item], axis=1, dtype=np.int64), fibres

    def _fibres(self, table: Table, residuals: Array, user_count: Array, item: Array) -> Array:
        fibres = np.full((len(residuals), len(table.span) + 1), _PRESENCE)
        np.divide(residuals, table.span, out=fibres[:, :-1])
        fibres *= (_busy_weight(user_count) * self.item_weight_[item])[:, None]
        return fibres

    def _tucker(self) -> Tucker:
        return Tucker(self.core_, (self.user_factors_, self.item_factors_, self.layer_factors_))

    def _directions(self, factors: Array) -> Array:
        return unit_rows(factors @ self.stretch_).astype(np.float32)


def _busy_weight(counts: Array) -> Array:
    return (counts + _BUSY_DAMPING) ** _BUSY_POWER
