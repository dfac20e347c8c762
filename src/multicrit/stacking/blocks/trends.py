"""How items' ratings have drifted: the residuals of a factorisation, fading with age, after timeSVD++ (Koren, 2009).

Age is counted in reviews (`ReviewClock`). There are several half-lives, and the head learns which to believe.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from multicrit.algorithms.factorisation import Shared
from multicrit.algorithms.passes import ITEMS, Arrays, Run
from multicrit.algorithms.staleness import items_due
from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.table import Change, Rows, Table, rows_of
from multicrit.parts import InPasses, Stored
from multicrit.predictors.factors import Factors
from multicrit.stacking.blocks.residuals import Residuals

_HALF_LIVES = np.array([1 / 4, 1 / 16, 1 / 64])  # as shares of the reviews at the fit
USUAL_TRUST = np.array([0.5, 0.3, 0])  # in each, until the head learns otherwise
_ITEM_DAMPING, _SITE_DAMPING = 10.0, 100.0
_ALL = 1 << 40


@dataclass(eq=False)
class Trends(InPasses):
    """A `baseline` that factorises the overall rating, and what it leaves in each item's latest reviews.

    A summary is the faded sum of residuals for each half-life, their faded count, and the clock's reading when it was
    made. Unless `dated`, only the baseline is learnt.
    """

    baseline: Factors
    dated: bool

    per_item = ("item_", "item_changes_")
    stored = Stored(
        "trends", 1, item="item_", item_changes="item_changes_", site="site_", clock="clock_", half_lives="half_lives_"
    )

    def learn(self, run: Run, table: Table, seed: int) -> None:
        self.baseline.learn(run, table, seed)
        self._summarise_all(run, table)

    def resume(self, run: Run, table: Table, seed: int) -> None:
        self.baseline.resume(run, table, seed)
        self._summarise_all(run, table)

    def _summarise_all(self, run: Run, table: Table) -> None:
        if not self.dated:
            vars(self).update(dict.fromkeys(self.stored.learnt.values()))
            return
        clock, baseline = table.clock(), self.baseline
        self.clock_, self.half_lives_ = clock._asdict(), max(clock.now, 1) * _HALF_LIVES
        step = partial(_summaries, baseline.shared, clock, self.half_lives_)
        (self.item_,), _ = run(ITEMS, step, (baseline.item_,), (baseline.user_,))
        self.item_changes_ = np.zeros(table.n_items, np.int32)
        self.site_ = np.r_[self.item_[:, :-1].sum(axis=0, dtype=float), clock.now]

    def update(self, table: Table, change: Change) -> None:
        baseline = self.baseline
        baseline.update(table, change)
        if not self.dated:
            return
        added, gone = (~np.isnan(values).all(axis=1) for values in (change.after, change.before))
        clock = ReviewClock(**self.clock_).plus(change.time_after[added]).minus(change.time_before[gone])
        self.clock_ = clock._asdict()
        if len(due := items_due(self.item_changes_, table, change)):
            before = self._faded(np.vstack([self.site_, self.item_[due]]))
            rows, states = table.by_item.pick(due), ((baseline.item_[due],), (baseline.user_,))
            (self.item_[due],), _ = _summaries(baseline.shared, clock, self.half_lives_, rows, *states)
            site = before[0] - before[1:].sum(axis=0) + self._faded(self.item_[due]).sum(axis=0)
            self.site_ = np.r_[site.ravel(), clock.now]

    def _faded(self, summaries: Array) -> Array:
        """The sums and counts (rows, 2, half-lives) as they stand now."""
        age = np.maximum(self.clock_["count"][-1:].sum() - summaries[:, -1:], 0)
        return summaries[:, :-1].reshape(len(age), 2, len(_HALF_LIVES)) * np.exp2(-age / self.half_lives_)[:, None]

    def features(self, items: Array) -> Array:
        """The mean residual at each half-life, drawn toward the whole site's; and how much each rests on."""
        faded = self._faded(np.concatenate([self.site_[None], rows_of(self.item_, items)]))
        site, item = faded[0], faded[1:]
        item[:, 0] += _ITEM_DAMPING * site[0] / (site[1] + _SITE_DAMPING)
        return (item / (item[:, 1:] + _ITEM_DAMPING)).reshape(-1, 2 * len(_HALF_LIVES))


def _summaries(
    shared: Shared, clock: ReviewClock, half_lives: Array, rows: Rows, own: Arrays, other: Arrays
) -> tuple[Arrays, Arrays]:
    """From the states of these items, and of all users."""
    bounds, position, _, residual = Residuals.of(rows, own[0], other[0], shared, _ALL)
    weights = np.exp2((clock.ticks(rows.time[position]) - clock.now) / half_lives[:, None])
    found, rated = np.zeros((len(own[0]), 2 * len(half_lives) + 1), np.float32), np.flatnonzero(np.diff(bounds))
    found[rated, :-1] = np.add.reduceat(np.concatenate([weights * residual, weights]), bounds[rated], axis=1).T
    found[rated, -1] = clock.now
    return (found,), ()
