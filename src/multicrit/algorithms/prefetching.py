"""Rows that are picked by code lie scattered beyond the cache, and waiting for each in turn can dominate a kernel."""

from multicrit.algorithms import lanes
from multicrit.compute import Array, inner_kernel

_REVIEWS_AHEAD = 12
_VALUES_A_LINE = 16


@inner_kernel(_nrt=False)
def fetch(array: Array, first: int, count: int) -> None:
    """Start to fetch `count` four-byte values from a flat offset on."""
    for offset in range(0, count, _VALUES_A_LINE):
        lanes.prefetch(array, first + offset)
    lanes.prefetch(array, first + count - 1)


@inner_kernel(_nrt=False)
def fetch_row(array: Array, row: int) -> None:
    fetch(array, row * array.shape[1], array.shape[1])


@inner_kernel(_nrt=False)
def fetch_ahead(codes: Array, position: int, other: Array) -> None:
    """Start to fetch the row of `other` that a review a little further on will need."""
    fetch_row(other, codes[min(position + _REVIEWS_AHEAD, len(codes) - 1)])
