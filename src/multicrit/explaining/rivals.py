"""Which items a scorecard compares an item with."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute
from multicrit.data.ids import as_ids
from multicrit.errors import MulticritError
from multicrit.explaining.site import Site
from multicrit.explaining.words import plain, readable
from multicrit.reading.names import find

FEWEST_RATINGS = 5
_NEAREST = 10


class Rivals(NamedTuple):
    items: Array
    by: str  # how they were chosen, in words


def choose_rivals(site: Site, item: int, rivals: Any) -> Rivals:
    """By an attribute's name, by a `where`, by ids, or (None) by similarity."""
    fitted = site.fitted
    attributes = {one.name: one for one in fitted.catalogue.attributes}
    if rivals is None:
        return _most_similar(site, item)
    if isinstance(rivals, str) and (named := find(rivals, list(attributes))):
        return _sharing(site, item, fitted.catalogue.attributes[named[0]])
    cure = f"Rivals are items, or those that share one of: {', '.join(attributes)}." if attributes else ""
    codes = np.array([fitted.code("item", one, cure) for one in as_ids(rivals)], np.int32)
    return Rivals(np.setdiff1d(codes, item), "those named")


def _candidates(site: Site, item: int) -> Array:
    """Which other items are open and have enough reviews."""
    found = (site.table.item_count >= FEWEST_RATINGS) & ~site.fitted.catalogue.hidden
    found[item] = False
    return found


def _nearest(site: Site, among: Array, distance: Array) -> Array:
    items = np.flatnonzero(among)
    return items[np.lexsort((site.fitted.items.text_order()[items], distance[items]))[:_NEAREST]]


def _most_similar(site: Site, item: int) -> Rivals:
    similarity = site.fitted.method.similarity(site.table, item).astype(np.float32)
    return Rivals(_nearest(site, _candidates(site, item) & (similarity > 0), -similarity), "the most similar items")


def _sharing(site: Site, item: int, attribute: Attribute) -> Rivals:
    """Those with the item's category or one of its tags, or the nearest to it in a number."""
    column, name = site.fitted.catalogue.frame[attribute.name], readable(attribute.name)
    (value,) = column[[item]].to_list()
    if value in (None, []):
        raise MulticritError(f"This item has no {attribute.name}. Choose its rivals in another way.")
    if attribute.kind == "number":
        distance = np.abs(column.to_numpy() - value)
        nearest = _nearest(site, _candidates(site, item) & ~np.isnan(distance), distance)
        return Rivals(nearest, f"the nearest in {name} ({plain(value)})")
    same = column.list.eval(pl.element().is_in(value)).list.any() if attribute.kind == "tags" else column == value
    items = np.flatnonzero(_candidates(site, item) & same.fill_null(False).to_numpy())
    return Rivals(items, f"those that share its {name} ({plain(value)})")
