"""The overall rating from fuzzy rules over the criteria: one ANFIS for the whole data, and one for each cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from multicrit.aggregators.base import Aggregator, shares
from multicrit.algorithms.anfis import Anfis
from multicrit.algorithms.blanks import BlankFiller
from multicrit.algorithms.rule_set import RuleSet
from multicrit.algorithms.sugeno import Sugeno
from multicrit.compute import Array, each_in_parallel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.parts import Count, Names, Notes, Stored
from multicrit.predictors.base import Predictor
from multicrit.predictors.hosvd import Hosvd

type Radius = Annotated[float, 0.01, 10]
type MaxRules = Annotated[int, 1, 64]
type Membership = Literal["gaussian", "bell"]

_MOST_REVIEWS = 200_000
_LEAST_FIRING = 0.05  # a rule with a smaller share is left out of an explanation's sentences
_BLEND_PRIOR = 20  # held-out reviews' worth of pull toward the mean of the blend's two estimates


def _no_clusters(table: Table, profiles: Profiles) -> Array:
    return np.full(len(profiles.code), -1)


@dataclass(eq=False)
class AnfisRules(Aggregator):
    """ANFIS (Jang, 1993) from the criteria to the overall rating; see `Anfis` for the first four settings.

    Beside `Hosvd`, each cluster of users with `min_reviews` trains the whole data's rules further on its own reviews.
    """

    radius: Radius = 0.4
    max_rules: MaxRules = 6
    membership: Membership = "gaussian"
    epochs: Count = 30
    min_reviews: Count = 500

    calibrates = True
    stored = Stored("anfis", 1, mean="mean_", precision="precision_", sets="sets_", blend="blend_")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._clusters_of: Callable[[Table, Profiles], Array] = _no_clusters

    def pair_with(self, predictor: Predictor) -> None:
        self._clusters_of = predictor.clusters_of if isinstance(predictor, Hosvd) else _no_clusters

    def fit(self, table: Table, seed: int) -> None:
        user, position = table.by_user.entries()
        values = table.by_user.values
        filler = BlankFiller.fit(_sampled_reviews(values, position, seed)[1][:, 1:])
        self.mean_, self.precision_ = filler.mean, filler.precision
        rated = ~np.isnan(values[position, 0])
        chosen, examples = _sampled_reviews(values, position[rated], seed)
        criteria, overall = filler.fill(examples[:, 1:]), examples[:, 0]
        clusters = self._clusters_of(table, table.profiles(np.arange(table.n_users, dtype=np.int32)))
        cluster_of_review = clusters[user[rated][chosen]]

        anfis = Anfis(self.radius, self.max_rules, membership=self.membership, epochs=self.epochs, seed=seed)
        whole, curve = _plain_mean(table), np.zeros((0, 2))
        if len(overall):
            anfis.fit(criteria, overall)
            whole, curve = _lowest_first(anfis.rules_, criteria, overall), anfis.curve_

        def fit_cluster(cluster: int) -> RuleSet:
            reviews = criteria[cluster_of_review == cluster], overall[cluster_of_review == cluster]
            if len(reviews[1]) < self.min_reviews:
                return RuleSet.of(whole, curve[:0], *reviews)
            own = replace(anfis, start=whole).fit(*reviews)
            return RuleSet.of(own.rules_, own.curve_, *reviews)

        sets = [RuleSet.of(whole, curve, criteria, overall)]
        sets += each_in_parallel(fit_cluster, range(int(clusters.max()) + 1))
        stands_for = max(np.count_nonzero(rated) / _MOST_REVIEWS, 1)  # so many reviews, each one that was sampled
        self.sets_ = [one._replace(support=one.support * stands_for)._asdict() for one in sets]
        self.blend_ = np.array([0.0, 1.0, 0.0])

    @property
    def sets(self) -> list[RuleSet]:
        """The whole data's rules, and then each cluster's."""
        return [RuleSet(**arrays) for arrays in self.sets_]

    def calibrate(self, table: Table, pairs: Pairs, predicted: Array, overall: Array) -> None:
        """Fit overall ≈ a × the predictor's own overall + b × the rules' output + c on held-out reviews.

        Rules learnt on real reviews overstate the small differences between predicted criteria.
        """
        if not len(overall):
            return
        estimates = np.column_stack([predicted[:, 0], self.combine(table, pairs, predicted[:, 1:])])
        centre = estimates.mean(axis=0)
        centred, left = estimates - centre, overall - estimates.mean(axis=1)
        ridge = _BLEND_PRIOR * np.mean(left**2) + 1e-9
        change = np.linalg.solve(centred.T @ centred + ridge * np.eye(2), centred.T @ left)
        self.blend_ = np.append(0.5 + change, left.sum() / (len(left) + _BLEND_PRIOR) - centre @ change)

    def combine(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        filled = BlankFiller(self.mean_, self.precision_).fill(criteria)
        sets, set_of_pair = self.sets, self._sets_of(table, pairs)
        overall = np.empty(len(criteria))
        for number in np.flatnonzero(np.bincount(set_of_pair)):
            overall[set_of_pair == number] = sets[number].rules.predict(filled[set_of_pair == number])
        return overall

    def combine_predicted(self, table: Table, pairs: Pairs, predicted: Array) -> Array:
        own, ruled, constant = self.blend_
        return own * predicted[:, 0] + ruled * self.combine(table, pairs, predicted[:, 1:]) + constant

    def mean_slopes(self) -> Array:
        """How far `combine_predicted` moves, on average, with each predicted rating (1 + criteria,)."""
        whole = self.sets[0]
        return np.append(self.blend_[0], self.blend_[1] * shares(whole.support) @ whole.consequents[:, :-1])

    def describe(self, table: Table, pair: Pairs, criteria: Array, names: Names) -> Notes:
        rule_set = self.sets[self._sets_of(table, pair)[0]]
        firing, outputs = rule_set.rules.firing(criteria)[0], rule_set.rules.rule_outputs(criteria)[0]
        worded, mirror = rule_set.in_words(table.scales, names.criteria), table.scales[0].mirror
        fired: list[dict[str, Any]] = [
            {
                "rule": int(at) + 1,
                "text": str(worded[at]),
                "firing": float(firing[at]),
                "output": float(mirror(outputs[at])),
            }
            for at in np.argsort(-firing, kind="stable")
        ]
        sentences = [
            "Rule {rule} fires at {firing:.0%} and gives {output:z.2f}: {text}.".format(**rule)
            for at, rule in enumerate(fired)
            if at == 0 or rule["firing"] >= _LEAST_FIRING
        ]
        together = float(mirror(firing @ outputs))
        sentences.append(
            f"Together the rules give {together:z.2f}, which is blended with the directly predicted overall rating "
            f"(weights {self.blend_[1]:z.2f} and {self.blend_[0]:z.2f})."
        )
        return Notes(sentences, {"rules": fired, "rules_output": together})

    def _sets_of(self, table: Table, pairs: Pairs) -> Array:
        return self._clusters_of(table, pairs.profiles)[pairs.who] + 1


def _sampled_reviews(values: Array, positions: Array, seed: int) -> tuple[Array, Array]:
    """Which of the reviews at `positions`, or of a random sample of them, have a criterion; and their ratings."""
    chosen = np.arange(len(positions))
    if len(chosen) > _MOST_REVIEWS:
        chosen = np.sort(np.random.default_rng(seed).choice(len(chosen), _MOST_REVIEWS, replace=False))
    ratings = values[positions[chosen]].astype(float)
    usable = ~np.isnan(ratings[:, 1:]).all(axis=1)
    return chosen[usable], ratings[usable]


def _lowest_first(rules: Sugeno, criteria: Array, overall: Array) -> Sugeno:
    order = np.argsort(RuleSet.of(rules, np.zeros((0, 2)), criteria, overall).typical[:, 0], kind="stable")
    return replace(rules, terms=rules.terms[order], consequents=rules.consequents[order])


def _plain_mean(table: Table) -> Sugeno:
    """One rule that averages the criteria on the overall's scale, for data with no overall rating to learn from."""
    count = table.n_criteria
    at_zero = table.on_overall_scale(np.zeros(count)).mean()
    slopes = table.on_overall_scale(np.eye(count)).mean(axis=1) - at_zero
    premises = np.column_stack([table.low[1:], table.span[1:]])[:, None]
    return Sugeno(premises, np.zeros((1, count), np.int64), np.append(slopes, at_zero)[None])
