"""Lists that are the same for everyone, but for what each has seen."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Rows, Table
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker, Request, weighted_shift


class PopularityRanker(Ranker):
    """Scores by the number of reviews. Weights scale that by 1 + the share of the scale by which they move the item."""

    def ranked_by(self) -> str:
        return "the item's number of reviews"

    def shortlist_size(self, request: Request) -> int | None:
        return None if request.by_rating or request.tilt is not None else 4 * request.n + 16

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        allowed = np.flatnonzero(request.allowed).astype(np.int32)
        ranked = allowed[np.argsort((request.text_order - (table.item_count << 32))[allowed])]
        depth = request.n + (profiles.rows.stop - profiles.rows.start).max(initial=0)
        chosen = first_unseen(ranked[:depth], profiles.rows, request.n, table.n_items)
        who, place = np.nonzero(chosen >= 0)
        return Pairs(profiles, who.astype(np.int32), chosen[who, place]), place

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        if request.by_rating:
            return super().score(table, pairs, estimate, request, prior)
        return table.item_count[pairs.item] * (1 + weighted_shift(table, estimate, request) / table.span[0])


def first_unseen(ranked: Array, rows: Rows, size: int, n_items: int) -> Array:
    """For each row, the first `size` of the items `ranked` that it lacks, (rows, size); -1 where they run out."""
    place_of = np.full(n_items, len(ranked))
    place_of[ranked] = np.arange(len(ranked))
    who, position = rows.entries()
    unseen = np.ones((len(rows.start), len(ranked) + 1), bool)
    unseen[who, place_of[rows.other[position]]] = False
    chosen = np.full((len(unseen), size), -1, np.int32)
    for row, mask in zip(chosen, unseen[:, :-1], strict=True):
        first = ranked[mask][:size]
        row[: len(first)] = first
    return chosen
