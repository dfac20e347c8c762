"""Rating histograms: which levels of the scale each user and item uses, and how the criteria go with the overall."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from multicrit.algorithms.passes import ITEMS, USERS, Run, each_row
from multicrit.algorithms.staleness import items_due
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Rows, Table, rows_of
from multicrit.parts import InPasses, Stored

FEATURES = 13  # of a summary; the rest are logit offsets
_DAMPING = 3.0
_LEVEL_DAMPING = 8.0
_MEASURES = 3


@dataclass(eq=False)
class RatingHistograms(InPasses):
    """Two histograms over the `levels` (from 0 to 1): of a row's overall ratings, and of its criteria.

    A summary has their sizes, means, spreads and shares at each end, and three measures of the criteria, all against
    the site's. Then come the logs of how often each level is used against the usual. That of no reviews is zeros.
    """

    levels: tuple[float, ...]

    per_user = ("user_",)
    per_item = ("item_", "item_changes_")
    stored = Stored("rating-histograms", 1, usual="usual_", user="user_", item="item_", item_changes="item_changes_")

    def learn(self, run: Run, table: Table, seed: int) -> None:
        levels = np.array(self.levels)
        tallies = each_row(run, ITEMS, partial(_tallies, table.low, table.span, levels))
        totals = tallies.sum(axis=0)
        totals[: 2 * len(levels)] += 0.5
        self.usual_ = totals / _counts(totals, len(levels))
        self.item_, self.item_changes_ = _described(tallies, levels, self.usual_), np.zeros(table.n_items, np.int32)
        self.user_ = each_row(run, USERS, partial(_summaries, table.low, table.span, levels, self.usual_))

    def _summarise(self, table: Table, rows: Rows) -> Array:
        return _summaries(table.low, table.span, np.array(self.levels), self.usual_, rows)

    def update(self, table: Table, change: Change) -> None:
        self.user_[change.users] = self._summarise(table, table.by_user.pick(change.users))
        if len(due := items_due(self.item_changes_, table, change)):
            self.item_[due] = self._summarise(table, table.by_item.pick(due))

    def of_pairs(self, table: Table, pairs: Pairs) -> tuple[Array, Array]:
        """The summaries of each pair's user and of its item."""
        code, rows, stored = pairs.profiles
        users = rows_of(self.user_, code) if stored else self._summarise(table, rows)
        return users.take(pairs.who, axis=0), rows_of(self.item_, pairs.item)


def _summaries(low: Array, span: Array, levels: Array, usual: Array, rows: Rows) -> Array:
    return _described(_tallies(low, span, levels, rows), levels, usual)


def _tallies(low: Array, span: Array, levels: Array, rows: Rows) -> Array:
    return _tally(rows.start, rows.stop, rows.values, low, span, levels)


def _counts(tallies: Array, levels: int) -> Array:
    """How many reviews each tally (tallies, ...) is over."""
    return np.repeat([tallies[:levels].sum(0), tallies[levels : 2 * levels].sum(0)], [levels, levels + _MEASURES], 0)


def _described(tallies: Array, levels: Array, usual: Array) -> Array:
    """The summaries of these tallies, less that of none."""
    tallies, usual, both = np.hstack([np.zeros((len(usual), 1)), tallies.T]), usual[:, None], 2 * len(levels)
    counts = _counts(tallies, len(levels))
    means = (tallies + _DAMPING * usual) / (counts + _DAMPING)
    odds = (tallies[:both] / usual[:both] + _LEVEL_DAMPING) / (counts[:both] + _LEVEL_DAMPING)
    shares = means[:both].reshape(2, len(levels), -1)
    mean = levels @ shares
    spread = np.sqrt(np.maximum(levels**2 @ shares - mean**2, 0))
    sizes = np.log1p(counts[:1]), _DAMPING / (counts[:1] + _DAMPING)
    found = np.concatenate([*sizes, mean, spread, shares[:, 0], shares[:, -1], means[both:], np.log(odds)])
    return np.ascontiguousarray(((found - found[:, :1]) * tallies.any(axis=0))[:, 1:].T, np.float32)


@kernel
def _tally(start: Array, stop: Array, values: Array, low: Array, span: Array, levels: Array) -> Array:
    """For each row: how often each level is the overall rating, how often it is a review's criteria, and three sums.

    They are of the range of a review's criteria, whether that is 0, and the distance of the overall from their mean.
    Every rating is brought to 0…1, like `levels`, and shared between the two levels around it.
    """
    count = len(levels)
    tallies = np.zeros((len(start), 2 * count + _MEASURES))
    for row in range(len(tallies)):
        for position in range(start[row], stop[row]):
            given = 0
            for column in range(1, len(low)):
                given += not np.isnan(values[position, column])
            overall, mean, lowest, highest = np.nan, 0.0, 1.0, 0.0
            for column in range(len(low)):
                rating = min(max((values[position, column] - low[column]) / span[column], 0.0), 1.0)
                if np.isnan(values[position, column]):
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
