"""The range of one rating column."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scale:
    """Ratings run from `low` to `high`, in steps of `step`, or continuously where that is None.

    Models always see higher as better: a column where lower is better is mirrored on the way in and on the way out.
    """

    low: float
    high: float
    step: float | None = None
    lower_is_better: bool = False

    def mirror(self, values: Any) -> Any:
        """Between the user's numbers and the models', in either direction."""
        return self.low + self.high - values if self.lower_is_better else values
