"""The one loop behind every model's lists: retrieve, predict, score, rerank, and look further where one is short."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.predictors.base import Estimate
from multicrit.ranking import rerankers
from multicrit.ranking.base import Ranker, Request

_PAIRS_A_BLOCK = 1 << 15
_WIDENING = 8
_PARETO_DEPTH = 4  # the front is taken of the shortlist that a list this many times as long would get


class Lists(NamedTuple):
    """Some users' lists, one after another."""

    who: Array  # a position among the profiles
    rank: Array
    item: Array
    score: Array
    estimate: Estimate

    def take(self, rows: Array) -> Lists:
        return Lists(self.who[rows], self.rank[rows], self.item[rows], self.score[rows], _take(self.estimate, rows))

    @classmethod
    def joined(cls, pieces: Sequence[Lists]) -> Lists:
        if len(pieces) == 1:
            return pieces[0]
        *columns, estimates = zip(*pieces, strict=True)
        values, support, extras = zip(*estimates, strict=True)
        joined = {name: np.concatenate([one[name] for one in extras]) for name in extras[0]}
        who, rank, item, score = map(np.concatenate, columns)
        return cls(who, rank, item, score, Estimate(np.concatenate(values), np.concatenate(support), joined))

    @classmethod
    def merged(cls, pieces: Sequence[Lists]) -> Lists:
        """The lists of different users, in the order of the users."""
        lists = cls.joined(pieces)
        return lists.take(np.argsort(lists.who, kind="stable"))


class ListMaker(NamedTuple):
    """Makes lists from a method's predicted ratings and its ranker."""

    table: Table
    estimate: Callable[[Table, Pairs], Estimate]
    ranker: Ranker

    def in_blocks(self, profiles: Profiles, request: Request) -> Iterator[Lists]:
        """The lists of some users at a time, in order, and in at least one block."""
        pareto = request.pareto and self.table.n_criteria > 0
        depth = min(request.n * _PARETO_DEPTH, len(request.allowed)) if pareto else request.n
        return self._in_blocks(profiles, request if pareto == request.pareto else request._replace(pareto=False), depth)

    def of_some(self, profiles: Profiles, who: Array, request: Request) -> Lists:
        """The lists of the profiles at these positions."""
        lists = Lists.joined(list(self.in_blocks(profiles.pick(who), request)))
        return lists._replace(who=who[lists.who])

    def _in_blocks(self, profiles: Profiles, request: Request, depth: int | None) -> Iterator[Lists]:
        """From the shortlists that lists of `depth` places would get, or (None) from every allowed item."""
        deeper = request if depth in (None, request.n) else request._replace(n=depth)
        size = self.ranker.shortlist_size(deeper) if depth is not None else None
        retrieval = None if size is None else deeper
        users, users_a_block = len(profiles.code), max(1, _PAIRS_A_BLOCK // max(size or len(request.candidates), 1))
        if users <= users_a_block:
            return iter([self._rank(profiles, request, retrieval)])

        def rank_block(first: int) -> Lists:
            lists = self._rank(profiles.pick(slice(first, first + users_a_block)), request, retrieval)
            return lists._replace(who=lists.who + first)

        return each_in_parallel(rank_block, range(0, users, users_a_block), "Ranking")

    def _rank(self, profiles: Profiles, request: Request, retrieval: Request | None) -> Lists:
        table = self.table
        if retrieval is None:
            pairs, prior = _every_candidate(table, profiles, request), None
        else:
            pairs, prior = self.ranker.retrieve(table, profiles, retrieval)
        estimate = self.estimate(table, pairs)
        score = self.ranker.score(table, pairs, estimate, request, prior)

        passing = rerankers.above_minimum(estimate.values, request.minimum)
        kept = rerankers.pareto_front(passing, pairs.who, estimate.values[:, 1:]) if request.pareto else passing
        kept, rank = rerankers.best(kept, pairs, score, request)
        lists = Lists(pairs.who[kept], rank, pairs.item[kept], score[kept], _take(estimate, kept))

        if retrieval is None or len(kept) == request.n * len(profiles.code):
            return lists
        # A front is small by nature, so only the minimums can leave it with too little to choose from.
        short = _short(table, pairs, pairs.who[passing] if request.pareto else lists.who, request)
        return self._widened(lists, profiles, short, request, retrieval.n * _WIDENING) if len(short) else lists

    def _widened(self, lists: Lists, profiles: Profiles, short: Array, request: Request, depth: int) -> Lists:
        size = self.ranker.shortlist_size(request._replace(n=depth))
        saves_work = size is not None and 2 * max(size, depth) < len(request.candidates)
        longer = Lists.joined(list(self._in_blocks(profiles.pick(short), request, depth if saves_work else None)))
        return Lists.merged([lists.take(~np.isin(lists.who, short)), longer._replace(who=short[longer.who])])


def _take(estimate: Estimate, rows: Array) -> Estimate:
    extras = {name: values[rows] for name, values in estimate.extras.items()}
    return Estimate(estimate.values[rows], estimate.support[rows], extras)


def _seen(table: Table, profiles: Profiles, request: Request) -> tuple[Array, Array]:
    """Each profile and allowed item such that the one must not be offered the other."""
    who, item = table.reviewed(profiles)
    barred = request.allowed[item] & (not request.include_seen)
    return who[barred], item[barred]


def _every_candidate(table: Table, profiles: Profiles, request: Request) -> Pairs:
    who, seen = _seen(table, profiles, request)
    unseen = np.ones((len(profiles.code), len(request.candidates)), bool)
    unseen[who, np.searchsorted(request.candidates, seen)] = False
    who = np.repeat(np.arange(len(unseen), dtype=np.int32), unseen.sum(axis=1))
    return Pairs(profiles, who, np.broadcast_to(request.candidates, unseen.shape)[unseen])


def _short(table: Table, retrieved: Pairs, found: Array, request: Request) -> Array:
    """The users who stand too few times in `found`, although their shortlist left some candidates out."""
    users = len(retrieved.profiles.code)
    wanting = np.bincount(found, minlength=users) < rerankers.longest_list(request)
    if wanting.any():
        tried = np.concatenate([retrieved.who, _seen(table, retrieved.profiles, request)[0]])
        wanting &= np.bincount(tried, minlength=users) < len(request.candidates)
    return np.flatnonzero(wanting).astype(np.int32)
