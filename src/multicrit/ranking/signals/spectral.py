"""How well an item suits a user's taste, in an embedding of who reviewed what."""

import numpy as np

from multicrit.algorithms.passes import Run
from multicrit.algorithms.subspace import subspace_iteration
from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Change, Rows, Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Signal
from multicrit.ranking.signals.histories import Histories

BROAD, FINE = 16, 64
WIDTH = BROAD + FINE
DAMPING = 10.0  # or the leading axes would each describe one small closed circle of users
LEAST_FIRMNESS = 0.05  # added to every item's, so that a new one counts too
_ROUNDS, _OVERSAMPLING = 6, 16
_MOST_REVIEWS = 20_000_000  # beyond which a sample of the users is read
_FEW_RATERS = 4  # with so few left, an item's place would tell of one who has gone
_FOLDED_RATERS, _FOLDED_REVIEWS = 32, 64  # the most that are read of an item's raters, and of each one's reviews


class SpectralEmbedding(Block):
    """The leading eigenvectors of the normalised graph of users and items, as in GF-CF (Shen et al., 2021).

    With X the 0/1 matrix of users × items and D the damped counts, the axes are those of NᵀN for
    N = D_user^-½ X D_item^-½, after the one that only says how popular an item is. An item's row holds two unit
    vectors, over the first 16 axes and over the first 64. A user's taste is the sum of their items' rows; in the fine
    half each counts by its firmness, which is how far the axes place it from the origin. The signals are cosines.
    """

    stored = Stored("spectral-embedding", 1, embedding="embedding_", firmness="firmness_")
    per_item = ("embedding_", "firmness_")

    def signals(self) -> list[Signal]:
        return [Signal("broad", 0.6), Signal("fine", 1.3), *[Signal("latest", 0.0)] * self.dated]

    def learn(self, run: Run, table: Table, seed: int) -> None:
        users = np.flatnonzero(table.user_count > 1)
        raters = table.picks.pick(users[:: table.user_count[users].sum() // _MOST_REVIEWS + 1])
        counts = np.bincount(raters.other[raters.entries()[1]], minlength=table.n_items)
        scale = ((counts + DAMPING) ** -0.5).astype(np.float32)[:, None]
        popularity = (counts[:, None] * scale / (np.linalg.norm(counts * scale[:, 0]) or 1)).astype(np.float32)

        def multiply(vectors: Array) -> Array:
            product = _gram_times(raters, (vectors - popularity * (popularity.T @ vectors)) * scale)
            product *= scale
            product -= popularity * (popularity.T @ product)
            return product

        random = np.random.default_rng(seed)
        values, axes = subspace_iteration(
            multiply, table.n_items, FINE, random, rounds=_ROUNDS, oversampling=_OVERSAMPLING, dtype=np.float32
        )
        points = np.zeros((table.n_items, FINE), np.float32)
        points[:, : len(values)] = axes * (values * (values > 1e-6)) ** 0.25 * (counts > 0)[:, None]
        firmness = np.linalg.norm(points, axis=1) * scale[:, 0]
        self.embedding_ = _unit_halves(np.hstack([points[:, :BROAD], points]))
        self.firmness_ = firmness / (firmness.sum() / max(np.count_nonzero(counts), 1) or np.float32(1))

    def update(self, table: Table, change: Change) -> None:
        """An item that the fit could not place is put at the mean taste of its raters. A fitted place is better."""
        lost = change.item[np.isnan(change.after).all(axis=1)]
        self.firmness_[lost[table.item_count[lost] <= _FEW_RATERS]] = 0
        items = change.items[self.firmness_[change.items] == 0]
        if len(items):
            self.embedding_[items] = 0
            folded = in_parallel(lambda first, last: self._mean_tastes(table, items[first:last]), len(items), 64)
            self.embedding_[items] = np.concatenate(folded)

    def _mean_tastes(self, table: Table, items: Array) -> Array:
        row, position = _first(table.by_item.pick(items), _FOLDED_RATERS).entries()
        raters = _first(table.by_user.pick(table.by_item.other[position]), _FOLDED_REVIEWS)
        rater, position = raters.entries()
        shares = 1 / (raters.stop - raters.start + DAMPING)
        tastes = np.zeros((len(items), WIDTH), np.float32)
        owners, starts = np.unique(row[rater], return_index=True)
        tastes[owners] = np.add.reduceat(self.embedding_[raters.other[position]] * shares[rater, None], starts)
        return _unit_halves(tastes)

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        _cosines(self.embedding_, self.firmness_, histories, candidates, out, np.empty(WIDTH, np.float32))
        out[2:] -= out[1]

    def similarity(self, item: int) -> Array:
        """Every item's cosine with this one, over both halves."""
        return self.embedding_ @ self.embedding_[item] / 2


def _first(rows: Rows, most: int) -> Rows:
    return rows._replace(stop=np.minimum(rows.stop, rows.start + most))


def _unit_halves(embedding: Array) -> Array:
    for half in (embedding[:, :BROAD], embedding[:, BROAD:]):
        half /= np.sqrt(np.einsum("ij,ij->i", half, half) + np.float32(1e-20))[:, None]
    return embedding


def _gram_times(by_user: Rows, vectors: Array) -> Array:
    """Xᵀ D_user⁻¹ X vectors, in a few ranges of users since each needs a result of its own."""

    def part(first: int, last: int) -> Array:
        result = np.zeros_like(vectors)
        _add_gram_times(by_user.pick(slice(first, last)), vectors, result, np.empty(vectors.shape[1], np.float32))
        return result

    users = len(by_user.start)
    return sum(in_parallel(part, users, max(20_000, users // 4 + 1)), np.zeros_like(vectors))


@kernel(fastmath=True)
def _add_gram_times(by_user: Rows, vectors: Array, result: Array, total: Array) -> None:
    for user in range(len(by_user.start)):
        for axis in range(len(total)):
            total[axis] = 0
        for position in range(by_user.start[user], by_user.stop[user]):
            item = np.uint32(by_user.other[position])
            for axis in range(len(total)):
                total[axis] += vectors[item, axis]
        share = np.float32(1 / (by_user.stop[user] - by_user.start[user] + DAMPING))
        for position in range(by_user.start[user], by_user.stop[user]):
            item = np.uint32(by_user.other[position])
            for axis in range(len(total)):
                result[item, axis] += share * total[axis]


@kernel(fastmath=True)
def _cosines(
    embedding: Array, firmness: Array, histories: Histories, candidates: Candidates, out: Array, taste: Array
) -> None:
    """The broad cosine with the whole history, and then the fine one for each of its rows of weights."""
    for user in range(len(histories.user)):
        for signal in range(len(out) if histories.bounds[user] < histories.bounds[user + 1] else 0):
            first, last = (np.uint64(BROAD), np.uint64(WIDTH)) if signal else (np.uint64(0), np.uint64(BROAD))
            for axis in range(first, last):
                taste[axis] = 0
            for entry in range(histories.bounds[user], histories.bounds[user + 1]):
                item, weight = np.uint32(histories.item[entry]), histories.weights[max(signal - 1, 0), entry]
                if signal:
                    weight *= firmness[item] + np.float32(LEAST_FIRMNESS)
                for axis in range(first, last):
                    taste[axis] += weight * embedding[item, axis]
            square = np.float32(1e-20)
            for axis in range(first, last):
                square += taste[axis] * taste[axis]
            scale = np.float32(1) / np.sqrt(square)
            for pair in range(candidates.bounds[user], candidates.bounds[user + 1]):
                item, dot = np.uint32(candidates.item[pair]), np.float32(0)
                if signal:  # fixed bounds let the compiler unroll
                    for axis in range(BROAD, WIDTH):
                        dot += taste[axis] * embedding[item, axis]
                else:
                    for axis in range(BROAD):
                        dot += taste[axis] * embedding[item, axis]
                out[signal, pair] = dot * scale
