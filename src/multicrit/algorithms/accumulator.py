"""The sparse accumulator (Gilbert, Moler and Schreiber, 1992): a sum over codes that costs what is added to it."""

import threading
from typing import NamedTuple, cast

import numpy as np

from multicrit.compute import Array, inner_kernel

# In a kernel, int() keeps a narrow type and a literal compiles its callee once more; this does neither.
as_int = cast(type[int], np.int64)
_INFINITY_BITS = 0x7F800000
_scratch = threading.local()


class Accumulator(NamedTuple):
    """`totals` is by code, and zero between uses; `codes` lists those that were added to."""

    totals: Array  # float32
    codes: Array  # uint32, as unsigned indices need no check for wrapping around
    keys: Array  # float32, beside `codes`: what to choose among them by


def accumulator(name: str, size: int) -> Accumulator:
    """This thread's accumulator of that name, as making one would outweigh a query. A kernel must leave it zero."""
    kept: Accumulator | None = getattr(_scratch, name, None)
    if kept is None or len(kept.totals) <= size:
        kept = Accumulator(*(np.zeros(size + size // 4 + 1, dtype) for dtype in (np.float32, np.uint32, np.float32)))
        setattr(_scratch, name, kept)
    return kept


@inner_kernel()
def add(sums: Accumulator, count: int, codes: Array, first: int, last: int, amount: np.float32) -> int:
    """Add a positive amount to the total of each of `codes[first:last]`. Takes and returns how many are listed."""
    totals, listed, end = sums.totals, sums.codes, np.uint64(count)
    for at in range(np.uint64(first), np.uint64(last)):
        code = np.uint32(codes[at])
        listed[end] = code
        end += np.uint64(totals[code] == 0)  # no branch, as half of them would be mispredicted
        totals[code] += amount
    return as_int(end)


@inner_kernel()
def keep_largest(codes: Array, keys: Array, count: int, most: int) -> int:
    """Move the `most` largest positive keys, with their codes, to the front; of equals, the first. Returns how many.

    Non-negative floats sort as their bits do, so the cut-off is found by bisection, each step a vectorised count.
    """
    bits = keys.view(np.int32)
    low, high, ties = 0, _INFINITY_BITS * (count > most), 0  # at most `most` keys are above `high`
    while low < high:
        middle, above = np.int32((low + high) // 2), np.int32(0)
        for at in range(count):
            above = np.int32(above + (bits[at] > middle))
        if above > most:
            low = as_int(middle) + 1
        else:
            high, ties = as_int(middle), most - as_int(above)
            if not ties:
                break
    kept = 0
    for at in range(count):
        if bits[at] >= high and (bits[at] > high or (ties > 0 and high > 0)):
            ties -= bits[at] == high
            codes[kept], bits[kept] = codes[at], bits[at]
            kept += 1
    return kept
