"""How each user and item uses the rating scale: which levels, how widely, and how the criteria go with the overall."""

from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Change, Pairs, Rows, Table
from multicrit.parts import Part

_DAMPING = 3.0
_LEVEL_DAMPING = 8.0
_MEASURES = 3


class Profile(NamedTuple):
    """Habits, with a column for each user or item."""

    features: Array  # (features, rows)
    hints: Array  # (2, levels, rows): the log of how often each level is used against the usual; overall, and criteria


class Habits(Part):
    """Tallies of levels. A user's are counted when asked for and an item's are kept, so both are always exact."""

    per_item = ("item_tallies_",)

    def count(self, table: Table, levels: Array) -> None:
        """Fit, on these levels of the overall's scale."""
        self.levels_ = levels
        pieces = in_parallel(lambda *ends: self._tally(table, table.by_item.pick(slice(*ends))), table.n_items, 4096)
        self.item_tallies_ = np.concatenate(pieces)
        totals = self.item_tallies_.sum(axis=0)
        totals[: 2 * len(levels)] += 0.5
        self.usual_ = totals / self._counts(totals)

    def update(self, table: Table, change: Change) -> None:
        start, values = np.arange(len(change.item)), (change.before, change.after)
        before, after = (
            self._tally(table, Rows(start, start + 1, change.item, one, change.time_after)) for one in values
        )
        np.add.at(self.item_tallies_, change.item, after - before)
        self.item_tallies_[change.items[table.item_count[change.items] == 0]] = 0

    def of_pairs(self, table: Table, pairs: Pairs, items: Array, place: Array) -> tuple[Profile, Profile]:
        """The habits of each pair's user, and of its item, which is `items[place]`."""
        tallies = self._tally(table, pairs.profiles.rows), self.item_tallies_[items] * (items >= 0)[:, None]
        features, hints = self._profile(table, np.concatenate(tallies).T)
        user, item = (Profile(features.take(at, -1), hints.take(at, -1)) for at in (pairs.who, len(tallies[0]) + place))
        return user, item

    def _tally(self, table: Table, rows: Rows) -> Array:
        return _tally(rows, table.low, table.span, (self.levels_ - table.low[0]) / table.span[0])

    def _counts(self, tallies: Array) -> Array:
        """How many reviews each tally is over."""
        levels = len(self.levels_)
        return np.repeat(
            [tallies[:levels].sum(0), tallies[levels : 2 * levels].sum(0)], [levels, levels + _MEASURES], 0
        )

    def _profile(self, table: Table, tallies: Array) -> Profile:
        levels, usual, counts = len(self.levels_), self.usual_[:, None], self._counts(tallies)
        means = (tallies + _DAMPING * usual) / (counts + _DAMPING)
        odds = (tallies[: 2 * levels] / usual[: 2 * levels] + _LEVEL_DAMPING) / (counts[: 2 * levels] + _LEVEL_DAMPING)
        shares, values = means[: 2 * levels].reshape(2, levels, -1), (self.levels_ - table.low[0]) / table.span[0]
        mean = values @ shares
        spread = np.sqrt(np.maximum(values**2 @ shares - mean**2, 0))
        evidence = np.log1p(counts[:1]), _DAMPING / (counts[:1] + _DAMPING)
        features = np.concatenate([*evidence, mean, spread, shares[:, 0], shares[:, -1], means[2 * levels :]])
        return Profile(features, np.log(odds).reshape(2, levels, -1))


@kernel
def _tally(rows: Rows, low: Array, span: Array, levels: Array) -> Array:
    """For each row: how often each level is the overall rating, how often it is a review's criteria, and three sums.

    They are of the range of a review's criteria, whether that is 0, and the distance of the overall from their mean.
    Every rating is brought to 0…1, like `levels`, and shared between the two levels around it.
    """
    count = len(levels)
    tallies = np.zeros((len(rows.start), 2 * count + _MEASURES))
    for row in range(len(tallies)):
        for position in range(rows.start[row], rows.stop[row]):
            given = 0
            for column in range(1, len(low)):
                given += not np.isnan(rows.values[position, column])
            overall, mean, lowest, highest = np.nan, 0.0, 1.0, 0.0
            for column in range(len(low)):
                rating = min(max((rows.values[position, column] - low[column]) / span[column], 0.0), 1.0)
                if np.isnan(rows.values[position, column]):
                    continue
                weight, level = 1 / given if column else 1.0, 0
                for edge in range(1, count - 1):
                    level += rating >= levels[edge]
                upper = min(level + 1, count - 1)
                share = (rating - levels[level]) / max(levels[upper] - levels[level], 1e-12)
                tallies[row, level + count * (column > 0)] += weight * (1 - share)
                tallies[row, upper + count * (column > 0)] += weight * share
                if column:
                    mean, lowest, highest = mean + weight * rating, min(lowest, rating), max(highest, rating)
                else:
                    overall = rating
            if given:
                tallies[row, 2 * count] += highest - lowest
                tallies[row, 2 * count + 1] += highest == lowest
                tallies[row, 2 * count + 2] += 0 if np.isnan(overall) else abs(overall - mean)
    return tallies
