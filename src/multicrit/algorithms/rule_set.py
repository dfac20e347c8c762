"""The fuzzy rules of one group of users, with what they rest on, and how they read in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.sugeno import CENTRE, Sugeno
from multicrit.compute import Array
from multicrit.data.scales import Scale

WORDS = ("very low", "low", "medium", "high", "very high")
_INDIFFERENT = 0.75  # a term that is at least this true over a whole scale makes no condition


class Rule(NamedTuple):
    """One rule for people, in the numbers of the ratings as they were given."""

    number: int
    terms: dict[str, str]  # the word for each criterion that the rule cares about
    outcome: str
    typical: float  # the mean overall rating of the reviews that it covers
    formula: str
    support: float  # how many reviews it covers, each counted by the rule's share in it

    @property
    def condition(self) -> str:
        return " AND ".join(f"{name} is {word}" for name, word in self.terms.items()) or "any review"

    def __str__(self) -> str:
        return f"IF {self.condition} THEN overall is {self.outcome}"


class RuleSet(NamedTuple):
    """Sugeno rules on the table's scales, and what they rest on.

    The words come from the `typical` ratings: a wide term's centre may lie far from the reviews that its rule answers.
    """

    premises: Array
    terms: Array
    consequents: Array
    curve: Array  # (epochs, 2): the training and checking RMSE; empty for a cluster that uses the whole data's rules
    support: Array  # (rules,): how many reviews each rule covers
    typical: Array  # (rules, 1 + criteria): their mean ratings

    @classmethod
    def of(cls, rules: Sugeno, curve: Array, criteria: Array, overall: Array) -> RuleSet:
        """`rules`, measured on the reviews of the group."""
        firing = rules.firing(criteria)
        support = firing.sum(axis=0)
        # A sliver of the rule's own prototype stands in where it covers nothing.
        prototypes = np.column_stack([rules.predict(rules.prototypes()), rules.prototypes()])
        sums = firing.T @ np.column_stack([overall, criteria]) + 1e-6 * prototypes
        return cls(rules.premises, rules.terms, rules.consequents, curve, support, sums / (support[:, None] + 1e-6))

    @property
    def rules(self) -> Sugeno:
        return Sugeno(self.premises, self.terms, self.consequents)

    def as_given(self, scales: Sequence[Scale]) -> Sugeno:
        """The same rules in the user's numbers, which differ from the table's where lower is better."""
        shift = np.array([scale.mirror(0.0) for scale in scales])
        sign = np.array([-1.0 if scale.lower_is_better else 1.0 for scale in scales])
        premises, slopes = self.premises.copy(), self.consequents[:, :-1]
        premises[..., CENTRE] = shift[1:, None] + sign[1:, None] * premises[..., CENTRE]
        consequents = sign[0] * np.column_stack([slopes * sign[1:], self.consequents[:, -1] + slopes @ shift[1:]])
        consequents[:, -1] += shift[0]
        return Sugeno(premises, self.terms, consequents)

    def typical_as_given(self, scales: Sequence[Scale]) -> Array:
        return np.column_stack([scale.mirror(column) for scale, column in zip(scales, self.typical.T, strict=True)])

    def in_words(self, scales: Sequence[Scale], criteria: Sequence[str]) -> list[Rule]:
        rules = self.as_given(scales)
        ends = np.array([[scale.low for scale in scales[1:]], [scale.high for scale in scales[1:]]])
        least_true = rules.memberships(ends).min(axis=0)
        tells_apart = np.ptp(rules.premises, axis=1).any(axis=1)
        matters = tells_apart & (least_true[np.arange(len(criteria)), rules.terms] < _INDIFFERENT)
        means = self.typical_as_given(scales)

        def words(at: int, form: str) -> dict[str, str]:
            columns = zip(criteria, means[at, 1:], scales[1:], matters[at], strict=True)
            return {name: form.format(word_for(mean, scale), mean) for name, mean, scale, used in columns if used}

        plain = [words(at, "{}") for at in range(len(means))]
        return [
            Rule(
                number=at + 1,
                # Rules that would read the same are told apart by their numbers.
                terms=terms if plain.count(terms) == 1 else words(at, "{} (about {:.3g})"),
                outcome=word_for(means[at, 0], scales[0]),
                typical=float(means[at, 0]),
                formula=_formula(rules.consequents[at], criteria),
                support=float(self.support[at]),
            )
            for at, terms in enumerate(plain)
        ]


def word_for(value: float, scale: Scale) -> str:
    """The nearest of five words that are spread evenly over the scale, from end to end."""
    place = (value - scale.low) / (scale.high - scale.low) if scale.high > scale.low else 0.5
    return WORDS[round(min(max(place, 0), 1) * (len(WORDS) - 1))]


def _formula(consequent: Array, criteria: Sequence[str]) -> str:
    slopes = zip(consequent[:-1], criteria, strict=True)
    terms = "".join(f" {'-' if slope < 0 else '+'} {abs(slope):.3g} × {name}" for slope, name in slopes)
    return f"overall = {consequent[-1]:.3g}{terms}"
