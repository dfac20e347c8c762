"""On large data, the other side's rows are scattered far beyond the cache, and waiting for each dominates a pass."""

from multicrit.algorithms import lanes
from multicrit.compute import Array, kernel

_REVIEWS_AHEAD = 12
_FLOATS_A_LINE = 16


@kernel(_nrt=False, inline="always")
def fetch_ahead(codes: Array, position: int, other: Array) -> None:
    """Start to fetch the row of `other`, which is float32, that a review a little further on will need."""
    width = other.shape[1]
    first = codes[min(position + _REVIEWS_AHEAD, len(codes) - 1)] * width
    for offset in range(0, width, _FLOATS_A_LINE):
        lanes.prefetch(other, first + offset)
    lanes.prefetch(other, first + width - 1)
