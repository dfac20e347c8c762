"""The chance that a user's next review is of an item, which is what makes a list worth showing."""

from dataclasses import dataclass

import numpy as np

from multicrit.algorithms import directions, pick_rate, votes
from multicrit.compute import Array, in_parallel, one_blas_thread
from multicrit.data.table import Change, Pairs, Profiles, Rows, Table
from multicrit.parts import Names, Notes, Part

_SPARE_CANDIDATES = 25
_REFOLDED_RATERS = 20  # with more raters than this, an item keeps its direction until the next fit
_LESSON_USERS = 4000
_LESSON_PICKS = 8  # the most that are held out of one user's reviews
_LESSON_SHORTLIST = 50
_LESSON_TAIL = 10
_TAIL_WEIGHT = 0.03  # lists are judged at the top; the rest of the catalogue only has to be roughly right
_DRIVERS_SHOWN = 10


@dataclass(eq=False)
class Picks(Part):
    """chance = 1 − exp(−rate), where log(rate) is a weighted sum of signals; a user with no reviews gets popularity.

    The signals are the votes of the user's neighbours (`algorithms.votes`), how well the item suits the user's taste
    (`algorithms.directions`), and its popularity and ratings. The weights are learnt on picks that the fit holds out.
    Every answer rests on the profile's rows and the live table, so a history or a new review counts at once.
    """

    per_user = ("user_weight_",)
    per_item = ("item_weight_", "praise_", "directions_")

    def fit(self, table: Table, seed: int) -> None:
        with one_blas_thread():
            self.weights_ = _learn_weights(table, seed)
            self._survey(table, seed)

    def _survey(self, table: Table, seed: int) -> None:
        """Learn everything but the weights."""
        _, item, values = table.reviews()
        ratings = _mean_rating(table, values)
        self.reviews_ = len(item)
        self.rating_mean_ = float(ratings.mean()) if len(item) else 0.0
        self.rating_spread_ = max(float(ratings.std()) if len(item) else 0.0, 0.05)
        self.praise_ = np.bincount(item, (ratings - self.rating_mean_) / self.rating_spread_, table.n_items).astype(
            float
        )
        self.user_weight_ = votes.user_weights(table.user_count)
        self.item_weight_ = votes.item_weights(table.item_count)
        self.directions_ = directions.item_directions(table.by_user, table.item_count, seed)

    def update(self, table: Table, change: Change) -> None:
        before, after = (
            (_mean_rating(table, values) - self.rating_mean_) / self.rating_spread_
            for values in (change.before, change.after)
        )
        existed, exists = before == before, after == after
        self.reviews_ += int(exists.sum() - existed.sum())
        np.add.at(self.praise_, change.item, np.where(exists, after, 0) - np.where(existed, before, 0))
        counts = table.item_count[change.items]
        self.praise_[change.items[counts == 0]] = 0
        self.user_weight_[change.users] = votes.user_weights(table.user_count[change.users])
        self.item_weight_[change.items] = votes.item_weights(counts)
        rare = np.unique(change.item[(existed != exists) & (table.item_count[change.item] <= _REFOLDED_RATERS)])
        directions.fold_in(table.by_user, table.by_item, rare.astype(np.int32), self.directions_)

    def best(self, table: Table, profiles: Profiles, k: int, allowed: Array) -> tuple[Pairs, Array]:
        """Each profile's k likeliest items among the allowed and unseen, best first, and their chances.

        They are the best of a somewhat longer shortlist by votes, so the work does not grow with the catalogue.
        """
        rows, size = _contiguous(profiles.rows), min(k + k // 2 + _SPARE_CANDIDATES, table.n_items)
        item, vote = votes.shortlists(self._graph(table), rows, size, allowed)
        bounds = np.arange(len(item) + 1) * size
        chance = self._chance(self._signals(table, rows, bounds, item.ravel(), vote.ravel())).reshape(item.shape)
        chance[item < 0] = 0
        order = np.argsort(-chance, axis=1)[:, :k] + bounds[:-1, None]
        order = order[item.ravel()[order] >= 0]
        return Pairs(profiles, (order // size).astype(np.int32), item.ravel()[order]), chance.ravel()[order]

    def chance(self, table: Table, pairs: Pairs) -> Array:
        """The chance of each pair, always above 0. An item that the user has reviewed gets no votes."""
        return self._chance(self._pair_signals(table, pairs))

    def drivers(self, table: Table, pair: Pairs) -> tuple[Array, Array, int]:
        """For one pair: the user's past items, what each adds to log(rate), and how many neighbours vote for the item.

        The contributions sum to all that is personal in log(rate), apart from the number of reviews.
        """
        row, item = _contiguous(pair.profiles.rows.pick(pair.who)), int(pair.item[0])
        past = row.other[row.start[0] : row.stop[0]]
        if item < 0 or not len(past):
            return past, np.zeros(len(past)), 0
        shares, voters = votes.credit(self._graph(table), row, item)
        signals = self._pair_signals(table, pair)[0]
        return past, pick_rate.contributions(self._catalogue(table), self.weights_, signals, past, shares, item), voters

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        past, contributions, voters = self.drivers(table, pair)
        strongest = np.argsort(-contributions, kind="stable")[:_DRIVERS_SHOWN]
        strongest = strongest[contributions[strongest] > 0]
        sentences = []
        if len(strongest) and contributions.sum() > 0:
            titles = ", ".join(names.title(item) for item in past[strongest[:3]])
            sentences.append(f"It is a likelier pick because this user reviewed {titles}.")
        if voters:
            sentences.append(f"{voters} of the users with the most items in common with this one reviewed it.")
        details = {
            "pick_chance": float(self.chance(table, pair)[0]),
            "pick_neighbours": voters,
            "pick_contribution": float(contributions.sum()),
            "past_items": [
                {"item": names.item(past[at]), "contribution": float(contributions[at])} for at in strongest
            ],
        }
        return Notes(sentences, details)

    def similarity(self, table: Table, item: int) -> Array:
        """For every item, from 0 to 1: the damped cosine of its raters with this item's, times the match in taste."""
        raters = table.by_user.pick(table.by_item.other[table.by_item.start[item] : table.by_item.stop[item]])
        common = np.bincount(raters.other[raters.entries()[1]], minlength=table.n_items).astype(float)
        linked = np.flatnonzero(common)
        counts = table.item_count + directions.DAMPING
        match = (2 + self.directions_[linked] @ self.directions_[item]) / 4
        common[linked] *= match.clip(0.01, 1) / np.sqrt(counts[linked] * counts[item])
        return common

    def _graph(self, table: Table) -> votes.Graph:
        return votes.Graph(table.by_user, table.by_item, self.user_weight_, self.item_weight_, table.span)

    def _catalogue(self, table: Table) -> pick_rate.Catalogue:
        return pick_rate.Catalogue(table.item_count, self.praise_, self.directions_, self.reviews_)

    def _signals(self, table: Table, rows: Rows, bounds: Array, item: Array, vote: Array) -> Array:
        return pick_rate.signals(self._catalogue(table), rows, bounds, item, vote)

    def _pair_signals(self, table: Table, pairs: Pairs) -> Array:
        rows, bounds, item = _contiguous(pairs.profiles.rows), pairs.bounds(), np.array(pairs.item, np.int32)
        return self._signals(table, rows, bounds, item, votes.votes_for(self._graph(table), rows, bounds, item))

    def _chance(self, signals: Array) -> Array:
        personal = signals[:, pick_rate.BASE] > 0
        log_rate = np.where(personal, signals @ self.weights_, signals[:, pick_rate.POPULARITY])
        return -np.expm1(-np.exp(log_rate.clip(-60, 3)))


def _contiguous(rows: Rows) -> Rows:
    """Strided rows would make every kernel compile a second time."""
    return Rows(np.ascontiguousarray(rows.start), np.ascontiguousarray(rows.stop), rows.other, rows.values)


def _mean_rating(table: Table, values: Array) -> Array:
    """Each review's mean rating, with every scale brought to 0..1; NaN for an absent review."""
    total, count = np.zeros((2, len(values)))
    for column, (low, span) in enumerate(zip(table.low, table.span, strict=True)):
        given = ~np.isnan(values[:, column])
        total += np.where(given, (values[:, column] - low) / span, 0)
        count += given
    return total / np.where(count, count, np.nan)


def _hold_out(table: Table, random: np.random.Generator) -> tuple[Table, Pairs]:
    """A fifth of the reviews of some users, who keep at least one; and the table without those."""
    users = np.flatnonzero(table.user_count > 1)
    users = np.sort(random.permutation(users)[:_LESSON_USERS])
    counts = table.user_count[users]
    who = np.repeat(np.arange(len(users)), counts)
    place = np.arange(len(who)) - np.repeat(np.cumsum(counts) - counts, counts)
    shuffled = place[np.argsort(who + random.random(len(who)))]
    chosen = shuffled < np.clip(np.round(counts / 5), 1, _LESSON_PICKS)[who]
    user, item, values = table.reviews()
    held = np.zeros(len(user), bool)
    held[((np.cumsum(table.user_count) - table.user_count)[users][who] + place)[chosen]] = True
    rest = Table.of(user[~held], item[~held], values[~held], (table.n_users, table.n_items), table.scales)
    return rest, rest.pairs(user[held], item[held])


def _learn_weights(table: Table, seed: int) -> Array:
    """Fit the rate to held-out picks. What was on offer is each user's shortlist, and a sample of the other items."""
    random = np.random.default_rng(seed)
    rest, picks = _hold_out(table, random)
    if not len(picks.item):
        return pick_rate.USUAL_WEIGHTS.copy()
    part = Picks()
    part._survey(rest, seed)
    users, allowed = len(picks.profiles.code), table.item_count > 0
    share = table.item_count / table.item_count.sum()
    sampled = random.choice(table.n_items, (users, _LESSON_TAIL), p=share).astype(np.int32)
    pick_count = np.bincount(picks.who)
    user_weight = pick_count**0.25  # near to one user, one voice, as lists are judged

    def lesson(first: int, last: int) -> tuple[Array, Array, Array]:
        profiles = picks.profiles.pick(slice(first, last))
        own = slice(*np.searchsorted(picks.who, [first, last]))
        listed, _ = votes.shortlists(part._graph(rest), profiles.rows, _LESSON_SHORTLIST, allowed)
        who = np.concatenate(
            [
                np.indices(listed.shape)[0].ravel(),
                np.indices(sampled[first:last].shape)[0].ravel(),
                picks.who[own] - first,
            ]
        )
        item = np.concatenate([listed.ravel(), sampled[first:last].ravel(), picks.item[own]])
        kind = np.repeat([0, 1, 2], [listed.size, sampled[first:last].size, len(picks.item[own])])
        order = np.argsort(who, kind="stable")
        who, item, kind = who[order], item[order], kind[order]
        signals = part._pair_signals(rest, Pairs(profiles, who.astype(np.int32), item))
        on_list = (listed[who] == item[:, None]).any(axis=1)
        row, position = profiles.rows.entries()
        seen = np.isin(who * table.n_items + item, row.astype(np.int64) * table.n_items + profiles.rows.other[position])
        weight = user_weight[first + who] * np.where(on_list, 1, _TAIL_WEIGHT)
        exposure = weight * np.where(
            kind == 0, item >= 0, (kind == 1) * ~(on_list | seen) / (_LESSON_TAIL * share[item].clip(1e-12))
        )
        return ((kind == 2) * weight / pick_count[first + who]) @ signals, signals[exposure > 0], exposure[exposure > 0]

    picked, offered, exposure = zip(*in_parallel(lesson, users, 500), strict=True)
    return pick_rate.learn_weights(sum(picked), np.concatenate(offered), np.concatenate(exposure))
