"""Items' attributes as the integer codes and arrays that parts learn from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute

_BANDS = 10  # of a number, each with as many items
_MOST_TAGS = 8  # of one item in one attribute; the rarest are left out


class ItemFeatures(NamedTuple):
    """A value is a category, a tag or a band of a number. Values are numbered from 1 across all attributes."""

    value: Array  # int32 (items, slots): 0 where blank, or unknown at the fit; tags take several slots
    attribute: Array  # int32 (slots,): which of the encoder's attributes each slot belongs to
    number: Array  # float32 (items, numbers): the item's quantile in each number, less 0.5; 0 where blank
    n_values: int  # counting 0
    is_number: Array = np.zeros(0, bool)  # (attributes,)

    @classmethod
    def none(cls, n_items: int) -> ItemFeatures:
        return cls(np.zeros((n_items, 0), np.int32), np.zeros(0, np.int32), np.zeros((n_items, 0), np.float32), 1)


class ItemEncoder(NamedTuple):
    """The numbering of values, which is fixed from one fit to the next. It holds only JSON values.

    Each entry has an attribute's `name`, `kind`, number of `slots`, and `values`: its categories or tags, commonest
    first, or the edges between its bands.
    """

    entries: list[dict[str, Any]]

    @classmethod
    def of(cls, frame: pl.DataFrame, attributes: Sequence[Attribute]) -> ItemEncoder:
        """Attributes that cannot be learnt from are left out, and so are values that only one item has."""
        entries = []
        for attribute in attributes:
            column, slots = frame[attribute.name].drop_nulls().alias("value"), 1
            if not attribute.learnt or column.is_empty():
                continue
            if attribute.kind == "number":
                values = np.unique(np.quantile(column.to_numpy(), np.linspace(0, 1, _BANDS + 1))).tolist()
            else:
                if attribute.kind == "tags":
                    slots = min(int(column.list.len().to_numpy().max()), _MOST_TAGS)
                    column = column.explode().drop_nulls()
                counts = column.value_counts().filter(pl.col("count") > 1)
                values = counts.sort("count", "value", descending=[True, False])["value"].to_list()
            if len(values) > (attribute.kind == "number"):
                entries.append({"name": attribute.name, "kind": attribute.kind, "slots": slots, "values": values})
        return cls(entries)

    def encode(self, frame: pl.DataFrame) -> ItemFeatures:
        """The features of each row of a frame that has these attributes."""
        none = ItemFeatures.none(len(frame))
        values, numbers, first = [none.value], [none.number], 1
        for entry in self.entries:
            column, known = frame[entry["name"]], entry["values"]
            if entry["kind"] == "number":
                amounts = column.to_numpy()[:, None]
                band = np.searchsorted(known[:-1], amounts, "right").clip(1)
                values.append(np.where(np.isnan(amounts), 0, first + band - 1))
                numbers.append(np.nan_to_num(np.interp(amounts, known, np.linspace(-0.5, 0.5, len(known)))))
            else:
                values.append(_slots(column, known, first, entry["slots"]))
            first += len(known)
        attribute = np.repeat(np.arange(len(self.entries)), [entry["slots"] for entry in self.entries]).astype(np.int32)
        is_number = np.array([entry["kind"] == "number" for entry in self.entries], bool)
        value, number = np.hstack(values).astype(np.int32), np.hstack(numbers).astype(np.float32)
        return ItemFeatures(value, attribute, number, first, is_number)


def _slots(column: pl.Series, known: list[str], first: int, slots: int) -> Array:
    """(rows, slots): the numbers of each row's category or tags, commonest first, and then 0."""
    rows = column.to_frame("value").with_row_index("row")
    if column.dtype == pl.List:
        rows = rows.explode("value")
    numbered = pl.DataFrame({"value": known}).with_row_index("number", first)
    row, number = rows.join(numbered, on="value").select("row", "number").unique().sort("row", "number").to_numpy().T
    slot = np.arange(len(row)) - np.searchsorted(row, row)
    found = np.zeros((len(column), slots), np.int32)
    found[row[slot < slots], slot[slot < slots]] = number[slot < slots]
    return found
