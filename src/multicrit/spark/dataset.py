"""Reviews on a cluster, as the parts of a model see them."""

from typing import Any

import numpy as np

from multicrit.algorithms.holdout import Dataset, HeldOut, Holdout
from multicrit.algorithms.passes import ITEMS, USERS, assemble
from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.item_features import ItemFeatures
from multicrit.data.scales import Scale
from multicrit.data.table import Rows, Table, packed_rows
from multicrit.spark.blocks import Blocks


class ClusterDataset(Dataset):
    """Its table has the counts, the clock and the items' features. With `keeps_picks`, it knows who reviewed what."""

    most_folds = 2  # so that the driver never gets all the ratings, however few they are

    def __init__(self, blocks: Blocks, scales: tuple[Scale, ...], keeps_picks: bool) -> None:
        self._blocks, self._keeps_picks = blocks, keeps_picks
        users, items = blocks.of_each(lambda side, _, rows: _census(side, rows, keeps_picks), USERS, ITEMS)
        user_count, item_count = (
            assemble(size, blocks.slices, (((counts,), ()) for counts, _ in found))[0][0]
            for size, found in zip(blocks.sizes, (users, items), strict=True)
        )
        clock = ReviewClock.joined([clock for _, clock in items])
        super().__init__(Table.of_counts(user_count, item_count, scales, clock=clock), blocks.run)
        self._picks = np.empty(user_count.sum() * keeps_picks, np.int32)
        stop = np.cumsum(user_count)
        for block, (counts, picks) in zip(blocks.slices, users, strict=True) if keeps_picks else ():
            self._picks[np.arange(len(picks)) + np.repeat(stop[block] - np.cumsum(counts), counts)] = picks

    def with_features(self, features: ItemFeatures) -> ClusterDataset:
        self.table.features = features
        return self

    def held_out(self, holdout: Holdout) -> HeldOut:
        (pieces,) = self._blocks.of_each(lambda _, codes, rows: holdout.of_users(rows, codes)[1], USERS)
        held = HeldOut(*map(np.concatenate, zip(*pieces, strict=True)))
        return held.take(np.argsort(held.user, kind="stable"))

    def split(self, holdout: Holdout) -> tuple[Dataset, HeldOut]:
        blocks = self._blocks.changed(lambda side, codes, rows: _not_hidden(holdout, side, codes, rows))
        rest = ClusterDataset(blocks, self.table.scales, self._keeps_picks)
        return rest.with_features(self.table.features), self.held_out(holdout)

    def with_picks(self) -> Table:
        """Apart from `table`, since steps may take that along to every task."""
        own = self.table
        table = Table.of_counts(own.user_count, own.item_count, own.scales, self._picks, own.clock())
        table.features = own.features
        return table


def _census(side: int, rows: Rows, with_picks: bool) -> tuple[Array, Any]:
    """Each row's number of reviews; and the users' items, the latest last, or the clock of the items' reviews."""
    counts, (row, position) = rows.stop - rows.start, rows.entries()
    time = rows.time[position]
    if side == ITEMS:
        return counts, ReviewClock.of(time)
    if with_picks and not np.isnan(time).all():
        position = position[np.lexsort((np.nan_to_num(time, nan=-np.inf), row))]
    return counts, rows.other[position] if with_picks else None


def _not_hidden(holdout: Holdout, side: int, codes: Array, rows: Rows) -> Rows:
    row, position = rows.entries()
    pair = codes[row], rows.other[position]
    kept = ~holdout.hides(holdout.key(pair[side], pair[1 - side], rows.time[position]))
    return packed_rows(np.bincount(row[kept], minlength=len(codes)), *(pool[position[kept]] for pool in rows[2:]))
