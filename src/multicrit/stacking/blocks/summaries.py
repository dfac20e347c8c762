"""What blocks share that keep a summary of each user's reviews and of each item's."""

from multicrit.algorithms.passes import ITEMS, USERS
from multicrit.algorithms.staleness import items_due
from multicrit.compute import Array
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.parts import InPasses


class RowSummaries(InPasses):
    """A subclass learns `user_`, `item_` and `item_changes_`. The summary of no reviews must be all zeros."""

    per_user = ("user_",)
    per_item = ("item_", "item_changes_")

    user_: Array
    item_: Array
    item_changes_: Array

    def summarise(self, table: Table, side: int, profiles: Profiles) -> Array:
        """float32 (rows, width), for users' rows or for items'."""
        raise NotImplementedError

    def update(self, table: Table, change: Change) -> None:
        self.user_[change.users] = self.summarise(table, USERS, table.profiles(change.users))
        if len(due := items_due(self.item_changes_, table, change)):
            self.item_[due] = self.summarise(table, ITEMS, Profiles(due, table.by_item.pick(due), stored=True))

    def of_pairs(self, table: Table, pairs: Pairs) -> tuple[Array, Array]:
        """The summaries of each pair's user and of its item."""
        profiles = pairs.profiles
        users = _rows_of(self.user_, profiles.code) if profiles.stored else self.summarise(table, USERS, profiles)
        return users.take(pairs.who, axis=0), _rows_of(self.item_, pairs.item)


def _rows_of(summaries: Array, codes: Array) -> Array:
    found = summaries.take(codes, axis=0)
    found[codes < 0] = 0
    return found
