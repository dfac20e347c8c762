"""Each rating column from the most similar users who rated the item."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from multicrit.algorithms.neighbours import SIMILARITIES, Options, centres, predict_by_neighbours
from multicrit.data.table import Change, Pairs, Table
from multicrit.parts import Amount, Count, Names, Notes, Stored
from multicrit.predictors.base import Estimate, Predictor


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
        self.centres_ = centres(table.by_user, self.z_score)

    def update(self, table: Table, change: Change) -> None:
        self.centres_[change.users] = centres(table.by_user.pick(change.users), self.z_score)

    def predict(self, table: Table, pairs: Pairs) -> Estimate:
        first = int(self.columns == "criteria" and table.n_criteria > 0)
        last = 1 if self.columns == "overall" else 1 + table.n_criteria
        similarity = SIMILARITIES.index(self.similarity)
        options = Options(int(self.k), similarity, float(self.shrinkage), int(self.candidates or 2**31), first, last)
        own_centres = centres(pairs.profiles.rows, self.z_score)
        return Estimate(*predict_by_neighbours(table.by_item, self.centres_, pairs, own_centres, options))

    def describe(self, table: Table, pair: Pairs, names: Names) -> Notes:
        support = self.predict(table, pair).support[0]
        counts = {name: int(count) for name, count in zip(("overall", *names.criteria), support, strict=True) if count}
        fewest, most = np.min(support, where=support > 0, initial=self.k), support.max()
        how_many = f"{most:.0f}" if fewest == most else f"{fewest:.0f} to {most:.0f}"
        raters = int(table.item_count[pair.item[0]])
        sentence = f"Predicted from the {how_many} most like-minded of its {raters:,} rater{'s' * (raters != 1)}."
        return Notes([sentence], {"neighbours": counts, "raters": raters})
