"""Lists as advice: items that the user is likely to pick, and likelier still to like."""

from dataclasses import dataclass

import numpy as np

from multicrit.algorithms.top_k import top_k, top_k_by_group
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Pairs, Profiles, Table
from multicrit.parts import Names, Notes, Stored
from multicrit.predictors.base import Estimate
from multicrit.ranking.base import Ranker, Request
from multicrit.ranking.inner_product import largest_products
from multicrit.ranking.poisson import PoissonRanker, chance
from multicrit.ranking.signals.base import Search
from multicrit.ranking.similar import with_attributes
from multicrit.stacking.rating_model import StackedRatingModel

POWERS = np.arange(1, 4.1, 0.25)
_LIKES_GIVEN_UP = 0.03
_FEWEST_PLACES = 10  # so that a shorter list is the head of the usual one
_PLAIN, _STEERED, _BY_RATING, _BOUNDED = 2, 4, 10, 15  # candidates for each place
_STEERING = 5.0  # doubling one of four weights then doubles the score for each standard deviation, about
_LEAST_SPREAD = 0.01  # of the scale
_SURVEYED_USERS, _SURVEYED_ITEMS = 300, 40
_PAST_ITEMS = 10


@dataclass(eq=False)
class UtilityRanker(Ranker):
    """score = P(pick) × p_like^power, and the caller's weights multiply that by exp(shift).

    The power 1 would find the most picks that are liked. A higher one gives up a few of those to avoid many that
    are disliked, and the fit takes the highest that costs no more than 3%, by the model's own chances.

    The shift grows with the criteria that were raised above the lowest weight. It falls with none, so no item gains by
    being worse on the others. Before a user's own ratings are predicted, those of an unknown user stand in.
    """

    picks: PoissonRanker

    stored = Stored(
        "utility-ranker",
        1,
        power="power_",
        log_like="log_like_",
        criteria="criteria_",
        vectors="vectors_",
        usual_criteria="usual_criteria_",
        criteria_spread="criteria_spread_",
    )
    per_item = ("log_like_", "criteria_", "vectors_")

    def pair_with(self, ratings: StackedRatingModel) -> None:
        """Name the source of predicted ratings, which must be fitted and updated before this."""
        self._ratings = ratings

    def fit(self, table: Table, seed: int) -> None:
        self.picks.fit(table, seed)
        self.log_like_ = np.zeros(table.n_items, np.float32)
        self.criteria_ = np.zeros((table.n_items, table.n_criteria), np.float32)
        self.vectors_ = self._ratings.item_vectors(np.arange(table.n_items))
        self._estimate_items(table, np.arange(table.n_items))
        self._survey(table)

    def update(self, table: Table, change: Change) -> None:
        self.picks.update(table, change)
        self._estimate_items(table, change.items)

    def _estimate_items(self, table: Table, items: Array) -> None:
        """What an unknown user makes of them. An item's vector is shifted so that it gives that rating too."""

        def estimate_some(first: int, last: int) -> None:
            some, nobody = items[first:last].astype(np.int32), table.profiles(np.array([-1], np.int32))
            estimate = self._ratings.estimate(table, Pairs(nobody, np.zeros_like(some), some))
            vectors, (stranger,) = self._ratings.item_vectors(some), self._ratings.user_vectors(nobody)
            vectors[:, 1] += (estimate.values[:, 0] - vectors @ stranger) / stranger[1]
            self.vectors_[some] = vectors
            self.log_like_[some], self.criteria_[some] = np.log(estimate.extras["p_like"]), estimate.values[:, 1:]

        in_parallel(estimate_some, len(items), 8192)

    def _survey(self, table: Table) -> None:
        """From some users' candidates: the power, each criterion's mean, and its spread among one user's."""
        users = np.flatnonzero(table.user_count)
        users = np.append(users[:: len(users) // _SURVEYED_USERS + 1], -1).astype(np.int32)
        allowed, self.power_ = table.item_count > 0, 2.0
        pairs, log_rate = self._shortlist(table, table.profiles(users), Search(_SURVEYED_ITEMS, allowed, False), None)
        estimate, picked = self._ratings.estimate(table, pairs), chance(log_rate)
        like, criteria = estimate.extras["p_like"], estimate.values[:, 1:]
        lists = (top_k_by_group(pairs.who, picked * like**power, pairs.item, _FEWEST_PLACES)[0] for power in POWERS)
        found = np.array([picked[listed] @ like[listed] for listed in lists])
        self.power_ = float(POWERS[found >= (1 - _LIKES_GIVEN_UP) * found[0]].max())
        steps = np.diff(criteria, axis=0)[np.diff(pairs.who) == 0]
        spread = np.sqrt(np.square(steps).sum(axis=0) / max(2 * len(steps), 1))
        self.usual_criteria_ = criteria.mean(axis=0)
        self.criteria_spread_ = np.maximum(spread, _LEAST_SPREAD * table.span[1:])

    def ranked_by(self) -> str:
        return "how likely the user is to pick the item and, above all, to like it"

    def shortlist_size(self, request: Request) -> int | None:
        depth = _BY_RATING if request.by_rating else _PLAIN if request.tilt is None else _STEERED
        size = max(request.n, _FEWEST_PLACES) * (depth if request.minimum is None else _BOUNDED)
        return size if 2 * size < len(request.candidates) else None

    def retrieve(self, table: Table, profiles: Profiles, request: Request) -> tuple[Pairs, Array]:
        size = self.shortlist_size(request) or 0
        if not request.by_rating:
            return self._shortlist(table, profiles, Search(size, request.allowed, request.include_seen), request.tilt)
        users, items = self._ratings.user_vectors(profiles), self.vectors_
        if request.tilt is not None:
            users = np.hstack(
                [users, np.tile(request.tilt * table.span[0] / table.span[1:], (len(users), 1))], dtype="f"
            )
            items = np.hstack([items, self.criteria_])
        pairs = largest_products(table, profiles, users, items, request, size)
        return pairs, pairs.item

    def _shortlist(self, table: Table, profiles: Profiles, search: Search, tilt: Array | None) -> tuple[Pairs, Array]:
        """The candidates that would score best if the user rated as anyone does, and the logs of their rates."""
        histories = self.picks.extractor_.histories(table, profiles)
        bounds, item = self.picks.extractor_.retrieve(table, histories, search)
        log_rate = self.picks.log_rates(table, histories, bounds, item)
        promise = log_rate + self.power_ * self.log_like_[item]
        if tilt is not None:
            promise += self._shift(self.criteria_.take(item, axis=0), tilt)
        who = np.arange(len(bounds) - 1, dtype=np.int32).repeat(bounds[1:] - bounds[:-1])
        best, _ = top_k_by_group(who, promise, item, search.size)
        return Pairs(profiles, who[best], item[best]), log_rate[best]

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
        score = chance(prior) * estimate.extras["p_like"] ** self.power_
        if request.tilt is None:
            return score
        # Near the product itself while that is small, and below 1 without ever rounding to a tie.
        steered = np.logaddexp(0, np.log(score) + self._shift(estimate.values[:, 1:], request.tilt))
        return steered / (1 + steered)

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
            "like_power": self.power_,
            "pick_terms": {block.saved_name(): float(terms[span].sum()) for block, span in blocks},
            "pick_contribution": float(terms[personal].sum()),
            "pick_neighbours": int(np.isin(neighbours, raters).sum()),
            "past_items": [{"item": names.item(history.item[at]), "contribution": float(shares[at])} for at in past],
        }
        return Notes([], details)

    def similarity(self, table: Table, item: int) -> Array:
        """From 0 to 1, by who reviews the items. One shared reviewer counts for nothing.

        It is the damped cosine of the two sets of raters, times how well the items match in the spectral embedding. A
        little comes from that match alone, and a trace from being liked as often, so that every item has some.
        """
        raters = table.by_user.pick(table.by_item.other[table.by_item.start[item] : table.by_item.stop[item]])
        common = np.bincount(raters.other[raters.entries()[1]], minlength=table.n_items)
        counts, spectral = table.item_count + 10.0, self.picks.extractor_.spectral_
        match = spectral.similarity(item).clip(0, 1) if spectral else np.ones(table.n_items)
        trust = np.sqrt((table.item_count - 1).clip(0) / counts)
        cosine = (common - 1).clip(0) / np.sqrt(counts * counts[item])
        liked_alike = 1 - np.abs(np.exp(self.log_like_) - np.exp(self.log_like_[item]))
        trace = 0.09 * match * trust * trust[item] + 0.01 * liked_alike * (0.1 + 0.9 * trust)
        return with_attributes(table, item, 0.45 * cosine * (1 + match) + trace)
