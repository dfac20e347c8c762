"""Whether an item is as well known as those that a user picks."""

import numpy as np

from multicrit.algorithms.passes import Run
from multicrit.compute import Array, kernel
from multicrit.data.table import Table
from multicrit.parts import Stored
from multicrit.ranking.signals.base import Block, Candidates, Signal
from multicrit.ranking.signals.histories import ALL, Histories

_SCALE = np.float32(-1 / 4)  # for a spread like the other signals', since all are penalised alike


class PopularityAffinity(Block):
    """Some users keep to the hits, and others to the long tail (Oh et al., 2011).

    An item's popularity is the log of its number of reviews, and a user's is the mean over their items. The signal
    falls with the square of the difference.
    """

    stored = Stored("popularity-affinity", 1)

    def signals(self) -> list[Signal]:
        return [Signal("nearness", 0.0, never_negative=True)]

    def learn(self, run: Run, table: Table, seed: int) -> None:
        """It reads the table's live counts."""

    def compute(self, table: Table, histories: Histories, candidates: Candidates, out: Array) -> None:
        _nearness(table.item_count, histories.bounds, histories.item, histories.weights, *candidates[:2], out)


@kernel(fastmath=True)
def _nearness(
    counts: Array, entries: Array, past: Array, weights: Array, pairs: Array, item: Array, out: Array
) -> None:
    for user in range(len(entries) - 1):
        if entries[user] < entries[user + 1]:
            usual = np.float32(0)
            for entry in range(entries[user], entries[user + 1]):
                usual += weights[ALL, entry] * np.log(np.float32(counts[past[entry]] + 1))
            for pair in range(pairs[user], pairs[user + 1]):
                gap = np.log(np.float32(counts[item[pair]] + 1)) - usual
                out[0, pair] = _SCALE * gap * gap
