"""What is known of items besides their reviews: titles, attributes, and whether they may be listed."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl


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
