import numpy as np
import pytest

from multicrit.algorithms import votes
from multicrit.algorithms.tally import Tally
from multicrit.data.scales import Scale
from multicrit.data.table import Table


def graph_of(reviewed, seed=0):
    user, item = (codes.astype(np.int32) for codes in np.nonzero(reviewed))
    random = np.random.default_rng(seed)
    values = random.integers(3, 6, (len(user), 3)).astype(np.float32)
    values[:, 1:][random.random((len(user), 2)) < 0.2] = np.nan
    table = Table.of(user, item, values, reviewed.shape, [Scale(1, 5, 1)] * 3)
    weights = votes.user_weights(table.user_count), votes.item_weights(table.item_count)
    ratings = np.full((*reviewed.shape, 3), np.nan)
    ratings[user, item] = values
    return votes.Graph(table.by_user, table.by_item, *weights, table.span), ratings


def naive_overlaps(graph, ratings, user):
    """(users, items): what each shared item adds to the overlap with each user."""
    reviewed, overlaps = ~np.isnan(ratings[:, :, 0]), np.zeros(ratings.shape[:2])
    for other, item in zip(*np.nonzero(reviewed & reviewed[user]), strict=True):
        own, bonus = ratings[user, item], 0
        if reviewed[:, item].sum() <= votes.FEW_RATERS:
            distance = np.nanmean(np.abs(own - ratings[other, item])) / 4
            bonus = (
                min((np.abs(own - own[0]) > 0).sum(), 2) / 2 * votes.AGREEMENT / (1 + distance / votes.HALF_AGREEMENT)
            )
        overlaps[other, item] = graph.item_weight[item] * (1 + bonus)
    return overlaps


def naive_votes(graph, ratings, user):
    reviewed = ~np.isnan(ratings[:, :, 0])
    cast = (naive_overlaps(graph, ratings, user).sum(axis=1) * graph.user_weight) ** 1.5 @ reviewed * ~reviewed[user]
    return cast / (cast.sum() or 1)


@pytest.fixture(scope="module")
def case():
    """Rare and popular items, a user with no reviews, and one who has reviewed all but two items."""
    reviewed = np.random.default_rng(1).random((90, 40)) < np.linspace(0.6, 0.02, 40)
    reviewed[0], reviewed[1] = False, np.arange(40) < 38
    return reviewed, *graph_of(reviewed)


def test_votes_follow_the_formula(case):
    _, graph, ratings = case
    found = votes.votes_for(graph, graph.by_user, np.arange(91) * 40, np.tile(np.arange(40, dtype=np.int32), 90))
    assert found.reshape(90, 40) == pytest.approx(
        np.array([naive_votes(graph, ratings, user) for user in range(90)]), rel=1e-3, abs=1e-7
    )


@pytest.mark.parametrize("size", [1, 7, 40])
def test_shortlists_hold_the_most_voted_and_then_the_most_reviewed(case, size):
    reviewed, graph, ratings = case
    allowed = np.arange(40) % 5 > 0
    items, found = votes.shortlists(graph, graph.by_user, size, allowed)
    for user, listed in enumerate(items):
        vote, open_items = naive_votes(graph, ratings, user), np.flatnonzero(allowed & ~reviewed[user])
        order = np.lexsort((-reviewed.sum(axis=0)[open_items], -(vote * graph.item_weight)[open_items]))
        assert sorted(listed[listed >= 0]) == sorted(open_items[order][:size])
        assert found[user] == pytest.approx(np.where(listed >= 0, vote[listed], 0), rel=1e-3)


def test_a_long_history_stays_inside_the_tallies_and_leaves_them_zero(case, monkeypatch):
    reviewed, graph, _ = case
    room = [[np.zeros(1000, dtype) for dtype in (np.float32, np.uint32, np.float32)] for _ in range(2)]
    tight = [Tally(*(array[: size + 1] for array in arrays)) for arrays, size in zip(room, reviewed.shape, strict=True)]
    monkeypatch.setattr(votes, "_tallies", lambda _: tight)
    votes.shortlists(graph, graph.by_user, 40, np.ones(40, bool))
    for arrays, size in zip(room, reviewed.shape, strict=True):
        assert not arrays[0].any()
        assert not any(array[size + 1 :].any() for array in arrays)


def test_credit_divides_each_vote_by_the_overlap(case):
    reviewed, graph, ratings = case
    item = np.flatnonzero(~reviewed[5])[3]
    overlaps = naive_overlaps(graph, ratings, 5)
    vote_per_overlap = np.sqrt(overlaps.sum(axis=1)) * graph.user_weight**1.5 * reviewed[:, item]
    expected = (vote_per_overlap @ overlaps)[reviewed[5]]
    shares, voters = votes.credit(graph, graph.by_user.pick(np.array([5])), item)
    assert shares == pytest.approx(expected / expected.sum(), rel=1e-4)
    assert voters == np.count_nonzero(vote_per_overlap)


def test_visits_are_bounded_and_go_to_the_rarest_items_first():
    reviewed = np.zeros((3 * votes.VISITS, 3), bool)
    reviewed[:, 0], reviewed[:100, 1], reviewed[:5, 2] = True, True, True
    graph, _ = graph_of(reviewed)
    assert votes._plan_visits(graph.by_item, np.arange(3, dtype=np.int32)).tolist() == [votes.VISITS - 105, 100, 5]


def test_only_so_many_neighbours_vote_and_never_one_who_reviews_everything():
    users = 2 * votes.NEIGHBOURS
    reviewed = np.eye(users, votes.LONGEST_ROW + 1, dtype=bool)
    reviewed[:, 0] = reviewed[-1] = True
    graph, _ = graph_of(reviewed)
    items = np.arange(reviewed.shape[1], dtype=np.int32)
    found = votes.votes_for(graph, graph.by_user.pick(np.array([0])), np.array([0, len(items)]), items)
    assert np.count_nonzero(found) == votes.NEIGHBOURS
