"""What a model holds, as JSON values: its users, reviews, items and attributes, and searches among them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute
from multicrit.data.ids import near_matches
from multicrit.data.ratings import to_datetimes
from multicrit.explaining.site import Site
from multicrit.models.fitted import Fitted
from multicrit.models.lists import as_values
from multicrit.models.method import Method
from multicrit.models.model import Model

Json = dict[str, Any]


def as_rows(columns: dict[str, list[Any]], criteria: Sequence[str] = ()) -> list[Json]:
    """Columns as rows. Beside an overall rating, the criteria go into an object of their own."""
    if "overall" in columns:
        values = zip(*map(columns.pop, criteria), strict=True) if criteria else [()] * len(columns["item"])
        columns["criteria"] = _as_objects(criteria, values)
    return _as_objects(tuple(columns), zip(*columns.values(), strict=True))


def _as_objects(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Json]:
    return list(map(dict, map(zip, repeat(names), rows)))


def attributes_of(fitted: Fitted, items: Array) -> list[Json]:
    names = [attribute.name for attribute in fitted.catalogue.attributes]
    return fitted.catalogue.frame[items, names].to_dicts() if names else [{}] * len(items)


def summary(model: Model) -> Json:
    fitted = model.fitted
    table, schema, site = fitted.table, fitted.schema, Site(fitted)
    return {
        "name": model.name,
        "criteria": schema.criteria,
        "scales": dict(zip(schema.columns, map(asdict, schema.scales), strict=True)),
        "labels": site.words.label,
        "like": round(float(schema.scales[0].mirror(site.liking)), 6),
        "overall_is_mean": schema.overall_is_mean,
        "gives_chances": type(fitted.method).chances is not Method.chances,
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
    columns = as_values(fitted, {"item": rows.other[shown]})
    for name, scale, values in zip(fitted.schema.columns, fitted.schema.scales, rows.values[shown].T, strict=True):
        # Six digits undo the table's single precision, which would turn 4.1 into 4.099999904.
        columns[name] = [None if np.isnan(value) else float(f"{value:.6g}") for value in scale.mirror(values)]
    ratings = as_rows(columns, fitted.schema.criteria)
    for row, time in zip(ratings, to_datetimes(rows.time[shown]), strict=True):
        row["time"] = time  # only now, as a criterion may have this name
    return {"user": user, "total": len(found), "ratings": ratings}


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
    columns = {"item": codes, "reviews": fitted.table.item_count[codes], "hidden": fitted.catalogue.hidden[codes]}
    return as_rows(as_values(fitted, columns) | {"attributes": attributes_of(fitted, codes)})


def attributes(fitted: Fitted, name: str | None, search: str, n: int) -> Json:
    """What filters can ask for, among the items that may be listed."""
    wanted = fitted.catalogue.attributes if name is None else [fitted.catalogue.attribute(name)]
    return {"attributes": [{"name": one.name, "kind": one.kind} | _values(fitted, one, search, n) for one in wanted]}


def _values(fitted: Fitted, attribute: Attribute, search: str, n: int) -> Json:
    listed = fitted.filters.allowed(None).mask
    if attribute.kind == "number":
        amounts = fitted.catalogue.frame[attribute.name].filter(listed)
        return {"min": amounts.min(), "max": amounts.max()}
    index = fitted.catalogue.index(attribute.name)
    counts = np.bincount(index.value[listed[index.item]], minlength=len(index.labels))
    found, _ = _search(search, [pl.Series(index.labels, dtype=pl.String)], counts > 0, counts, n)
    values = [{"value": index.labels[at], "items": int(counts[at])} for at in found]
    return {"distinct": int(np.count_nonzero(counts)), "values": values}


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
