"""Each rating column from the most similar users who rated the item, with no user × user matrix.

For each user asked about, one sweep over the raters of their items gives their similarity to everyone they meet, in
scratch space with a slot for each. It serves that user's pairs and is then cleared.

Columns are worked on four at a time with SIMD, and the results of lanes past the last column are dropped. That makes
`predict` of `rough` about twice as fast as plain loops over the columns.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from multicrit.algorithms import lanes
from multicrit.compute import Array, kernel
from multicrit.data.table import Change, Pairs, Rows, Table, row_totals
from multicrit.parts import Amount, Count, Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor

SIMILARITIES = ("pearson", "minimum", "mean", "manhattan", "euclidean", "chebyshev")
_PEARSON, _MINIMUM, _MEAN, _MANHATTAN, _EUCLIDEAN, _CHEBYSHEV = range(len(SIMILARITIES))
# Where each of a slot's four sums begins. Distances use the first and the last.
_PRODUCT, _OWN_SQUARE, _OTHER_SQUARE, _COMMON, _SUMS = range(0, 5 * lanes.WIDTH, lanes.WIDTH)
_TINY = 1e-9

# Unsigned indices spare the compiler a test for a negative index in the innermost loops.
_index: Any = np.uint64


class _Options(NamedTuple):
    k: int
    similarity: int  # a position in SIMILARITIES
    shrinkage: float
    candidates: int  # only this many raters of an item are looked at
    first: int  # the columns to predict are first:last
    last: int


class _Scratch(NamedTuple):
    slot: Array  # (users,): where a user who has been met is kept, from 1; slot 0 stays at similarity 0
    met: Array  # (slots,): the user in each slot
    sums: Array  # (groups of columns, slots, _SUMS)
    similarity: Array  # (groups, slots, lanes)
    top: Array  # (k, lanes): the highest similarities so far, in falling order


@dataclass(eq=False)
class Neighbours(Predictor):
    """r̂(u,i) = mean(u) + Σ s(u,v) · (r(v,i) − mean(v)) / Σ s(u,v), over the k raters v of i most like u.

    s is Pearson's correlation over the items both rated, centred on each user's own mean, and must be positive
    (Resnick et al., 1994). The similarities over several columns are those of Adomavicius and Kwon (2007).

    `z_score` counts deviations in each user's standard deviation. `shrinkage` multiplies s by n / (n + shrinkage) for
    n items in common. `candidates` bounds the cost on huge data by looking only at that many raters of an item.
    `similarity` other than "pearson" uses one value for all the `columns`: the minimum or mean of their correlations,
    or 1 / (1 + the mean distance between the two users' reviews).
    """

    k: Count = 14
    z_score: bool = False
    shrinkage: Amount = 0.0
    candidates: Count | None = None
    similarity: Literal["pearson", "minimum", "mean", "manhattan", "euclidean", "chebyshev"] = "pearson"
    columns: Literal["criteria", "overall", "all"] = "all"

    per_user = ("centres_",)
    stored = Stored("neighbours", 1, centres="centres_")

    def fit(self, table: Table, seed: int) -> None:
        self.centres_ = _centres(table.by_user, self.z_score)

    def update(self, table: Table, change: Change) -> None:
        self.centres_[change.users] = _centres(table.by_user.pick(change.users), self.z_score)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        first = int(self.columns == "criteria" and table.n_criteria > 0)
        last = 1 if self.columns == "overall" else 1 + table.n_criteria
        similarity = SIMILARITIES.index(self.similarity)
        options = _Options(int(self.k), similarity, float(self.shrinkage), int(self.candidates or 2**31), first, last)
        own_centres = _centres(pairs.profiles.rows, self.z_score)
        return Estimate(*_predict_by_neighbours(table.by_item, self.centres_, pairs, own_centres, options))

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        support = self.predict(table, pair).support[0]
        counts = {name: int(count) for name, count in zip(("overall", *names.criteria), support, strict=True) if count}
        fewest, most = np.min(support, where=support > 0, initial=self.k), support.max()
        how_many = f"{fewest:.0f} to {most:.0f} " if fewest != most else f"{most:.0f} " * bool(most != 1)
        raters = int(table.item_count[pair.item[0]])
        who = f"the {how_many}most like-minded of its {raters:,} raters" if raters > 1 else "its only rater"
        sentence = f"Predicted from {who}."
        return Notes([sentence], {"neighbours": counts, "raters": raters})


def _centres(rows: Rows, z_score: bool) -> Array:
    """(rows, columns, twice, and padding): each row's means (NaN with no rating), then the units of its deviations."""
    counts, sums = row_totals(rows)
    columns = counts.shape[1]
    result = np.ones((len(counts), 2 * columns + lanes.WIDTH - 1))
    result[:, :columns] = sums / np.where(counts > 0, counts, np.nan)
    if z_score:
        row, position = rows.entries()
        squares = np.nan_to_num((rows.values[position] - result[row, :columns]) ** 2)
        totals = np.stack([np.bincount(row, column, len(counts)) for column in squares.T], axis=1)
        result[:, columns : 2 * columns] = np.sqrt(totals / np.maximum(counts, 1))
    return result


def _predict_by_neighbours(
    by_item: Rows, user_centres: Array, pairs: Pairs, own_centres: Array, options: _Options
) -> tuple[Array, Array]:
    """mean(u) + unit(u) · Σ s(u,v) (r(v,i) − mean(v)) / unit(v) / Σ s(u,v) for each pair (u, i), and the count of v.

    The sums run over the k other raters v of i with the highest positive similarity. Raters tied for the last place
    share it equally, so the order of users never matters. `user_centres` and `own_centres` are the `_centres` of all
    users and of the profiles. The results are (pairs, columns), with NaN and 0 where there is no neighbour.
    """
    columns, users = by_item.values.shape[1], len(user_centres)
    groups = -(-(options.last - options.first) // lanes.WIDTH)
    scratch = _Scratch(
        np.zeros(users, np.int32),
        np.empty(users + 2, np.int32),
        np.zeros((groups, users + 1, _SUMS)),
        np.zeros((groups, users + 1, lanes.WIDTH)),
        np.zeros((min(options.k, users), lanes.WIDTH)),
    )
    deviations, support = np.zeros((2, len(pairs.who), columns + lanes.WIDTH))
    own = pairs.profiles.code, pairs.profiles.rows, own_centres
    _predict(by_item, user_centres, *own, pairs.bounds(), pairs.item, options, scratch, deviations, support)
    support[:, options.last :] = 0
    support = support[:, :columns]
    means, units = own_centres[pairs.who, :columns], own_centres[pairs.who, columns : 2 * columns]
    return np.where(support > 0, means + units * deviations[:, :columns], np.nan), support


@kernel
def _predict(
    by_item: Rows,
    user_centres: Array,
    codes: Array,
    own: Rows,
    own_centres: Array,
    bounds: Array,
    items: Array,
    options: _Options,
    scratch: _Scratch,
    deviations: Array,
    support: Array,
) -> None:
    slot, met = scratch.slot, scratch.met
    for who in range(len(bounds) - 1):
        if bounds[who] == bounds[who + 1]:
            continue
        slots = 1
        for review in range(own.start[who], own.stop[who]):
            start, stop = _raters(by_item, own.other[review], options)
            for position in range(start, stop):
                rater = _index(by_item.other[position])
                is_new = slot[rater] == 0
                met[_index(slots)] = rater
                slot[rater] += is_new * slots
                slots += is_new
            if options.similarity >= _MANHATTAN:
                _add_distances(by_item, start, stop, own.values[review], options, scratch)
                continue
            for group in range(len(scratch.sums)):
                column = options.first + group * lanes.WIDTH
                mine = lanes.load_within(own.values[review], column) - lanes.load(own_centres[who], column)
                _add_products(by_item, start, stop, column, user_centres, mine, slot, scratch.sums[group])
        _finish_similarities(slots, options, scratch)
        if codes[who] >= 0:
            slot[codes[who]] = 0
        for pair in range(bounds[who], bounds[who + 1]):
            start, stop = _raters(by_item, items[pair], options)
            for group in range(len(scratch.sums)):
                column, similarity = options.first + group * lanes.WIDTH, scratch.similarity[group]
                cut_off = _kth_highest(by_item, start, stop, column, slot, similarity, scratch.top)
                deviation, count = _weighted_deviation(
                    by_item, start, stop, column, user_centres, slot, similarity, cut_off, options.k
                )
                lanes.store(deviations[pair], column, deviation)
                lanes.store(support[pair], column, count)
        for used in range(1, slots):
            slot[met[used]] = 0


@kernel
def _raters(by_item: Rows, item: int, options: _Options) -> tuple[int, int]:
    """The last ones, so that users who joined since the fit count."""
    return _index(max(by_item.start[item], by_item.stop[item] - options.candidates)), _index(by_item.stop[item])


@kernel
def _add_products(
    by_item: Rows, start: int, stop: int, column: int, user_centres: Array, mine: Array, slot: Array, sums: Array
) -> None:
    """Add one item's share of the Pearson sums between a user, whose deviations are `mine`, and each of its raters."""
    my_square, one = mine * mine, lanes.repeat(1.0)
    for position in range(start, stop):
        rater = _index(by_item.other[position])
        theirs = lanes.load_within(by_item.values[position], column) - lanes.load(user_centres[rater], column)
        product, row = mine * theirs, sums[_index(slot[rater])]
        # A product equals itself unless either rating is blank.
        lanes.store(row, _PRODUCT, lanes.load(row, _PRODUCT) + lanes.if_equal(product, product, product))
        lanes.store(row, _OWN_SQUARE, lanes.load(row, _OWN_SQUARE) + lanes.if_equal(product, product, my_square))
        lanes.store(
            row, _OTHER_SQUARE, lanes.load(row, _OTHER_SQUARE) + lanes.if_equal(product, product, theirs * theirs)
        )
        lanes.store(row, _COMMON, lanes.load(row, _COMMON) + lanes.if_equal(product, product, one))


@kernel
def _add_distances(by_item: Rows, start: int, stop: int, own: Array, options: _Options, scratch: _Scratch) -> None:
    """Add the distance between one user's review of an item and each other rater's, over the columns both gave."""
    for position in range(start, stop):
        distance, compared = 0.0, 0.0
        for column in range(options.first, options.last):
            gap = abs(np.float64(by_item.values[position, column]) - own[column])
            if not np.isnan(gap):
                compared = 1.0
                if options.similarity == _CHEBYSHEV:
                    distance = max(distance, gap)
                else:
                    distance += gap * gap if options.similarity == _EUCLIDEAN else gap
        row = scratch.sums[0, scratch.slot[by_item.other[position]]]
        row[_PRODUCT] += np.sqrt(distance) if options.similarity == _EUCLIDEAN else distance
        row[_COMMON] += compared


@kernel
def _finish_similarities(slots: int, options: _Options, scratch: _Scratch) -> None:
    """Turn the sums of the users met into similarities, and clear them.

    Pearson is Σxy / √(Σx² Σy²), times n / (n + shrinkage) for n items in common; a mean distance d gives 1 / (1 + d).
    Rounding to single precision makes equal similarities tie, whatever order they were summed in.
    """
    sums, similarity = scratch.sums, scratch.similarity
    zero, tiny, shrinkage = lanes.repeat(0.0), lanes.repeat(_TINY), lanes.repeat(options.shrinkage)
    for used in range(_index(1), _index(slots)):
        for group in range(_index(len(sums))):
            row = sums[group, used]
            product, common = lanes.load(row, _PRODUCT), lanes.load(row, _COMMON)
            if options.similarity >= _MANHATTAN:
                value = lanes.if_above(common, zero, common / (common + product))
            else:
                lengths = lanes.sqrt(lanes.load(row, _OWN_SQUARE) * lanes.load(row, _OTHER_SQUARE))
                value = lanes.if_above(product * product, tiny * tiny, product / lengths)
            if options.shrinkage:
                value = value * common / (common + shrinkage)
            lanes.store(similarity[group, used], 0, lanes.to_single(value))
        if options.similarity != _PEARSON:
            lowest, total, defined = 1.0, 0.0, 0
            for at in range(options.last - options.first):
                group, lane = divmod(at, lanes.WIDTH)
                if sums[group, used, _COMMON + lane]:
                    one = similarity[group, used, lane]
                    lowest, total, defined = min(lowest, one), total + one, defined + 1
            combined = 0.0 if not defined else lowest if options.similarity == _MINIMUM else total / defined
            for group in range(_index(len(sums))):
                lanes.store(similarity[group, used], 0, lanes.to_single(lanes.repeat(combined)))
        for group in range(_index(len(sums))):
            for part in range(0, _SUMS, lanes.WIDTH):
                lanes.store(sums[group, used], part, zero)


@kernel
def _kth_highest(
    by_item: Rows, start: int, stop: int, column: int, slot: Array, similarity: Array, top: Array
) -> Array:
    """In each lane, the k-th highest similarity of an item's raters; just above 0 if fewer than k are positive."""
    cut_off = lanes.repeat(_TINY)
    if stop - start <= len(top):
        return cut_off
    for place in range(len(top)):
        lanes.store(top, place * lanes.WIDTH, cut_off)
    for position in range(start, stop):
        rating = lanes.load_within(by_item.values[position], column)
        value = lanes.if_equal(rating, rating, lanes.load(similarity[_index(slot[_index(by_item.other[position])])], 0))
        if lanes.any_above(value, cut_off):
            for place in range(len(top)):
                held = lanes.load(top, place * lanes.WIDTH)
                cut_off, value = lanes.higher(value, held), lanes.lower(value, held)
                lanes.store(top, place * lanes.WIDTH, cut_off)
    return cut_off


@kernel
def _weighted_deviation(
    by_item: Rows,
    start: int,
    stop: int,
    column: int,
    user_centres: Array,
    slot: Array,
    similarity: Array,
    cut_off: Array,
    k: int,
) -> tuple[Array, Array]:
    """In each lane, the weighted mean deviation of an item's raters from `cut_off` up, and how many count."""
    zero, one = lanes.repeat(0.0), lanes.repeat(1.0)
    total = weight = above = tied_total = tied = zero
    for position in range(start, stop):
        rater = _index(by_item.other[position])
        rating, centre = lanes.load_within(by_item.values[position], column), user_centres[rater]
        value = lanes.if_equal(rating, rating, lanes.load(similarity[_index(slot[rater])], 0))
        unit = lanes.load(centre, by_item.values.shape[1] + column)
        deviation = lanes.if_above(unit, zero, (rating - lanes.load(centre, column)) / unit)
        total = total + lanes.if_above(value, cut_off, value * deviation)
        weight = weight + lanes.if_above(value, cut_off, value)
        above = above + lanes.if_above(value, cut_off, one)
        tied_total = tied_total + lanes.if_equal(value, cut_off, deviation)
        tied = tied + lanes.if_equal(value, cut_off, one)
    places = lanes.lower(lanes.repeat(k) - above, tied)
    total = total + cut_off * places * tied_total / lanes.higher(tied, one)
    return total / (weight + cut_off * places), above + places
