"""Criteria from cosine neighbours, within the user's cluster, in the space that HOSVD finds."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from multicrit.algorithms.cosine_clusters import cosine_clusters, nearest_labels, unit_rows
from multicrit.algorithms.hosvd import Tucker, hosvd
from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Amount, Count, Names, Notes, Part, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.biases import Biases

type Rank = Annotated[int, 1, 256]
type Clusters = Annotated[int, 1, 100]

_BISECTIONS = 32  # enough to part any two cosines that matter
_PRESENCE = 0.25  # the weight of having reviewed an item at all, where a residual of a whole scale weighs 1
_BUSY_DAMPING = 5
_BUSY_POWER = -0.25
_REFERENCE_USERS = 2_000
_VOTERS = 15
_MOST_REVIEWS = 1_000_000  # beyond this, a sample of users is decomposed
_USERS_A_BLOCK = 2_048
_SETTLED_ITEM = 200  # a new item's factors stop following its reviews once it has this many
_UNMOVED = 0.9999


class Crowd(NamedTuple):
    """Users as the kernels see them."""

    code: Array  # int32 (askers,): where the asking users are stored, so that none is their own neighbour
    direction: Array  # float32 (askers, rank), of length 1
    cluster: Array  # int16 (askers,)
    all_directions: Array  # the same two for every stored user
    all_clusters: Array


@dataclass(eq=False)
class Hosvd(Predictor):
    """r̂(u, i) = b(u, i) + Σ w (r(v, i) − b(v, i)) / (Σ w + shrinkage), in every column.

    This is the first step of Nilashi, Ibrahim and Ithnin (2014). b is the mean plus the user's and the item's biases.
    The sums run over the `k` raters v of the item who are in the user's cluster and have the highest positive cosine
    with them, and w = cosine³.

    rank        of the user and of the item factors
    layer_rank  of the factors over the rating columns
    clusters    of users, at most
    candidates  how many of an item's raters are looked at, which bounds the cost of a prediction
    """

    rank: Rank = 16
    layer_rank: Rank = 3
    clusters: Clusters = 3
    k: Count = 40
    shrinkage: Amount = 8.0
    candidates: Count = 1_000

    stored = Stored("hosvd", 1, embedding="embedding_")

    def fit(self, table: Table, seed: int) -> None:
        self.embedding_ = HosvdEmbedding(self.rank, self.layer_rank, self.clusters)
        self.embedding_.fit(table, seed)

    def update(self, table: Table, change: Change) -> None:
        self.embedding_.update(table, change)

    @property
    def biases_(self) -> Biases:
        return self.embedding_.biases_

    def clusters_of(self, table: Table, profiles: Profiles) -> Array:
        """Each profile's cluster, from 0, or -1 for a user with no reviews."""
        return self.embedding_.place(table, profiles)[1]

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        biases = self.biases_
        baseline = biases.mean_ + biases.item_.take(pairs.item, axis=0)
        crowd, raters = self._crowd(table, pairs.profiles), self._raters(table, pairs)
        order = np.argsort(pairs.item)  # an item's raters then stay in the processor's cache
        shifts = _neighbour_shifts(
            crowd, pairs.who, raters, order, baseline, biases.user_, self.k, float(self.shrinkage)
        )
        values, support, _ = biases.predict(table, pairs)
        return Estimate(values + shifts, support)

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        crowd, who = self._crowd(table, pair.profiles), pair.who[0]
        positions, cosines = np.empty(self.candidates, np.int64), np.empty(self.candidates, np.float32)
        found = _nearest_raters(crowd, who, self._raters(table, pair), 0, self.k, positions, cosines)
        cluster = int(crowd.cluster[who]) + 1
        likeness = float(cosines[:found].mean()) if found else None
        sentence = "The criteria start from this user's habits and the item's reviews"
        if found:
            raters = f"{found} closest raters" if found > 1 else "closest rater"
            sentence += f", and lean toward its {raters} in cluster {cluster} (mean cosine {likeness:.2f})."
        else:
            sentence += f"; nobody like this user in cluster {cluster} has rated it."
        return Notes([sentence], {"cluster": cluster, "neighbour_count": found, "mean_cosine": likeness})

    def _crowd(self, table: Table, profiles: Profiles) -> Crowd:
        embedding = self.embedding_
        return Crowd(profiles.code, *embedding.place(table, profiles), embedding.directions_, embedding.cluster_)

    def _raters(self, table: Table, pairs: Pairs) -> Rows:
        """For each pair, the item's last `candidates` reviews: those of the users who joined since the fit are last."""
        rows = table.by_item.pick(pairs.item)
        return rows._replace(start=np.maximum(rows.start, rows.stop - self.candidates))


@kernel(fastmath={"reassoc", "contract"})
def _nearest_raters(crowd: Crowd, who: int, raters: Rows, row: int, k: int, positions: Array, cosines: Array) -> int:
    """Write the k nearest of one row of `raters` to `positions` and `cosines`, and return how many there are.

    Both need room for the whole row. The loops do not branch on what they read, so their cache misses overlap.
    """
    peers = 0
    for position in range(raters.start[row], raters.stop[row]):
        rater = np.uint32(raters.other[position])
        positions[peers] = position
        peers += (crowd.all_clusters[rater] == crowd.cluster[who]) & (rater != crowd.code[who])
    for peer in range(peers):
        rater, cosine = np.uint32(raters.other[positions[peer]]), np.float32(0)
        for axis in range(crowd.direction.shape[1]):
            cosine += crowd.direction[who, axis] * crowd.all_directions[rater, axis]
        cosines[peer] = cosine
    tied, sure, spare = _cut_off(cosines[:peers], k)
    found = 0
    for peer in range(peers):
        cosine = cosines[peer]
        positions[found], cosines[found] = positions[peer], cosine
        wins_tie = (spare > 0) & (tied < cosine) & (cosine <= sure)
        found += (cosine > sure) | wins_tie
        spare -= wins_tie
    return found


@kernel
def _cut_off(cosines: Array, k: int) -> tuple[np.float32, np.float32, int]:
    """By bisection: the k highest positive cosines are those above `sure`, and any `spare` more above `tied`."""
    tied, sure, trial, spare = np.float32(0), np.float32(2), np.float32(0), k
    for _ in range(_BISECTIONS):
        above = 0
        for peer in range(len(cosines)):
            above += cosines[peer] > trial
        if above > k:
            tied = trial
        else:
            sure, spare = trial, k - above
        if spare == 0 or sure == 0:
            break
        trial = (tied + sure) / np.float32(2)
    return tied, sure, spare


@kernel
def _neighbour_shifts(
    crowd: Crowd, who: Array, raters: Rows, order: Array, baseline: Array, user_biases: Array, k: int, shrinkage: float
) -> Array:
    """Σ w × residual / (Σ w + shrinkage), (pairs, columns), where `baseline` is the mean plus the item's bias.

    Pairs are visited in `order`.
    """
    room = 0
    for pair in order:
        room = max(room, raters.stop[pair] - raters.start[pair])
    shifts = np.zeros(baseline.shape)
    positions, cosines = np.empty(room, np.int64), np.empty(room, np.float32)
    weights = np.empty(baseline.shape[1])
    for pair in order:
        weights.fill(shrinkage)
        for neighbour in range(_nearest_raters(crowd, who[pair], raters, pair, k, positions, cosines)):
            position, cosine = positions[neighbour], np.float64(cosines[neighbour])
            rater, weight = raters.other[position], cosine * cosine * cosine
            for column in range(len(weights)):
                residual = raters.values[position, column] - baseline[pair, column] - user_biases[rater, column]
                if not np.isnan(residual):
                    shifts[pair, column] += weight * residual
                    weights[column] += weight
        for column in range(len(weights)):
            if weights[column] > 0:
                shifts[pair, column] /= weights[column]
    return shifts


@dataclass(eq=False)
class HosvdEmbedding(Part):
    """Users as directions in the space of a truncated HOSVD of the user × item × layer tensor, and their clusters.

    The layers are what the biases leave of each column, and a constant. Entries are scaled down for busy users and
    items, which would otherwise take factors for themselves. Every user, old or new, is placed by folding in, so that
    all of them lie in one space.
    """

    rank: int
    layer_rank: int
    clusters: int

    per_user = ("user_factors_", "directions_", "cluster_")
    per_item = ("item_factors_", "item_weight_", "decomposed_")
    stored = Stored(
        "hosvd-embedding",
        1,
        biases="biases_",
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

    def fit(self, table: Table, seed: int) -> None:
        self.biases_ = Biases()
        self.biases_.fit(table, seed)
        shuffled = np.random.default_rng(seed).permutation(table.n_users)
        sampled = np.searchsorted(np.cumsum(table.user_count[shuffled]), _MOST_REVIEWS, side="right") + 1
        self.item_weight_, self.decomposed_ = _busy_weight(table.item_count), table.item_count > 0
        self._decompose(table, np.sort(shuffled[:sampled]), seed)

        def fold_in(first: int, last: int) -> Array:
            return self._user_factors(table, table.by_user.pick(slice(first, last)), self.biases_.user_[first:last])

        self.user_factors_ = np.concatenate(in_parallel(fold_in, table.n_users, _USERS_A_BLOCK))
        # Factors × stretch have the same angles as the users' reconstructed slices of the tensor.
        axes, lengths, _ = np.linalg.svd(self.core_.reshape(len(self.core_), -1), full_matrices=False)
        self.stretch_ = axes * lengths
        self.directions_ = self._directions(self.user_factors_)
        self.cluster_ = cosine_clusters(self.directions_, self.clusters, seed=seed).astype(np.int16)
        self.references_ = shuffled[:_REFERENCE_USERS].copy()

    def _decompose(self, table: Table, users: Array, seed: int) -> None:
        coords, fibres = self._entries(table, table.by_user.pick(users), self.biases_.user_[users])
        shape = len(users), table.n_items, fibres.shape[1]
        found = hosvd(coords, fibres, shape, (self.rank, self.rank, self.layer_rank), seed=seed)
        # Scaled so that the factors of all users, and not just of these, are about orthonormal.
        self.core_ = found.core * np.sqrt(table.n_users / len(users))
        self.user_factors_, self.item_factors_, self.layer_factors_ = found.factors

    def place(self, table: Table, profiles: Profiles) -> tuple[Array, Array]:
        """Each profile's unit direction (profiles, rank) and cluster. A user with no reviews is in cluster -1."""
        if profiles.stored:
            directions, cluster = self.directions_[profiles.code], self.cluster_[profiles.code]
        else:
            _, directions, cluster = self._fold_in_users(table, profiles)
        return directions, np.where(profiles.rows.stop > profiles.rows.start, cluster, np.int16(-1))

    def update(self, table: Table, change: Change) -> None:
        """Fold in the users of a change, and then those of its items that the decomposition never saw."""
        self.biases_.update(table, change)
        users = change.users
        placed = self._fold_in_users(table, table.profiles(users))
        self.user_factors_[users], self.directions_[users], self.cluster_[users] = placed
        self.decomposed_[change.items[table.item_count[change.items] == 0]] = False  # its factors would tell of raters
        new = change.items[~self.decomposed_[change.items]]
        if len(new):
            self.item_weight_[new] = _busy_weight(table.item_count[new])
            self.item_factors_[new] = self._item_factors(table, new)

    def _fold_in_users(self, table: Table, profiles: Profiles) -> tuple[Array, Array, Array]:
        """Factors, directions and clusters. A user who has not moved keeps their cluster; the rest are classified."""
        factors = self._user_factors(table, profiles.rows, self.biases_.of_profiles(profiles))
        directions, cluster = self._directions(factors), self.cluster_[profiles.code]
        moved = (profiles.code < 0) | ((directions * self.directions_[profiles.code]).sum(axis=1) < _UNMOVED)
        if moved.any():
            known = self.references_
            cluster[moved] = nearest_labels(directions[moved], self.directions_[known], self.cluster_[known], _VOTERS)
        return factors, directions, cluster

    def _user_factors(self, table: Table, rows: Rows, user_biases: Array) -> Array:
        coords, fibres = self._entries(table, rows, user_biases)
        return self._tucker().fold_in(0, coords, fibres, len(user_biases)).astype(np.float32)

    def _item_factors(self, table: Table, items: Array) -> Array:
        rows = table.by_item.pick(items)
        row, position = rows._replace(stop=np.minimum(rows.stop, rows.start + _SETTLED_ITEM)).entries()
        user = rows.other[position]
        residuals = self.biases_.residuals(rows.values[position], self.biases_.user_[user], items[row])
        fibres = self._fibres(table, residuals, table.user_count[user], items[row])
        return self._tucker().fold_in(1, np.column_stack([user, row]), fibres, len(items))

    def _entries(self, table: Table, rows: Rows, user_biases: Array) -> tuple[Array, Array]:
        """Some users' slices of the tensor: coords (reviews, 2), with the users numbered from 0, and fibres."""
        row, position = rows.entries()
        item = rows.other[position]
        residuals = self.biases_.residuals(rows.values.take(position, axis=0), user_biases[row], item)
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
