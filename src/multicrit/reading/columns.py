"""Which columns hold the user, the item, the overall rating and the time."""

from collections.abc import Collection
from dataclasses import dataclass

from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.cells import Spelling
from multicrit.reading.options import EVERY_COLUMN, Column, Options, flag, is_none
from multicrit.reading.sources.sheet import Sheet


@dataclass
class Roles:
    """Positions of columns, from 0."""

    user: int | None = None
    item: int | None = None
    overall: int | None = None
    time: int | None = None

    def taken(self) -> dict[int, str]:
        return {at: role for role, at in vars(self).items() if at is not None}


def find_roles(sheet: Sheet, options: Options, needed: Collection[str], reserved: Collection[int] = ()) -> Roles:
    """The columns that the user named, and for the other roles those with the usual names, except the `reserved`."""
    roles = Roles()
    given = {role: getattr(options, role) for role in vars(roles)}
    for role, column in given.items():
        if column is not None and not (is_none(column) and role in ("overall", "time")):
            at = sheet.locate(column, flag(role))
            if at in roles.taken():
                raise sheet.refusal(f"cannot have {sheet.names[at]!r} as both {roles.taken()[at]} and {role}.")
            setattr(roles, role, at)
    lacking = []
    for role in (role for role in given if given[role] is None):
        free = [at for at in range(len(sheet.names)) if at not in roles.taken() and at not in reserved]
        if role == "time":
            free = [at for at in free if names.words(sheet.names[at])[-1:] != ("time",) or not _is_small(sheet, at)]
        found = names.surest(role, sheet.names, free)
        if len(found) > 1 and role != "time":
            tied = " and ".join(repr(sheet.names[at]) for at in found)
            raise sheet.refusal(f"has {tied}, and either may be the {role} column. Choose with {flag(role)}.")
        if found:
            setattr(roles, role, found[0])
        elif role in needed:
            lacking.append(role)
    if lacking:
        raise _lacking(sheet, lacking)
    return roles


def _is_small(sheet: Sheet, at: int) -> bool:
    """A column called time may also be a criterion, or a count of minutes."""
    tally = Spelling().read(sheet.columns[at].head(200)).tally
    return (
        tally.total > tally.unreadable
        and tally.levels[-1] <= 100
        and 4 <= len(tally.levels) <= min(20, tally.total / 2)
    )


def _lacking(sheet: Sheet, roles: list[str]) -> MulticritError:
    problem = f"has no clear {' or '.join(roles)} column" if sheet.has_header else "has no header"
    flags, keywords = ", ".join(f"--{role}-col" for role in roles), ", ".join(f"{role}=" for role in roles)
    cure = f"Pass {flags} ({keywords} in Python) with a {'name or a ' * sheet.has_header}position from 1"
    without = ", or --overall-col none if there are only criteria" if "overall" in roles and sheet.has_header else ""
    if len(sheet.names) == 1 and sheet.library is None:
        return sheet.refusal(f"has only one column. If its cells are not split, pass {flag('separator')}.")
    return sheet.refusal(f"{problem}. {cure}{without}.")


def rating_column(sheet: Sheet, roles: Roles, column: Column, option: str) -> int | None:
    """The position of a column that an option describes, where "overall" always works; None stands for them all."""
    if column == EVERY_COLUMN:
        return None
    return roles.overall if column == "overall" and roles.overall is not None else sheet.locate(column, option)
