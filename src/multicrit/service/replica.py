"""A model, and how far it has followed the store."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from multicrit.data.ratings import Reviews, Schema
from multicrit.models import updates
from multicrit.models.fitted import Fitted
from multicrit.models.holdings import copy_holdings
from multicrit.models.item_writes import apply_fields
from multicrit.models.ledger import EVERY_ITEM, NEVER, is_erased
from multicrit.models.model import Model
from multicrit.reading.read import read_reviews
from multicrit.service.answers import Answers
from multicrit.service.store import Changes, Store
from multicrit.service.writes import Entry, Forget

_FOLDED_SHARE = 0.01  # of the reviews; beyond it, a model that has only folded them in is worse than a refitted one


def take_in(fitted: Fitted, changes: Changes) -> None:
    """Apply a store's changes by the rule of times. After a failure, taking them in again is harmless."""
    updates.apply_tombstones(fitted, changes.tombstones)
    _put(fitted, changes.entries)
    apply_fields(fitted, changes.fields)


def _put(fitted: Fitted, entries: Sequence[Entry]) -> None:
    columns = set(fitted.schema.columns)
    reviews: list[Entry] = []
    deletions: list[Entry] = []
    for entry in entries:  # a server with more criteria may have stored a review of which nothing is left here
        (deletions if columns.isdisjoint(entry.ratings or ()) else reviews).append(entry)
    updates.apply_reviews(fitted, as_reviews(reviews, fitted.schema), as_reviews(deletions, fitted.schema))


class Replica:
    """`sequence` is the store's last commit that the model holds, and `fitted_at` the last that it was fitted on."""

    def __init__(self, model: Model, sequence: int = 0) -> None:
        self.model = model
        self.sequence = self.fitted_at = sequence
        model.fitted.library = "polars"

    def apply(self, changes: Changes) -> None:
        take_in(self.model.fitted, changes)
        self.sequence = changes.sequence

    def join(self, store: Store) -> bool:
        """Take in the whole store. Returns whether that has changed so much that the model needs a refit."""
        fitted, changes = self.model.fitted, store.changes(0)
        self.apply(changes)
        # A user may have been erased from the model file by a program that did not know of the store.
        erased = {one.user: fitted.ledger.removals(one.user).get(EVERY_ITEM, NEVER) for one in changes.entries}
        leftovers = {one.user for one in changes.entries if is_erased(one.time, erased[one.user])}
        if leftovers and not store.read_only:
            store.commit([Forget(user, erased[user]) for user in leftovers])
        return bool(changes.entries) and fitted.ledger.folded > _FOLDED_SHARE * int(fitted.table.user_count.sum()) > 0

    def warm_up(self, writable: bool) -> None:
        """Load or compile the kernels now, so that no request waits for them. Updates are tried on a copy."""
        fitted = self.model.fitted
        if not fitted.table.user_count.any():
            return
        user = fitted.users.labels[int(fitted.table.user_count.argmax())]
        item = fitted.items.labels[int(fitted.table.item_count.argmax())]
        reviews = [Entry(user, item, {"overall": fitted.schema.scales[0].low})]
        answers = Answers(self.model)
        answers.lists([user], {}, None)
        answers.explanation(user, item)
        if writable:
            answers.lists([user], {}, as_reviews(reviews, fitted.schema))
            spare = copy.deepcopy(fitted)
            _put(spare, reviews)
            _put(spare, [Entry(user, item, None)])

    def refitting(self) -> Callable[[], Replica]:
        """Copy the reviews as they are now. The function returned fits on the copy, and may run on any thread."""
        model, holdings, sequence = copy.copy(self.model), copy_holdings(self.model.fitted), self.sequence
        return lambda: Replica(model.fit_holdings(holdings()), sequence)


def as_reviews(entries: Sequence[Entry], schema: Schema) -> Reviews | None:
    """Entries as the model takes them, or None if there are none."""
    if not entries:
        return None
    users, items, ratings, times, *_ = zip(*entries, strict=True)
    values = np.array([_row(one or {}, schema) for one in ratings], np.float32)
    reviews = Reviews(
        pl.Series(users, dtype=pl.String), pl.Series(items, dtype=pl.String), values, np.array(times, float)
    )
    return read_reviews(reviews, schema, "update")  # fills in an overall rating that is the criteria's mean


def as_history(entries: Sequence[Entry], schema: Schema) -> Reviews | None:
    """The same, for whoever asks."""
    reviews = as_reviews(entries, schema)
    return reviews and replace(reviews, user=None)


def _row(ratings: Mapping[str, float | None], schema: Schema) -> list[float]:
    given = zip(map(ratings.get, schema.columns), schema.scales, strict=True)
    return [np.nan if value is None else scale.mirror(value) for value, scale in given]
