"""Lists as advice: items that the user is likely to pick and to like, and unlikely to regret."""

from dataclasses import dataclass

import numpy as np

from multicrit.algorithms.accumulator import accumulator, keep_largest
from multicrit.algorithms.holdout import Dataset
from multicrit.algorithms.staleness import are_due
from multicrit.algorithms.top_k import top_k, top_k_by_group
from multicrit.compute import Array, in_parallel, kernel
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.parts import FromDataset, Names, Notes, Stored
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker, Request
from multicrit.ranking.inner_product import largest_products
from multicrit.ranking.poisson import PoissonRanker, chance
from multicrit.ranking.signals.base import MORE_RETRIEVED, Search
from multicrit.ranking.similar import with_attributes
from multicrit.stacking.rating_model import StackedRatingModel

AVERSIONS = np.arange(7.0, 19)
_LOSS_RATIO = 2.0  # a disliked pick loses as much as so many liked ones gain (Tversky and Kahneman, 1992)
_NEUTRAL_WORTH = 0.5  # of a pick that is neither
_FEWEST_PLACES = 10  # so that a shorter list is the head of the usual one
_PLAIN, _STEERED, _BY_RATING, _BOUNDED = 2, 4, 10, 15  # pairs predicted for each place
_STEERING = 5.0  # doubling one of four weights then doubles the score for each standard deviation, about
_LEAST_SPREAD = 0.01  # of the scale
_SURVEYED_USERS, _SURVEYED_ITEMS = 600, 40
_GRID = np.linspace(0, 1, 257)  # of the scale, at which the worth of a guessed rating is tabulated
_PAST_ITEMS = 10


@dataclass(eq=False)
class UtilityRanker(FromDataset, Ranker):
    """score = P(pick) × p_like × exp(−aversion × shortfall), and the caller's weights multiply that by exp(shift).

    The first two would find the most picks that are liked. The third is loss aversion: the shortfall is how far the
    expected rating is below the site's mean, as a share of the scale. The fit takes the aversion whose lists are
    worth most by the model's own chances, where a liked pick counts 1, a disliked one −2 and any other ½.

    The shift grows with the criteria that were raised above the lowest weight. It falls with none, so no item gains by
    being worse on the others. A shortlist is chosen by guessed ratings: dot products with the items' `vectors_`.
    """

    picks: PoissonRanker

    stored = Stored(
        "utility-ranker",
        1,
        aversion="aversion_",
        usual_rating="usual_rating_",
        worth="worth_",
        vectors="vectors_",
        criteria="criteria_",
        changes="changes_",
        usual_criteria="usual_criteria_",
        criteria_spread="criteria_spread_",
    )
    per_item = ("vectors_", "criteria_", "changes_")

    def pair_with(self, ratings: StackedRatingModel) -> None:
        """Name the source of predicted ratings, which must be fitted and updated before this."""
        self._ratings = ratings

    def learn(self, data: Dataset, seed: int) -> None:
        self.picks.learn(data, seed)
        table = data.with_picks()
        self.vectors_ = self._ratings.item_vectors(np.arange(table.n_items))
        self.criteria_ = np.zeros((table.n_items, table.n_criteria), np.float32)
        self.changes_ = np.zeros(table.n_items, np.int32)
        self._estimate_items(table, np.arange(table.n_items))
        self._survey(table)

    def update(self, table: Table, change: Change) -> None:
        self.picks.update(table, change)
        described_anew = np.bincount(np.searchsorted(change.items, change.item), minlength=len(change.items)) == 0
        self._estimate_items(table, change.items[are_due(self.changes_, table, change) | described_anew])

    def _estimate_items(self, table: Table, items: Array) -> None:
        """What an unknown user makes of them. An item's vector is shifted so that it gives that rating too."""

        def estimate_some(first: int, last: int) -> None:
            some, nobody = items[first:last].astype(np.int32), table.profiles(np.array([-1], np.int32))
            ratings = self._ratings.estimate(table, Pairs(nobody, np.zeros_like(some), some)).values
            vectors, (stranger,) = self._ratings.item_vectors(some), self._ratings.user_vectors(nobody)
            vectors[:, 1] += (ratings[:, 0] - vectors @ stranger) / stranger[1]
            self.vectors_[some], self.criteria_[some] = vectors, ratings[:, 1:]

        in_parallel(estimate_some, len(items), 8192)

    def _survey(self, table: Table) -> None:
        """From some users' candidates: the aversion, what a rating is worth, and each criterion's mean and spread."""
        users = np.flatnonzero(table.user_count)
        profiles = table.profiles(np.append(users[:: len(users) // _SURVEYED_USERS + 1], -1).astype(np.int32))
        self.usual_rating_, self.worth_ = self._ratings.mean_rating, np.ones(len(_GRID), np.float32)
        search = Search(_SURVEYED_ITEMS, table.item_count > 0, include_seen=False)
        pairs, log_rate = self._shortlist(table, profiles, search, None)
        estimate = self._ratings.estimate(table, pairs)
        overall, criteria, like = estimate.values[:, 0], estimate.values[:, 1:], estimate.extras["p_like"]

        levels, chances = self._ratings.chances(table, pairs)
        dislike = (1 - levels.share_from(min(self._ratings.like_, (table.low[0] + table.high[0]) / 2))) @ chances
        picked, shortfall = chance(log_rate), self._shortfall(table, overall)
        scores = (picked * like * np.exp(-aversion * shortfall) for aversion in AVERSIONS)
        lists = (top_k_by_group(pairs.who, score, pairs.item, _FEWEST_PLACES)[0] for score in scores)
        gain = picked * (like + _NEUTRAL_WORTH * (1 - like - dislike) - _LOSS_RATIO * dislike)
        self.aversion_ = float(AVERSIONS[np.argmax([gain[listed].sum() for listed in lists])])

        heights = np.column_stack([np.ones(len(like)), (overall - table.low[0]) / table.span[0]])
        intercept, slope = np.linalg.lstsq(heights, np.log(like / (1 - like)))[0]
        shortfall = self._shortfall(table, table.low[0] + table.span[0] * _GRID)
        log_like = -np.logaddexp(0, -intercept - max(slope, 0) * _GRID)
        self.worth_ = np.exp(log_like.clip(-15) - self.aversion_ * shortfall).astype(np.float32)

        steps = np.diff(criteria, axis=0)[np.diff(pairs.who) == 0]
        spread = np.sqrt(np.square(steps).sum(axis=0) / max(2 * len(steps), 1))
        self.usual_criteria_ = criteria.mean(axis=0)
        self.criteria_spread_ = np.maximum(spread, _LEAST_SPREAD * table.span[1:])

    def _shortfall(self, table: Table, overall: Array) -> Array:
        return np.maximum(self.usual_rating_ - overall, 0) / table.span[0]

    def ranked_by(self) -> str:
        return "how likely the user is to pick the item and to like it"

    def shortlist_size(self, request: Request) -> int | None:
        depth = _BY_RATING if request.by_rating else _PLAIN if request.tilt is None else _STEERED
        size = max(request.n, _FEWEST_PLACES) * (depth if request.minimum is None else _BOUNDED)
        return size if 2 * size < len(request.candidates) else None

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        size = self.shortlist_size(request) or 0
        if not request.by_rating:
            search = Search(size, request.allowed, request.include_seen)
            return self._shortlist(table, profiles, search, request.tilt)
        users, items = self._ratings.user_vectors(profiles), self.vectors_
        if request.tilt is not None:
            slopes = np.tile(request.tilt * table.span[0] / table.span[1:], (len(users), 1))
            users, items = np.hstack([users, slopes], dtype=np.float32), np.hstack([items, self.criteria_])
        pairs = largest_products(table, profiles, users, items, request, size)
        return pairs, pairs.item

    def _shortlist(self, table: Table, profiles: Profiles, search: Search, tilt: Array | None) -> tuple[Pairs, Array]:
        """The candidates that would score best if their guessed ratings were right, and the logs of their rates."""
        histories = self.picks.extractor_.histories(table, profiles)
        wider = Search(search.size + MORE_RETRIEVED[self.picks.extractor_.dated], *search[1:])
        bounds, item = self.picks.extractor_.retrieve(table, histories, wider)
        log_rate = promise = self.picks.log_rates(table, histories, bounds, item)
        if tilt is not None:
            promise = log_rate + self._shift(self.criteria_.take(item, axis=0), tilt).astype(np.float32)
        guess = self._ratings.user_vectors(profiles), self.vectors_, table.low[0], table.span[0]
        who, best = np.empty((2, (len(bounds) - 1) * search.size), np.int32)
        _, codes, keys = accumulator("items", table.n_items)
        rate = np.exp(np.minimum(np.maximum(promise, -40), 40))
        count = _most_promising(bounds, item, rate, *guess, self.worth_, search.size, who, best, codes, keys)
        return Pairs(profiles, who[:count], item[best[:count]]), log_rate[best[:count]]

    def _shift(self, criteria: Array, tilt: Array) -> Array:
        """In standard deviations, so that a weight steers as firmly however little the items differ."""
        raised = tilt - tilt.min()
        slopes = _STEERING * tilt.clip(0).sum() / (raised.sum() or 1) * raised / self.criteria_spread_
        return criteria @ slopes - self.usual_criteria_ @ slopes

    def score(self, table: Table, pairs: Pairs, estimate: Estimate, request: Request, prior: Array | None) -> Array:
        if request.by_rating:
            return super().score(table, pairs, estimate, request, prior)
        if prior is None:
            histories = self.picks.extractor_.histories(table, pairs.profiles)
            prior = self.picks.log_rates(table, histories, pairs.bounds(), np.array(pairs.item, np.int32))
        score = chance(prior) * estimate.extras["p_like"] * self._discount(table, estimate)
        if request.tilt is None:
            return score
        # Near the product itself while that is small, and below 1 without ever rounding to a tie.
        steered = np.logaddexp(0, np.log(score) + self._shift(estimate.values[:, 1:], request.tilt))
        return steered / (1 + steered)

    def _discount(self, table: Table, estimate: Estimate) -> Array:
        return np.exp(-self.aversion_ * self._shortfall(table, estimate.values[:, 0]))

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        """What the history adds to log(rate) is shared among its items by how much each would raise the rate alone."""
        extractor, item = self.picks.extractor_, np.array(pair.item, np.int32)
        if item[0] < 0:
            return Notes([], {})
        history = extractor.histories(table, pair.profiles.pick(pair.who))
        (weights,), personal = self.picks.weights_of(history), slice(extractor.spans[0].stop, None)
        terms = weights * extractor.extract(table, history, np.arange(2), item)[:, 0]
        each = history.one_by_one()
        alone = weights[personal] @ extractor.extract(table, each, each.bounds, item.repeat(len(each.item)))[personal]
        credit = np.expm1(alone.clip(0, 30), dtype=float) * history.weights[0] * (history.item != item[0])
        shares = credit * float(terms[personal].sum()) / (credit.sum() or 1)
        past = [at for at in top_k(shares, history.item, _PAST_ITEMS) if shares[at] > 0]
        raters = table.by_item.other[table.by_item.start[item[0]] : table.by_item.stop[item[0]]]
        neighbours = extractor.user_knn_.neighbours(table, history) if extractor.user_knn_ else ()
        blocks = zip(extractor.blocks(), extractor.spans, strict=True)
        details = {
            "pick_chance": float(chance(terms.sum())),
            "discount": float(self._discount(table, self._ratings.estimate(table, pair))[0]),
            "pick_terms": {block.saved_name(): float(terms[span].sum()) for block, span in blocks},
            "pick_contribution": float(terms[personal].sum()),
            "pick_neighbours": int(np.isin(neighbours, raters).sum()),
            "past_items": [{"item": names.item(history.item[at]), "contribution": float(shares[at])} for at in past],
        }
        return Notes([], details)

    def similarity(self, table: Table, item: int) -> Array:
        """From 0 to 1, by who reviews the items. One shared reviewer counts for nothing.

        It is the damped cosine of the two sets of raters, times how well the items match in the spectral embedding. A
        little comes from that match alone, and a trace from being rated as highly, so that every item has some.
        """
        raters = table.by_user.pick(table.by_item.other[table.by_item.start[item] : table.by_item.stop[item]])
        common = np.bincount(raters.other[raters.entries()[1]], minlength=table.n_items)
        if not table.holds_reviews and (item_knn := self.picks.extractor_.item_knn_):
            common = item_knn.raters_in_common(item)
        counts, spectral = table.item_count + 10.0, self.picks.extractor_.spectral_
        match = spectral.similarity(item).clip(0, 1) if spectral else np.ones(table.n_items)
        trust = np.sqrt((table.item_count - 1).clip(0) / counts)
        cosine = (common - 1).clip(0) / np.sqrt(counts * counts[item])
        ratings = self.vectors_ @ self._ratings.user_vectors(table.profiles(np.array([-1], np.int32)))[0]
        liked_alike = 1 - np.minimum(np.abs(ratings - ratings[item]) / table.span[0], 1)
        trace = 0.09 * match * trust * trust[item] + 0.01 * liked_alike * (0.1 + 0.9 * trust)
        return with_attributes(table, item, 0.45 * cosine * (1 + match) + trace)


@kernel(fastmath=True)
def _most_promising(
    bounds: Array,
    item: Array,
    rate: Array,
    users: Array,
    items: Array,
    low: float,
    span: float,
    worth: Array,
    size: int,
    who: Array,
    best: Array,
    codes: Array,
    keys: Array,
) -> int:
    """List in `who` and `best` each user's `size` pairs with the highest rate × worth. Returns how many are listed."""
    count, steps = 0, len(worth) - 1
    for user in range(len(users)):
        for pair in range(bounds[user], bounds[user + 1]):
            code, rating = np.uint32(item[pair]), np.float32(0)
            for axis in range(users.shape[1]):
                rating += users[user, axis] * items[code, axis]
            step = min(max(int((rating - low) / span * steps), 0), steps)
            codes[pair - bounds[user]], keys[pair - bounds[user]] = pair, rate[pair] * worth[step]
        for at in range(keep_largest(codes, keys, bounds[user + 1] - bounds[user], size)):
            who[count], best[count] = user, codes[at]
            count += 1
    return count
