"""What every plot shares: its formats, its style, and how it is written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from multicrit.errors import MulticritError, require
from multicrit.files import replacing

_FORMATS = ("png", "svg", "pdf")


def plot_format(path: str | os.PathLike[str]) -> str:
    """The format that `path` asks for; fails early if the plot could not be drawn."""
    require("matplotlib", "plot")
    extension = Path(path).suffix.lower().removeprefix(".")
    if extension not in _FORMATS:
        raise MulticritError(f"Cannot draw to {path}. End its name in one of .{', .'.join(_FORMATS)}.")
    return extension


@contextmanager
def drawing(path: str | os.PathLike[str], title: str, size: tuple[float, float]) -> Iterator[Any]:
    """A Matplotlib figure, which is written to `path` once it is drawn."""
    extension = plot_format(path)
    import matplotlib as mpl
    from matplotlib.figure import Figure

    # A name is text, even if it holds dollar signs.
    with mpl.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(title, weight="bold", wrap=True)
        yield figure
        with replacing(path) as stream:
            figure.savefig(stream, format=extension, dpi=120)
