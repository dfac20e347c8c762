"""Conditions on items' attributes: from the caller's `where`, or from text, to which items meet them."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.catalogue import Attribute, Catalogue
from multicrit.data.ids import id_text
from multicrit.data.value_index import folded
from multicrit.errors import MulticritError

Where = Mapping[str, Any]

_CONDITION = re.compile(r"([^<>=!]*[^<>=!\s])\s*([<>]=?|==?)\s*([^<>=\s].*|(?<==)[<>].*)", re.DOTALL)
_COMPARISON = re.compile(r"([<>]=?)(.*)")
_EXAMPLE = "as in {'city': 'Paris', 'price': {'max': 200}}"


class Condition(NamedTuple):
    """An item must have one of these values, or a number in one of these ranges, ends included."""

    attribute: str
    values: tuple[int, ...] = ()  # positions in the attribute's index
    ranges: tuple[tuple[float, float], ...] = ()


def parse_conditions(texts: Iterable[str]) -> dict[str, Any]:
    """The `where` that texts such as "city=Paris", "genres=Comedy|Drama" and "price<=200" stand for.

    Several values for one attribute mean any of them, and several bounds all hold.
    """
    where: dict[str, Any] = {}
    for text in texts:
        if not (match := _CONDITION.fullmatch(text.strip())):
            raise MulticritError(
                f"{text!r} is not a condition. Write it like city=Paris, genres=Comedy|Drama or price<=200; "
                "the signs are =, <, <=, > and >=."
            )
        name, sign, value = match.groups()
        held = where.setdefault(name, [] if sign[0] == "=" else {})
        if isinstance(held, list) != (sign[0] == "="):
            raise MulticritError(f"{name!r} is given both a value and a bound. Keep one of them.")
        if isinstance(held, list):
            held.append(value)
        else:
            end, bound = _bound(name, sign, value)
            held[end] = (max if end == "min" else min)(bound, held.get(end, bound))
    return where


def check_conditions(catalogue: Catalogue, where: Where | None) -> tuple[Condition, ...]:
    """A `where` in the catalogue's own terms. An attribute whose value is None has no condition."""
    if where is None:
        return ()
    if not isinstance(where, Mapping):
        raise MulticritError(f"Give `where` by attribute, {_EXAMPLE}, not as {where!r}.")
    given = ((catalogue.attribute(name), wanted) for name, wanted in where.items())
    return tuple(_condition(catalogue, attribute, wanted) for attribute, wanted in given if wanted is not None)


def meeting(catalogue: Catalogue, conditions: Iterable[Condition], among: Array) -> Array:
    """Which of the items marked in `among` meet all the conditions. A blank meets none."""
    for name, values, ranges in conditions:
        met = np.zeros(len(among), bool)
        if values:
            met[catalogue.index(name).items_with(values)] = True
        for low, high in ranges:
            amounts = catalogue.frame[name].to_numpy()
            met |= (amounts >= low) & (amounts <= high)
        among = among & met
    return among


def _condition(catalogue: Catalogue, attribute: Attribute, wanted: Any) -> Condition:
    name = attribute.name
    choices = [wanted] if isinstance(wanted, str | Mapping) or not isinstance(wanted, Iterable) else list(wanted)
    if attribute.kind == "number":
        split = (part for one in choices for part in (one.split("|") if isinstance(one, str) else [one]))
        return Condition(name, ranges=tuple(_range(name, one) for one in split))
    return Condition(name, values=tuple(value for one in choices for value in _values(catalogue, name, one)))


def _values(catalogue: Catalogue, name: str, wanted: Any) -> list[int]:
    if isinstance(wanted, Mapping):
        raise MulticritError(f"{name!r} does not hold numbers, so it has no bounds. Give a value, or a list of them.")
    index, text = catalogue.index(name), id_text(wanted)
    parts = [text] if folded(text) in index.position else text.split("|")
    for part in parts:
        if folded(part) not in index.position:
            near = index.near(part)
            hint = f"{'Near matches' if near else 'Its values look like'}: "
            shown = ", ".join(map(repr, near or index.labels[:3]))
            raise MulticritError(
                f"No item has the {name} {part!r}. {hint + shown if shown else 'It is blank for all'}."
            )
    return [index.position[folded(part)] for part in parts]


def _range(name: str, wanted: Any) -> tuple[float, float]:
    """From a number, a dict of `min` and `max`, or text such as "<=200" or "100..200"."""
    if isinstance(wanted, str):
        if comparison := _COMPARISON.fullmatch(wanted.strip()):
            wanted = dict([_bound(name, *comparison.groups())])
        elif ".." in wanted:
            wanted = dict(zip(("min", "max"), (end.strip() or None for end in wanted.split("..", 1)), strict=True))
    if not isinstance(wanted, Mapping):
        return (amount := _number(name, wanted)), amount
    for end in wanted.keys() - {"min", "max"}:
        raise MulticritError(f"The bounds of {name!r} are 'min' and 'max', not {end!r}.")
    low, high = wanted.get("min"), wanted.get("max")
    return -math.inf if low is None else _number(name, low), math.inf if high is None else _number(name, high)


def _bound(name: str, sign: str, value: str) -> tuple[str, float]:
    end, inward = ("min", math.inf) if sign[0] == ">" else ("max", -math.inf)
    amount = _number(name, value)
    return end, amount if sign.endswith("=") else math.nextafter(amount, inward)


def _number(name: str, given: Any) -> float:
    try:
        amount = float(given) if isinstance(given, str | numbers.Number) else math.nan  # type: ignore[arg-type]
    except ValueError, OverflowError, TypeError:
        amount = math.nan
    if math.isnan(amount):
        raise MulticritError(f"{name!r} is compared with {given!r}, which is not a number. Write it like 1200.5.")
    return amount
