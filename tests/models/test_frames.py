import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from multicrit.models.fitted import BASES, to_frame


@pytest.mark.parametrize("rows", [0, 1, 32, 33])
def test_a_frame_has_the_same_types_however_short_it_is(rows):
    whole = np.arange(rows)
    columns = {
        "user": pl.Series("id", whole, pl.UInt16),
        "rank": whole,
        "item": whole.astype(np.int32),
        "title": pl.Series([None] * rows, dtype=pl.String),
        "overall": whole * 1.0,
        "service": np.full(rows, np.nan),
        "score": whole.astype(np.float32),
    }
    expected = pl.DataFrame(columns).with_columns(basis=pl.Series([BASES[1]] * rows, dtype=pl.String))
    assert_frame_equal(to_frame(columns | {"basis": np.ones(rows, int)}), expected)
