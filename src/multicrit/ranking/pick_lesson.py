"""Learning how much each signal of a pick counts, from picks that the signals have not seen."""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms import votes
from multicrit.algorithms.pick_rate import BASE, BOND, KNOTS, LIFT, PULL, SIGNALS, VOTE, knot_shares
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Pairs, Table, packed_rows
from multicrit.ranking.pick_signals import PickSignals

USUAL_WEIGHTS = np.tile([-1.0, 1.0, 1.0, 0.0, 0.5, 0.5, 0.5, 1.5, 0.2, 0.5], (len(KNOTS), 1))
# More votes or stronger links never count against an item, however rare such cases were in the lesson.
_FLOOR = np.tile(np.where(np.isin(range(SIGNALS), [LIFT, VOTE, PULL, BOND]), 0, -np.inf), len(KNOTS))
_PULL_TO_USUAL = 0.1
_PULL_TO_NEXT_KNOT = 1.5
_USERS = 4000
_HELD_SHARE = 0.2
_MOST_HELD = 30  # of one user's reviews
_SHORTLIST = 50
_TAIL = 10
_TAIL_WEIGHT = 0.03  # lists are judged at the top; the rest of the catalogue only has to be roughly right
_VOICE = 0.5  # a user counts as their held-out picks to this power: near to one user, one voice, as lists are judged
_USERS_A_BLOCK = 500


class Lesson(NamedTuple):
    """Some users' picks, and what was on offer to them."""

    shares: Array  # (users, knots)
    picked: Array  # (users, SIGNALS): the weighted sum of the signals of their picks
    offered: Array  # (users, offers, SIGNALS)
    exposure: Array  # (users, offers): how many weighted chances each offer stands for


def learn_weights(rest: Table, signals: PickSignals, held: Change, random: np.random.Generator) -> Array:
    """The weights (knots, SIGNALS) with which signals that were fitted to `rest` best foretell the held-out reviews."""
    users, picks = len(held.users), rest.pairs(held.user, held.item)
    if not users:
        return USUAL_WEIGHTS.copy()
    counts = rest.item_count + np.bincount(held.item, minlength=rest.n_items)
    share = counts / counts.sum()
    tail = random.choice(rest.n_items, (users, _TAIL), p=share).astype(np.int32)

    def lesson(first: int, last: int) -> Lesson:
        own = picks.take(slice(*np.searchsorted(picks.who, [first, last])))
        block = Pairs(picks.profiles.pick(slice(first, last)), own.who - first, own.item)
        return _lesson(rest, signals, block, tail[first:last], share)

    return regress(Lesson(*map(np.concatenate, zip(*in_parallel(lesson, users, _USERS_A_BLOCK), strict=True))))


def hold_out(table: Table, random: np.random.Generator) -> tuple[Table, Change]:
    """The table without a share of some users' reviews, never their last; and those reviews, as additions."""
    users = np.sort(random.permutation(np.flatnonzero(table.user_count > 1))[:_USERS])
    rows, counts = table.by_user.pick(users), table.user_count[users]
    who, position = rows.entries()
    shuffled = position[np.argsort(who + random.random(len(who)))]
    held = np.sort(shuffled[position - rows.start[who] < np.round(counts * _HELD_SHARE).clip(1, _MOST_HELD)[who]])
    user, position = table.by_user.entries()
    is_held = np.isin(position, held)
    item, values = table.by_user.other[position[is_held]], table.by_user.values[position[is_held]]
    additions = Change(
        user[is_held],
        item,
        np.full_like(values, np.nan),
        values,
        users,
        np.unique(item),
        *np.full((2, len(item)), np.nan),
    )
    lengths, position = np.bincount(user[~is_held], minlength=table.n_users), position[~is_held]
    by_user = packed_rows(lengths, table.by_user.other[position], table.by_user.values.take(position, axis=0))
    del user, position
    return Table(by_user, table.n_items, table.scales), additions


def _lesson(rest: Table, signals: PickSignals, picks: Pairs, tail: Array, share: Array) -> Lesson:
    """On offer were each user's shortlist, and all other items, for which `tail` stands: a sample drawn by `share`."""
    rows, counts = picks.profiles.rows, np.bincount(picks.who)
    listed, _ = votes.shortlists(signals.graph(rest), rows, _SHORTLIST, share > 0)
    offers = np.hstack([listed, tail])
    is_pick = np.repeat(
        np.tile([False, True], len(counts)), np.c_[np.full_like(counts, offers.shape[1]), counts].ravel()
    )
    item = np.empty(len(is_pick), np.int32)
    item[is_pick], item[~is_pick] = picks.item, offers.ravel()
    found = signals.of(rest, rows, np.r_[0, np.cumsum(counts + offers.shape[1])], item)

    who, position = rows.entries()
    seen = who.astype(np.int64) * rest.n_items + rows.other[position]
    in_tail = ~np.isin(np.arange(len(tail))[:, None] * rest.n_items + tail, seen)
    in_tail &= (tail[:, :, None] != listed[:, None, :]).all(axis=2)
    voice = counts**_VOICE
    exposure = voice[:, None] * np.hstack([listed >= 0, in_tail * _TAIL_WEIGHT / (_TAIL * share[tail])])
    on_list = (listed[picks.who] == picks.item[:, None]).any(axis=1)
    weighted = found[is_pick] * ((voice / counts)[picks.who] * np.where(on_list, 1, _TAIL_WEIGHT))[:, None]
    picked = np.add.reduceat(weighted, np.cumsum(counts) - counts)
    return Lesson(knot_shares(rows), picked, found[~is_pick].reshape(*offers.shape, SIGNALS), exposure)


def regress(lesson: Lesson) -> Array:
    """Poisson regression by projected Newton steps, pulled toward the usual weights, which is all tiny data has."""
    shares, offered = lesson.shares.astype(float), lesson.offered.astype(float)
    picked = (shares.T @ lesson.picked).ravel()
    steps = np.diff(np.eye(len(KNOTS)), axis=0)
    prior = np.kron(_PULL_TO_USUAL * np.eye(len(KNOTS)) + _PULL_TO_NEXT_KNOT * steps.T @ steps, np.eye(SIGNALS))
    knot_pairs = (shares[:, :, None] * shares[:, None, :]).reshape(len(shares), -1)

    def rates_and_loss(weights: Array) -> tuple[Array, float]:
        own = shares @ weights.reshape(-1, SIGNALS)
        rates = lesson.exposure * np.exp(np.minimum(offered @ own[:, :, None], 30)[:, :, 0])
        departure = weights - USUAL_WEIGHTS.ravel()
        return rates, rates.sum() - picked @ weights + departure @ prior @ departure / 2

    weights = USUAL_WEIGHTS.flatten()
    rates, loss = rates_and_loss(weights)
    for _ in range(50):
        # Each user's Σ rate × signal × signal. The signal BASE is 1, so its row is Σ rate × signal.
        moments = (offered * rates[:, :, None]).transpose(0, 2, 1) @ offered
        slope = picked - (shares.T @ moments[:, BASE]).ravel() - prior @ (weights - USUAL_WEIGHTS.ravel())
        blocks = (knot_pairs.T @ moments.reshape(len(shares), -1)).reshape(len(KNOTS), len(KNOTS), SIGNALS, SIGNALS)
        curvature = blocks.transpose(0, 2, 1, 3).reshape(prior.shape) + prior
        step = _newton_step(curvature, slope, at_floor=weights <= _FLOOR)
        if slope @ step < 0.05:
            break
        while (tried := rates_and_loss(np.maximum(weights + step, _FLOOR)))[1] > loss:
            step /= 2
        weights, (rates, loss) = np.maximum(weights + step, _FLOOR), tried
    return weights.reshape(-1, SIGNALS)


def _newton_step(curvature: Array, slope: Array, at_floor: Array) -> Array:
    """The step, with each weight held still that is at its floor and would go lower."""
    free = ~(at_floor & (slope < 0))
    while True:
        step = np.zeros_like(slope)
        step[free] = np.linalg.solve(curvature[free][:, free], slope[free])
        if not (sinking := at_floor & (step < 0)).any():
            return step
        free &= ~sinking
