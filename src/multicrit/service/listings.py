"""What a model holds, as JSON values: its users, reviews, items and attributes, and searches among them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute
from multicrit.data.ids import near_matches
from multicrit.data.ratings import to_datetimes
from multicrit.errors import unknown
from multicrit.models.fitted import Fitted
from multicrit.models.model import Model

Json = dict[str, Any]


def summary(model: Model) -> Json:
    fitted = model.fitted
    table, schema, site = fitted.table, fitted.schema, model.site()
    return {
        "name": model.name,
        "criteria": schema.criteria,
        "scales": dict(zip(schema.columns, map(asdict, schema.scales), strict=True)),
        "labels": site.words.label,
        "like": round(float(schema.scales[0].mirror(site.liking)), 6),
        "overall_is_mean": schema.overall_is_mean,
        "ranked_by": fitted.method.ranker.ranked_by(),
        "reviews": int(table.user_count.sum()),
        "users": int(np.count_nonzero(table.user_count)),
        "items": int(np.count_nonzero(fitted.held_items())),
        "fitted_at": fitted.ledger.fitted_at,
    }


def reviews(fitted: Fitted, user: str, item: str | None, n: int, offset: int) -> Json:
    """Some of a user's reviews, newest first. Undated ones come last, and ties go by the item's id."""
    rows = fitted.profiles([user], None).rows
    _, found = rows.entries()
    if item is not None:
        found = found[rows.other[found] == fitted.items.codes([item])[0]]
    shown = found[np.lexsort((fitted.items.text_order()[rows.other[found]], -rows.time[found]))][offset : offset + n]
    ratings = []
    for code, values, time in zip(rows.other[shown], rows.values[shown], to_datetimes(rows.time[shown]), strict=True):
        # Six digits undo the table's single precision, which would turn 4.1 into 4.099999904.
        overall, *criteria = (
            None if np.isnan(value) else float(f"{scale.mirror(value):.6g}")
            for scale, value in zip(fitted.schema.scales, values, strict=True)
        )
        by_name = dict(zip(fitted.schema.criteria, criteria, strict=True))
        ratings.append({"item": fitted.items.labels[int(code)], "overall": overall, "criteria": by_name, "time": time})
    return {"user": user, "total": len(found), "ratings": describe_items(fitted, ratings, rows.other[shown])}


def describe_items(fitted: Fitted, rows: list[Json], codes: Array, attributes: bool = False) -> list[Json]:
    """Add to each row its item's title if any item has one, and if asked its attributes. A code may be -1."""
    catalogue, columns = fitted.catalogue, {}
    if (titles := catalogue.titles) is not None:
        columns["title"] = titles[codes].to_list()
    if attributes:
        names = [attribute.name for attribute in catalogue.attributes]
        columns["attributes"] = catalogue.frame[codes, names].to_dicts() if names else [{}] * len(rows)
    for name, values in columns.items():
        for row, code, value in zip(rows, codes.tolist(), values, strict=True):
            row[name] = value if code >= 0 else None
    return rows


def users(fitted: Fitted, prefix: str, search: str | None, n: int) -> Json:
    labels, counts = fitted.users.labels, fitted.table.user_count
    among = labels.str.starts_with(prefix).to_numpy() & (counts > 0)
    if search is None:
        return {"users": labels.filter(among).bottom_k(n).sort().to_list()}
    found, total = _search(search, [labels], among, counts, n)
    return {"users": labels[found].to_list(), "near": [] if total else near_matches(search, labels.filter(among), n)}


def items(fitted: Fitted, search: str, n: int, offset: int) -> Json:
    texts = [text for text in (fitted.items.labels, fitted.catalogue.titles) if text is not None]
    found, total = _search(search, texts, fitted.held_items(), fitted.table.item_count, offset + n)
    return {"total": total, "items": _item_rows(fitted, found[offset:])}


def item(fitted: Fitted, wanted: str) -> Json:
    return _item_rows(fitted, np.array([fitted.code("item", wanted, near_matches=False)]))[0]


def _item_rows(fitted: Fitted, codes: Array) -> list[Json]:
    counts, hidden = fitted.table.item_count[codes], fitted.catalogue.frame["hidden"][codes]
    frame = pl.DataFrame({"item": fitted.items.labels[codes], "reviews": counts, "hidden": hidden})
    return describe_items(fitted, frame.to_dicts(), codes, attributes=True)


def attributes(fitted: Fitted, name: str | None, search: str, n: int) -> Json:
    """What filters can ask for, among the items that may be listed."""
    catalogue = fitted.catalogue
    wanted = [one for one in catalogue.attributes if name in (None, one.name)]
    if name is not None and not wanted:
        raise unknown("attribute", name, [one.name for one in catalogue.attributes])
    listed = fitted.held_items() & ~catalogue.hidden
    return {"attributes": [_values(one, catalogue.frame[one.name].filter(listed), search, n) for one in wanted]}


def _values(attribute: Attribute, column: pl.Series, search: str, n: int) -> Json:
    about = {"name": attribute.name, "kind": attribute.kind}
    if attribute.kind == "number":
        return about | {"min": column.min(), "max": column.max()}
    values = column.list.unique().explode() if attribute.kind == "tags" else column
    tally = values.drop_nulls().alias("value").value_counts(name="items")
    found, _ = _search(search, [tally["value"]], np.ones(len(tally), bool), tally["items"].to_numpy(), n)
    return about | {"distinct": len(tally), "values": tally[found].to_dicts()}


def _search(search: str, texts: list[pl.Series], among: Array, counts: Array, n: int) -> tuple[Array, int]:
    """The positions of the n best rows whose texts hold every word of `search`, and how many do.

    Case and accents do not count. Whole matches come first, then those at the start, then the higher counts.
    """
    wanted = _plain(pl.Series([search.strip()])).item()
    plain = pl.DataFrame({str(at): _plain(column.fill_null("")) for at, column in enumerate(texts)})
    holds_words = [pl.any_horizontal(pl.all().str.contains(word, literal=True)) for word in set(wanted.split())]
    closeness = pl.max_horizontal(pl.all().str.starts_with(wanted).cast(pl.Int8) + (pl.all() == wanted))
    ranked = plain.select(closeness=closeness if wanted else 0, fits=pl.all_horizontal(*holds_words, pl.Series(among)))
    found = ranked.with_columns(count=counts, text=texts[0]).with_row_index().filter("fits")
    order, falling = ["closeness", "count", "text"], [True, True, False]
    best = found.bottom_k(min(n, len(found)), by=order, reverse=falling).sort(order, descending=falling)
    return best["index"].to_numpy().astype(np.int64), len(found)


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
