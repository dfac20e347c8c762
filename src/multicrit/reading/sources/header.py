"""Finding where a table starts in a file's first rows, and whether it has a header."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from multicrit.reading import names

HEAD_ROWS = 100
_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?\s*")


class Start(NamedTuple):
    """`above` rows precede the table, and its data begin at row `body`."""

    above: int
    body: int
    names: list[str]

    @property
    def has_header(self) -> bool:
        return self.body > self.above


def roles_named(row: Sequence[str], named: Set[str]) -> int:
    """How many roles a row's cells name; each of the columns that the user has `named` counts as one."""
    cells = [cell for cell in row if len(cell) < 100]
    usual = sum(any(rank is not None for rank in names.ranks(role, cells)) for role in ("user", "item", "overall"))
    return max(usual, len(named & set(map(names.key, cells))))


def find_start(rows: Sequence[Sequence[str]], named: Set[str]) -> Start:
    """Rows with one cell are titles, and so is anything above a row of words that names two roles."""
    full = [at for at, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row) > 1]
    full = full or [at for at, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not full:
        return Start(0, 0, [])
    first = next((at for at in full if not rows[at][0].startswith("# ")), full[0])
    for at in full:
        if (at <= first or not _has_number(rows[at])) and roles_named(rows[at], named) > 1:
            return _headed(rows, at)
    below = [rows[at] for at in full if at > first]
    if not _has_number(rows[first]) and (roles_named(rows[first], named) or any(map(_has_number, below))):
        return _headed(rows, first)
    return Start(first, first, [f"column_{at + 1}" for at in range(max(map(len, rows[first:])))])


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _headed(rows: Sequence[Sequence[str]], at: int) -> Start:
    return Start(at, at + 1, [names.label(cell) for cell in rows[at]])
