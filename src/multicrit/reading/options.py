"""What a user may say about a source of ratings."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from multicrit.data.scales import LARGEST_RATING
from multicrit.errors import MulticritError, unknown
from multicrit.reading import names

Column = str | int  # a name, or a position from 1

EVERY_COLUMN = "*"
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*(?:-|–|\.\.|:|to)\s*({_NUMBER})\s*")
_COLUMN_OPTIONS = ("user", "item", "overall", "time", "criterion", "rating", "title")


@dataclass(frozen=True)
class Options:
    """The options of `read_ratings`, which describes them."""

    user: Column | None = None
    item: Column | None = None
    overall: Column | None = None
    criteria: tuple[Column, ...] | None = None
    time: Column | None = None
    criterion: Column | None = None
    rating: Column | None = None
    title: Column | None = None  # in a table of items
    missing: tuple[str, ...] = ()
    scale: tuple[tuple[Column, float, float], ...] = ()
    levels: tuple[str, ...] = ()
    lower_is_better: tuple[Column, ...] = ()
    skip_bad_rows: bool = False
    time_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: Column | None = None

    @classmethod
    def of(cls, **given: Any) -> Options:
        """From a caller's values. A list may also be one text with commas, as on the command line."""
        given = {name: value for name, value in given.items() if value is not None}
        known = [field.name for field in fields(cls)]
        for name, value in given.items():
            if name not in known:
                raise unknown("reading option", name, known)
            if name in ("criteria", "lower_is_better"):
                given[name] = () if is_none(value) else _listed(value)
            elif name in ("missing", "levels"):
                given[name] = tuple(str(one).strip() for one in _listed(value))
            elif name == "scale":
                given[name] = _scales(value)
            elif name != "skip_bad_rows" and not isinstance(
                value, Column if name in (*_COLUMN_OPTIONS, "sheet") else str
            ):
                raise MulticritError(f"{name}= takes one name, not {value!r}.")
        return cls(**given)

    def text_columns(self) -> list[Column]:
        """The columns named as ids, times and labels, whose text must be kept as it is."""
        return [one for one in (self.user, self.item, self.time, self.criterion) if one is not None]

    def named(self) -> set[str]:
        """The `names.key` of every column that is given by name."""
        columns = [*self.text_columns(), self.overall, self.rating, *(self.criteria or ())]
        return {names.key(one) for one in columns if isinstance(one, str) and not one.isdecimal() and not is_none(one)}


def is_none(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == "none"


def flag(option: str) -> str:
    """An option as a message names it, for users of the command line and of Python."""
    return f"--{option.replace('_', '-')}{'-col' * (option in _COLUMN_OPTIONS)} ({option}= in Python)"


def _listed(value: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return tuple(value) if isinstance(value, Iterable) else (value,)


def _scales(given: Any) -> tuple[tuple[Column, float, float], ...]:
    """From (1, 5), "1-5", "1-5,overall=1-20", or a mapping from column to range."""
    if isinstance(given, Mapping):
        return tuple((column, *_ends(ends)) for column, ends in given.items())
    if isinstance(given, str):
        parts = (part.rpartition("=") for part in _listed(given))
        return tuple((column.strip() or EVERY_COLUMN, *_ends(ends)) for column, _, ends in parts)
    return ((EVERY_COLUMN, *_ends(given)),)


def _ends(given: Any) -> tuple[float, float]:
    match = _RANGE.fullmatch(given.replace("−", "-")) if isinstance(given, str) else None
    try:
        low, high = map(float, match.groups() if match else () if isinstance(given, str) else given)
    except TypeError, ValueError:
        low = high = math.nan
    if not -LARGEST_RATING <= low < high <= LARGEST_RATING:
        raise MulticritError(
            f"A scale is its lowest and highest rating, as in 1-5, -2..2 or aroma=1-10, and not {given!r}. "
            f"Where lower is better, also pass {flag('lower_is_better')}."
        )
    return low, high
