"""Which items have which values of one attribute."""

import difflib
import itertools
import unicodedata
from typing import NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array

_NEAR_MATCHES = 3
_MOST_COMPARED = 20_000


def folded(text: str) -> str:
    """A name or a value without the differences that people do not mean: letter case and spacing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class ValueIndex(NamedTuple):
    """An entry for each category, tag or number of each item, in the order of the items. Blanks have none."""

    item: Array  # int32 (entries,)
    value: Array  # int32 (entries,): a position in `labels`
    labels: list[str]  # as the catalogue spells them
    position: dict[str, int]  # by folded label

    @classmethod
    def of(cls, column: pl.Series) -> ValueIndex:
        rows = column.to_frame("label").with_row_index("item")
        rows = (rows.explode("label") if column.dtype == pl.List else rows).drop_nulls()
        texts = rows["label"].cast(pl.String)
        spellings = texts.unique().sort().to_list()
        labels = {folded(text): text for text in reversed(spellings)}
        position = {key: at for at, key in enumerate(reversed(labels))}
        value_of = np.array([position[folded(text)] for text in spellings], np.int32)
        item, value = rows["item"].to_numpy(), value_of[texts.cast(pl.Enum(spellings)).to_physical().to_numpy()]
        if column.dtype == pl.List:  # an item may have one tag in two spellings
            item, value = np.divmod(np.unique(item.astype(np.int64) * len(labels) + value), max(len(labels), 1))
        return cls(item.astype(np.int32), value.astype(np.int32), list(reversed(labels.values())), position)

    def items_with(self, values: tuple[int, ...]) -> Array:
        return self.item[self.value == values[0] if len(values) == 1 else np.isin(self.value, values)]

    def entries_of(self, items: Array) -> tuple[Array, Array]:
        """Every value of these items: the item's position in `items`, and the value."""
        start, stop = (np.searchsorted(self.item, items, side) for side in ("left", "right"))
        lengths = stop - start
        owner = np.repeat(np.arange(len(items)), lengths)
        return owner, self.value[np.arange(len(owner)) + (stop - np.cumsum(lengths))[owner]]

    def near(self, text: str) -> list[str]:
        """A few labels that hold this text, or else are spelt much like it, wholly or in one word."""
        wanted = folded(text)
        keys = list(itertools.islice((key for key in self.position if wanted and wanted in key), _NEAR_MATCHES))
        if not keys:
            compared = list(itertools.islice(self.position, _MOST_COMPARED))
            spellings = {word: key for key in compared for word in key.split()} | {key: key for key in compared}
            keys = [spellings[one] for one in difflib.get_close_matches(wanted, spellings, _NEAR_MATCHES)]
        return [self.labels[self.position[key]] for key in dict.fromkeys(keys)]
