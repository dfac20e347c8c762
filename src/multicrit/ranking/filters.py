"""Which items a list may hold."""

from typing import Any, NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.catalogue import Catalogue
from multicrit.data.ids import Ids, as_ids
from multicrit.data.table import Table
from multicrit.ranking.conditions import Condition, Where, check_conditions, meeting

_CACHED_ITEMS = 10_000_000  # over all the cached masks, at up to five bytes each


class Allowed(NamedTuple):
    """Some items, both as a mask and as rising codes. Either may be shared, so neither is ever written to."""

    mask: Array
    codes: Array

    @classmethod
    def of(cls, mask: Array) -> Allowed:
        return cls(mask, np.flatnonzero(mask).astype(np.int32))


class Filters:
    """The filters for one state of a model's reviews and catalogue. Each `where` is worked out once."""

    def __init__(self, table: Table, items: Ids, catalogue: Catalogue) -> None:
        self.items, self.catalogue, self.writes = items, catalogue, table.writes
        self.held = (table.item_count > 0) | catalogue.entered
        self._listable = self.held & ~catalogue.hidden
        self._cache: dict[tuple[Condition, ...], Allowed] = {}

    def allowed(self, where: Where | None = None, only: Any = None, exclude: Any = None) -> Allowed:
        """The items that have reviews or are in the catalogue, are not hidden, and pass these filters."""
        conditions = check_conditions(self.catalogue, where)
        if (allowed := self._cache.get(conditions)) is None:
            if len(self._cache) * max(len(self.held), 10_000) > _CACHED_ITEMS:
                self._cache = {}
            allowed = self._cache[conditions] = Allowed.of(meeting(self.catalogue, conditions, self._listable))
        if only is None and exclude is None:
            return allowed
        mask = allowed.mask if only is None else allowed.mask & self._mask(only)
        return Allowed.of(mask if exclude is None else mask & ~self._mask(exclude))

    def _mask(self, items: Any) -> Array:
        codes = self.items.codes(as_ids(items))
        mask = np.zeros(len(self.held), bool)
        mask[codes[codes >= 0]] = True
        return mask
