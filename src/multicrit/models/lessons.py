"""What `auto`'s heads learn from: clues to held-out reviews, from evidence that was gathered without them."""

import copy
from typing import NamedTuple

import numpy as np

from multicrit.aggregators.ordinal import Clues
from multicrit.algorithms.levels import Levels
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table, packed_rows
from multicrit.models.evidence import Evidence

_FOLDS = 5
_MOST_LESSONS = 200_000
_NEWCOMER_SHARE = 0.03
_NEWCOMER_REVIEWS = 4


class Lesson(NamedTuple):
    clues: Clues
    ratings: Array


class Overall(NamedTuple):
    values: Array
    own: bool


def overall_ratings(table: Table, values: Array, own: bool | None = None) -> Overall:
    """The reviews' overall ratings; or, in data that have none, the means of their criteria."""
    own = not np.isnan(values[:, 0]).all() if own is None else own
    return Overall(values[:, 0] if own else np.nanmean(table.on_overall_scale(values[:, 1:]), axis=1), own)


def set_lessons(table: Table, blank: Evidence, levels: Levels, seed: int) -> tuple[Evidence, Lesson, Lesson]:
    """The evidence of the whole table, and the lessons for predicting and for completing."""
    user, item, values = table.reviews()
    overall = overall_ratings(table, values)
    rated = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(overall.values)))
    size = min(-(-len(rated) // _FOLDS), _MOST_LESSONS)
    folds = [np.sort(rated[first : first + size]) for first in range(0, min(len(rated), _MOST_LESSONS), size)]

    def gather(held: Array | None) -> tuple[Evidence, list[Lesson], list[Lesson]]:
        evidence = copy.copy(blank)
        if held is None:
            evidence.gather(table, levels, seed)
            return evidence, [], []
        kept = np.ones(len(user), bool)
        kept[held] = False
        rest = Table(
            packed_rows(np.bincount(user[kept], minlength=table.n_users), item[kept], values[kept]),
            table.n_items,
            table.scales,
        )
        evidence.gather(rest, levels, seed)
        predicting, completing = [], []
        for pairs, reviews in _questions(rest, user, item, held, seed):
            _, clues = evidence.clues(rest, pairs)
            predicting.append(Lesson(clues, overall.values[reviews]))
            given = ~np.isnan(values[reviews, 1:]).all(axis=1) & overall.own
            if given.any():
                known = Clues(*(part[..., given] for part in clues))
                more = evidence.clues_with(rest, pairs.take(given), values[reviews[given], 1:], levels, known)
                completing.append(Lesson(more, overall.values[reviews[given]]))
        return blank, predicting, completing

    results = list(each_in_parallel(gather, [None, *folds]))
    return results[0][0], *(_joined([lesson for result in results for lesson in result[kind]]) for kind in (1, 2))


def _questions(rest: Table, user: Array, item: Array, held: Array, seed: int) -> list[tuple[Pairs, Array]]:
    """The held-out pairs; and a few of them again, as if the user had just arrived, or the item had."""
    random = np.random.default_rng(seed)
    new_user, new_item = (held[random.random(len(held)) < share] for share in (_NEWCOMER_SHARE, _NEWCOMER_SHARE / 3))
    rows = rest.by_user.pick(user[new_user])
    lengths = np.minimum(random.integers(_NEWCOMER_REVIEWS + 1, size=len(new_user)), rows.stop - rows.start)
    start = rows.start + random.integers(rows.stop - rows.start - lengths + 1)
    profiles = Profiles(np.full(len(start), -1, np.int32), rows._replace(start=start, stop=start + lengths), False)
    return [
        (rest.pairs(user[held], item[held]), held),
        (Pairs(profiles, np.arange(len(start), dtype=np.int32), item[new_user]), new_user),
        (rest.pairs(user[new_item], np.full(len(new_item), -1)), new_item),
    ]


def _joined(lessons: list[Lesson]) -> Lesson:
    if not lessons:
        return Lesson(Clues(np.zeros(0), np.zeros(0)), np.zeros(0))
    parts = zip(*((*clues, ratings) for clues, ratings in lessons), strict=True)
    features, hints, ratings = (np.concatenate(part, axis=-1, dtype=np.float32) for part in parts)
    return Lesson(Clues(features, hints), ratings)
