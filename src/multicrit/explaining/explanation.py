"""Why a user and an item have their predicted rating."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from multicrit.data.frames import to_library
from multicrit.data.ids import id_text
from multicrit.data.ratings import Reviews
from multicrit.data.table import Pairs
from multicrit.models.fitted import BASES, Fitted
from multicrit.parts import Names

_COLD_REASONS = {
    "new-user": "This user has no reviews, so the estimate rests on the item's.",
    "new-item": "This item has no reviews, so the estimate rests on the user's.",
    "new-both": "Neither this user nor this item has reviews, so the estimate is the average of all.",
    "fallback": "Nothing links this user to this item, so the estimate comes from their average ratings.",
}


@dataclass(frozen=True)
class Explanation:
    """`overall` is `base` plus the criteria's contributions.

    `reasons` are sentences. `details` holds the same facts for programs, and depends on the model: neighbours and
    reducts, fired rules, or the past items behind a pick.
    """

    user: str
    item: str
    overall: float
    basis: str
    base: float
    rows: list[dict[str, Any]]
    reasons: list[str]
    details: dict[str, Any]
    library: str = "polars"

    @property
    def criteria(self) -> Any:
        """A frame of criterion, value, weight, contribution and support (the number of reviews behind the value)."""
        numbers = dict.fromkeys(("value", "weight", "contribution", "support"), pl.Float64)
        return to_library(pl.DataFrame(self.rows, {"criterion": pl.String, **numbers}), self.library)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        head = {name: getattr(self, name) for name in ("user", "item", "overall", "basis", "base")}
        return head | {"criteria": self.rows, "reasons": self.reasons, "details": self.details}

    def __str__(self) -> str:
        lines = [f"{self.user} × {self.item}: {self.overall:.2f} ({self.basis})"]
        lines += [
            "  {criterion}: {value:.2f}, weight {weight:.2f}, contribution {contribution:+.2f}".format(**row)
            for row in self.rows
        ]
        return "\n".join([*lines, f"  base: {self.base:.2f}", *self.reasons])


def explain_pair(
    fitted: Fitted, user: object, item: object, history: Reviews | None, titles: Mapping[str, str]
) -> Explanation:
    table, schema = fitted.table, fitted.schema
    pair = Pairs(fitted.profiles([user], history), np.zeros(1, np.int32), fitted.items.codes([item]))
    estimate = fitted.method.estimate(table, pair)

    def item_id(code: int) -> str:
        return fitted.items.labels[int(code)]

    names = Names(schema.criteria, item_id, lambda code: titles.get(item_id(code), item_id(code)))
    weights, contributions, notes = fitted.method.account(table, pair, estimate, names)
    if schema.scales[0].lower_is_better:
        contributions = -contributions
    shown = {name: values[0].item() for name, values in fitted.columns(pair, estimate).items()}
    basis = BASES[shown["basis"]]
    rows = [
        {
            "criterion": name,
            "value": shown[name],
            "weight": float(weights[at]),
            "contribution": float(contributions[at]),
            "support": float(estimate.support[0, at + 1]),
        }
        for at, name in enumerate(schema.criteria)
    ]
    reasons = ([_COLD_REASONS[basis]] if basis in _COLD_REASONS else []) + notes.sentences
    details = {name: shown[name] for name in estimate.extras} | notes.details
    base = round(shown["overall"] - float(contributions.sum()), 12) + 0.0
    return Explanation(
        id_text(user), id_text(item), shown["overall"], basis, base, rows, reasons, details, fitted.library
    )
