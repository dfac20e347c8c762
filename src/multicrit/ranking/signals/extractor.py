"""The blocks together: one set of candidates from all their retrievers, and one matrix of signals."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from multicrit.algorithms.accumulator import accumulator
from multicrit.algorithms.passes import Run
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Profiles, Table
from multicrit.parts import InPasses, Stored
from multicrit.ranking.signals.affinity import PopularityAffinity
from multicrit.ranking.signals.attributes import AttributeLifts
from multicrit.ranking.signals.base import Block, Candidates, Search, Signal
from multicrit.ranking.signals.histories import Histories
from multicrit.ranking.signals.item_knn import ItemKnn
from multicrit.ranking.signals.popularity import Popularity
from multicrit.ranking.signals.spectral import SpectralEmbedding
from multicrit.ranking.signals.user_knn import UserKnn

_POPULAR = 2  # times the search's size
_FOR_NEWCOMERS = 2  # times as many again


@dataclass(eq=False)
class SignalExtractor(InPasses):
    """`like` is the lowest liked rating. A block is None where the data give it nothing to learn from."""

    like: float
    dated: bool

    left_out: ClassVar[tuple[type[Block], ...]] = ()  # for ablations
    stored = Stored(
        "signal-extractor",
        1,
        popularity="popularity_",
        affinity="affinity_",
        item_knn="item_knn_",
        user_knn="user_knn_",
        spectral="spectral_",
        attributes="attributes_",
    )

    def learn(self, run: Run, table: Table, seed: int) -> None:
        def made[B: Block](kind: type[B], useful: bool = True) -> B | None:
            return kind(self.dated) if useful and kind not in self.left_out else None

        self.popularity_ = Popularity(self.dated)
        self.affinity_, self.item_knn_, self.spectral_ = (
            made(PopularityAffinity),
            made(ItemKnn),
            made(SpectralEmbedding),
        )
        self.user_knn_ = made(UserKnn, table.holds_reviews)
        self.attributes_ = made(AttributeLifts, table.features.n_values > 1)
        for block in self.blocks():
            block.learn(run, table, seed)

    def update(self, table: Table, change: Change) -> None:
        for block in self.blocks():
            block.update(table, change)

    def blocks(self) -> list[Block]:
        """Popularity, and then those that depend on the user's history."""
        blocks = self.popularity_, self.affinity_, self.item_knn_, self.user_knn_, self.spectral_, self.attributes_
        return [block for block in blocks if block]

    def signals(self) -> list[Signal]:
        return [signal for block in self.blocks() for signal in block.signals()]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each block's signals stand among all."""
        ends = np.cumsum([len(block.signals()) for block in self.blocks()]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def histories(self, table: Table, profiles: Profiles) -> Histories:
        return Histories.of(table, profiles, self.like, self.dated)

    def retrieve(self, table: Table, histories: Histories, search: Search) -> tuple[Array, Array]:
        """Bounds and items, as in `Candidates`: what any block retrieves, and some more that are popular."""
        lists = [found for block in self.blocks() if (found := block.retrieve(table, histories, search)) is not None]
        retrieved = np.concatenate(lists or [np.zeros((len(histories.user), 0), np.int32)], axis=1)
        longest = int((histories.bounds[1:] - histories.bounds[:-1]).max(initial=0))
        more = _POPULAR * search.size
        popular = self.popularity_.most_popular(table, search.allowed, _FOR_NEWCOMERS * more + longest)
        bounds = np.zeros(len(retrieved) + 1, np.int64)
        item = np.empty(len(retrieved) * (retrieved.shape[1] + _FOR_NEWCOMERS * more), np.int32)
        taken = accumulator("items", table.n_items).totals
        _merge(histories, search.include_seen, retrieved, popular, more, bounds, item, taken)
        return bounds, item[: bounds[-1]]

    def extract(self, table: Table, histories: Histories, bounds: Array, item: Array) -> Array:
        """The signals, float32 (signals, pairs), of user u with the items `item[bounds[u]:bounds[u + 1]]`."""
        candidates = Candidates(bounds, item, self.popularity_.share(table, item))
        signals = np.zeros((self.spans[-1].stop, len(item)), np.float32)
        for block, span in zip(self.blocks(), self.spans, strict=True) if len(item) else ():
            block.compute(table, histories, candidates, signals[span])
        return signals


@kernel
def _merge(
    histories: Histories,
    include_seen: bool,
    retrieved: Array,
    popular: Array,
    size: int,
    bounds: Array,
    item: Array,
    taken: Array,
) -> None:
    """`taken` is scratch by item, zero before and after."""
    end = 0
    for user in range(len(retrieved)):
        first, last = histories.bounds[user], histories.bounds[user + 1]
        for entry in range(first, first if include_seen else last):
            taken[histories.item[entry]] = 1
        for place in range(retrieved.shape[1]):
            code = retrieved[user, place]
            if code >= 0 and not taken[code]:
                taken[code], item[end] = 1, code
                end += 1
        left = size if first < last else _FOR_NEWCOMERS * size
        for place in range(len(popular)):
            if not left:
                break
            if not taken[popular[place]]:
                item[end] = popular[place]
                end += 1
                left -= 1
        bounds[user + 1] = end
        for pair in range(bounds[user], end):
            taken[item[pair]] = 0
        for entry in range(first, last):
            taken[histories.item[entry]] = 0
