"""Which items a scorecard compares an item with."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array
from multicrit.data.catalogue import Attribute
from multicrit.data.ids import as_ids
from multicrit.data.value_index import folded
from multicrit.errors import MulticritError
from multicrit.explaining.site import Site
from multicrit.explaining.words import plain, readable
from multicrit.ranking.conditions import check_conditions, meeting

FEWEST_RATINGS = 5
_NEAREST = 10


class Rivals(NamedTuple):
    items: Array
    by: str  # how they were chosen, in words


def choose_rivals(site: Site, item: int, rivals: Any) -> Rivals:
    """By an attribute's name, by a `where`, by ids, or (None) by similarity."""
    fitted = site.fitted
    names = [attribute.name for attribute in fitted.catalogue.attributes]
    if rivals is None:
        return _most_similar(site, item)
    if isinstance(rivals, Mapping):
        matching = meeting(fitted.catalogue, check_conditions(fitted.catalogue, rivals), _candidates(site, item))
        return Rivals(np.flatnonzero(matching), "those that match the filter")
    if isinstance(rivals, str) and folded(rivals) in map(folded, names):
        return _sharing(site, item, fitted.catalogue.attribute(rivals))
    cure = (
        f"Rivals can also share one of: {', '.join(names)}."
        if names
        else "To go by an attribute, give a table of items."
    )
    codes = np.array([fitted.code("item", one, cure) for one in as_ids(rivals)], np.int32)
    return Rivals(np.setdiff1d(codes, item), "those named")


def _candidates(site: Site, item: int) -> Array:
    """Which other items are open and have enough reviews."""
    found = (site.table.item_count >= FEWEST_RATINGS) & ~site.fitted.catalogue.hidden
    found[item] = False
    return found


def _nearest(site: Site, among: Array, distance: Array) -> Array:
    items = np.flatnonzero(among)
    return items[top_k(-distance[items], site.fitted.items.text_order()[items], _NEAREST)]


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
    index = site.fitted.catalogue.index(attribute.name)
    same = np.unique(index.items_with(tuple(index.entries_of(np.array([item]))[1])))
    items = same[_candidates(site, item)[same]]
    return Rivals(
        items, f"those that share {'any of its' if attribute.kind == 'tags' else 'its'} {name} ({plain(value)})"
    )
