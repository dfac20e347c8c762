"""How ratings have drifted: the residuals of a factorisation, fading with age, after timeSVD++ (Koren, 2009).

Age is counted in reviews (`ReviewClock`). There are several half-lives, and the head learns which to believe.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from multicrit.algorithms.factorisation import Shared
from multicrit.algorithms.passes import ITEMS, USERS, Arrays, Run
from multicrit.compute import Array
from multicrit.data.clock import ReviewClock
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Stored
from multicrit.predictors.factors import Factors
from multicrit.stacking.blocks.residuals import Residuals
from multicrit.stacking.blocks.summaries import RowSummaries

_HALF_LIVES = np.array([1 / 4, 1 / 16, 1 / 64])  # as shares of the reviews at the fit
_USER_DAMPING, _ITEM_DAMPING, _SITE_DAMPING = 5.0, 10.0, 100.0
_ALL = 1 << 40


@dataclass(eq=False)
class Trends(RowSummaries):
    """A `baseline` that factorises the overall rating, and what it leaves in each user's and item's latest reviews.

    A summary is the faded sum of residuals for each half-life, their faded count, and the clock's reading when it was
    made. Unless `dated`, only the baseline is learnt.
    """

    baseline: Factors
    dated: bool

    stored = Stored(
        "trends",
        1,
        user="user_",
        item="item_",
        item_changes="item_changes_",
        site="site_",
        clock="clock_",
        half_lives="half_lives_",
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
        clock = table.clock()
        self.clock_, self.half_lives_ = clock._asdict(), max(clock.now, 1) * _HALF_LIVES
        step = partial(_summary_step, self.baseline.shared, clock, self.half_lives_)
        states = self.baseline.user_, self.baseline.item_
        self.user_, self.item_ = (run(at, step, (states[at],), (states[1 - at],))[0][0] for at in (USERS, ITEMS))
        self.item_changes_ = np.zeros(table.n_items, np.int32)
        self.site_ = np.r_[self.item_[:, :-1].sum(axis=0, dtype=float), clock.now]

    def summarise(self, table: Table, side: int, profiles: Profiles) -> Array:
        baseline = self.baseline
        own = baseline.of_users(profiles) if side == USERS else baseline.of_items(profiles.code)
        other = baseline.item_ if side == USERS else baseline.user_
        return _summaries(baseline.shared, ReviewClock(**self.clock_), self.half_lives_, profiles.rows, own, other)

    def update(self, table: Table, change: Change) -> None:
        self.baseline.update(table, change)
        if not self.dated:
            return
        added, gone = (~np.isnan(values).all(axis=1) for values in (change.after, change.before))
        clock = ReviewClock(**self.clock_).plus(change.time_after[added]).minus(change.time_before[gone])
        self.clock_ = clock._asdict()
        before = self._faded(np.vstack([self.site_, self.item_[change.items]]))
        super().update(table, change)
        site = before[0] - before[1:].sum(axis=0) + self._faded(self.item_[change.items]).sum(axis=0)
        self.site_ = np.r_[site.ravel(), clock.now]

    def _faded(self, summaries: Array) -> Array:
        """The sums and counts (rows, 2, half-lives) as they stand now."""
        age = np.maximum(self.clock_["count"][-1:].sum() - summaries[:, -1:], 0)
        return summaries[:, :-1].reshape(len(age), 2, len(_HALF_LIVES)) * np.exp2(-age / self.half_lives_)[:, None]

    def features(self, table: Table, pairs: Pairs) -> tuple[Array, Array]:
        """For the user and for the item: the damped mean residual at each half-life, and how much that rests on.

        An item's is drawn toward the whole site's.
        """
        faded = self._faded(np.concatenate([self.site_[None], *self.of_pairs(table, pairs)]))
        site, user, item = faded[0], faded[1 : len(pairs.who) + 1], faded[len(pairs.who) + 1 :]
        item[:, 0] += _ITEM_DAMPING * site[0] / (site[1] + _SITE_DAMPING)
        for totals, damping in ((user, _USER_DAMPING), (item, _ITEM_DAMPING)):
            totals /= totals[:, 1:] + damping
        return user.reshape(-1, 2 * len(_HALF_LIVES)), item.reshape(-1, 2 * len(_HALF_LIVES))


def _summary_step(
    shared: Shared, clock: ReviewClock, half_lives: Array, rows: Rows, own: Arrays, other: Arrays
) -> tuple[Arrays, Arrays]:
    return (_summaries(shared, clock, half_lives, rows, own[0], other[0]),), ()


def _summaries(shared: Shared, clock: ReviewClock, half_lives: Array, rows: Rows, own: Array, other: Array) -> Array:
    bounds, position, _, residual = Residuals.of(rows, own, other, shared, _ALL)
    weights = np.exp2((clock.ticks(rows.time[position]) - clock.now) / half_lives[:, None])
    found, rated = np.zeros((len(own), 2 * len(half_lives) + 1), np.float32), np.flatnonzero(np.diff(bounds))
    found[rated, :-1] = np.add.reduceat(np.concatenate([weights * residual, weights]), bounds[rated], axis=1).T
    found[rated, -1] = clock.now
    return found
