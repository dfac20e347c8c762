"""A model, and how far it has followed the store."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from multicrit.data.ids import Ids
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.models import updates
from multicrit.models.model import Model
from multicrit.reading.read import read_reviews
from multicrit.service.answers import Answers
from multicrit.service.store import Changes, Entry, Store


class Replica:
    """`sequence` is the store's last commit that the model holds, and `fitted_at` the last that it was fitted on."""

    def __init__(self, model: Model, sequence: int = 0) -> None:
        self.model = model
        self.sequence = self.fitted_at = sequence
        self._digests = np.zeros(0, np.int64)
        model.fitted.library = "polars"

    def apply(self, changes: Changes, store: Store) -> None:
        """Take in the changes. After a failure, taking them in again is harmless."""
        fitted = self.model.fitted
        if changes.forgotten:
            unseen = fitted.users.labels[len(self._digests) :]
            self._digests = np.r_[self._digests, np.fromiter(map(store.digest, unseen), np.int64)]
            self.model.forget(fitted.users.labels.filter(np.isin(self._digests, changes.forgotten)))
        self._put(changes.entries)
        self.sequence = changes.sequence

    def _put(self, entries: Sequence[Entry]) -> None:
        fitted = self.model.fitted
        columns = set(fitted.schema.columns)
        reviews: list[Entry] = []
        deletions: list[Entry] = []
        for entry in entries:  # a server with more criteria may have stored a review of which nothing is left here
            (deletions if columns.isdisjoint(entry.ratings or ()) else reviews).append(entry)
        updates.apply_reviews(fitted, as_reviews(reviews, fitted.schema), as_reviews(deletions, fitted.schema))

    def warm_up(self, writable: bool) -> None:
        """Load or compile the kernels now, so that no request waits for them. Updates are tried on a copy."""
        fitted = self.model.fitted
        user = fitted.users.labels[int(fitted.table.user_count.argmax())]
        item = fitted.items.labels[int(fitted.table.item_count.argmax())]
        reviews = [Entry(user, item, {"overall": fitted.schema.scales[0].low})]
        answers = Answers(self.model, {})
        answers.lists([user], {}, None)
        answers.explanation(user, item, None)
        if writable:
            answers.lists([user], {}, as_reviews(reviews, fitted.schema))
            spare = Replica(copy.deepcopy(self.model))
            spare._put(reviews)
            spare._put([Entry(user, item, None)])

    def refitting(self) -> Callable[[], Replica]:
        """Copy the reviews as they are now. The function returned fits on the copy, and may run on any thread."""
        fitted, sequence = self.model.fitted, self.sequence
        model = copy.copy(self.model)
        user, item, values = fitted.table.reviews()
        labels = fitted.users.labels, fitted.items.labels

        def fit() -> Replica:
            # Codes in text order, as from a file, give every process the same model whatever order it saw ids in.
            (users, user_code), (items, item_code) = map(Ids.factorize, labels)
            ratings = Ratings(fitted.schema, users, items, user_code[user], item_code[item], values)
            return Replica(model.fit(ratings.take(np.arange(len(user)))), sequence)

        return fit


def as_reviews(entries: Sequence[Entry], schema: Schema) -> Reviews | None:
    """Entries as the model takes them, or None if there are none."""
    if not entries:
        return None
    users, items, ratings, _ = zip(*entries, strict=True)
    values = np.array([_row(one or {}, schema) for one in ratings], np.float32)
    reviews = Reviews(pl.Series(users, dtype=pl.String), pl.Series(items, dtype=pl.String), values)
    return read_reviews(reviews, schema, "update")  # fills in an overall rating that is the criteria's mean


def as_history(entries: Sequence[Entry], schema: Schema) -> Reviews | None:
    """The same, for whoever asks."""
    reviews = as_reviews(entries, schema)
    return reviews and replace(reviews, user=None)


def _row(ratings: Mapping[str, float], schema: Schema) -> list[float]:
    return [scale.mirror(ratings.get(name, np.nan)) for name, scale in zip(schema.columns, schema.scales, strict=True)]
