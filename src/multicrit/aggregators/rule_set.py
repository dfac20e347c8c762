"""The fuzzy rules of one group of users, with what they rest on, and how they read in words."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from multicrit.algorithms.sugeno import CENTRE, Sugeno
from multicrit.compute import Array
from multicrit.data.scales import Scale
from multicrit.parts import Part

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


class RuleSet(Part):
    """Sugeno rules on the table's scales.

    `curve_` (epochs, 2) is the training and checking RMSE; it is empty for a cluster that uses the whole data's rules.
    """

    def hold(self, rules: Sugeno, curve: Array, criteria: Array, overall: Array) -> Self:
        """Keep `rules`, and measure them on the reviews of the group."""
        self.premises_, self.terms_, self.consequents_, self.curve_ = (
            rules.premises,
            rules.terms,
            rules.consequents,
            curve,
        )
        firing = rules.firing(criteria)
        self.support_ = firing.sum(axis=0)
        # A sliver of the rule's own answer stands in where it covers nothing.
        self.typical_ = (overall @ firing + 1e-6 * rules.predict(rules.prototypes())) / (self.support_ + 1e-6)
        return self

    @property
    def rules(self) -> Sugeno:
        return Sugeno(self.premises_, self.terms_, self.consequents_)

    def as_given(self, scales: Sequence[Scale]) -> Sugeno:
        """The same rules in the user's numbers, which differ from the table's where lower is better."""
        shift = np.array([scale.mirror(0.0) for scale in scales])
        sign = np.array([-1.0 if scale.lower_is_better else 1.0 for scale in scales])
        premises, slopes = self.premises_.copy(), self.consequents_[:, :-1]
        premises[..., CENTRE] = shift[1:, None] + sign[1:, None] * premises[..., CENTRE]
        consequents = sign[0] * np.column_stack([slopes * sign[1:], self.consequents_[:, -1] + slopes @ shift[1:]])
        consequents[:, -1] += shift[0]
        return Sugeno(premises, self.terms_, consequents)

    def in_words(self, scales: Sequence[Scale], criteria: Sequence[str]) -> list[Rule]:
        rules = self.as_given(scales)
        ends = np.array([[scale.low for scale in scales[1:]], [scale.high for scale in scales[1:]]])
        least_true = rules.memberships(ends).min(axis=0)
        tells_apart = np.ptp(rules.premises, axis=1).any(axis=1)
        worded = []
        for at, (terms, prototype) in enumerate(zip(rules.terms, rules.prototypes(), strict=True)):
            words = {
                name: word_for(prototype[column], scales[column + 1])
                for column, name in enumerate(criteria)
                if tells_apart[column] and least_true[column, terms[column]] < _INDIFFERENT
            }
            typical = float(scales[0].mirror(self.typical_[at]))
            formula = _formula(rules.consequents[at], criteria)
            worded.append(Rule(at + 1, words, word_for(typical, scales[0]), typical, formula, float(self.support_[at])))
        return worded


def word_for(value: float, scale: Scale) -> str:
    """The nearest of five words that are spread evenly over the scale, from end to end."""
    place = (value - scale.low) / (scale.high - scale.low) if scale.high > scale.low else 0.5
    return WORDS[round(min(max(place, 0), 1) * (len(WORDS) - 1))]


def _formula(consequent: Array, criteria: Sequence[str]) -> str:
    slopes = zip(consequent[:-1], criteria, strict=True)
    terms = "".join(f" {'-' if slope < 0 else '+'} {abs(slope):.3g} × {name}" for slope, name in slopes)
    return f"overall = {consequent[-1]:.3g}{terms}"
