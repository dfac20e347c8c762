"""Learning how much each signal of a pick counts, from picks that the signals have not seen."""

from typing import NamedTuple

import numpy as np

from multicrit.algorithms import votes
from multicrit.algorithms.pick_rate import BASE, KNOTS, SIGNALS, knot_shares
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Pairs, Table, packed_rows
from multicrit.predictors.pick_signals import PickSignals

USUAL_WEIGHTS = np.tile([-1.0, 1.0, 1.0, 0.0, 0.5, 0.5, 0.5, 1.5, 0.2, 0.5], (len(KNOTS), 1))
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


def learn_weights(table: Table, seed: int) -> Array:
    """The weights (knots, SIGNALS) for this table."""
    random = np.random.default_rng(seed)
    rest, picks = _hold_out(table, random)
    users = len(picks.profiles.code)
    if not users:
        return USUAL_WEIGHTS.copy()
    signals = PickSignals()
    signals.fit(rest, seed)
    share = table.item_count / table.item_count.sum()
    tail = random.choice(table.n_items, (users, _TAIL), p=share).astype(np.int32)

    def lesson(first: int, last: int) -> Lesson:
        own = picks.take(slice(*np.searchsorted(picks.who, [first, last])))
        block = Pairs(picks.profiles.pick(slice(first, last)), own.who - first, own.item)
        return _lesson(rest, signals, block, tail[first:last], share)

    return regress(Lesson(*map(np.concatenate, zip(*in_parallel(lesson, users, _USERS_A_BLOCK), strict=True))))


def _hold_out(table: Table, random: np.random.Generator) -> tuple[Table, Pairs]:
    """The table without a share of the reviews of some users, who keep at least one; and those reviews."""
    users = np.sort(random.permutation(np.flatnonzero(table.user_count > 1))[:_USERS])
    rows, counts = table.by_user.pick(users), table.user_count[users]
    who, position = rows.entries()
    shuffled = position[np.argsort(who + random.random(len(who)))]
    held = np.sort(shuffled[position - rows.start[who] < np.round(counts * _HELD_SHARE).clip(1, _MOST_HELD)[who]])
    user, position = table.by_user.entries()
    is_held = np.isin(position, held)
    held_pairs = user[is_held], table.by_user.other[position[is_held]]
    lengths, position = np.bincount(user[~is_held], minlength=table.n_users), position[~is_held]
    by_user = packed_rows(lengths, table.by_user.other[position], table.by_user.values.take(position, axis=0))
    del user, position
    rest = Table(by_user, table.n_items, table.scales)
    return rest, rest.pairs(*held_pairs)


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
    """Poisson regression by Newton's method, pulled toward the usual weights, which is all that tiny data has."""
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
        moments = (offered * rates[:, :, None]).transpose(
            0, 2, 1
        ) @ offered  # BASE is 1, so its row holds Σ rate × signal
        slope = picked - (shares.T @ moments[:, BASE]).ravel() - prior @ (weights - USUAL_WEIGHTS.ravel())
        curvature = (knot_pairs.T @ moments.reshape(len(shares), -1)).reshape(len(KNOTS), len(KNOTS), SIGNALS, SIGNALS)
        step = np.linalg.solve(curvature.transpose(0, 2, 1, 3).reshape(prior.shape) + prior, slope)
        if slope @ step < 0.05:
            break
        while (tried := rates_and_loss(weights + step))[1] > loss:
            step /= 2
        weights, (rates, loss) = weights + step, tried
    return weights.reshape(-1, SIGNALS)
