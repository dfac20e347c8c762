"""Names and numbers as people write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache

from multicrit.data.ratings import Schema

_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_FILLER = r"(?:ratings?|scores?|stars|review)"
_FILLERS = re.compile(rf"^{_FILLER}[ ./]+|[ ./]+{_FILLER}$", re.IGNORECASE)


@lru_cache(1024)
def readable(name: str) -> str:
    """A column's name in a sentence: `seat_legroom_rating` and `review/SeatLegroom` give "seat legroom"."""
    words = _WORD_START.sub(" ", name).replace("_", " ").split()
    spaced = " ".join(words)
    kept = _FILLERS.sub("", spaced)
    kept = kept if any(map(str.isalpha, kept)) else spaced
    return " ".join(word.lower() if word == word.capitalize() else word for word in kept.split()) or name


def labels(names: Sequence[str]) -> dict[str, str]:
    """Each name made readable, unless two would then read alike."""
    plainer = dict(zip(names, map(readable, names), strict=True))
    uses = Counter([*plainer.values(), *(name for name in names if name != plainer[name])])
    return {name: label if uses[label] == 1 else name for name, label in plainer.items()}


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


@lru_cache(1024)
def singular(name: str) -> str:
    """Of the name of a column of tags, such as "genres" or "amenities"."""
    return re.sub(r"(?<=[^s])s$", "", re.sub(r"(?<=\w{4})ies$", "y", name))


def signed(amount: float) -> str:
    return f"{amount:+.2f}" if round(amount, 2) else "0.00"


def plain(value: object) -> str:
    """An attribute's value, or a rating as it was given."""
    if isinstance(value, list):
        return ", ".join(value) or "not known"
    return "not known" if value is None else f"{value:z.10g}" if isinstance(value, float) else str(value)


def day(iso: str) -> str:
    when = date.fromisoformat(iso)
    return f"{when.day} {when:%B %Y}"


def called(item: str, title: str) -> str:
    """An item in a sentence. A bare number would run into the ratings around it."""
    return f"item {item}" if title == item and item.isdigit() else f"“{title}”"


class Words:
    """Wording that depends on a model's columns. Ratings are in the user's own numbers."""

    def __init__(self, schema: Schema) -> None:
        self.label = labels(schema.columns)
        self.scale = dict(zip(schema.columns, schema.scales, strict=True))

    def relabelled(self, sentence: str) -> str:
        """A sentence that a part wrote with the criteria's raw names."""
        raw = "|".join(map(re.escape, sorted(self.label, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{raw})(?!\w)", lambda found: self.label[found[0]], sentence)

    def rounded(self, value: float, column: str = "overall") -> str:
        """As precise as a customer cares for."""
        span = self.scale[column].high - self.scale[column].low
        return f"{value:z.{0 if span >= 50 else 1 if span >= 2 else 2}f}"

    def out_of(self, number: str, column: str = "overall") -> str:
        scale = self.scale[column]
        return f"{number} ({scale.low:g} is best)" if scale.lower_is_better else f"{number} out of {scale.high:g}"

    def given(self, rating: float) -> str:
        """One review's overall rating."""
        return self.out_of(plain(round(rating, 2)))

    def mean(self, value: float, column: str = "overall") -> str:
        return self.out_of(self.rounded(value, column), column)

    def is_better(self, value: float, other: float, column: str = "overall") -> bool:
        return value < other if self.scale[column].lower_is_better else value > other

    def compared(self, value: float, other: float, column: str = "overall") -> str:
        if self.rounded(value, column) == self.rounded(other, column):
            return "level with"
        return "better than" if self.is_better(value, other, column) else "worse than"
