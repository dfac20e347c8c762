import copy

import numpy as np
import pytest

import multicrit as mc
from multicrit.algorithms import pick_rate, votes
from multicrit.algorithms.directions import BROAD, LEAST_FIRMNESS
from multicrit.algorithms.pick_rate import KNOTS, LIFT, SIGNALS
from multicrit.data.scales import Scale
from multicrit.data.table import Table
from multicrit.predictors import pick_lesson
from multicrit.ranking.picks import Picks

USERS, ITEMS = 1500, 300


@pytest.fixture(scope="module")
def split():
    ratings = mc.synthetic_ratings(25_000, USERS, ITEMS, 2, blanks=0.1, seed=2)
    whole = Table.of(ratings.user, ratings.item, ratings.values, (USERS, ITEMS), ratings.schema.scales)
    return whole.hold_out(0.2, seed=0)[:2]


@pytest.fixture(scope="module")
def fitted(split):
    picks = Picks()
    picks.fit(split[0], 0)
    return split[0], picks


def with_every_item(table, user):
    return table.pairs(np.full(ITEMS, user), np.arange(ITEMS))


def items_of(table, user):
    return table.by_user.other[table.by_user.start[user] : table.by_user.stop[user]].copy()


def signals_of(table, picks, pairs):
    return picks.signals_.of(table, pairs.profiles.rows, pairs.bounds(), pairs.item)


def put(table, picks, user, items, rating):
    values = np.full((len(items), 3), rating, np.float32)
    picks.update(table, table.put(np.full(len(items), user, np.int32), np.array(items, np.int32), values))


def test_signals_and_chances_follow_their_formulas(fitted):
    table, picks = fitted
    known, pairs, past = picks.signals_, with_every_item(table, 3), items_of(table, 3)
    vote = votes.votes_for(known.graph(table), pairs.profiles.rows, pairs.bounds(), pairs.item)
    count, (_, item, values) = table.item_count, table.reviews()
    share, ratings = (count + 1) / (count.sum() + ITEMS + 1), np.nanmean(values, axis=1)
    broad, fine = known.directions_[:, :BROAD], known.directions_[:, BROAD:]
    tastes = broad[past].sum(axis=0), (known.firmness_[past] + LEAST_FIRMNESS) @ fine[past]
    is_past, mass = np.isin(known.source_, past), known.mass_ + pick_rate.BOND_DAMPING
    expected = np.c_[
        np.ones(ITEMS),
        np.log(share),
        (count + 1) ** -0.5,
        np.bincount(item, (ratings - ratings.mean()) / ratings.std(), ITEMS) / (count + pick_rate.QUALITY_SHRINKAGE),
        np.log1p(2.5 * vote / share),
        3 * np.sqrt(vote),
        broad @ tastes[0] / np.linalg.norm(tastes[0]),
        fine @ tastes[1] / np.linalg.norm(tastes[1]),
        np.sqrt((is_past * known.pull_).sum(axis=1)),
        10 * (is_past * (known.together_ - 1) / mass[known.source_]).max(axis=1, initial=0) / mass**0.25,
    ]
    assert signals_of(table, picks, pairs) == pytest.approx(expected, abs=1e-4)
    weights = [np.interp(np.log(len(past)), np.log(KNOTS), column) for column in picks.weights_.T]
    assert picks.chance(table, pairs) == pytest.approx(1 - np.exp(-np.exp(expected @ weights)), rel=1e-3)
    assert picks.chance(table, with_every_item(table, -1)) == pytest.approx(1 - np.exp(-share), rel=1e-5)


def test_the_regression_recovers_planted_weights():
    random = np.random.default_rng(0)
    planted = pick_lesson.USUAL_WEIGHTS + np.linspace(-0.5, 0.5, len(KNOTS))[:, None]
    offered = random.normal(0, 0.4, (2000, 30, SIGNALS))
    offered[:, :, pick_rate.BASE] = 1
    shares, exposure = random.dirichlet(np.full(len(KNOTS), 0.2), 2000), random.uniform(0, 2, (2000, 30))
    picks = random.poisson(exposure * np.exp(np.einsum("uos,us->uo", offered, shares @ planted)))
    lesson = pick_lesson.Lesson(shares, np.einsum("uo,uos->us", picks, offered), offered, exposure)
    planted[:, pick_rate.PULL] = planted[:, pick_rate.PULL].clip(0)  # it was below its floor at the first knots
    assert pick_lesson.regress(lesson) == pytest.approx(planted, abs=0.2)


def test_the_likeliest_beat_popularity_and_are_picked_as_often_as_claimed(split, fitted):
    (table, picks), held = fitted, split[1]
    held_keys, counts = held.who * ITEMS + held.item, np.bincount(held.who)
    best, chance = picks.best(table, held.profiles, 10, table.item_count > 0)
    hits = np.isin(best.who * ITEMS + best.item, held_keys)
    by_count = np.argsort(-table.item_count)
    popular = [
        who * ITEMS + by_count[~np.isin(by_count, items_of(table, user))][:10]
        for who, user in enumerate(held.profiles.code)
    ]
    assert hits.sum() > 1.1 * np.isin(np.concatenate(popular), held_keys).sum()
    assert chance.sum() == pytest.approx((hits / counts[best.who]).sum(), rel=0.15)


def test_folding_the_lesson_back_in_is_close_to_a_second_fit(fitted, monkeypatch):
    table, refitted = fitted
    monkeypatch.setattr(pick_lesson, "_USERS", 20)
    folded = Picks()
    folded.fit(table, 0)
    assert folded.signals_.rating_mean_ != refitted.signals_.rating_mean_
    assert folded.signals_.reviews_ == refitted.signals_.reviews_
    assert (folded.signals_.user_weight_ == refitted.signals_.user_weight_).all()
    folded.weights_ = refitted.weights_
    chances = [picks.chance(table, with_every_item(table, 3)) for picks in (folded, refitted)]
    assert np.corrcoef(np.log(chances))[0, 1] > 0.98


def test_the_shortlist_finds_what_scoring_every_item_does(fitted):
    table, picks = fitted
    found = 0
    for user in range(50):
        pairs = with_every_item(table, user)
        every = picks.chance(table, pairs)
        every[items_of(table, user)] = 0
        best, chance = picks.best(table, pairs.profiles, 20, np.ones(ITEMS, bool))
        assert chance == pytest.approx(every[best.item])
        found += np.isin(best.item[:10], np.argsort(-every)[:10]).sum()
    assert found >= 495


@pytest.mark.parametrize("user", [0, 3, 40])
def test_drivers_add_up_to_the_personal_terms(fitted, user):
    table, picks = fitted
    pairs, _ = picks.best(table, table.profiles(np.array([user], np.int32)), 30, table.item_count > 0)
    terms = signals_of(table, picks, pairs) * (pick_rate.knot_shares(pairs.profiles.rows) @ picks.weights_)
    for at in (0, 7, 29):
        past, contributions, _ = picks.drivers(table, pairs.take(slice(at, at + 1)))
        assert past.tolist() == items_of(table, user).tolist()
        assert contributions.sum() == pytest.approx(terms[at, LIFT:].sum(), abs=1e-4)


def test_without_the_strongest_driver_a_pick_is_less_likely_than_without_the_weakest(fitted):
    table, picks = copy.deepcopy(fitted)
    users = np.flatnonzero((table.user_count > 3) & (table.user_count < 15))[:40].astype(np.int32)
    best, _ = picks.best(table, table.profiles(users), 1, table.item_count > 0)
    right = 0
    for at, user in enumerate(users):
        past, contributions, _ = picks.drivers(table, best.take(slice(at, at + 1)))
        chances = []
        for item in past[[contributions.argmax(), contributions.argmin()]]:
            removed = table.put(np.int32([user]), np.int32([item]), np.full((1, 3), np.nan, np.float32))
            chances.append(picks.chance(table, table.pairs(np.array([user]), best.item[at : at + 1]))[0])
            table.put(removed.user, removed.item, removed.before)
        right += chances[0] < chances[1]
    assert right >= 38


def test_updates_keep_the_counts_and_the_praise_exact(fitted):
    table, picks = copy.deepcopy(fitted)
    past = items_of(table, 3)
    put(table, picks, 3, [past[0], *np.setdiff1d(np.arange(ITEMS), past)[:4]], 1)
    put(table, picks, 3, past[1:3], np.nan)
    known, (_, item, values) = picks.signals_, table.reviews()
    standardised = ((np.nanmean(values, axis=1) - 1) / 4 - known.rating_mean_) / known.rating_spread_
    assert known.reviews_ == len(item)
    assert known.praise_ == pytest.approx(np.bincount(item, standardised, ITEMS), abs=1e-3)
    assert (known.user_weight_ == votes.user_weights(table.user_count)).all()
    assert (known.item_weight_ == votes.item_weights(table.item_count)).all()


def test_a_new_review_leaves_a_fitted_direction_alone(fitted):
    table, picks = copy.deepcopy(fitted)
    put(table, picks, 3, np.setdiff1d(np.flatnonzero(table.item_count), items_of(table, 3)), 4)
    assert (picks.signals_.directions_ == fitted[1].signals_.directions_).all()


def test_no_link_outlives_the_only_user_who_made_it():
    """Item 0 is popular, and only user 0 joins it to the items 2 and 3."""
    user, item = np.int32([(user, item) for user in range(50) for item in (0, 1)] + [(0, 2), (0, 3)]).T.copy()
    table = Table.of(user, item, np.ones((len(user), 3), np.float32), (50, 4), [Scale(1, 5, 1)] * 3)
    picks = Picks()
    picks.fit(table, 0)
    known = picks.signals_
    assert 2 in known.source_[0]
    put(table, picks, 0, [0, 1, 2, 3], np.nan)
    assert known.source_.max() == 1
    for name in set(known.per_item) - {"item_weight_"}:
        assert not getattr(known, name)[2:].any(), name
