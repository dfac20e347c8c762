"""From the cells of a column to an attribute of items: categories, numbers or tags."""

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from multicrit.data.catalogue import Attribute, Items
from multicrit.data.ids import Ids, id_text, id_texts
from multicrit.data.ratings import Ratings
from multicrit.data.scales import Scale
from multicrit.reading import names
from multicrit.reading.cells import BLANKS, GROUPED

_CURRENCY = r"[\p{Sc}%\s'’]|^(?:US|USD|EUR|GBP)|(?:USD|EUR|GBP)$"
_OUT_OF = r"(?i)(?: ?(?:/|out of) ?(?:5|10|20|100))? ?(?:stars?|reviews?|ratings?|votes?)?$"
LIST = r"^(?:\[\s*(?:['\"\d].*)?\])$"
_TAG_NAMES = frozenset(("tags", "genres", "categories", "amenities", "facilities", "cuisines", "keywords", "features"))
_FEWEST_ITEMS = 20


def cell_texts(column: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Tidy text, null where blank. A list's parts are joined by bars."""
    if isinstance(column.dtype, pl.List | pl.Array):
        column = pl.Series([None if parts is None else _joined(parts) for parts in column.to_list()], dtype=pl.String)
    elif column.dtype == pl.Boolean or column.dtype.is_float() or column.dtype.is_temporal():
        column = column.cast(pl.String).str.strip_suffix(".0") if column.dtype != pl.Duration else column
    texts = id_texts(column).str.replace_all(r"\s+", " ")
    # "None" is a real value of parking, and NA among other codes is Namibia.
    blanks = BLANKS - {"none", "not rated"} - ({"na"} if texts.str.contains("^([A-Z]{2})?$").all() else set())
    marks = [*blanks, *(id_text(mark).lower() for mark in missing)]
    return texts.set(texts.str.to_lowercase().is_in(marks).fill_null(False), None)


def _joined(parts: Sequence[object]) -> str:
    return "|".join(id_text(part) for part in parts if part is not None)


def kind_of(name: str, column: pl.Series, texts: pl.Series) -> Attribute:
    """The attribute that a column is, by its type, its name and its `cell_texts`."""
    given = texts.drop_nulls()
    listed = given.str.contains(r"[|]").any() or given.str.contains(LIST).all()
    if column.dtype.is_nested() or listed or (_is_named_tags(name) and given.str.contains("[,;|]").any()):
        return Attribute(name, "tags")
    numbers = read_amounts(given).drop_nulls()
    amounts = numbers.filter(numbers.is_finite())
    is_code = (amounts % 1 == 0).all() and (names.is_code(name) or given.str.contains(r"^0\d+$").any())
    if is_code or len(amounts) < 0.8 * max(len(numbers), 1) or column.dtype in (pl.Categorical, pl.Enum):
        return Attribute(name, "category")
    return named_attribute(name, "number")


def named_attribute(name: str, kind: Literal["category", "number", "tags"]) -> Attribute:
    """A number's name may be enough to show that it sums up the ratings."""
    return Attribute(name, kind, learnt=kind != "number" or not names.sums_up_ratings(name))


def _is_named_tags(name: str) -> bool:
    return not _TAG_NAMES.isdisjoint(names.words(name))


def read_attribute(attribute: Attribute, texts: pl.Series) -> pl.Series:
    """A number that cannot be read is infinite."""
    if attribute.kind == "number":
        return read_amounts(texts)
    if attribute.kind == "category":
        return texts.str.replace(r"^(\d+)\.0$", "$1") if texts.str.contains(r"^\d+\.0$").all() else texts
    lists = {text: listed_as_bars(text) for text in texts.filter(texts.str.contains(LIST)).unique()}
    if _is_named_tags(attribute.name) and not lists and not texts.str.contains("|", literal=True).any():
        texts = texts.str.replace_all(";" if texts.str.contains(";").any() else ",", "|")
    tag = pl.element().str.strip_chars()
    tags = texts.replace(lists).str.split("|").list.eval(tag.filter(tag != "")).list.unique(maintain_order=True)
    return pl.select(pl.when(tags.list.len() > 0).then(tags)).to_series()


def listed_as_bars(text: str) -> str:
    """From a list as Python and JSON write it to a|b."""
    try:
        return _joined(ast.literal_eval(text))
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return text


def read_amounts(texts: pl.Series) -> pl.Series:
    """Numbers such as $1,204.50, 1.204,5 € and 4.5/5. A comma is a decimal point unless every one groups thousands."""
    plain = texts.str.normalize("NFKC").str.replace(_OUT_OF, "").str.replace_all(_CURRENCY, "").str.replace("−", "-")
    if not _points_group(plain) and plain.filter(plain.str.contains(",")).str.contains(GROUPED).all():
        plain = plain.str.replace_all(",", "")
    else:
        plain = plain.str.replace_all(r"\.(\d{3})\b", "$1").str.replace(",", ".")
    numbers = plain.cast(pl.Float64, strict=False)
    blank = texts.str.to_lowercase().is_in(list(BLANKS)).fill_null(True)
    return numbers.fill_null(math.inf).set(blank, None)


def _points_group(texts: pl.Series) -> bool:
    """Nobody writes 1.400 beside 12 and means 1.4."""
    pointed = texts.filter(texts.str.contains(".", literal=True))
    if not pointed.str.contains(r"^-?[1-9]\d{0,2}(?:\.\d{3})+$").all():
        return False
    has_bare = texts.str.contains(r"^-?\d{1,3}$").any()
    return pointed.str.contains(r"\..*\.|0$" if has_bare else r"\..*\.").any()


def mark_summaries(items: Items, ratings: Ratings) -> Items:
    """The items, where an attribute that repeats their mean ratings or counts of reviews is not to be learnt from."""

    def counts_and_means() -> tuple[np.ndarray, np.ndarray]:
        item, means = ratings.item.astype(np.intp), []
        counts = np.bincount(item, minlength=len(ratings.items))
        for values in ratings.values.T:
            blank = np.isnan(values)
            given = counts - np.bincount(item[blank], minlength=len(counts))
            means.append(np.bincount(item, np.where(blank, 0, values), len(counts)) / np.where(given, given, np.nan))
        return counts, np.column_stack(means)

    return mark_summaries_by(items, ratings.items, ratings.schema.scales, counts_and_means)


def mark_summaries_by(
    items: Items, ids: Ids, scales: Sequence[Scale], counts_and_means: Callable[[], tuple[np.ndarray, np.ndarray]]
) -> Items:
    """The same, from a function that gives each code's number of reviews and its mean in each column."""
    code = ids.codes(items.frame["item"])
    suspects = [
        one
        for one in items.attributes
        if one.learnt and (one.kind == "number" or (one.kind == "category" and names.sums_up_ratings(one.name)))
    ]
    if not suspects or np.count_nonzero(code >= 0) < _FEWEST_ITEMS:
        return items
    frame, code = items.frame.filter(code >= 0), code[code >= 0]
    counts, found_means = (one[code] for one in counts_and_means())
    means = [scale.mirror(mean) for scale, mean in zip(scales, found_means.T, strict=True)]
    found = [one.name for one in suspects if _sums_up(frame[one.name], counts, means)]
    return replace(
        items,
        attributes=tuple(replace(one, learnt=False) if one.name in found else one for one in items.attributes),
        notes=(*items.notes, *map(summary_note, found)),
    )


def summary_note(name: str) -> str:
    return f"{name!r} sums up the ratings, so it can filter but is not learnt from."


def _sums_up(column: pl.Series, counts: np.ndarray, means: list[np.ndarray]) -> bool:
    """A price may well go with the mean rating. A summary is close to it in value, or ranks the items just as it does.

    Only the better-known half of the items is compared, since the mean of a review or two is mostly noise.
    """
    if column.dtype == pl.String:  # a "rating" may be Superb or PG-13
        labelled = pl.DataFrame({"label": column, "mean": means[0]}).drop_nulls().drop_nans()
        usual = labelled.select(pl.mean("mean").over("label")).to_series()
        return _rank_agreement(usual.to_numpy(), labelled["mean"].to_numpy()) > 0.6
    numbers = column.to_numpy()
    if _rank_agreement(numbers, counts) > 0.9 or _rank_agreement(numbers, counts * means[0]) > 0.97:
        return True
    known = counts >= np.median(counts)
    for mean in means:
        agreement = _rank_agreement(numbers[known], mean[known])
        if agreement > 0.97 or (
            agreement > 0.7 and np.nanmean(np.abs(numbers - mean)[known]) < 0.6 * np.nanstd(mean[known])
        ):
            return True
    return False


def _rank_agreement(first: np.ndarray, second: np.ndarray) -> float:
    both = pl.DataFrame({"first": first, "second": second}).drop_nans()
    agreement = both.select(pl.corr("first", "second", method="spearman").fill_nan(0)).item()
    return abs(agreement) if len(both) >= _FEWEST_ITEMS // 2 else 0
