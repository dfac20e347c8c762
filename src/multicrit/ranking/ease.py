"""Lists from a linear item-to-item model of who reviewed what."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
lazy from scipy import linalg, sparse

from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.errors import MulticritError
from multicrit.parts import Stored
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Request, weighted_shift
from multicrit.ranking.popularity import PopularityRanker, most_promising, shortlists

MOST_ITEMS = 15_000  # with reviews; their weights then take 900 MB


@dataclass(eq=False)
class EaseRanker(PopularityRanker):
    """EASE (Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019).

    With X marking each user's reviews and P = (XᵀX + regularisation · I)⁻¹, B[i, j] = −P[i, j] / P[j, j] off the
    diagonal, and a user's scores are their row of X times B. So a history or a new review counts at once, while B
    stays until the next fit. A user with no item that B knows gets the most reviewed ones.
    """

    regularisation: Annotated[float, 1, 1e9] = 500.0

    stored = Stored("ease-ranker", 1, place="place_", weights="weights_")
    per_item = ("place_",)  # in the weights, whose row and column 0 are zeros, for items that had no review

    def fit(self, table: Table, seed: int) -> None:
        reviewed = table.item_count > 0
        if (size := int(reviewed.sum())) > MOST_ITEMS:
            raise MulticritError(
                f"ease keeps a weight for each pair of items, so it holds at most {MOST_ITEMS:,} items with reviews, "
                f"and these are {size:,}. Use auto, or leave out the least reviewed items."
            )
        self.place_ = (np.cumsum(reviewed) * reviewed).astype(np.int32)
        user, item, _ = table.reviews()
        marks = sparse.csr_array((np.ones(len(user), np.float32), (user, self.place_[item])), (table.n_users, size + 1))
        gram = (marks.T @ marks).toarray(order="C")
        gram[np.diag_indices_from(gram)] += self.regularisation
        self.weights_ = linalg.inv(gram, overwrite_a=True, assume_a="pos")
        self.weights_ /= -self.weights_.diagonal()
        np.fill_diagonal(self.weights_, 0)

    def ranked_by(self) -> str:
        return "how often the item is reviewed together with the user's"

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        size = self.shortlist_size(request) or 0
        chosen = np.empty((len(profiles.code), size), np.int32)
        for at, scores in enumerate(self._scores(table, profiles)):
            chosen[at] = most_promising(
                scores[request.candidates], profiles.rows.pick(slice(at, at + 1)), size, request
            )
        return shortlists(profiles, chosen)

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        if request.by_rating:
            return super().score(table, pairs, estimate, request, prior)
        score = np.empty(len(pairs.item))
        for (first, last), scores in zip(pairwise(pairs.bounds()), self._scores(table, pairs.profiles), strict=True):
            score[first:last] = scores[pairs.item[first:last]]
        return score + np.abs(score) * weighted_shift(table, estimate, request) / table.span[0]

    def _scores(self, table: Table, profiles: Profiles) -> Iterator[Array]:
        """Each profile's score for every item."""
        for start, stop in zip(profiles.rows.start, profiles.rows.stop, strict=True):
            places = self.place_[profiles.rows.other[start:stop]]
            scores = self.weights_[places].sum(axis=0)[self.place_] if places.any() else self.popularity(table)
            yield scores.astype(np.float32)
