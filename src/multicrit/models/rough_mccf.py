"""RoughMCCF: Pearson neighbours for each criterion, and rough-set weights."""

from dataclasses import dataclass
from typing import Literal

from multicrit.aggregators.rough import RoughWeights
from multicrit.models.method import Method
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.parts import Stored
from multicrit.predictors.neighbours import Neighbours


@dataclass(eq=False)
class RoughMCCF(Model):
    """With its defaults, the published method. `Neighbours` and `RoughWeights` describe the settings."""

    k: int = 14
    z_score: bool = False
    shrinkage: float = 0.0
    candidates: int | None = None
    per: Literal["item", "user", "both"] = "item"
    relative: bool = False
    blend: float = 0.5
    prior_reviews: float = 200.0
    blanks: Literal["tolerate", "drop"] = "tolerate"

    stored = Stored("model/rough", 1)

    def method(self) -> Method:
        return TwoStep(
            Neighbours(self.k, self.z_score, self.shrinkage, self.candidates, columns="criteria"),
            RoughWeights(self.per, self.relative, self.blend, self.prior_reviews, self.blanks),
        )
