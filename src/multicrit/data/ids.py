"""User and item ids as text, and the integer codes that models use for them."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from multicrit.data.distinct import look_up, number_values, sort_texts
from multicrit.errors import MulticritError

# Ids of these types come back as they came in; all others come back as text.
_NUMBER_TYPES: dict[str, Any] = {
    str(dtype): dtype
    for dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Float64)
}
_RETIRED = ""
_FEW = 64
_SPACES = "".join(
    filter(str.isspace, map(chr, range(0x3001)))
)  # what str.strip takes, which is more than Polars' default


def id_text(value: object) -> str:
    """The text of one id: 196, 196.0 and "196" are the same id, and "0196" is another."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
    text = (_bytes_text(value) if isinstance(value, bytes) else str(value)).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _bytes_text(value: bytes) -> str:
    """Parquet holds UUIDs as 16 bytes, and some programs write text as bytes too."""
    text = value.decode(errors="surrogateescape")
    return text if text.isprintable() else str(UUID(bytes=value)) if len(value) == 16 else value.hex()


def id_texts(ids: pl.Series) -> pl.Series:
    """`id_text` of a whole column."""
    if ids.dtype.is_integer():
        return ids.cast(pl.String)
    if ids.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = ids.cast(pl.String).str.strip_chars(_SPACES)
        return texts if texts.str.len_bytes().sum() == texts.str.len_chars().sum() else texts.str.normalize("NFC")
    return pl.Series(ids.name, [None if value is None else id_text(value) for value in ids], pl.String)


def as_ids(ids: Any) -> pl.Series | list[object]:
    """One id or any collection of them, as a sequence."""
    if isinstance(ids, pl.Series):
        return ids
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    if hasattr(ids, "columns"):
        raise MulticritError("Give ids as a list or as one column, not as a whole frame.")
    return list(ids)


def written_from_floats(texts: pl.Series) -> bool:
    """Whether a file's ids all end in .0, as whole numbers do that a program held as floats."""
    return texts.dtype == pl.String and all(one.str.contains(r"^\d{1,15}\.0$").all() for one in (texts[:1], texts))


def near_matches(text: str, labels: pl.Series, n: int = 3) -> list[str]:
    """The labels that `text` may be a slip for."""
    plain = labels.str.to_lowercase().str.strip_chars_start("0")
    if same := labels.filter(plain == text.lower().lstrip("0")).head(n).to_list():
        return same
    alike = labels.filter(plain.str.starts_with(text.lower()[:2]))
    by_lower_case = {label.lower(): label for label in (alike if len(alike) else labels).head(20_000)}
    return [by_lower_case[close] for close in difflib.get_close_matches(text.lower(), by_lower_case, n)]


class Ids:
    """The ids of one side. A code is a position in `labels`, and never changes."""

    def __init__(self, labels: pl.Series, kind: str = "String") -> None:
        self.labels = labels
        self.kind = kind if kind in _NUMBER_TYPES else "String"

    @classmethod
    def factorize(cls, ids: pl.Series) -> tuple[Ids, np.ndarray]:
        """The distinct ids in text order, so that row order changes no code, and each row's code.

        A blank id has the label "".
        """
        rows, number = number_values(id_texts(ids) if ids.dtype == pl.Object else ids)
        labels, code_of = sort_texts(id_texts(ids.gather(rows)).fill_null(""))
        return cls(labels, str(ids.dtype)), look_up(code_of, number)

    def only(self, codes: np.ndarray) -> tuple[Ids, np.ndarray]:
        """The ids that these codes use, and the codes among those."""
        used = np.zeros(len(self), bool)
        used[codes] = True
        if used.all():
            return Ids(self.labels, self.kind), codes
        return Ids(self.labels.filter(used), self.kind), (np.cumsum(used, dtype=np.int32) - 1)[codes]

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        code_of = {label: code for code, label in enumerate(self.labels.to_list())}
        code_of.pop(_RETIRED, None)
        return code_of

    def codes(self, ids: pl.Series | Sequence[object]) -> np.ndarray:
        """Each id's code, or -1 where it is unknown."""
        if len(ids) <= _FEW or not isinstance(ids, pl.Series):
            code_of, each = self._code_of, ids.to_list() if isinstance(ids, pl.Series) else ids
            return np.array([code_of.get(id_text(one), -1) for one in each], np.int32)
        known = pl.DataFrame({"id": self.labels}).with_row_index("code").filter(pl.col("id") != _RETIRED)
        joined = id_texts(ids).to_frame("id").join(known, on="id", how="left", maintain_order="left")
        return joined["code"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)

    def series(self, codes: np.ndarray) -> pl.Series:
        """The ids of these codes, in the type that they came in."""
        return pl.Series(self.column(codes))

    def column(self, codes: np.ndarray) -> np.ndarray | pl.Series:
        """The same in whichever form is at hand."""
        if self._numbers is not None:
            return self._numbers[codes]
        return self.typed(self.labels[codes])  # a third of the time of gather(), which plans a query

    @cached_property
    def _numbers(self) -> np.ndarray | None:
        """All the ids as numbers, if they came as such and all still are."""
        return None if (typed := self.typed(self.labels)).dtype == pl.String else typed.to_numpy()

    def typed(self, texts: pl.Series) -> pl.Series:
        """Texts in the type of these ids, or left as text if that type would change any of them."""
        if self.kind == "String":
            return texts
        numbers = texts.cast(_NUMBER_TYPES[self.kind], strict=False)
        return numbers if id_texts(numbers).equals(texts) else texts

    def text_order(self) -> np.ndarray:
        """Each code's place among the ids sorted as text: the tie-break that survives updates."""
        if "_text_order" not in self.__dict__:
            self._text_order = self.labels.arg_sort().arg_sort().to_numpy()
        return self._text_order

    def add(self, ids: Iterable[object]) -> np.ndarray:
        """Codes for these ids, giving new codes to the unknown ones."""
        code_of, size = self._code_of, len(self)
        texts = [id_text(one) for one in ids]
        new = [text for text in dict.fromkeys(texts) if text not in code_of]
        if new:
            code_of.update(zip(new, range(size, size + len(new)), strict=True))
            self._relabel(pl.concat([self.labels, pl.Series(new)], rechunk=self.labels.n_chunks() > 256))
        return np.array([code_of[text] for text in texts], np.int32)

    def truncate(self, size: int) -> None:
        """Undo `add`."""
        for label in self.labels[size:]:
            del self._code_of[label]
        self._relabel(self.labels[:size])

    def retire(self, codes: np.ndarray) -> None:
        """Erase these ids. Their codes are never used again."""
        for label in self.labels.gather(codes):
            self._code_of.pop(label, None)
        # Adding "" makes a new buffer; `scatter` alone would leave the erased text in the old one.
        self._relabel(self.labels.clone().scatter(codes, _RETIRED) + "")

    def _relabel(self, labels: pl.Series) -> None:
        self.labels = labels
        for derived in ("_text_order", "_numbers"):
            vars(self).pop(derived, None)

    def unknown(self, side: str, wanted: object, cure: str = "") -> MulticritError:
        """The error for an id that is not here, with near matches."""
        text = id_text(wanted)
        labels = self.labels.filter(self.labels != _RETIRED)
        close = near_matches(text, labels)
        hint = "Near matches" if close else "Ids look like"
        shown = ", ".join(map(repr, close or labels.head(3).to_list()))
        return MulticritError(f"There is no {side} {text!r}. {hint}: {shown}. {cure}".rstrip())
