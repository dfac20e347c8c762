"""Criteria from cosine neighbours, within the user's cluster, in the space that HOSVD finds."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Amount, Count, Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor
from multicrit.predictors.biases import Biases
from multicrit.predictors.tastes import Tastes

Rank = Annotated[int, 1, 256]
Clusters = Annotated[int, 1, 100]

_BISECTIONS = 32  # enough to part any two cosines that matter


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

    b is the mean plus the user's and the item's biases. The sums run over the `k` raters v of the item who are in the
    user's cluster and have the highest positive cosine with them, and w = cosine³.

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

    stored = Stored("hosvd", 1, biases="biases_", tastes="tastes_")

    def fit(self, table: Table, seed: int) -> None:
        self.biases_, self.tastes_ = Biases(), Tastes(self.rank, self.layer_rank, self.clusters)
        self.biases_.fit(table, seed)
        self.tastes_.learn(table, self.biases_, seed)

    def update(self, table: Table, change: Change) -> None:
        self.biases_.update(table, change)
        self.tastes_.take_in(table, self.biases_, change)

    def clusters_of(self, table: Table, profiles: Profiles) -> Array:
        """Each profile's cluster, from 0, or -1 for a user with no reviews."""
        return self.tastes_.place(table, self.biases_, profiles)[1]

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
        cluster, reviews = int(crowd.cluster[who]) + 1, int(table.item_count[pair.item[0]])
        likeness = float(cosines[:found].mean()) if found else None
        sentence = f"The criteria start from this user's habits and the item's reviews ({reviews:,})"
        if found:
            sentence += (
                f", and lean toward its closest raters in cluster {cluster} ({found}, mean cosine {likeness:.2f})."
            )
        else:
            sentence += f"; nobody like this user in cluster {cluster} has rated it."
        return Notes([sentence], {"cluster": cluster, "neighbour_count": found, "mean_cosine": likeness})

    def _crowd(self, table: Table, profiles: Profiles) -> Crowd:
        tastes = self.tastes_
        return Crowd(profiles.code, *tastes.place(table, self.biases_, profiles), tastes.directions_, tastes.cluster_)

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
