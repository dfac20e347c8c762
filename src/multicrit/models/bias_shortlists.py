"""Lists from a large catalogue for HOSVD + ANFIS: the biases pick the items that are worth a search for neighbours."""

from dataclasses import dataclass, field

import numpy as np

from multicrit.aggregators.anfis import AnfisRules
from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.models.method import stranger
from multicrit.models.pipeline import TwoStep
from multicrit.parts import Count, Stored
from multicrit.predictors.hosvd import Hosvd
from multicrit.ranking.base import Ranker, Request
from multicrit.ranking.popularity import first_unseen

_SMALL_CATALOGUE = 2_000  # up to this many allowed items, all are scored


@dataclass(eq=False)
class BiasShortlists(TwoStep, Ranker):
    """Scores only each user's n + `spare` unseen items with the best biases. Neighbours seldom lift an item further."""

    predictor: Hosvd
    aggregator: AnfisRules | None = field(default_factory=AnfisRules)
    spare: Count | None = 100

    stored = Stored("bias-shortlists", 1, fallback="fallback_")

    @property
    def ranker(self) -> Ranker:
        return self

    def shortlist_size(self, request: Request) -> int | None:
        if self.spare is None or np.count_nonzero(request.allowed) <= max(_SMALL_CATALOGUE, request.n + self.spare):
            return None
        return request.n + self.spare

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        size, items = request.n + (self.spare or 0), np.flatnonzero(request.allowed).astype(np.int32)
        own = np.eye(len(table.scales))[0]
        tilt = 0 * own if request.tilt is None else np.append(0, request.tilt * table.span[0] / table.span[1:])
        slopes = self.aggregator.mean_slopes() if self.aggregator else own
        promise = (self.predictor.biases_.item_ @ (slopes + tilt))[items]
        counts = profiles.rows.stop - profiles.rows.start
        chosen = first_unseen(_best(items, promise, size + counts.max(initial=0)), profiles.rows, size, table.n_items)
        if not counts.all():  # users with no reviews are predicted by the fallback, so it must choose for them
            promise = self.fallback_.predict(table, stranger(table, items)) @ (own + tilt)
            chosen[counts == 0] = _best(items, promise, size)
        who, place = np.nonzero(chosen >= 0)
        return Pairs(profiles, who.astype(np.int32), chosen[who, place]), place


def _best(items: Array, promise: Array, count: int) -> Array:
    """The `count` most promising items, best first. Ties go to the lower code, whatever the count."""
    cut = max(len(items) - count, 0)
    good = np.flatnonzero(promise >= np.partition(promise, cut)[cut])
    return items[good[np.argsort(-promise[good], kind="stable")[:count]]]
