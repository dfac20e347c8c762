"""What explanations need of a fitted model, and what they derive from all of its reviews."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from multicrit.compute import Array, one_blas_thread
from multicrit.data.catalogue import Catalogue
from multicrit.data.ids import Ids
from multicrit.data.ratings import Schema
from multicrit.data.scales import like_threshold
from multicrit.data.table import Pairs, Table
from multicrit.errors import MulticritError
from multicrit.explaining.words import Words
from multicrit.parts import Names, Notes
from multicrit.predictors.base import Estimate

_FEW_RATINGS, _STALE_SHARE = 20_000, 0.005
_derived: WeakKeyDictionary[Table, dict[Any, tuple[Array, Any]]] = WeakKeyDictionary()


class Explainable(Protocol):
    """The calls of a `Method` that explanations make."""

    def estimate(self, table: Table, pairs: Pairs) -> Estimate: ...
    def notes(self, table: Table, pair: Pairs, estimate: Estimate, names: Names) -> Notes: ...
    def weights(self, table: Table, pairs: Pairs, criteria: Array | None = None) -> Array: ...
    def states_weights(self, table: Table) -> bool: ...
    def totals(self, table: Table, items: Array | None = None) -> tuple[Array, Array]: ...
    def like_setting(self) -> float | None: ...
    def similarity(self, table: Table, item: int) -> Array: ...


class FittedModel(Protocol):
    """What explanations read of a `Fitted`."""

    schema: Schema
    items: Ids
    table: Table
    catalogue: Catalogue
    library: str

    @property
    def method(self) -> Explainable: ...
    def code(self, side: str, wanted: object, cure: str = "") -> int: ...


@dataclass(frozen=True)
class Site:
    """The reviews and items of a model, as they are during one call. `titles` are the caller's, by id."""

    fitted: FittedModel
    titles: Mapping[str, str] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.fitted.table

    @cached_property
    def words(self) -> Words:
        return Words(self.fitted.schema)

    @cached_property
    def liking(self) -> np.float32:
        """The lowest overall rating that counts as liking, as the table would hold it."""
        return np.float32(like_threshold(self.table.scales[0], self.fitted.method.like_setting()))

    @cached_property
    def counts(self) -> Array:
        """How many ratings each column has."""
        return self.fitted.method.totals(self.table)[0]

    @cached_property
    def means(self) -> Array:
        """Each column's mean, or NaN."""
        return means_of(*self.fitted.method.totals(self.table))

    def shown(self, column: int, value: float) -> float | None:
        """A rating in the user's own numbers; None for NaN."""
        return None if np.isnan(value) else float(self.table.scales[column].mirror(float(value)))

    def named(self, items: Array) -> list[tuple[str, str]]:
        """Each item's id and title, which is its id if it has none."""
        ids, titles = self.fitted.items.labels[items].to_list(), self.fitted.catalogue.titles
        held = ids if titles is None else titles[items].to_list()
        return [(item, self.titles.get(item, title or item)) for item, title in zip(ids, held, strict=True)]

    def require_reviews(self, purpose: str) -> None:
        if not self.table.holds_reviews:
            raise MulticritError(
                f"This model was fitted on a cluster, and holds no reviews to {purpose}. Fit one on a single machine."
            )

    def derived[T](self, derive: Callable[..., T], *arguments: object) -> T:
        """`derive(site, *arguments)`, for work that reads every review and holds nothing of any one user.

        It is kept until a column has changed: by one rating if it has few, and by at most 1 in 200 if it has many.
        """
        kept, key, touched = _derived.setdefault(self.table, {}), (derive, *arguments), self.table.touched
        if key not in kept or (touched - kept[key][0] > _STALE_SHARE * (self.counts - _FEW_RATINGS).clip(0)).any():
            with one_blas_thread():
                kept[key] = touched, derive(self, *arguments)
        value: T = kept[key][1]
        return value


def means_of(counts: Array, sums: Array) -> Array:
    """NaN where there is no rating."""
    return sums / np.where(counts > 0, counts, np.nan)
