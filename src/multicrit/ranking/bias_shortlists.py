"""Lists from a large catalogue for HOSVD + ANFIS: the biases pick the items that are worth a search for neighbours."""

import numpy as np

from multicrit.aggregators.anfis import AnfisRules
from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.predictors.biases import Biases
from multicrit.predictors.means import DampedMeans
from multicrit.ranking.base import Ranker, Request
from multicrit.ranking.popularity import most_promising, shortlists

_SMALL_CATALOGUE = 2_000  # up to this many allowed items, all are scored


class BiasRanker(Ranker):
    """Scores only each user's n + `spare` unseen items with the best biases. Neighbours seldom lift an item further."""

    def __init__(self, biases: Biases, rules: AnfisRules | None, fallback: DampedMeans, spare: int) -> None:
        self.biases, self.rules, self.fallback, self.spare = biases, rules, fallback, spare

    def shortlist_size(self, request: Request) -> int | None:
        size = request.n + self.spare
        return size if len(request.candidates) > max(_SMALL_CATALOGUE, size) else None

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        size, items, rows = request.n + self.spare, request.candidates, profiles.rows
        own = np.eye(len(table.scales))[0]
        tilt = 0 * own if request.tilt is None else np.append(0, request.tilt * table.span[0] / table.span[1:])
        slopes = self.rules.mean_slopes() if self.rules else own
        chosen = most_promising((self.biases.item_ @ (slopes + tilt))[items], rows, size, request)
        if (new := rows.stop == rows.start).any():  # these are predicted by the fallback, so it must choose for them
            promise = self.fallback.predict(table, table.pairs(np.full(len(items), -1), items)).values @ (own + tilt)
            chosen[new] = most_promising(promise, rows.pick(new), size, request)
        return shortlists(profiles, chosen)
