"""Everything that a fitted model holds, and the way from ids to codes and back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from multicrit.compute import Array, each_in_parallel
from multicrit.data.catalogue import Catalogue
from multicrit.data.ids import Ids, id_text
from multicrit.data.item_features import ItemEncoder
from multicrit.data.ratings import Reviews, Schema
from multicrit.data.repeats import last_of_each_pair
from multicrit.data.table import Pairs, Profiles, Table, group
from multicrit.errors import MulticritError
from multicrit.models.ledger import Ledger
from multicrit.models.method import Method, has_reviews
from multicrit.predictors.base import Estimate
from multicrit.ranking.filters import Filters

Columns = dict[str, Array]

BASES = ("personal", "new-user", "new-item", "new-both", "fallback", "non-personal")
_PAIRS_A_BLOCK = 8192


class UnknownIdError(MulticritError):
    """A question named a user or an item that the model does not hold."""


@dataclass(eq=False)
class Fitted:
    """`library` is the frame library that the ratings came in. `encoder` made `table.features` from `catalogue`."""

    schema: Schema
    users: Ids
    items: Ids
    table: Table
    method: Method
    library: str = "polars"
    catalogue: Catalogue = field(default_factory=Catalogue)
    encoder: ItemEncoder = field(default_factory=lambda: ItemEncoder([]))
    ledger: Ledger = field(default_factory=Ledger)

    def __post_init__(self) -> None:
        self.catalogue = self.catalogue.lengthened(len(self.items))
        self._filters = Filters(self.table, self.items, self.catalogue)

    @property
    def filters(self) -> Filters:
        if self._filters.writes != self.table.writes or self._filters.catalogue is not self.catalogue:
            self._filters = Filters(self.table, self.items, self.catalogue)
        return self._filters

    def code(self, side: str, wanted: object, cure: str = "", *, near_matches: bool = True) -> int:
        """The code of a "user" who has reviews, or of an "item" that has reviews or is in the catalogue.

        The search for near matches takes long enough to hold up a server's other requests.
        """
        ids, counts = (self.users, self.table.user_count) if side == "user" else (self.items, self.table.item_count)
        code = int(ids.codes([wanted])[0])
        if code >= 0 and (counts[code] or (side == "item" and self.catalogue.entered[code])):
            return code
        if code >= 0:
            raise UnknownIdError(f"The {side} {id_text(wanted)!r} has no reviews left. {cure}".rstrip())
        if near_matches:
            raise UnknownIdError(*ids.unknown(side, wanted, cure).args)
        raise UnknownIdError(f"There is no {side} {id_text(wanted)!r}. {cure}".rstrip())

    def held_items(self) -> Array:
        """Which item codes have reviews or are in the catalogue."""
        return self.filters.held

    def item_rows(self, codes: Array) -> pl.DataFrame:
        """These items' ids, titles (if any item has one), attributes, and whether they are hidden."""
        titled = [] if self.catalogue.titles is None else ["title"]
        names = [*titled, *(attribute.name for attribute in self.catalogue.attributes), "hidden"]
        return self.catalogue.frame[codes, names].insert_column(0, self.items.series(codes).alias("item"))

    def title(self, item: int) -> str:
        """What to call an item in a sentence: its title, or else its id."""
        titles = self.catalogue.titles
        return (None if titles is None else titles[int(item)]) or self.items.labels[int(item)]

    def profiles(self, users: pl.Series | Sequence[object], history: Reviews | None) -> Profiles:
        """These users' stored reviews, with those of the history laid over them; its undated ones are the newest."""
        stored = self.table.profiles(self.users.codes(users))
        if history is None or not len(history.item):
            return stored
        owner, review = _owners(users, history, has_own_reviews=bool((stored.code >= 0).any()))
        item = self.items.codes(history.item)[review]
        usable = (item >= 0) & ~np.isnan(history.values[review]).all(axis=1)
        owner, review, item = owner[usable], review[usable], item[usable]
        latest = last_of_each_pair(owner, item, None if history.time is None else history.time[review])
        who, position = stored.rows.entries()
        who = np.concatenate([who, owner[latest]])
        item = np.concatenate([stored.rows.other[position], item[latest]])
        values = np.concatenate([stored.rows.values[position], history.values[review[latest]]])
        dated = np.full(len(history.item), np.nan) if history.time is None else history.time
        time = np.concatenate([stored.rows.time[position], np.nan_to_num(dated[review[latest]], nan=np.inf)])
        keep = last_of_each_pair(who, item)
        return Profiles(stored.code, group(who[keep], item[keep], values[keep], len(users), time[keep]), stored=False)

    def over_pairs(self, reviews: Reviews, work: Callable[[Pairs, Array], Columns], label: str) -> Columns:
        """Run `work(pairs, their positions)` on blocks of whole users, and return its columns in the reviews' order."""
        assert reviews.user is not None
        user, item = self.users.codes(reviews.user), self.items.codes(reviews.item)
        order = np.argsort(user, kind="stable")
        in_order = user[order]
        cuts = np.arange(_PAIRS_A_BLOCK, len(order), _PAIRS_A_BLOCK)
        # Strangers share the code -1 but no work, so their run may be cut anywhere.
        cuts = np.where(in_order[cuts] < 0, cuts, np.searchsorted(in_order, in_order[cuts]))
        blocks = np.split(order, np.unique(cuts[cuts > 0]))
        results = each_in_parallel(lambda rows: work(self.table.pairs(user[rows], item[rows]), rows), blocks, label)
        columns: Columns = {}
        for rows, result in zip(blocks, results, strict=True):
            for name, values in result.items():
                if name not in columns:
                    columns[name] = np.empty(len(order), values.dtype)
                columns[name][rows] = values
        return columns

    def columns(self, pairs: Pairs, estimate: Estimate) -> Columns:
        """The result columns of an estimate, in the user's numbers; "basis" is a position in `BASES`."""
        scales = self.schema.scales
        columns = {name: scales[at].mirror(estimate.values[:, at]) for at, name in enumerate(self.schema.columns)}
        known_user, known_item = has_reviews(self.table, pairs)
        basis = ~known_user + 2 * ~known_item
        if not self.method.personal:
            basis[basis == 0] = BASES.index("non-personal")
        basis[(basis == 0) & (estimate.support[:, 0] == 0)] = BASES.index("fallback")
        columns |= {"basis": basis, **estimate.extras}
        if scales[0].lower_is_better and "median" in estimate.extras:
            for name, source in (("median", "median"), ("low", "high"), ("high", "low")):
                columns[name] = scales[0].mirror(estimate.extras[source])
        return columns

    def chances(self, pairs: Pairs) -> Columns:
        """The chance of each level of the overall rating, in the user's numbers from the lowest up.

        The names are such as "p_4", or "p_60_to_72.5" where a fine scale is cut into pieces.
        """
        scale, (levels, chances) = self.schema.scales[0], self.method.chances(self.table, pairs)
        ends = np.sort(scale.mirror(np.column_stack([levels.left, levels.right]))).round(9) + 0.0
        columns = {
            f"p_{low:g}" + f"_to_{high:g}" * (high > low): chances[level]
            for level, (low, high) in sorted(enumerate(ends.tolist()), key=lambda entry: entry[1])
        }
        if taken := columns.keys() & self.schema.columns:
            raise MulticritError(f"A rating is called {min(taken)!r}, as a chance would be. Rename it and fit again.")
        return columns


def _owners(users: pl.Series | Sequence[object], history: Reviews, has_own_reviews: bool) -> tuple[Array, Array]:
    """Which of the users each review of a history belongs to: positions among the users, and among the reviews.

    A visitor's name is only a label, so they may take the history of one user of any name.
    """
    if len(users) == 1 and (history.user is None or (history.user.n_unique() == 1 and not has_own_reviews)):
        return np.zeros(len(history.item), np.int32), np.arange(len(history.item))
    if history.user is None:
        raise MulticritError("A history for several users needs a user column that says whose each rating is.")
    asked = pl.DataFrame({"id": [id_text(user) for user in users]}, {"id": pl.String}).with_row_index("owner")
    given = pl.DataFrame({"id": [id_text(user) for user in history.user]}).with_row_index("review")
    matched = given.join(asked, on="id", maintain_order="left")
    if len(asked) and matched.is_empty():
        raise MulticritError(
            f"The history holds no rating by the users asked for; its first is by {given['id'][0]!r}. "
            "Ask for that user, or leave out the history's user column."
        )
    return matched["owner"].to_numpy().astype(np.int32), matched["review"].to_numpy().astype(np.int64)


_BASIS_NAMES = pl.Series(BASES)
_FEW_ROWS = 32
_INFERRED = np.dtype(np.float64), np.dtype(np.int64)  # the types that Polars gives to Python's numbers


def to_frame(columns: Mapping[str, Array | pl.Series]) -> pl.DataFrame:
    """Result columns as a frame, with "basis" in words. Polars takes a few rows in half the time of their columns."""
    plain = {
        name: column.tolist()
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and column.dtype in _INFERRED and 0 < len(column) <= _FEW_ROWS
    }
    if "basis" in plain:
        plain["basis"] = [BASES[basis] for basis in plain["basis"]]
    if not plain:
        return pl.DataFrame([_series(name, column) for name, column in columns.items()])
    frame = pl.DataFrame(list(zip(*plain.values(), strict=True)), list(plain), orient="row")
    for at, (name, column) in enumerate(columns.items()):
        if name not in plain:
            frame.insert_column(at, _series(name, column))
    return frame


def _series(name: str, column: Array | pl.Series) -> pl.Series:
    if name == "basis":
        column = _BASIS_NAMES[column]
    return column.alias(name) if isinstance(column, pl.Series) else pl.Series(name, column)
