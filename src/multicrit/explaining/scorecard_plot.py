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
_LINE_HEIGHT, _MOST_LINES = 0.05, 20  # of the key, as a share of the axes


def plot_scorecard(title: str, rows: Sequence[dict[str, Any]], path: str | os.PathLike[str]) -> None:
    """Points are numbered, the most important first, since names would overprint where criteria stand alike."""
    shown = sorted((row for row in rows if row["standing"]), key=lambda row: -row["importance"])[:_MOST_LINES]
    if not shown:
        raise MulticritError("There is nothing to plot: no criterion has enough ratings of both the item and a rival.")
    reach = 1.1 * max(0.01, *(abs(row[end]) for row in shown for end in ("lead_low", "lead_high")))
    top = 1.15 * max(0.01, *(row["importance_high"] for row in shown))
    with drawing(path, title, (9, 6)) as figure:
        axes = figure.add_subplot(xlim=(-reach, reach), ylim=(-0.1 * top, top), ylabel="Importance")
        axes.set_xlabel(f"Lead over the rivals, in rating points (bars are {LEVEL:.0%} intervals)")
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(top, 1)])
        axes.yaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
        axes.axvline(0, color="lightgrey", zorder=0)
        axes.axhline(np.mean([row["importance"] for row in shown]), color="lightgrey", zorder=0)
        for (right, upper), text in _CORNERS.items():
            sides = {"ha": "right" if right else "left", "va": "top" if upper else "bottom"}
            axes.text(0.01 + 0.98 * right, 0.01 + 0.98 * upper, text, color="grey", transform=axes.transAxes, **sides)
        for number, row in enumerate(shown, 1):
            x, y, colour = row["lead"], row["importance"], _COLOURS[row["standing"]]
            axes.hlines(y, row["lead_low"], row["lead_high"], colour, alpha=0.4)
            axes.vlines(x, row["importance_low"], row["importance_high"], colour, alpha=0.4)
            disc = {"boxstyle": "circle,pad=0.25", "facecolor": colour, "edgecolor": "white"}
            axes.text(x, y, number, color="white", size=9, weight="bold", ha="center", va="center", bbox=disc)
            key = f"{number}  {row['label']}: {row['rating']:z.2f} (rivals {row['rivals']:z.2f})"
            axes.text(1.03, 1 - number * _LINE_HEIGHT, key, color=colour, transform=axes.transAxes)
