"""Giving a model its catalogue, and changing it: wholly, or not at all."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute, Catalogue, Items
from multicrit.data.ids import Ids, id_text, id_texts
from multicrit.data.ratings import Ratings, Schema
from multicrit.models.fitted import Fitted
from multicrit.reading.attributes import mark_summaries
from multicrit.reading.items import read_items

_log = logging.getLogger("multicrit")


def read_pieces(
    source: Any, known: Sequence[Attribute], reviews: Ratings | None = None, like: Schema | None = None
) -> list[Items]:
    """A source of items, as tables whose every cell is to be written. Dicts are tabled by the keys that they have."""
    if source is None:
        return []
    source = list(source) if isinstance(source, Iterator) and not isinstance(source, io.IOBase) else source
    whole = read_items(source, known=known, reviews=reviews, like=like)
    if not isinstance(source, Items) and len(whole.notes) > 1:
        _log.warning("%s", "\n".join(whole.notes))
    if reviews is not None or not isinstance(source, list | tuple):
        return [whole]
    by_item: dict[object, dict[str, Any]] = defaultdict(dict)
    for at, row in enumerate(source):
        by_item[id_text(row["item"]) if "item" in row else at] |= row
    by_keys = defaultdict(list)
    for row in by_item.values():
        by_keys[frozenset(row)].append(row)
    if len(by_keys) <= 1 and len(by_item) == len(source):
        return [whole]
    known = list(dict.fromkeys([*known, *whole.attributes]))
    return [read_items(rows, known=known, like=like) for rows in by_keys.values()]


def enter_items(catalogue: Catalogue, ids: Ids, pieces: Sequence[Items]) -> tuple[Catalogue, Array]:
    """The catalogue with each piece laid over it in turn, and the codes written. New items are added to `ids`."""
    written = [np.zeros(0, np.int32)]
    for items in pieces:
        texts = id_texts(items.frame["item"])
        ids.add(texts.filter(ids.codes(texts) < 0).sort())  # sorted, so that the order of rows changes no code
        written.append(ids.codes(texts))
        catalogue = catalogue.lengthened(len(ids)).with_items(written[-1], items)
    return catalogue.lengthened(len(ids)), np.unique(np.concatenate(written))


def first_catalogue(ids: Ids, ratings: Ratings, source: Any) -> Catalogue:
    """The catalogue of a fit: a source of items, laid over the attributes found among the reviews.

    `ids` holds the reviewed items, and gains the others.
    """
    reviewed, found = len(ids), [ratings.catalogue] if ratings.catalogue else []
    given = read_pieces(source, [one for items in found for one in items.attributes], ratings)
    catalogue, _ = enter_items(Catalogue(), ids, found)
    catalogue, listed = enter_items(catalogue, ids, given)
    # Ids that are spelt another way would otherwise pass quietly for new items.
    lacking = np.setdiff1d(np.arange(reviewed), listed)
    if len(lacking) and len(ids) > reviewed:
        _log.warning(
            "%s reviewed item(s) are not in the table of items, such as %r, and %s there have no review, such as %r.",
            *(f"{len(lacking):,}", ids.labels[int(lacking[0])], f"{len(ids) - reviewed:,}", ids.labels[reviewed]),
        )
    return catalogue


def with_summaries_marked(catalogue: Catalogue, ratings: Ratings) -> Catalogue:
    """Attributes that came by an update have not been compared with the ratings yet. The two share their codes."""
    reviewed = np.flatnonzero(np.bincount(ratings.item))
    items = Items(catalogue.frame[reviewed].with_columns(item=ratings.items.labels[reviewed]), catalogue.attributes)
    return replace(catalogue, attributes=mark_summaries(items, ratings).attributes)


@contextmanager
def changing_items(fitted: Fitted, pieces: Sequence[Items], deleted: pl.Series | Sequence[object]) -> Iterator[Array]:
    """Delete some items from the catalogue, then add or change others; undo it all if the block fails.

    It yields the items that are new or have new features, which the block must pass on to the parts.
    """
    if not pieces and not len(deleted):
        yield np.zeros(0, np.int32)
        return
    table, before, size = fitted.table, fitted.catalogue, len(fitted.items)
    undo = []
    try:
        gone = np.unique(fitted.items.codes(deleted))
        if len(gone) and gone[0] < 0:
            _log.warning("Nothing was deleted for the item id(s) that the model lacks.")
            gone = gone[1:]
        fitted.catalogue, written = enter_items(before.without(gone) if len(gone) else before, fitted.items, pieces)
        table.resize(table.n_users, len(fitted.items))
        codes = np.union1d(gone, written)
        features, changed = fitted.encoder.encode(fitted.catalogue.frame[codes]), codes >= size
        for held, rows in ((table.features.value, features.value), (table.features.number, features.number)):
            undo.append(held[codes])
            # After a fit on a cluster the parts have no reviews from which to learn an item again.
            changed |= (held[codes] != rows).any(axis=1) & table.holds_reviews
            held[codes] = rows
        yield codes[changed]
    except BaseException:
        # The block may have moved the features to a larger buffer.
        for held, rows in zip((table.features.value, table.features.number), undo, strict=False):
            held[codes] = rows
        fitted.catalogue = before
        fitted.items.truncate(size)
        table.resize(table.n_users, size)
        raise
