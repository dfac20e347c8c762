"""Lists that are the same for everyone, but for what each has seen."""

import numpy as np

from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Profiles, Rows, Table
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker, Request, weighted_shift


class PopularityRanker(Ranker):
    """Scores by the number of reviews. Weights scale that by 1 + the share of the scale by which they move the item."""

    def popularity(self, table: Table) -> Array:
        """Each item's score before any weights."""
        return table.item_count

    def ranked_by(self) -> str:
        return "the item's number of reviews"

    def shortlist_size(self, request: Request) -> int | None:
        if request.by_rating or request.tilt is not None:
            return None
        return request.n if request.minimum is None and not request.caps else 4 * request.n

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        promise = self.popularity(table)[request.candidates].astype(np.float32)  # as lists compare scores
        chosen = most_promising(promise, profiles.rows, self.shortlist_size(request) or 0, request)
        return shortlists(profiles, chosen)

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        if request.by_rating:
            return super().score(table, pairs, estimate, request, prior)
        return self.popularity(table)[pairs.item] * (1 + weighted_shift(table, estimate, request) / table.span[0])


def most_promising(promise: Array, rows: Rows, size: int, request: Request) -> Array:
    """For each row, the `size` unseen candidates with the highest `promise`: (rows, size), -1 where they run out."""
    start = np.array(rows.start)
    stop = start if request.include_seen else np.array(rows.stop)
    depth = size + (stop - start).max(initial=0)
    ranked = request.candidates[top_k(promise, request.text_order[request.candidates], depth)]
    return _first_unseen(ranked, start, stop, rows.other, size)


def shortlists(profiles: Profiles, chosen: Array) -> tuple[Pairs, Array]:
    """What `retrieve` returns, from a row of items for each profile: the pairs, and each one's place in its row."""
    who, place = np.nonzero(chosen >= 0)
    return Pairs(profiles, who.astype(np.int32), chosen[who, place]), place


@kernel
def _first_unseen(ranked: Array, start: Array, stop: Array, seen: Array, size: int) -> Array:
    chosen = np.full((len(start), size), -1, np.int32)
    for row in range(len(start)):
        own, found = seen[start[row] : stop[row]], 0
        for item in ranked:
            if found == size:
                break
            at = np.searchsorted(own, item)
            if at == len(own) or own[at] != item:
                chosen[row, found] = item
                found += 1
    return chosen
