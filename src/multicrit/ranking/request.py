"""Checking what a caller asks of a list, and putting it in codes and arrays."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from multicrit.compute import Array
from multicrit.data.catalogue import Catalogue
from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError, unknown
from multicrit.ranking.base import Cap, Request
from multicrit.ranking.conditions import Where
from multicrit.ranking.filters import Filters


def make_request(
    schema: Schema,
    filters: Filters,
    n: int = 10,
    *,
    by: str | None = None,
    weights: Mapping[str, float] | None = None,
    minimum: Mapping[str, float] | None = None,
    where: Where | None = None,
    only: Any = None,
    exclude: Any = None,
    cap: Mapping[str, int] | None = None,
    pareto: bool = False,
    include_seen: bool = False,
) -> Request:
    """The options are those of `Model.recommend`."""
    if not isinstance(n, numbers.Integral) or n < 0:
        raise MulticritError(f"n must be a whole number from 0 up, not {n!r}.")
    if by not in (None, "score", "rating"):
        raise unknown("ranking", by, ["score", "rating"])
    allowed = filters.allowed(where, only, exclude)
    return Request(
        n=min(int(n), len(allowed.mask)),
        by_rating=by == "rating",
        allowed=allowed.mask,
        tilt=_tilt(schema, weights) if weights else None,
        minimum=_floor(schema, minimum) if minimum else None,
        pareto=bool(pareto),
        text_order=filters.items.text_order(),
        include_seen=bool(include_seen),
        candidates=allowed.codes,
        caps=_caps(filters.catalogue, cap) if cap else (),
    )


def _tilt(schema: Schema, weights: Mapping[str, float]) -> Array | None:
    wanted = _by_column(weights, schema.criteria, default=1.0)
    if wanted.min() < 0 or not wanted.any():
        raise MulticritError("Weights must not be negative, and at least one must be above 0.")
    wanted /= wanted.max()
    return None if wanted.min() == 1 else wanted / wanted.sum() - 1 / len(wanted)


def _floor(schema: Schema, minimum: Mapping[str, float]) -> Array:
    given = _by_column(minimum, schema.columns, default=np.nan)
    floor = np.array([scale.mirror(value) for scale, value in zip(schema.scales, given, strict=True)])
    return np.where(np.isnan(floor), -np.inf, floor)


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


def _caps(catalogue: Catalogue, cap: Mapping[str, int]) -> tuple[Cap, ...]:
    if not isinstance(cap, Mapping):
        raise MulticritError(f"Give a cap by attribute, as in {{'chain': 2}}, not as {cap!r}.")
    for name, most in cap.items():
        if not isinstance(most, numbers.Integral) or isinstance(most, bool) or int(most) < 1:
            raise MulticritError(f"The cap on {name!r} must be a whole number from 1 up, not {most!r}.")
    indexes = (catalogue.index(catalogue.attribute(name).name) for name in cap)
    return tuple(Cap(index, min(int(most), len(catalogue))) for index, most in zip(indexes, cap.values(), strict=True))
