"""A fitted model's lists and similar items as plain columns, for frames, the service and Spark alike."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array, each_in_parallel
from multicrit.data.ratings import Reviews
from multicrit.data.table import Pairs, Profiles
from multicrit.explaining.reasons import Options, customer_column
from multicrit.explaining.site import Site
from multicrit.models.fitted import BASES, Columns, Fitted, to_frame
from multicrit.ranking.base import Request
from multicrit.ranking.conditions import Where, check_conditions, meeting
from multicrit.ranking.filters import Allowed
from multicrit.ranking.lists import ListMaker, Lists
from multicrit.ranking.request import make_request
from multicrit.reading.users import Users

_SECONDS_A_BATCH = 5.0  # so that a slow model's lists stream too
_ROWS_GROUPED = 200_000  # of the lists whose users are grouped by their `where` at one time


def recommend(
    fitted: Fitted,
    users: Users,
    n: int = 10,
    *,
    history: Reviews | None = None,
    rows: int | None = None,
    reasons: bool = False,
    **options: Any,
) -> Iterator[Columns]:
    """Whole lists in the users' order, in batches of about `rows` rows, or (None) in one.

    "user" is a position among the users, "item" a code, and "basis" a position in `BASES`. The options are those of
    `Model.recommend`.
    """
    request = make_request(fitted.schema, fitted.filters, n, **options)
    profiles = fitted.profiles(users.ids, history)
    maker = ListMaker(fitted.table, fitted.method.estimate, fitted.method.ranker)
    if users.group is None:
        blocks = maker.in_blocks(profiles, request)
    else:
        blocks = _by_own_where(fitted, maker, profiles, users, request)
    if reasons:
        asked = Options(request, options.get("weights") or (), _filtered(fitted, users, options.get("where")))
    for lists in _batched(blocks, rows):
        pairs = Pairs(profiles, lists.who, lists.item)
        columns = {"user": lists.who, "rank": lists.rank, "item": lists.item, "score": lists.score}
        columns |= fitted.columns(pairs, lists.estimate)
        yield columns | {"reasons": customer_column(Site(fitted), pairs, columns, asked)} if reasons else columns


def _filtered(fitted: Fitted, users: Users, where: Where | None) -> list[tuple[str, ...]]:
    """For each user, the attributes that the common `where` or their own names."""
    common = check_conditions(fitted.catalogue, where)
    names = [
        tuple(dict.fromkeys(one.attribute for one in common + check_conditions(fitted.catalogue, own)))
        for own in users.wheres or [{}]
    ]
    return names * len(users.ids) if users.group is None else [names[group] for group in users.group]


def _by_own_where(
    fitted: Fitted, maker: ListMaker, profiles: Profiles, users: Users, request: Request
) -> Iterator[Lists]:
    """Users with the same `where` are ranked together. Every `where` is checked before the first list is made."""
    group = users.group
    assert group is not None
    conditions = [check_conditions(fitted.catalogue, where) for where in users.wheres]

    def of_group(who: Array) -> Lists:
        mask, codes = Allowed.of(meeting(fitted.catalogue, conditions[group[who[0]]], request.allowed))
        return maker.of_some(profiles, who, request._replace(allowed=mask, candidates=codes))

    if not len(group):
        yield from maker.in_blocks(profiles, request)
    step = max(_ROWS_GROUPED // max(request.n, 1), 1)
    for first in range(0, len(group), step):
        who = (first + np.argsort(group[first : first + step], kind="stable")).astype(np.int32)
        groups = np.split(who, np.flatnonzero(np.diff(group[who])) + 1)
        yield Lists.merged(list(each_in_parallel(of_group, groups, "Ranking")))


def _batched(blocks: Iterator[Lists], rows: int | None) -> Iterator[Lists]:
    """Consecutive blocks put together until they have this many rows or have taken long; with None, all of them."""
    for first in blocks:
        pieces, length, due = [first], len(first.who), time.monotonic() + _SECONDS_A_BATCH
        for block in blocks if rows is None or length < rows else ():
            pieces.append(block)
            length += len(block.who)
            if rows is not None and (length >= rows or time.monotonic() > due):
                break
        yield Lists.joined(pieces)


def similar(fitted: Fitted, item: int, n: int = 10, where: Where | None = None) -> Columns:
    """The items most like one: "rank", "item" (a code) and "similarity".

    With attributes to go by, the list is filled up with the most reviewed of the items that have nothing in common.
    """
    request, table = make_request(fitted.schema, fitted.filters, n, where=where), fitted.table
    similarity = fitted.method.similarity(table, item).astype(float).clip(0)
    others = request.candidates[request.candidates != item]
    tie = request.text_order[others].astype(np.int64)
    if fitted.catalogue.attributes:
        tie -= table.item_count[others] << 32
    best = others[top_k(similarity[others].astype(np.float32), tie, request.n)]
    best = best if fitted.catalogue.attributes else best[similarity[best] > 0]
    return {"rank": np.arange(1, len(best) + 1), "item": best, "similarity": similarity[best]}


def as_frame(fitted: Fitted, columns: Columns, users: pl.Series | None = None) -> pl.DataFrame:
    """These columns with ids for codes, and with each item's title after it if the catalogue has titles."""
    named: dict[str, Array | pl.Series] = {}
    for name, values in columns.items():
        named[name] = values
        if name == "reasons":
            named[name] = pl.Series(values.tolist(), dtype=pl.String)
        if name == "item":
            named[name] = fitted.items.column(values)
            if (titles := fitted.catalogue.titles) is not None:
                named["title"] = titles[values]
    if users is not None:
        who = columns["user"]
        named["user"] = users.new_from_index(0, len(who)) if len(users) == 1 else users[who]
    return to_frame(named)


def as_values(fitted: Fitted, columns: Columns) -> dict[str, list[Any]]:
    """These columns as lists of JSON values: items' ids as text, titles if there are any, and "basis" in words."""
    values = {name: column.tolist() for name, column in columns.items()}
    values["item"] = fitted.items.labels[columns["item"]].to_list()
    if (titles := fitted.catalogue.titles) is not None:
        values["title"] = titles[columns["item"]].to_list()
    if "basis" in values:
        values["basis"] = [BASES[basis] for basis in values["basis"]]
    return values
