"""Which columns hold the user, the item, the overall rating and the time.

Names rank the candidates for a role, and a sample of the cells rules out those that cannot have it.
"""

import shlex
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.cells import Spelling
from multicrit.reading.options import EVERY_COLUMN, Column, Options, flag, is_none
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.times import TimeStyle, read_times

_UNLIKELY, _BEYOND_CHANCE = 2, 12  # -log of a probability
_FEW_ROWS = 200
_FEWEST_REPEATS = 6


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
    for role in (role for role in given if given[role] is None):
        free = [at for at in range(len(sheet.names)) if at not in roles.taken() and at not in reserved]
        if role == "time":
            dated = {
                at: _share_dated(sheet, at, options) for at in free if names.ranks(role, sheet.names)[at] is not None
            }
            free = [at for at in dated if dated[at] >= 0.9 * max(dated.values()) >= 0]
        found = names.surest(role, sheet.names, free)
        if len(found) > 1 and role != "time":
            tied = " and ".join(repr(sheet.names[at]) for at in found)
            raise sheet.refusal(f"has {tied}, and either may be the {role} column. Choose with {flag(role)}.")
        setattr(roles, role, found[0] if found else None)
    if lacking := [role for role in needed if given[role] is None and getattr(roles, role) is None]:
        raise _lacking(sheet, roles, lacking)
    return roles


def _share_dated(sheet: Sheet, at: int, options: Options) -> float:
    """The share of the rows that a column dates, or -1 if it holds something else, such as a rating or "Weekend"."""
    column = sheet.sample.columns[at]
    cells = column.drop_nulls()[:: 1 + len(column) // _FEW_ROWS]
    times = read_times(cells, TimeStyle(options.time_format))
    read = times.seconds[np.isfinite(times.seconds)]
    is_code = times.style.time_counts and read.max(initial=0) <= 100 and len(np.unique(read)) <= len(read) / 2
    if is_code or (np.isinf(times.seconds).sum() > len(read) and not options.time_format):
        return -1
    return len(read) / max(len(cells), 1) * column.count() / max(len(column), 1)


def _lacking(sheet: Sheet, roles: Roles, lacking: list[str]) -> MulticritError:
    if len(sheet.names) == 1 and sheet.library is None:
        return sheet.refusal(f"has only one column. If its cells are not split, pass {flag('separator')}.")
    free = [at for at in range(len(sheet.names)) if at not in roles.taken()]
    tallies = (Spelling().read(sheet.columns[at].head(_FEW_ROWS)).tally for at in free)
    numeric = sum(tally.total > tally.unreadable for tally in tallies)
    if lacking == ["overall"] and not free:
        return sheet.refusal(NO_RATINGS)
    unnamed_rows = len(lacking) == 3 and names.words(sheet.names[0])[:1] in ((), ("unnamed",))
    if len(lacking) == 2 + unnamed_rows and "overall" in lacking and numeric >= len(free) - unnamed_rows > 1:
        return sheet.refusal(
            f"looks like a wide matrix, with a column for each {lacking[-2]}. Unpivot (melt) it to a row for each "
            f"review: user, item, rating. If it has such rows already, pass {flag(lacking[-2])}."
        )
    problem = f"has no clear {' or '.join(lacking)} column" if sheet.has_header else "has no header"
    flags, keywords = ", ".join(f"--{role}-col" for role in lacking), ", ".join(f"{role}=" for role in lacking)
    cure = f"Pass {flags} ({keywords} in Python) with a {'name or a ' * sheet.has_header}position from 1"
    without = ", or --overall-col none if there are only criteria" * (
        "overall" in lacking and sheet.has_header and numeric > 0
    )
    unrated = f" Otherwise it {NO_RATINGS}" * (lacking == ["overall"] and sheet.has_header)
    return sheet.refusal(f"{problem}. {cure}{without}.{unrated}")


NO_RATINGS = (
    "has no ratings, and ratings are needed: clicks or purchases alone are not enough. Add a column of them, "
    "such as 'overall' from 1 to 5."
)


def rating_column(sheet: Sheet, roles: Roles, column: Column, option: str) -> int | None:
    """The position of a column that an option describes, where "overall" always works; None stands for them all."""
    if column == EVERY_COLUMN:
        return None
    return roles.overall if column == "overall" and roles.overall is not None else sheet.locate(column, option)


def is_fact_about(rows: Sheet, at: int, owner: int | None, other: int | None, expected: bool = False) -> bool:
    """Whether a column is the same in all reviews of each `owner`, and too often so for chance.

    A repeated pair counts once. Where most owners have one review, every column is the same in all of theirs.
    Less proof is needed where that is `expected`, as of a column that is not like a rating anyway.
    """
    if owner is None or other is None:
        return False
    cells = rows.hashed(owner=owner, other=other, value=at).drop_nulls()
    if cells.n_unique(["owner", "value"]) > (owners := cells["owner"].n_unique()):
        return False
    shares = cells["value"].value_counts(normalize=True)["proportion"].to_numpy()
    needed = _UNLIKELY if expected else _BEYOND_CHANCE
    return bool(owners and (cells.n_unique() - owners) * -np.log(shares @ shares) > needed)


def check_overall(sheet: Sheet, roles: Roles, criteria: list[int]) -> None:
    """A guessed overall rating, such as "stars", may be the item's own class."""
    if roles.overall is None or "overall" in names.words(name := sheet.names[roles.overall]):
        return
    own, *others = (is_fact_about(sheet.sample, at, roles.item, roles.user) for at in (roles.overall, *criteria[:2]))
    if own and (not all(others) or len(names.words(name)) > 1):
        raise sheet.refusal(
            f"has the same {name!r} in all reviews of an item, so that may be its own class and no rating. Name the "
            f"overall rating, or none, with {flag('overall')}."
        )


def check_ids(
    sheet: Sheet, roles: Roles, options: Options, codes: dict[str, np.ndarray], repeated: np.ndarray, spare: list[int]
) -> None:
    """A wrong guess merges reviews away, as when "place" is the user's home. `repeated` are the rows that would go."""
    for side, other in (("item", "user"), ("user", "item")):
        at, owner = getattr(roles, side), getattr(roles, other)
        if getattr(options, side) is not None or (rank := names.ranks(side, sheet.names)[at]) < 2:
            continue
        many = len(repeated) > len(sheet) / 4
        hardly_varies = len(repeated) > 0.9 * (len(sheet) - codes[other].max() - 1)
        if len(repeated) < _FEWEST_REPEATS or not (many or hardly_varies):
            continue
        rows = sheet.take(np.flatnonzero(np.isin(codes[other], codes[other][repeated[:_FEW_ROWS]]))[:20_000])
        repeats = {
            one: len(rows) - rows.hashed(owner=owner, id=one).n_unique()
            for one in (at, *spare, roles.overall)
            if one is not None
        }
        better = [one for one in spare if repeats[one] < repeats[at] / 3 and _may_be_ids(sheet, one)]
        copies = roles.overall is not None and repeats[roles.overall] >= repeats[at]
        if better or (hardly_varies and rank >= names.BARE_NOUN and not copies):
            guess, *instead = (shlex.quote(sheet.ref(one)) for one in (at, *sorted(better, key=repeats.__getitem__)))
            symptom = f"hardly varies within one {other}" if hardly_varies else "repeats"
            cure = f"Pass --{side}-col {instead[0]} if that is" if instead else f"Pass --{side}-col with"
            raise sheet.refusal(
                f"has no clear {side} column: {sheet.names[at]!r} {symptom}, and would merge {len(repeated):,} of "
                f"{len(sheet):,} reviews away. {cure} the right one, or --{side}-col {guess} to keep the guess "
                f"({side}= in Python)."
            )


def _may_be_ids(sheet: Sheet, at: int) -> bool:
    """Ids recur, unlike texts and the ids of reviews."""
    column, name = sheet.sample.hashed(id=at)["id"], sheet.names[at]
    named_otherwise = names.not_a_rating(name) not in (None, "an id", "a code") or names.rank("time", name) is not None
    return not named_otherwise and not column.null_count() and 2 < column.n_unique() <= 0.8 * len(column)
