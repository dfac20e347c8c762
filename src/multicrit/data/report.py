"""What was read from a source, and what was left."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_NAMES_SHOWN = 20


@dataclass
class Report:
    """`used` maps user, item, overall, time and each criterion to its column. `left` pairs a column with the reason.

    `repeats` counts the reviews that a later one replaced, `skipped` the bad rows, and `unrated` those with no rating.
    `busiest` is the user with the most repeats, and how many those are.
    """

    source: str
    used: list[tuple[str, str]] = field(default_factory=list)
    left: list[tuple[str, str]] = field(default_factory=list)
    repeats: int = 0
    skipped: int = 0
    unrated: int = 0
    busiest: tuple[str, int] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether every row and column was used as it stood."""
        return not (self.left or self.repeats or self.unrated or self.notes)

    def lines(self) -> list[str]:
        if not self.used:
            return self.row_lines()
        roles = [f"{role} = {column}" if role != column else role for role, column in self.used if role != "criterion"]
        criteria = [column for role, column in self.used if role == "criterion"]
        lines = [f"Columns: {', '.join(roles)}; criteria: {_listed(criteria) or 'none'}."]
        if self.left:
            lines.append(f"Left out: {_listed(f'{name} ({why})' for name, why in self.left)}.")
            if any(why not in ("text", "empty", "a date", "an id", "not chosen", "no name") for _, why in self.left):
                lines[-1] += " To choose the criteria, pass --criteria."
        return lines + self.row_lines()

    def row_lines(self) -> list[str]:
        lines = []
        if self.repeats:
            by = next((column for role, column in self.used if role == "time"), "the order of the rows")
            lines.append(f"{self.repeats:,} repeated pair(s) of user and item: the latest was kept, by {by}.")
        if self.unrated:
            lines.append(f"Left out {self.unrated:,} row(s) with no rating.")
        return lines + self.notes


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
