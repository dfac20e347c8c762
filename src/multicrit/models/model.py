"""The verbs that every model shares."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from multicrit.compute import Array, one_blas_thread
from multicrit.data.frames import to_library
from multicrit.data.ids import as_ids, id_text
from multicrit.data.ratings import Reviews
from multicrit.data.table import Pairs, Table
from multicrit.errors import MulticritError
from multicrit.explaining.explanation import Explanation, explain_pair
from multicrit.explaining.importance import Source, importance
from multicrit.explaining.reasons import Options
from multicrit.explaining.scorecard import Scorecard, scorecard
from multicrit.explaining.site import Site
from multicrit.forks import refuse_broken_fork
from multicrit.models import lists, updates
from multicrit.models.fitted import Columns, Fitted, to_frame
from multicrit.models.holdings import carry_over, copy_holdings, gather, held_ratings
from multicrit.models.item_writes import as_fields, lay_under
from multicrit.models.items import changing_items, read_pieces
from multicrit.models.ledger import time_now
from multicrit.models.method import Method
from multicrit.models.sections import to_sections
from multicrit.parts import Seed, Settings
from multicrit.persistence.file import write_file
from multicrit.progress import step
from multicrit.ranking.request import make_request
from multicrit.reading.read import read_ratings, read_reviews
from multicrit.reading.users import Users, as_users

_ROWS_A_BATCH = 200_000


@dataclass(eq=False)
class Model(Settings):
    """A recommender. A subclass is a dataclass of settings, and says in `method` what they build.

    Any number of threads may query a model at once, but not while `fit`, `update` or `forget` runs.
    """

    seed: Seed = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.method()  # the parts check their own settings
        self._fitted: Fitted | None = None

    def method(self) -> Method:
        """A new, unfitted method with this model's settings."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.short_name()

    @property
    def fitted(self) -> Fitted:
        refuse_broken_fork()
        if self._fitted is None:
            raise MulticritError("This model is not fitted yet. Call fit(ratings) first.")
        return self._fitted

    @fitted.setter
    def fitted(self, fitted: Fitted) -> None:
        self._fitted = fitted

    @property
    def criteria(self) -> tuple[str, ...]:
        return self.fitted.schema.criteria

    def fit(self, ratings: Any, *, items: Any = None, **options: Any) -> Self:
        """Learn from `Ratings`, or from whatever `read_ratings` takes, with its options.

        `items` is the catalogue, as a path, a frame or a list of dicts: an id, perhaps a title, and any attributes.
        As in scikit-learn, nothing of an earlier fit is kept; `refit` keeps its updates and erasures.
        """
        return self.fit_holdings(gather(read_ratings(ratings, **options), items))

    def refit(self, ratings: Any = None, *, items: Any = None, **options: Any) -> Self:
        """Fit again and keep every update, deletion and erasure: on the model's own reviews, or on a new export."""
        if ratings is not None:
            holdings = gather(read_ratings(ratings, **options), items)
            carry_over(self.fitted, holdings)
        elif options:
            raise MulticritError(f"There are no new ratings for {', '.join(options)} to describe.")
        else:
            holdings = copy_holdings(self.fitted)()
            if items is not None:
                lay_under(holdings, read_pieces(items, holdings.catalogue.attributes, like=holdings.schema))
        return self.fit_holdings(copy_holdings(holdings)())

    def fit_holdings(self, holdings: Fitted) -> Self:
        """Learn from reviews and a catalogue that are gathered already, and take them over."""
        if not holdings.table.user_count.any():
            raise MulticritError("There are no ratings to fit.")
        holdings.method = self.fit_method(holdings.table)
        holdings.ledger.folded, holdings.ledger.fitted_at = 0, time_now()
        self.fitted = holdings
        return self

    def fit_method(self, table: Table) -> Method:
        """A new method that has learnt from a table."""
        import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the thread limit covers it

        method = self.method()
        with step(f"Fitting {self.name}"), one_blas_thread():
            method.fit(table, self.seed)
        return method

    def predict(self, pairs: Any, *, chances: bool = False) -> Any:
        """Every rating for each row of user and item, in order. Ratings in `pairs` are never read.

        `chances` adds the chance of each level of the overall rating, as `p_1`, `p_2` and so on.
        """
        fitted = self.fitted
        reviews = read_reviews(pairs, fitted.schema, "pairs")

        def predict_block(block: Pairs, rows: Array) -> Columns:
            columns = fitted.columns(block, fitted.method.estimate(fitted.table, block))
            return columns | fitted.chances(block) if chances else columns

        return self._beside(reviews, fitted.over_pairs(reviews, predict_block, "Predicting"))

    def complete(self, rows: Any = None) -> Any:
        """The overall rating of each row of user, item and criteria, in order; a row with no criteria is predicted.

        Without `rows`, completes the model's own reviews that have no overall rating.
        """
        fitted, table = self.fitted, self.fitted.table
        reviews = self._unrated() if rows is None else read_reviews(rows, fitted.schema, "complete")

        def complete_block(block: Pairs, positions: Array) -> Columns:
            criteria = reviews.values[positions, 1:].astype(float)
            given = ~np.isnan(criteria).all(axis=1)
            overall = np.full(len(criteria), np.nan)
            if given.any():
                overall[given] = fitted.method.complete(table, block.take(given), criteria[given])
            if (left := ~np.isfinite(overall)).any():
                overall[left] = fitted.method.estimate(table, block.take(left)).values[:, 0]
            return {"overall": table.scales[0].mirror(np.clip(overall, table.low[0], table.high[0]))}

        return self._beside(reviews, fitted.over_pairs(reviews, complete_block, "Completing"))

    def _unrated(self) -> Reviews:
        user, item, values = self.fitted.table.reviews()
        blank = np.isnan(values[:, 0])
        return Reviews(self.fitted.users.series(user[blank]), self.fitted.items.series(item[blank]), values[blank])

    def _beside(self, reviews: Reviews, columns: Columns) -> Any:
        assert reviews.user is not None
        frame = to_frame({"user": reviews.user, "item": reviews.item, **columns})
        return to_library(frame, reviews.library or self.fitted.library)

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        by: str | None = None,
        weights: Mapping[str, float] | None = None,
        minimum: Mapping[str, float] | None = None,
        where: Mapping[str, Any] | None = None,
        only: Any = None,
        exclude: Any = None,
        cap: Mapping[str, int] | None = None,
        pareto: bool = False,
        include_seen: bool = False,
        history: Any = None,
        reasons: bool = False,
    ) -> Any:
        """The `n` best unseen items for one user, a list of users, a frame of them, or (None) every user.

        by            "rating" ranks by the expected rating
        weights       how much criteria matter, against 1 for the rest
        minimum       drops items predicted to be worse on a criterion, or on "overall"
        where         attributes to match: {"city": "Paris", "genres": ["Comedy", "Drama"], "price": {"max": 200}};
                      a frame's columns beside the user's are each user's own `where`
        only, exclude item ids
        cap           the most items for each value of an attribute: {"chain": 2}
        pareto        keeps the items that no other candidate beats on every criterion
        include_seen  lets in the items that the user has reviewed
        history       ratings that count for this call only
        reasons       adds the column "reasons": up to three sentences for the customer
        """
        steering = {"by": by, "weights": weights, "minimum": minimum, "cap": cap, "pareto": pareto}
        filters = {"where": where, "only": only, "exclude": exclude, "include_seen": include_seen}
        (frame,) = self.recommend_batches(users, n, history=history, rows=None, reasons=reasons, **steering, **filters)
        return frame

    def recommend_batches(
        self, users: Any = None, n: int = 10, *, history: Any = None, rows: int | None = _ROWS_A_BATCH, **options: Any
    ) -> Iterator[Any]:
        """What `recommend` returns, as frames of whole lists and up to about `rows` rows, in bounded memory."""
        fitted, reviews = self.fitted, self._history(history)
        if users is None:
            users = Users(fitted.users.labels.filter(fitted.table.user_count > 0).sort())
        users = as_users(users, fitted.schema, fitted.catalogue.attributes)
        ids = fitted.users.typed(users.ids)
        library = users.library or (reviews and reviews.library) or fitted.library
        for columns in lists.recommend(fitted, users, n, history=reviews, rows=rows, **options):
            yield to_library(lists.as_frame(fitted, columns, ids), library)

    def _history(self, history: Any) -> Reviews | None:
        return None if history is None else read_reviews(history, self.fitted.schema, "history")

    def explain(
        self,
        user: object,
        item: object,
        *,
        weights: Mapping[str, float] | None = None,
        minimum: Mapping[str, float] | None = None,
        where: Mapping[str, Any] | None = None,
        history: Any = None,
        titles: Mapping[str, str] | None = None,
    ) -> Explanation:
        """Why this user and item have their predicted rating, and the reasons that its row in a list would give.

        The options are those of `recommend`. `titles` names items by id, in place of the catalogue's titles.
        """
        fitted = self.fitted
        site = Site(fitted, {id_text(key): title for key, title in (titles or {}).items()})
        request = make_request(fitted.schema, fitted.filters, weights=weights, minimum=minimum)
        options = Options.for_any_item(fitted.catalogue, request, weights, where)
        pair = Pairs(fitted.profiles([user], self._history(history)), np.zeros(1, np.int32), fitted.items.codes([item]))
        estimate = fitted.method.estimate(fitted.table, pair)
        ids = {"user": pl.Series([id_text(user)]), "item": pl.Series([id_text(item)])}
        return explain_pair(site, pair, estimate, to_frame(ids | fitted.columns(pair, estimate)), options)

    def importance(self, *, user: object = None, item: object = None, source: Source | None = None) -> Any:
        """How much each criterion counts for a user, for an item, or in the whole data. The weights sum to 1.

        They are measured from the reviews, with 95% intervals, unless the method states weights of its own, as the
        rough-set ones do. `source` chooses: "reviews" or "model".
        """
        fitted = self.fitted
        user_code = None if user is None else fitted.code("user", user)
        item_code = None if item is None else fitted.code("item", item)
        return to_library(importance(Site(fitted), user_code, item_code, source), fitted.library)

    def scorecard(self, item: object, rivals: Any = None) -> Scorecard:
        """How an item stands beside its rivals on each criterion, and what matching them goes with.

        `rivals` is an attribute that they share with it, a `where`, or ids; by default, the most similar items.
        """
        return scorecard(Site(self.fitted), self.fitted.code("item", item), rivals)

    def similar_items(self, item: object, n: int = 10, *, where: Mapping[str, Any] | None = None) -> Any:
        """The `n` items most like this one, among those that meet `where`: columns rank, item and similarity."""
        fitted = self.fitted
        columns = lists.similar(fitted, fitted.code("item", item), n, where)
        return to_library(lists.as_frame(fitted, columns), fitted.library)

    def rules(self, cluster: int | None = None) -> Any:
        """With the ANFIS aggregator: the whole data's rules and each cluster's, in words, with their support."""
        from multicrit.explaining.rules import rule_table

        return to_library(rule_table(self.fitted, cluster), self.fitted.library)

    def plot_rules(self, path: str | os.PathLike[str], cluster: int | None = None) -> None:
        """Draw those rules' membership functions, response surface and learning curve (needs the extra `plot`)."""
        from multicrit.explaining.rule_plots import plot_rules

        plot_rules(self.fitted, path, cluster)

    def items(self) -> Any:
        """The items that the model holds, in the order of their ids as text: item, title, attributes and hidden."""
        fitted = self.fitted
        codes = np.argsort(fitted.items.text_order())
        return to_library(fitted.item_rows(codes[fitted.held_items()[codes]]), fitted.library)

    def update(self, rows: Any = None, *, delete: Any = None, items: Any = None, delete_items: Any = None) -> Self:
        """Add or replace the reviews in `rows`, and delete those of the pairs in `delete`, in place.

        For each pair the latest time wins, and a row with no time happens now.
        `items` adds items to the catalogue, or changes the columns that it gives. `delete_items` are ids of items to
        take out of it and of all lists; their reviews stay. If it fails, the model is as it was.
        """
        schema = self.fitted.schema
        reviews = None if rows is None else read_reviews(rows, schema, "update")
        deletions = None if delete is None else read_reviews(delete, schema, "delete")
        pieces = read_pieces(items, self.fitted.catalogue.attributes, like=schema)
        deleted = [] if delete_items is None else as_ids(delete_items)
        with changing_items(self.fitted, pieces, deleted) as changed:
            superseded = updates.apply_reviews(self.fitted, reviews, deletions, changed)
        self.fitted.ledger.write_items(as_fields(self.fitted, pieces, deleted))
        if superseded:
            logging.getLogger("multicrit").warning("%d row(s) changed nothing: the model holds later ones.", superseded)
        return self

    def forget(self, users: Any, *, time: Any = None) -> Self:
        """Erase one user or a list of them, ids and reviews, in place. An unknown id gets a logged warning.

        With `time`, when the user asked for it, reviews that are dated later stay.
        """
        updates.forget_users(self.fitted, as_ids(users), None if time is None else updates.erasure_time(time))
        return self

    def reviews(self) -> Any:
        """Every review that the model holds, with its time if any has one: a frame that `fit` takes."""
        return to_library(held_ratings(self.fitted).to_polars(), self.fitted.library)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically."""
        write_file(path, {"model": self, **to_sections(self.fitted)})
