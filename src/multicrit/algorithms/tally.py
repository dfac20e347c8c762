"""A sparse sum over codes, whose cost depends on what is added and not on how many codes there are."""

import threading
from typing import NamedTuple, cast

import numpy as np

from multicrit.compute import Array, kernel

# In a kernel, int() keeps a narrow type and a literal compiles its callee once more; this does neither.
as_int = cast(type[int], np.int64)
_INFINITY_BITS = 0x7F800000
_scratch = threading.local()


class Tally(NamedTuple):
    """`totals` is by code, and zero between uses; `codes` lists those that were added to."""

    totals: Array  # float32
    codes: Array  # uint32, as unsigned indices need no check for wrapping around
    keys: Array  # float32, beside `codes`: what to choose among them by


def new_tally(size: int) -> Tally:
    return Tally(*(np.zeros(size + 1, dtype) for dtype in (np.float32, np.uint32, np.float32)))


def kept_tally(name: str, size: int) -> Tally:
    """This thread's tally of that name, as making one would outweigh a query. A kernel must leave it zero."""
    tally: Tally | None = getattr(_scratch, name, None)
    if tally is None or len(tally.totals) <= size:
        setattr(_scratch, name, tally := new_tally(size + size // 4))
    return tally


@kernel
def add(tally: Tally, count: int, codes: Array, amount: np.float32) -> int:
    """Add a positive amount to each code's total. Takes and returns the number of codes listed.

    Once a listed code's total has been zeroed, add nothing until `clear`: the list has room for each code once.
    """
    totals, listed, end = tally.totals, tally.codes, np.uint64(count)
    for at in range(len(codes)):
        code = np.uint32(codes[at])
        listed[end] = code
        end += np.uint64(totals[code] == 0)  # no branch, as half of them would be mispredicted
        totals[code] += amount
    return as_int(end)


@kernel
def keep_largest(tally: Tally, count: int, most: int) -> int:
    """Swap the `most` largest positive keys, with their codes, to the front; of equals, the first. Returns how many.

    Non-negative floats sort as their bits do, so the cut-off is found by bisection, each step a vectorised count.
    """
    codes, bits = tally.codes, tally.keys.view(np.int32)
    low, high, ties = 0, _INFINITY_BITS, 0  # at most `most` keys are above `high`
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
            codes[kept], codes[at] = codes[at], codes[kept]
            bits[kept], bits[at] = bits[at], bits[kept]
            kept += 1
    return kept


@kernel
def clear(tally: Tally, count: int) -> None:
    for at in range(count):
        tally.totals[tally.codes[at]] = 0
