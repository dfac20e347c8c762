"""Names and numbers as people write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date

from multicrit.data.ratings import Schema

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_FILLERS = frozenset(("rating", "ratings", "score", "scores", "stars", "review"))


def readable(name: str) -> str:
    """A column's name in a sentence: `seat_legroom_rating` and `review/SeatLegroom` give "seat legroom"."""
    words = re.split(r"[\s_]+|(?<=[^\W\d])[./](?=[^\W\d])", _WORD_START.sub(" ", name))
    kept = " ".join(word.lower() if word.istitle() else word for word in words if word.lower() not in _FILLERS).strip()
    return kept if any(map(str.isalpha, kept)) else " ".join(words).strip() or name


def labels(names: Sequence[str]) -> dict[str, str]:
    """Each name made readable, unless two would then read alike."""
    uses = Counter(map(readable, names))
    return {name: readable(name) if uses[readable(name)] == 1 else name for name in names}


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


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
