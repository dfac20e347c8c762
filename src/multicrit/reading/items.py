"""A table of items: an id, perhaps a title, perhaps whether it is hidden, and any attributes."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.catalogue import Attribute, Items
from multicrit.data.ids import Ids, id_texts, written_from_floats
from multicrit.data.ratings import Ratings, Schema
from multicrit.errors import MulticritError, unknown
from multicrit.reading import names
from multicrit.reading.attributes import cell_texts, kind_of, mark_summaries, read_attribute, summary_note
from multicrit.reading.columns import Roles, is_fact_about
from multicrit.reading.faults import Faults
from multicrit.reading.options import Options, flag, is_none
from multicrit.reading.sources.opening import open_sheet
from multicrit.reading.sources.sheet import Sheet, is_blank, shown

_OPTIONS = ("item", "title", "missing", "skip_bad_rows", "separator", "encoding", "sheet")
_PLAIN_IDS = ("id", "code", "key", "uuid")
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
_TOTALS = ("total", "totals", "grand total", "sum")
_LONG_TEXT = 100  # characters in a cell, on average


def read_items(
    source: Any,
    *,
    known: Sequence[Attribute] = (),
    reviews: Ratings | None = None,
    like: Schema | None = None,
    **options: Any,
) -> Items:
    """Read a table of items from a path, a frame or a list of dicts. `items.notes` say what was read and left.

    item, title        their columns, if they do not have the usual names; title="none" for no title
    missing, skip_bad_rows, separator, encoding, sheet   as for `read_ratings`
    known              attributes whose kinds are settled, such as a model's
    reviews            ratings that show which numbers only sum them up, and so must not be learnt from
    like               without those, a model's schema: the ids may have the column name that they had in its reviews
    """
    if stranger := next((name for name in options if name not in _OPTIONS), None):
        raise unknown("option for items", stranger, _OPTIONS)
    if not isinstance(source, Items):
        given = Options.of(**options)
        # These names help to find the header.
        sheet = open_sheet(source, replace(given, criteria=(*_PLAIN_IDS, "title", "name")))
        schema = like if reviews is None else reviews.schema
        as_reviewed = schema.reading.get("columns", {}).get("item") if schema and sheet.has_header else None
        if given.item is None and sheet.names.count(as_reviewed or "item") == 1 and "item" not in sheet.names:
            given = replace(given, item=as_reviewed)
        source = _from_sheet(sheet, given, known, is_update=reviews is None)
    return source if reviews is None else mark_summaries(source, reviews)


def _from_sheet(sheet: Sheet, options: Options, known: Sequence[Attribute], is_update: bool) -> Items:
    if not sheet.names:  # an empty list
        return Items(pl.DataFrame(schema={"item": pl.String}))
    if not len(sheet) and sheet.library is None:
        raise MulticritError(f"{sheet.source} has no rows of items.")
    settled = {at: one for one in known for at in _named(sheet, one.name)}
    hidden = next((at for at, name in enumerate(sheet.names) if names.key(name) in ("hidden", "ishidden")), None)
    free = [at for at, column in enumerate(sheet.columns) if sheet.names[at] or column.null_count() < len(column)]
    item, title = _id_and_title(sheet, options, [at for at in free if at not in settled and at != hidden])
    sheet = _without_footer(sheet, item)
    faults = Faults(sheet, options.skip_bad_rows)
    ids = faults.ids(item)
    columns = {"item": ids.str.strip_suffix(".0") if sheet.library is None and written_from_floats(ids) else ids}
    if title is not None:
        columns["title"] = id_texts(sheet.columns[title]).str.replace_all(r"\s+", " ").replace("", None)
    if hidden is not None:
        columns["hidden"] = _truths(faults, hidden)
    others = [at for at in free if at not in (item, title, hidden)]
    if known and is_update:
        absent = [one.name for one in known if one not in settled.values()]
        _check_spelling(sheet, [at for at in others if at not in settled], absent)
    attributes, left = [], []
    for at in others:
        name, texts = sheet.names[at], cell_texts(sheet.columns[at], options.missing)
        if at not in settled and (why := no_attribute(name, texts)):
            left.append(f"{name or f'column {at + 1}'} ({why})")
            continue
        attribute = settled.get(at) or kind_of(free_name(name, columns), sheet.columns[at], texts)
        columns[attribute.name] = _checked(faults, at, read_attribute(attribute, texts))
        attributes.append(attribute)
    frame = pl.DataFrame(columns).filter(~faults.dropped)
    notes = [*sheet.notes, *faults.notes(), *([f"Left out: {', '.join(left)}."] if left else [])]
    if repeats := len(frame) - id_texts(frame["item"]).n_unique():
        notes.append(f"{repeats:,} repeated item(s): the last value of each attribute was kept.")
        by_id = frame.group_by(id_texts(frame["item"]).alias(""), maintain_order=True)
        frame = by_id.agg(pl.all().drop_nulls().last()).drop("")
    notes += [summary_note(one.name) for one in attributes if not one.learnt and one not in known]
    listed = ", ".join(f"{one.name} ({one.kind})" for one in attributes) or "none"
    summary = f"{sheet.source}: {len(frame):,} items{' with titles' * (title is not None)}; attributes: {listed}."
    return Items(frame, tuple(attributes), (summary, *notes))


def _without_footer(sheet: Sheet, item: int) -> Sheet:
    """A spreadsheet's last row of sums would be listed as an item, and so would a line that closes a pasted table."""
    if len(sheet) < 2:
        return sheet
    cells = [str(column[-1:].to_list()[0] or "").strip().lower() for column in sheet.columns]
    label, others = cells.pop(item), "".join(cells)
    if label in _TOTALS and not any(map(str.isalpha, others)):
        footer = "a total"
    elif re.fullmatch(r"([-`~=_*])\1{2,}", label) and not any(map(str.isalnum, others)):
        footer = "a closing line"
    else:
        return sheet
    return replace(sheet.take(np.arange(len(sheet) - 1)), notes=[*sheet.notes, f"Left out the last row, {footer}."])


def item_facts(sheet: Sheet, roles: Roles, spare: list[int], item: np.ndarray) -> dict[int, pl.Series]:
    """The columns that are the same in all reviews of an item, each with its value for each item code."""
    facts = {}
    for at in spare:
        if not is_fact_about(sheet.sample, at, roles.item, roles.user, expected=True):
            continue
        given = np.flatnonzero(~is_blank(sheet.columns[at]).to_numpy())
        row = np.full(item.max() + 1, -1)
        row[item[given]] = given
        cells = sheet.hashed(cell=at)["cell"].fill_null(0).to_numpy()
        values = sheet.columns[at].gather(pl.Series(row).replace(-1, None))
        if (cells[given] == cells[row][item[given]]).all() and not no_attribute(sheet.names[at], cell_texts(values)):
            facts[at] = values
    return facts


def items_of_reviews(sheet: Sheet, roles: Roles, facts: dict[int, pl.Series], ids: Ids) -> Items:
    """The `item_facts` as a table of items. A cell that is no number counts as blank, and costs no review."""
    assert roles.item is not None
    columns, attributes = {"item": ids.typed(ids.labels)}, []
    titles = _titles(sheet, roles.item, list(facts))
    for at, values in facts.items():
        texts = cell_texts(values)
        if at in titles[:1]:
            columns["title"] = texts
        else:
            attributes.append(attribute := kind_of(free_name(sheet.names[at], columns), values, texts))
            read = read_attribute(attribute, texts)
            columns[attribute.name] = read.replace([np.inf, -np.inf], None) if attribute.kind == "number" else read
    listed = [
        *(f"{sheet.names[at]} (the title)" for at in titles[:1]),
        *(f"{one.name} ({one.kind})" for one in attributes),
    ]
    notes = [f"The same in all reviews of an item, and so kept as its attributes: {', '.join(listed)}."]
    notes += [summary_note(one.name) for one in attributes if not one.learnt]
    return Items(pl.DataFrame(columns).filter(ids.labels != ""), tuple(attributes), tuple(notes))


def _named(sheet: Sheet, name: str) -> list[int]:
    return [at for at in names.find(name, sheet.names) if names.key(sheet.names[at]) not in ("item", "title")][:1]


def _id_and_title(sheet: Sheet, options: Options, free: list[int]) -> tuple[int, int | None]:
    """By the usual names. With no header, or two columns of unknown names, they are the first two."""
    titles = names.surest("title", sheet.names, free)
    if options.title is not None:
        titles = [] if is_none(options.title) else [sheet.locate(options.title, "title=")]
    others = [at for at in free if at not in titles]
    usual = names.surest("item", sheet.names, others)
    plain = [at for at in others if names.key(sheet.names[at]) in _PLAIN_IDS]
    unknown_pair = len(sheet.names) == len(free) == 2 and not (usual or plain or options.item) and 0 in others
    by_place = unknown_pair or not sheet.has_header
    if options.item is not None:
        items = [sheet.locate(options.item, flag("item"))]
    else:
        has_id = usual and (names.rank("item", sheet.names[usual[0]]) or 0) < names.BARE_NOUN
        items = (usual if has_id else plain or usual) or (others[:1] if by_place else titles)
    if len(items) != 1:
        raise sheet.refusal("has no clear column of item ids. Name it 'item'.")
    others = [at for at in free if at not in items]
    if options.title is None and by_place:
        titles = others[:1]
    elif options.title is None:
        titles = _titles(sheet, items[0], others)
    return items[0], titles[0] if titles else None


def _titles(sheet: Sheet, item: int, among: list[int]) -> list[int]:
    """Beside hotel_id, "name", "hotel_name" and "hotel" are titles, and "chain_name" is not."""
    noun = names.words(sheet.names[item])[:1]

    def names_the_item(name: str) -> bool:
        parts = names.words(name)
        return len(parts) == 1 or parts[:1] == noun or parts[-1:] == ("title",) or names.rank("item", name) is not None

    titles = names.surest("title", sheet.names, [at for at in among if names_the_item(sheet.names[at])])
    nouns = [at for at in among if names.rank("item", sheet.names[at]) and not names.is_code(sheet.names[at])]
    return titles or [at for at in among if names.words(sheet.names[at]) == noun] or nouns * (len(sheet.names) == 2)


def no_attribute(name: str, texts: pl.Series) -> str | None:
    """What a column is, if there is nothing in it to filter by or to learn from."""
    given = texts.drop_nulls()
    if given.is_empty():
        return "empty"
    if names.words(name)[:1] in ((), ("unnamed",)):
        return "no name"
    is_prose = given.str.len_chars().sum() > _LONG_TEXT * len(given) and not given.str.contains(r"[|\]]").any()
    return "text" if is_prose and given.n_unique() > 0.9 * len(given) else None


def free_name(name: str, taken: Iterable[str]) -> str:
    """Polars would take * and ^…$ for patterns that select other columns."""
    name = name.strip("*^$") or "attribute"
    while name in ("item", "title", "hidden", *taken):
        name += "_attribute"
    return name


def _check_spelling(sheet: Sheet, new: list[int], absent: list[str]) -> None:
    """A misspelt attribute in an update would pass for a new one."""
    for at in new:
        if close := difflib.get_close_matches(sheet.names[at].lower(), [*absent, "hidden", "title"], 1, 0.8):
            raise MulticritError(
                f"{sheet.source} has the unknown attribute {sheet.names[at]!r}. Did you mean {close[0]!r}? "
                "If it is a new one, give it a name that is less alike."
            )


def _truths(faults: Faults, at: int) -> pl.Series:
    texts = cell_texts(faults.sheet.columns[at]).str.to_lowercase()
    truths = texts.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    bad = (truths.is_null() & texts.is_not_null()).to_numpy()
    faults.add(bad, at, lambda row: f"'hidden' is {shown(texts[row])!r}", "Write true or false.")
    return truths


def _checked(faults: Faults, at: int, values: pl.Series) -> pl.Series:
    if values.dtype == pl.Float64:
        name, cells = faults.sheet.names[at], faults.sheet.columns[at]
        bad = values.is_infinite().fill_null(False).to_numpy()
        faults.add(
            bad,
            at,
            lambda row: f"{name!r} is {shown(cells[row])!r}, which is not a number",
            "Correct it, or leave it blank.",
        )
    return values
