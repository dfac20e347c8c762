"""Top-N lists for every method: candidates, filters, steering and ranking."""

import math
import numbers
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.errors import MulticritError, unknown
from multicrit.models.fitted import Columns, Fitted
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Request

_PAIRS_A_BLOCK = 1 << 15
_WIDENING = 8
_SECONDS_A_BATCH = 5.0  # so that a slow model's lists stream too


def as_ids(ids: Any) -> pl.Series | list[object]:
    """One id or any collection of them, as a sequence."""
    if isinstance(ids, pl.Series):
        return ids
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    if hasattr(ids, "columns"):
        raise MulticritError("Give ids as a list or as one column, not as a whole frame.")
    return list(ids)


def make_request(
    fitted: Fitted,
    n: int = 10,
    *,
    by: str | None = None,
    weights: Mapping[str, float] | None = None,
    minimum: Mapping[str, float] | None = None,
    only: Any = None,
    exclude: Any = None,
    pareto: bool = False,
) -> Request:
    """Check a caller's wishes, and put them in codes and arrays."""
    if not isinstance(n, numbers.Integral) or n < 0:
        raise MulticritError(f"n must be a whole number from 0 up, not {n!r}.")
    if by not in (None, "score", "rating"):
        raise unknown("ranking", by, ["score", "rating"])
    allowed = fitted.held_items() & ~fitted.catalogue.hidden
    if only is not None:
        allowed &= _mask(fitted, only)
    if exclude is not None:
        allowed &= ~_mask(fitted, exclude)
    tilt = floor = None
    if weights:
        wanted = _by_column(weights, fitted.schema.criteria, default=1.0)
        if wanted.min() < 0 or not wanted.any():
            raise MulticritError("Weights must not be negative, and at least one must be above 0.")
        wanted /= wanted.max()
        tilt = None if wanted.min() == 1 else wanted / wanted.sum() - 1 / len(wanted)
    if minimum:
        given = _by_column(minimum, fitted.schema.columns, default=np.nan)
        floor = np.array([scale.mirror(value) for scale, value in zip(fitted.schema.scales, given, strict=True)])
        floor[np.isnan(floor)] = -np.inf
    return Request(
        min(int(n), len(allowed)), by == "rating", allowed, tilt, floor, bool(pareto), fitted.items.text_order()
    )


def _mask(fitted: Fitted, items: Any) -> Array:
    codes = fitted.items.codes(as_ids(items))
    mask = np.zeros(fitted.table.n_items, bool)
    mask[codes[codes >= 0]] = True
    return mask


def _by_column(given: Mapping[str, float], columns: tuple[str, ...], default: float) -> Array:
    if not isinstance(given, Mapping):
        raise MulticritError(f"Give weights and minimums by criterion, as in {{'service': 2}}, not as {given!r}.")
    values = np.full(len(columns), default)
    position = {name.casefold(): at for at, name in enumerate(columns)}
    for name, value in given.items():
        at = columns.index(name) if name in columns else position.get(str(name).casefold())
        if at is None:
            raise unknown("criterion", name, columns)
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise MulticritError(f"The value for {name!r} must be a finite number, not {value!r}.")
        values[at] = value
    return values


def rank_in_blocks(fitted: Fitted, profiles: Profiles, request: Request) -> Iterator[Columns]:
    """Lists for some users at a time, in at least one block. "user" is a position in `profiles`, "item" a code."""
    size = None if request.pareto else fitted.method.ranker.shortlist_size(request)
    users_a_block = max(1, _PAIRS_A_BLOCK // max(size or np.count_nonzero(request.allowed), 1))

    def rank_block(first: int) -> Columns:
        block = slice(first, first + users_a_block)
        columns = _rank(fitted, profiles.pick(block), request, None if size is None else request.n)
        columns["user"] = columns["user"] + first
        return columns

    return each_in_parallel(rank_block, range(0, max(len(profiles.code), 1), users_a_block), "Ranking")


def _rank(fitted: Fitted, profiles: Profiles, request: Request, reach: int | None) -> Columns:
    """Lists drawn from the shortlists that `reach` places would get, or (None) from every allowed item."""
    table, method = fitted.table, fitted.method
    if reach is None:
        pairs, prior = _unseen(table, profiles, request.allowed), None
    else:
        pairs, prior = method.ranker.retrieve(table, profiles, request._replace(n=reach))
    estimate = method.estimate(table, pairs)
    score = method.ranker.score(table, pairs, estimate, request, prior)
    if request.minimum is None:
        passing = np.arange(len(score))
    else:
        passing = np.flatnonzero((estimate.values >= request.minimum).all(axis=1))
    if request.pareto and table.n_criteria:
        passing = _unbeaten(passing, pairs.who, estimate.values[:, 1:])
    best, rank = _best(passing, pairs, score, request.text_order, request.n)
    pairs = pairs.take(best)
    extras = {name: values[best] for name, values in estimate.extras.items()}
    columns = {"user": pairs.who, "rank": rank, "item": pairs.item, "score": score[best]}
    columns |= fitted.columns(pairs, Estimate(estimate.values[best], estimate.support[best], extras))
    if reach and request.minimum is not None:
        return _fill_short_lists(fitted, profiles, request, reach * _WIDENING, columns)
    return columns


def _fill_short_lists(fitted: Fitted, profiles: Profiles, request: Request, reach: int, columns: Columns) -> Columns:
    """Look further for the users whose shortlist the minimums have used up."""
    short = np.bincount(columns["user"], minlength=len(profiles.code)) < request.n
    if not short.any():
        return columns
    size = fitted.method.ranker.shortlist_size(request._replace(n=reach))
    saves_work = size is not None and 2 * max(size, reach) < np.count_nonzero(request.allowed)
    pieces = [{name: values[~short[columns["user"]]] for name, values in columns.items()}]
    for user in np.flatnonzero(short).tolist():
        piece = _rank(fitted, profiles.pick(slice(user, user + 1)), request, reach if saves_work else None)
        pieces.append(piece | {"user": piece["user"] + user})
    joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in columns}
    order = np.argsort(joined["user"], kind="stable")
    return {name: values[order] for name, values in joined.items()}


def _unseen(table: Table, profiles: Profiles, allowed: Array) -> Pairs:
    """Each user with every allowed item that is not among their reviews."""
    items = np.flatnonzero(allowed).astype(np.int32)
    who, seen = table.reviewed(profiles)
    unseen = np.ones((len(profiles.code), len(items)), bool)
    unseen[who[allowed[seen]], np.searchsorted(items, seen[allowed[seen]])] = False
    who = np.repeat(np.arange(len(unseen), dtype=np.int32), unseen.sum(axis=1))
    return Pairs(profiles, who, np.broadcast_to(items, unseen.shape)[unseen])


def _by_user(candidates: Array, who: Array) -> list[Array]:
    return np.split(candidates, np.flatnonzero(np.diff(who[candidates])) + 1)


def _unbeaten(candidates: Array, who: Array, criteria: Array) -> Array:
    """The candidates for which no other of the same user is as good on every criterion and better on one."""
    front = [candidates[:0]]
    for left in _by_user(candidates, who):
        # Nothing can beat the highest sum, so each round moves it to the front and drops all that it beats.
        left = left[np.argsort(-criteria[left].sum(axis=1), kind="stable")]
        while len(left):
            values = criteria[left]
            front.append(left[(values == values[0]).all(axis=1)])
            left = left[(values > values[0]).any(axis=1)]
    return np.sort(np.concatenate(front))


def _best(candidates: Array, pairs: Pairs, score: Array, text_order: Array, n: int) -> tuple[Array, Array]:
    """Each user's n best candidates in order, and their ranks. Ties go to the id that is first as text."""
    # Scores that differ only by rounding count as tied, so that batching cannot reorder a list.
    score = score.astype(np.float32)
    if n and len(candidates) > max(256, 8 * n) * len(pairs.profiles.code):
        lists = _by_user(candidates, pairs.who)
        cut_offs = (np.partition(score[one], -n)[-n] if len(one) > n else -np.inf for one in lists)
        candidates = np.concatenate([one[score[one] >= cut] for one, cut in zip(lists, cut_offs, strict=True)])
    who = pairs.who[candidates]
    ranked = candidates[_in_order(who, score[candidates], text_order, pairs.item[candidates])]
    rank = np.arange(1, len(ranked) + 1) - np.searchsorted(who, who)
    return ranked[rank <= n], rank[rank <= n]


def _in_order(who: Array, score: Array, text_order: Array, item: Array) -> Array:
    """The order by user, falling float32 score and text: one integer sort, and the slow `lexsort` only for ties."""
    bits = (score + np.float32(0)).view(np.int32)  # adding 0 turns −0 into 0
    key = (who.astype(np.int64) << 32) - np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    order = np.argsort(key)
    tied = np.flatnonzero(np.diff(key[order]) == 0)
    if len(tied):
        tied = np.union1d(tied, tied + 1)
        order[tied] = order[tied][np.lexsort((text_order[item[order[tied]]], key[order[tied]]))]
    return order


def joined(blocks: Iterator[Columns], rows: int | None) -> Iterator[Columns]:
    """Consecutive blocks put together until they have this many rows or have taken long; with None, all of them."""
    for first in blocks:
        pieces, length, due = [first], len(first["rank"]), time.monotonic() + _SECONDS_A_BATCH
        for block in blocks if rows is None or length < rows else ():
            pieces.append(block)
            length += len(block["rank"])
            if rows is not None and (length >= rows or time.monotonic() > due):
                break
        yield first if len(pieces) == 1 else {name: np.concatenate([one[name] for one in pieces]) for name in first}
