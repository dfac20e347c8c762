"""What a block of signals must do, and the retrieval that two of them share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.accumulator import Accumulator, accumulator, as_int, keep_largest
from multicrit.compute import Array, kernel
from multicrit.data.table import Table
from multicrit.parts import InPasses
from multicrit.ranking.signals.histories import Histories

MORE_RETRIEVED = 20, 60  # than are predicted; if dated, what is rising lies further down the retrievers' lists


class Signal(NamedTuple):
    """One input of the Poisson ranker, with the weights that it has until the data say otherwise."""

    name: str
    usual: float
    usual_for_newcomers: float = 0.0
    never_negative: bool = False  # for evidence that cannot count against an item, however rare it was in training


class Candidates(NamedTuple):
    """User u has the pairs `bounds[u]:bounds[u + 1]`. No item stands twice for a user."""

    bounds: Array  # int64 (users + 1,)
    item: Array  # int32 (pairs,)
    share: Array  # float32 (pairs,): the item's smoothed share of all reviews


class Search(NamedTuple):
    """What to retrieve."""

    size: int  # a retriever gives this many items for each user, or a small multiple
    allowed: Array  # bool (items,)
    include_seen: bool


@dataclass(eq=False)
class Block(InPasses):
    """Some signals of whether a user will pick an item. With `dated`, histories say which reviews are the latest.

    Besides its passes, a block may read `table.picks`.
    """

    dated: bool = False

    def signals(self) -> list[Signal]:
        raise NotImplementedError

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        """Write the signals to `out`, float32 (signals, pairs), which starts as zeros."""
        raise NotImplementedError

    def retrieve(self, table: Table, histories: Histories, search: Search) -> Array | None:
        """The items that this block finds most promising: int32 (users, places), padded with -1."""
        return None


def strongest_targets(histories: Histories, sources: Array, targets: Array, strength: Array, search: Search) -> Array:
    """Each user's items with the highest Σ weight(entry) × strength(the entry's source, item).

    `sources` (entries, slots) gives each entry's rows of `targets` and `strength`.
    """
    found = np.full((len(histories.user), search.size), -1, np.int32)
    sums = accumulator("items", len(search.allowed))
    _strongest_targets(histories, sources, targets, strength, search.allowed, search.include_seen, found, sums)
    return found


@kernel
def _strongest_targets(
    histories: Histories,
    sources: Array,
    targets: Array,
    strength: Array,
    allowed: Array,
    include_seen: bool,
    found: Array,
    sums: Accumulator,
) -> None:
    totals, codes, keys = sums
    for user in range(len(found)):
        count, first, last = np.uint64(0), histories.bounds[user], histories.bounds[user + 1]
        for entry in range(first, last):
            weight = histories.weights[0, entry] + histories.weights[-1, entry]
            for slot in range(sources.shape[1]):
                source = np.uint32(sources[entry, slot])
                for link in range(targets.shape[1]):
                    code, amount = targets[source, link], weight * strength[source, link]
                    if amount == 0:  # the rest of the row is unused
                        break
                    codes[count] = code
                    count += np.uint64(totals[code] == 0)
                    totals[code] += amount
        for entry in range(first, first if include_seen else last):
            totals[histories.item[entry]] = 0
        for at in range(count):
            keys[at], totals[codes[at]] = totals[codes[at]] * allowed[codes[at]], 0
        places = found.shape[1] * min(last - first + 3, 10) // 10  # a short history says too little to fill them all
        for at in range(keep_largest(codes, keys, as_int(count), places)):
            found[user, at] = codes[at]
