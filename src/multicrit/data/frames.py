"""Frames of pandas, Polars and Arrow at the edge; Polars inside."""

from typing import Any

import polars as pl


def to_library(frame: pl.DataFrame, library: str) -> Any:
    """A result in the caller's frame library: "polars", "pandas" or "pyarrow"."""
    if library == "polars":
        return frame
    return frame.to_pandas() if library == "pandas" else frame.to_arrow()
