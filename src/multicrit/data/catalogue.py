"""What is known of items besides their reviews: titles, attributes, and whether they may be listed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.value_index import ValueIndex, folded
from multicrit.errors import MulticritError, unknown

_MOST_CHUNKS = 64
_TYPES = {"category": pl.String, "number": pl.Float64, "tags": pl.List(pl.String)}


@dataclass(frozen=True)
class Attribute:
    """`learnt` is false for one that sums up the ratings, such as an item's mean: it can only filter."""

    name: str
    kind: Literal["category", "number", "tags"]
    learnt: bool = True


@dataclass(frozen=True, eq=False)
class Items:
    """A table of items that has been read and checked.

    `frame` has one row for each item: `item` (the id, in the source's type), perhaps `title` (String) and `hidden`
    (Boolean), and a column for each attribute: String, Float64 or List(String), null where blank. `notes` say what
    was read and what was left.
    """

    frame: pl.DataFrame
    attributes: tuple[Attribute, ...] = ()
    notes: tuple[str, ...] = field(default=())


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A row for each item code. It never changes: a change gives a new one, which shares the untouched columns.

    `frame` has the columns of `Items` but for `item`, and its `hidden` is never null. `entered` marks the items that
    were given as items, as opposed to those that only a review has named.
    """

    frame: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"hidden": pl.Boolean}))
    entered: Array = field(default_factory=lambda: np.zeros(0, bool))
    attributes: tuple[Attribute, ...] = ()
    _indexes: dict[str, ValueIndex] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.entered)

    @cached_property
    def titles(self) -> pl.Series | None:
        """Each item's title or null; None if no item has one."""
        titles = self.frame.get_column("title", default=None)
        return None if titles is None or titles.null_count() == len(titles) else titles

    @cached_property
    def hidden(self) -> Array:
        return self.frame["hidden"].to_numpy()

    def is_sound(self) -> bool:
        """For a catalogue from a file."""
        types = {"hidden": pl.Boolean, "title": pl.String} | {one.name: _TYPES[one.kind] for one in self.attributes}
        marked = self.entered.shape == (len(self.frame),) and self.entered.dtype == bool
        return marked and {"title": pl.String} | dict(self.frame.schema) == types and self.hidden.dtype == bool

    def attribute(self, name: object) -> Attribute:
        """The attribute of this name, in any letter case."""
        found = [one for one in self.attributes if one.name == name]
        found = found or [one for one in self.attributes if folded(one.name) == folded(str(name))]
        if found:
            return found[0]
        if not self.attributes:
            raise MulticritError(
                f"Unknown attribute {name!r}: the model has no attributes. Give it a table of items with --items FILE "
                "(items= in Python)."
            )
        raise unknown("attribute", name, [one.name for one in self.attributes])

    def index(self, attribute: str) -> ValueIndex:
        """It is made on first use, and kept until that attribute changes."""
        if attribute not in self._indexes:
            self._indexes[attribute] = ValueIndex.of(self.frame[attribute])
        return self._indexes[attribute]

    def lengthened(self, length: int) -> Catalogue:
        """With blank rows for new codes."""
        if length == len(self):
            return self
        blank = self.frame.clear(length - len(self)).with_columns(hidden=False)
        frame = pl.concat([self.frame, blank], rechunk=self.frame.n_chunks() > _MOST_CHUNKS)
        return replace(self, frame=frame, entered=np.pad(self.entered, (0, len(blank))))

    def with_items(self, codes: Array, items: Items) -> Catalogue:
        """With the columns that `items` has written to these codes' rows. The other columns stay."""
        attributes = {one.name: one for one in self.attributes}
        for given in items.attributes:
            if (held := attributes.setdefault(given.name, given)).kind != given.kind:
                raise MulticritError(
                    f"The attribute {given.name!r} holds the kind {held.kind!r}, and these items give it as "
                    f"{given.kind!r}. Give it as before, or under another name."
                )
        hidden = self.frame["hidden"][codes] & pl.Series(self.entered[codes])  # a deleted item returns unhidden
        if "hidden" in items.frame:
            hidden = items.frame["hidden"].fill_null(hidden)
        columns = [*items.frame.drop("item", "hidden", strict=False), hidden]
        return replace(self._written(codes, columns, entered=True), attributes=tuple(attributes.values()))

    def without(self, codes: Array) -> Catalogue:
        """With these items' titles and attributes erased. They are hidden, since they may still have reviews."""
        return self._written(codes, self.frame.clear(len(codes)).with_columns(hidden=True), entered=False)

    def _written(self, codes: Array, columns: Iterable[pl.Series], entered: bool) -> Catalogue:
        source = np.arange(len(self), dtype=np.uint32)
        source[codes] = np.arange(len(self), len(self) + len(codes))
        written = []
        for column in columns:
            held = self.frame[column.name] if column.name in self.frame else column.clear(len(self))
            if column.name not in self.frame or not held[codes].equals(column):
                written.append(pl.concat([held, column])[source])
        marks = self.entered.copy()
        marks[codes] = entered
        stale = {column.name for column in written}
        indexes = {name: index for name, index in self._indexes.copy().items() if name not in stale}
        return replace(self, frame=self.frame.with_columns(written), entered=marks, _indexes=indexes)
