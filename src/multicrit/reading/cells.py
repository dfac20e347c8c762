"""From the cells of a rating column to numbers."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from multicrit.data.scales import USUAL_TOPS, Tally
from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.options import flag

GRADES = ("f", "d-", "d", "d+", "c-", "c", "c+", "b-", "b", "b+", "a-", "a", "a+")
BARE_GRADES = ("f", "d", "c", "b", "a")
UNREADABLE = math.inf
BLANKS = frozenset(("", "n/a", "na", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "none", "-", "--", "?", "not rated"))
_NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?"
_RATING = re.compile(rf"({_NUMBER})(?: ?(?:/|out of|of) ?([1-9][0-9]{{0,3}}))? ?(?:stars?|points?|%)?")
GROUPED = r"^\s*[-+]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?\s*$"
_DASHES = str.maketrans("−–—", "---")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_DASHES).casefold().split())


@dataclass
class Numbers:
    """A column's ratings as float32: NaN where blank, and infinite where a cell is not a rating.

    `words` are the levels or grades that were met, and `out_of` is the denominator of cells like 4/5.
    """

    values: np.ndarray
    words: set[str] = field(default_factory=set)
    out_of: float | None = None

    @property
    def tally(self) -> Tally:
        return Tally.of(self.values)


class Spelling:
    """How ratings are written. `levels` run from worst to best and count from 1; without any, letter grades do."""

    def __init__(self, missing: Sequence[str] = (), levels: Sequence[str] = (), column: str = "") -> None:
        self.given = missing, levels
        self.levels = {_plain(word): float(at) for at, word in enumerate(levels or GRADES, 1)}
        if levels and (len(self.levels) != len(levels) or len(levels) < 2 or any(map(_RATING.fullmatch, self.levels))):
            raise MulticritError(f"{flag('levels')} takes two or more different words, from worst to best.")
        parts = (one.rpartition("=") for one in missing)
        marks = {_plain(mark) for own, _, mark in parts if not own or names.key(own) == names.key(column)}
        self.blanks = (BLANKS - self.levels.keys()) | marks
        self.blank_numbers = [_number(mark) for mark in marks if re.fullmatch(_NUMBER, mark)]

    def for_column(self, name: str) -> Spelling:
        """With the marks that are only this column's, as in screen=-1."""
        return Spelling(*self.given, name) if any("=" in mark for mark in self.given[0]) else self

    def read(self, column: pl.Series, out_of: float | None = None) -> Numbers:
        """A fraction must be out of `out_of`, or else out of what most of the column's fractions are."""
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            # Filling the nulls first is several times quicker than leaving them to `to_numpy`.
            found = Numbers(column.rechunk().cast(pl.Float32, strict=False).fill_null(math.nan).to_numpy())
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
            found = self._read_texts(column.cast(pl.String), out_of)
        else:
            found = Numbers(np.where(column.is_null().to_numpy(), np.nan, UNREADABLE).astype(np.float32))
        if self.blank_numbers:
            found.values = np.where(
                np.isin(found.values, np.array(self.blank_numbers, np.float32)), np.nan, found.values
            )
        return found

    def _read_texts(self, texts: pl.Series, out_of: float | None) -> Numbers:
        numbers = texts.cast(pl.Float32, strict=False)
        if numbers.null_count() == texts.null_count():
            return Numbers(numbers.to_numpy())
        found = Numbers(numbers.to_numpy(writable=True))
        odd = (numbers.is_null() & texts.is_not_null()).arg_true()
        counted = texts.gather(odd).alias("text").value_counts()
        # 1,204 is over a thousand, unless the column shows that its commas are decimal points.
        commas = counted.filter(pl.col("text").str.contains(r"\d,\d"))
        grouped = commas["text"].str.contains(GROUPED).all() and commas["count"].sum() < max(0.8 * texts.count(), 3)
        read, denominators = {}, Counter[int]()
        for text, count in counted.iter_rows():
            read[text] = _, denominator = self._read_cell(
                _plain(text[:100].replace(",", "" if grouped else ",")), found.words
            )
            if denominator:
                denominators[denominator] += count
        if denominators:
            found.out_of = out_of = out_of or _denominator(denominators, found.tally.without_strays())
        values = {text: value if under in (None, out_of) else UNREADABLE for text, (value, under) in read.items()}
        found.values[odd.to_numpy()] = texts.gather(odd).replace_strict(values, return_dtype=pl.Float32).to_numpy()
        if found.words:
            self._keep_one_kind(found, texts.is_in([text for text in read if _plain(text[:100]) in found.words]))
        return found

    def _keep_one_kind(self, found: Numbers, is_word: pl.Series) -> None:
        """A letter among numbers is no grade, and a number among words is no level: the rarer kind is unreadable."""
        word = is_word.fill_null(False).to_numpy()
        number = np.isfinite(found.values) & ~word & ~np.isin(found.values, np.array(self.blank_numbers, np.float32))
        if number.sum() > word.sum():
            found.words.clear()
        found.values[number if found.words else word] = UNREADABLE

    def _read_cell(self, text: str, words: set[str]) -> tuple[float, int | None]:
        if text in self.blanks:
            return math.nan, None
        if text in self.levels:
            words.add(text)
            return self.levels[text], None
        if match := _RATING.fullmatch(text):
            return _number(match[1]), int(match[2]) if match[2] else None
        return UNREADABLE, None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _denominator(denominators: Counter[int], bare: Tally) -> float:
    """That of most fractions; but where most cells are bare numbers, a lone 8/10 must not stretch their 1 to 5."""
    if bare.total <= denominators.total() or bare.levels[-1] in denominators:
        return max(sorted(denominators), key=denominators.__getitem__)
    return next((top for top in USUAL_TOPS if top >= bare.levels[-1]), bare.levels[-1])
