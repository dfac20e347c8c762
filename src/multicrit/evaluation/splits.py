"""Dividing reviews into training and test rows. A review, with all its ratings, is on one side only.

The test rows depend on the ids, the times and the seed: never on a rating, nor on the order of the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.diagnosis import twin_items
from multicrit.data.ratings import Ratings
from multicrit.errors import MulticritError
from multicrit.parts import Amount, Seed, Settings, Share

_DEFAULT_FOLDS = 5


class Split(NamedTuple):
    """`train` has its own ids, scales and attributes, so it says nothing of `test`, which is in the user's numbers."""

    train: Ratings
    test: pl.DataFrame


@dataclass(eq=False, kw_only=True)
class Splitting(Settings):
    """One way to hold rows out; five folds unless another is chosen.

    folds     each review is a test row in one of this many splits
    holdout   a random share of the reviews
    per_user  a share of each user's reviews, or from 1 up a number of them; one always stays in training
    by_time   the latest share of the reviews
    windows   how many equal periods that share is cut into; each is trained on all that came before it
    test      these reviews, less the pairs that the ratings also hold
    repeats   how many times a random split is drawn

    `score_training_rows` leaves the test rows in training; on its own, it scores every row. `twins` are the pairs of
    item ids that mean one item, if they were found in more reviews than those that are split.
    """

    folds: Annotated[int, 2, 1000] | None = None
    holdout: Share | None = None
    per_user: Amount | None = None
    by_time: Share | None = None
    windows: Annotated[int, 1, 1000] = 1
    test: Ratings | None = None
    repeats: Annotated[int, 1, 1000] = 1
    score_training_rows: bool = False
    twins: list[tuple[str, str]] | None = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        ways = [way for way in ("folds", "holdout", "per_user", "by_time", "test") if getattr(self, way) is not None]
        if len(ways) > 1:
            raise MulticritError(f"Choose one way to split, not {' and '.join(way.replace('_', '-') for way in ways)}.")
        if self.per_user and self.per_user > 1 and self.per_user % 1:
            raise MulticritError(f"per-user takes a share below 1 or a whole number of reviews, not {self.per_user}.")
        if self.windows > 1 and self.by_time is None:
            raise MulticritError("Windows are periods of a split by time. Give by-time too, such as 0.4.")
        if not ways and not self.score_training_rows:
            self.folds = _DEFAULT_FOLDS
        if self.repeats > 1 and (self.folds, self.holdout, self.per_user) == (None, None, None):
            raise MulticritError("This split is the same every time. Repeat only folds, holdout or per-user.")

    def __len__(self) -> int:
        return (self.folds or self.windows) * self.repeats

    def __str__(self) -> str:
        if self.folds:
            way = f"{self.folds} folds"
        elif self.holdout:
            way = f"a random {self.holdout * 100:g}% of the reviews"
        elif self.per_user:
            amount = f"{self.per_user * 100:g}%" if self.per_user < 1 else f"{self.per_user:g}"
            way = f"{amount} of each user's reviews"
        elif self.by_time:
            way = f"the latest {self.by_time * 100:.3g}% of the reviews"
            way += f", in {self.windows} windows" * (self.windows > 1)
        else:
            way = "every review" if self.test is None else "the given test rows"
        return f"{way}, drawn {self.repeats} times" if self.repeats > 1 else way

    def twins_in(self, ratings: Ratings) -> list[tuple[str, str]]:
        twins = twin_items(ratings) if self.twins is None else self.twins
        return [pair for pair in twins if ratings.items.codes(pair).min() >= 0]

    def splits(self, ratings: Ratings) -> Iterator[Split]:
        if self.test is not None:
            yield Split(ratings, self._given_rows(ratings, self.test))
            return
        for train, test in self.masks(ratings):
            yield Split(_training_set(ratings, train), ratings.take(test).to_polars())

    def masks(self, ratings: Ratings) -> Iterator[tuple[Array, Array]]:
        """For each split, which reviews are training rows and which are test rows."""
        random = np.random.default_rng(self.seed)
        twinned, original = _twin_reviews(ratings, self.twins_in(ratings))
        for _ in range(self.repeats):
            for test in self._test_masks(ratings, random):
                train = ~test
                train[twinned] &= ~np.isin(original, original[test[twinned]])
                train |= self.score_training_rows
                if self.by_time and ratings.time is not None and test.any():
                    # An undated review is on neither side, since it may be later than the test rows.
                    train &= ratings.time <= ratings.time[test].max()
                if not test.any() or not train.any():
                    side = "training" if test.any() else "test"
                    why = ", as too many have one time" if self.by_time and test.any() else ""
                    problem = f"This split of {len(ratings):,} reviews has no {side} rows{why}"
                    raise MulticritError(f"{problem}. Choose another.")
                yield train, test

    def _test_masks(self, ratings: Ratings, random: np.random.Generator) -> Iterator[Array]:
        place = np.empty(len(ratings), np.int64)
        place[np.lexsort((ratings.item, ratings.user))] = random.permutation(len(ratings))
        if self.folds:
            yield from (place % self.folds == fold for fold in range(self.folds))
        elif self.holdout is not None:
            yield place < round(self.holdout * len(ratings))
        elif self.per_user is not None:
            yield _of_each_user(ratings.user, place, self.per_user)
        elif self.by_time is not None:
            yield from _windows(ratings.time, self.by_time, self.windows)
        else:
            yield np.ones(len(ratings), bool)

    def _given_rows(self, ratings: Ratings, test: Ratings) -> pl.DataFrame:
        if self.score_training_rows:
            return test.to_polars()
        user, item = (
            ratings.users.codes(test.users.labels)[test.user],
            ratings.items.codes(test.items.labels)[test.item],
        )
        width = np.int64(len(ratings.items))
        trained = (user >= 0) & (item >= 0) & np.isin(user * width + item, ratings.user * width + ratings.item)
        if trained.all():
            raise MulticritError(
                "Every test row is also a training row. Give other rows, or ask for this with --score-training-rows."
            )
        return test.take(~trained).to_polars()


def _training_set(ratings: Ratings, rows: Array) -> Ratings:
    """With the scales of these rows alone, and what the source says of their items alone."""
    train = ratings.take(rows).rescaled()
    if (catalogue := train.catalogue) is None:
        return train
    reviewed = catalogue.frame.filter(train.items.codes(catalogue.frame["item"]) >= 0)
    return replace(train, catalogue=replace(catalogue, frame=reviewed))


def _twin_reviews(ratings: Ratings, twins: list[tuple[str, str]]) -> tuple[Array, Array]:
    """The reviews of items that are listed under several ids, and for each a number that its copies share."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    items = len(ratings.items)
    links = ratings.items.codes([item for pair in twins for item in pair]).reshape(-1, 2)
    _, group = connected_components(coo_array((np.ones(len(links)), tuple(links.T)), (items, items)), directed=False)
    twinned = np.flatnonzero(np.isin(ratings.item, links))
    return twinned, ratings.user[twinned] * np.int64(items) + group[ratings.item[twinned]]


def _of_each_user(user: Array, place: Array, amount: float) -> Array:
    counts = np.bincount(user)
    wanted = np.maximum(np.round(amount * counts), 1) if 0 < amount < 1 else amount
    order = np.lexsort((place, user))
    within = np.empty(len(user), np.int64)
    within[order] = np.arange(len(user)) - (np.cumsum(counts) - counts)[user[order]]
    return within < np.minimum(wanted, counts - 1)[user]


def _windows(time: Array | None, share: float, windows: int) -> Iterator[Array]:
    """The latest share, in periods of about as many reviews. Those of one moment stay together, so some may merge."""
    if time is None or np.isnan(time).all():
        raise MulticritError("A split by time needs the reviews' times. Name their column with --time-col.")
    known = np.sort(time[~np.isnan(time)])
    from_end = np.round(share * len(known) * np.arange(1, windows + 1) / windows).astype(int)
    if not from_end.any():
        yield np.zeros(len(time), bool)
    for start, stop in pairwise([*np.unique(known[-from_end[from_end > 0]]), np.inf]):
        yield (start <= time) & (time < stop)
