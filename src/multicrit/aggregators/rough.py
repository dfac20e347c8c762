"""The overall rating as a weighted sum of the criteria, with weights from rough sets."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from multicrit.aggregators.base import Aggregator, shares
from multicrit.algorithms.discernibility import published_weights, row_clauses
from multicrit.algorithms.dominance import pair_sums, pooled_sums, solve_weights
from multicrit.algorithms.passes import ITEMS, Run, each_row, total
from multicrit.algorithms.rough_sets import find_reducts
from multicrit.compute import Array, in_parallel
from multicrit.data.table import Change, Pairs, Rows, Table
from multicrit.parts import Amount, InPasses, Names, Notes, Share, Stored

_REDUCT_WORK = 200_000
_REDUCTS_SHOWN = 3


@dataclass(eq=False)
class RoughWeights(InPasses, Aggregator):
    """overall = Σ w(c) · rating(c), with each criterion on the overall's scale (Demirkıran, Pak and Çekik, 2021).

    The information system is an item's reviews (`per="item"`) or a user's; "both" gives the user's weights the share
    `blend`. As published, w(c) is criterion c's share of the literals in the absorbed discernibility function. With
    `relative`, weights come from the pairs of reviews whose overall ratings differ (see `algorithms.dominance`), and
    are shrunk toward the whole data's as if by `prior_reviews` average reviews.

    With `blanks="tolerate"` a blank discerns nothing; "drop" learns from complete reviews only.
    """

    per: Literal["item", "user", "both"] = "item"
    relative: bool = False
    blend: Share = 0.5
    prior_reviews: Amount = 200.0
    blanks: Literal["tolerate", "drop"] = "tolerate"

    per_item = ("item_weights_",)
    stored = Stored("rough", 1, prior="prior_", default_weights="default_weights_", item_weights="item_weights_")

    def learn(self, run: Run, table: Table, seed: int) -> None:
        self.prior_: Array | None = None
        self.default_weights_ = shares(np.ones(table.n_criteria))
        if self.relative:
            pooled = total(run, ITEMS, lambda rows: pooled_sums(rows, table, self.blanks == "drop"))
            self.prior_ = pooled / max(table.item_count.sum(), 1)
            self.default_weights_ = shares(solve_weights(self.prior_[None]))[0]
        self.item_weights_ = None if self.per == "user" else each_row(run, ITEMS, partial(self.weigh, table))

    def weigh(self, table: Table, rows: Rows) -> Array:
        """The weights (rows, criteria) of each row's reviews."""
        if self.prior_ is None:
            return shares(published_weights(rows, self.blanks == "drop"))
        prior = self.prior_reviews * self.prior_

        def solve(first: int, last: int) -> Array:
            return solve_weights(pair_sums(rows.pick(slice(first, last)), table, self.blanks == "drop") + prior)

        amounts = np.concatenate([np.zeros((0, table.n_criteria)), *in_parallel(solve, len(rows.start), 1024)])
        return np.where(amounts.any(axis=1, keepdims=True), shares(amounts), self.default_weights_)

    def update(self, table: Table, change: Change) -> None:
        if self.item_weights_ is not None:
            self.item_weights_[change.items] = self.weigh(table, table.by_item.pick(change.items))

    def weights(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        weights = np.zeros(criteria.shape)
        user_share = {"item": 0, "user": 1, "both": self.blend}[self.per]
        if self.item_weights_ is not None:
            weights = (1 - user_share) * np.where(
                pairs.item[:, None] >= 0, self.item_weights_[pairs.item], self.default_weights_
            )
        if user_share:
            weights += user_share * self.weigh(table, pairs.profiles.rows)[pairs.who]
        blank = np.isnan(criteria)
        if not blank.any():
            return weights
        # The criteria that a review gives share the weight, equally if none of them has any.
        weights[blank] = 0
        return shares(np.where(weights.any(axis=1, keepdims=True), weights, ~blank))

    def combine(self, table: Table, pairs: Pairs, criteria: Array) -> Array:
        return np.nansum(self.weights(table, pairs, criteria) * table.on_overall_scale(criteria), axis=1)

    def describe(self, table: Table, pair: Pairs, criteria: Array, names: Names) -> Notes:
        if not table.holds_reviews:
            return Notes([], {})
        by_user = self.per == "user"
        rows, row = (pair.profiles.rows, pair.who[0]) if by_user else (table.by_item, pair.item[0])
        clauses, exact = row_clauses(rows, row, self.blanks == "drop")
        found, complete = find_reducts(clauses.tolist(), _REDUCT_WORK)
        reducts = [[names.criteria[criterion] for criterion in sorted(reduct)] for reduct in found if reduct]
        whose = "this user's" if by_user else "its"
        if not reducts:
            sentence = f"No criterion tells {whose} reviews apart." if complete else "No reduct was found in time."
        else:
            shown = " or ".join(" + ".join(reduct) for reduct in reducts[:_REDUCTS_SHOWN])
            more = " or others" if len(reducts) > _REDUCTS_SHOWN or not complete else ""
            sentence = f"It takes {shown}{more} to tell {whose} reviews apart (the reducts)."
        return Notes([sentence], {"reducts": reducts, "all_reducts_found": bool(exact and complete)})
