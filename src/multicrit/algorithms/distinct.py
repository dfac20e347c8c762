"""Finding the equal rows of an array. Ratings repeat, so work on distinct rows is far less work."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the distinct rows of `rows` (n, d) in sorted order; NaN equals NaN.

    Returns where each first occurs (m,), and each row's number (n,). This is `np.unique(axis=0)`, many times faster.
    """
    ranks = pl.DataFrame(rows, orient="row").select(pl.struct(pl.all()).rank("dense")).to_series()
    numbers = ranks.to_numpy().astype(np.int64) - 1
    first = np.full(numbers.max(initial=-1) + 1, len(rows))
    np.minimum.at(first, numbers, np.arange(len(rows)))
    return first, numbers
