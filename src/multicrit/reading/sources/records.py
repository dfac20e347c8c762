"""Rows as dicts: from Python, a JSON array or JSON Lines."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.ids import id_text
from multicrit.errors import MulticritError
from multicrit.reading.sources.header import roles_named
from multicrit.reading.sources.sheet import Sheet, check_width, without_empty_rows


def column_of(values: Sequence[Any]) -> pl.Series:
    """Python values as integers or as floats if they all are, and otherwise as text."""
    values = [value.tolist() if isinstance(value, np.number | np.bool_ | np.ndarray) else value for value in values]
    values = [_parts(value) if isinstance(value, list | tuple | set) else value for value in values]
    values = [None if isinstance(value, float) and value != value else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds <= {int, float}:
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if largest < (2**63 if kinds == {int} else 2**53):
            return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64)
    return pl.Series([None if value is None else _encodable(id_text(value)) for value in values], dtype=pl.String)


def _parts(values: Iterable[Any]) -> list[str]:
    """As a list whose text can be read back, which that of NumPy's numbers cannot."""
    return [id_text(value) for value in values if value is not None]


def _encodable(text: str) -> str:
    """JSON can spell half of an emoji, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def read_records(source: str, records: Iterable[Any]) -> Sheet:
    """A key that a row lacks is blank there. The keys of nested dicts are joined with dots."""
    cells: dict[str, list[Any]] = {}
    count = 0
    for count, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise MulticritError(
                f"{source}, row {count:,}: this is a {type(record).__name__}, and each row must have names for its "
                'values, as in {"user": "ann", "item": "hotel-7", "overall": 4}.'
            )
        for name, value in dict(_flat(record, "")).items():
            column = cells.setdefault(name, [])
            column += [None] * (count - 1 - len(column))
            column.append(value)
        check_width(source, cells)
    columns = [column_of(column + [None] * (count - len(column))) for column in cells.values()]
    return Sheet(source, list(map(_encodable, cells)), columns)


def _flat(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_json(source: str, data: bytes) -> Sheet:
    """One array of objects, one object that holds such an array, or an object on each line."""
    is_array = data[:4096].lstrip().startswith(b"[")
    if is_array or not re.search(rb"}\s*\n\s*{", data):
        document = _parse(source, data, 1)
        return read_records(source, document if is_array else max(_tables(document), key=_merit))
    lines = enumerate(io.BytesIO(data), 1)
    sheet = read_records(source, (_parse(source, line, at) if line.strip() else {} for at, line in lines))
    return without_empty_rows(replace(sheet, place=lambda row, column: f"line {row + 1:,}"))


def _tables(document: dict[str, Any]) -> Iterator[list[Any]]:
    """The object as one row, and each list of objects under its keys."""
    yield [document]
    yield from (one for _, one in _flat(document, "") if isinstance(one, list) and one and isinstance(one[0], dict))


def _merit(rows: list[Any]) -> tuple[int, int]:
    return roles_named([name for name, value in _flat(rows[0], "") if not isinstance(value, list)], set()), len(rows)


def _parse(source: str, data: bytes, first_line: int) -> Any:
    try:
        return json.loads(data.rstrip().decode())
    except (ValueError, RecursionError) as error:
        line, reason = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise MulticritError(
            f"{source}, line {line:,}: this is not valid JSON ({reason}). Give one object a line, or one array of them."
        ) from error
