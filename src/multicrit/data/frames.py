"""Results in the caller's frame library; Polars inside."""

from typing import Any

import polars as pl

LIBRARIES = ("polars", "pandas", "pyarrow")


def to_library(frame: pl.DataFrame, library: str) -> Any:
    """A result in the caller's frame library, which is one of `LIBRARIES`."""
    if library == "polars":
        return frame
    try:
        return frame.to_pandas() if library == "pandas" else frame.to_arrow()
    except ImportError:
        pass
    try:
        import pandas
    except ImportError:
        return frame  # the model was fitted where more libraries were installed
    return pandas.DataFrame({one.name: one.to_numpy() for one in frame}) if library == "pandas" else frame
