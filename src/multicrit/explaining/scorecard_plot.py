"""Importance against performance (Martilla and James, 1977), with performance measured against the rivals."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from multicrit.errors import MulticritError
from multicrit.explaining.importance import LEVEL
from multicrit.explaining.plots import drawing

_COLOURS = {"behind": "#c2410c", "ahead": "#1d6fb8", "level": "#6b7280"}
_CORNERS = {
    (0, 1): "Behind, and it matters",
    (1, 1): "Ahead, and it matters",
    (0, 0): "Behind, matters less",
    (1, 0): "Ahead, matters less",
}
_LABEL_HEIGHT, _LABEL_WIDTH = 0.04, 0.25  # of the axes


def plot_scorecard(title: str, rows: Sequence[dict[str, Any]], path: str | os.PathLike[str]) -> None:
    """Each criterion that both the item and its rivals have enough ratings of is a point, with its intervals."""
    shown = sorted((row for row in rows if row["standing"]), key=lambda row: row["importance"])
    if not shown:
        raise MulticritError("There is nothing to plot: no criterion has enough ratings of both the item and a rival.")
    reach = 1.35 * max(0.01, *(abs(row[end]) for row in shown for end in ("lead_low", "lead_high")))
    top = 1.2 * max(0.01, *(row["importance_high"] for row in shown))
    with drawing(path, title, (8, 6)) as figure:
        axes = figure.add_subplot(xlim=(-reach, reach), ylim=(-0.1 * top, top), ylabel="Importance")
        axes.set_xlabel(f"Lead over the rivals, in rating points (bars are {LEVEL:.0%} intervals)")
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(top, 1)])
        axes.yaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
        axes.axvline(0, color="lightgrey")
        axes.axhline(np.mean([row["importance"] for row in shown]), color="lightgrey")
        for (right, upper), text in _CORNERS.items():
            sides = {"ha": "right" if right else "left", "va": "top" if upper else "bottom"}
            axes.text(0.01 + 0.98 * right, 0.01 + 0.98 * upper, text, color="grey", transform=axes.transAxes, **sides)
        labels: list[tuple[float, float]] = []
        for row in shown:
            x, y, colour = row["lead"], row["importance"], _COLOURS[row["standing"]]
            axes.hlines(y, row["lead_low"], row["lead_high"], colour, alpha=0.4)
            axes.vlines(x, row["importance_low"], row["importance_high"], colour, alpha=0.4)
            axes.scatter(x, y, color=colour, zorder=3)
            # A label goes above those of its near neighbours.
            below = [height for left, height in labels if abs(left - x) < 2 * reach * _LABEL_WIDTH]
            labels.append((x, max([y + top * _LABEL_HEIGHT / 3, *(height + top * _LABEL_HEIGHT for height in below)])))
            line = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "relpos": (0, 0)}
            axes.annotate(
                row["label"],
                (x, y),
                (x + reach / 30, labels[-1][1]),
                color=colour,
                arrowprops=line if labels[-1][1] > y + top * _LABEL_HEIGHT else None,
            )
