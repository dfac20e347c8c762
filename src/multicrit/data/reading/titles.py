"""Files of item titles."""

from typing import Any

from multicrit.data import names
from multicrit.data.ids import id_texts, written_from_floats
from multicrit.data.options import Options
from multicrit.data.sources.opening import open_sheet
from multicrit.data.sources.sheet import Sheet

_USUAL_NAMES = ("id", "title", "name")


def read_titles(source: Any) -> dict[str, str]:
    """Item titles by id, from columns with the usual names, or else from the only two."""
    sheet = open_sheet(source, Options(criteria=_USUAL_NAMES))
    item, title = (id_texts(sheet.columns[at]) for at in _find_columns(sheet))
    item = item.str.strip_suffix(".0") if sheet.library is None and written_from_floats(item) else item
    titles = {one: " ".join(text.split()) for one, text in zip(item, title, strict=True) if one and text}
    if not titles:
        raise sheet.refusal("has no row with both an id and a title.")
    return titles


def _find_columns(sheet: Sheet) -> tuple[int, int]:
    filled = [at for at, column in enumerate(sheet.columns) if sheet.names[at] or column.null_count() < len(column)]
    titles = names.surest("title", sheet.names, filled)
    others = [at for at in filled if at not in titles]
    plain = [at for at in others if names.key(sheet.names[at]) in ("id", "code", "key")]
    usual = names.surest("item", sheet.names, others)
    has_id = usual and (names.rank("item", sheet.names[usual[0]]) or 0) < names.BARE_NOUN
    items = usual if has_id else plain or usual
    titles = titles or names.surest("item", sheet.names, [at for at in filled if at not in items])
    if len(filled) == 2 or (len(filled) > 2 and not sheet.has_header):
        items = items or [at for at in filled if at not in titles][:1]
        titles = titles or [at for at in filled if at not in items][:1]
    if len(items) != 1 or len(titles) != 1:
        raise sheet.refusal("needs a column of item ids and one of titles. Name them 'item' and 'title'.")
    return items[0], titles[0]
