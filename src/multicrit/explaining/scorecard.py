"""How an item stands beside its rivals on each criterion, and where catching up goes with the most."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.special import ndtri

from multicrit.compute import Array
from multicrit.data.frames import to_library
from multicrit.explaining.adjusted import adjusted_ratings
from multicrit.explaining.display import Displayed, Section, figure
from multicrit.explaining.importance import LEVEL, interval, slopes, standard_normals, weights_of
from multicrit.explaining.item_facts import trends_of
from multicrit.explaining.rivals import FEWEST_RATINGS, choose_rivals
from multicrit.explaining.scorecard_plot import plot_scorecard
from multicrit.explaining.site import Site
from multicrit.explaining.words import called, counted, listed

_RIVALS_NAMED = 10
_ENDS = {
    "rating": ("low", "high"),
    **{name: (f"{name}_low", f"{name}_high") for name in ("rivals", "lead", "importance", "gain")},
}

type Row = dict[str, Any]


@dataclass(frozen=True)
class Scorecard(Displayed):
    """`overall` and each of `rows` hold the columns of `criteria`. A figure that too few ratings bear on is None."""

    item: str
    title: str
    reviews: int
    enough: bool
    rivals: list[dict[str, str]]
    rivals_by: str
    overall: Row
    rows: list[Row]
    summary: list[str]
    level: float = LEVEL
    library: str = "polars"

    @property
    def criteria(self) -> Any:
        """A frame with a row for each criterion: its count, rating, rivals, importance and gain, with intervals."""
        schema = {
            name: pl.String if name in ("criterion", "standing") else pl.Int64 if name.endswith("count") else pl.Float64
            for name in self.overall
            if name != "label"
        }
        return to_library(pl.DataFrame(self.rows, schema), self.library)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        held = asdict(self)
        del held["library"]
        return {"criteria": held.pop("rows")} | held

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw importance against performance to a .png, .svg or .pdf file (needs the extra `plot`)."""
        plot_scorecard(self.headline, self.rows, path)

    @property
    def headline(self) -> str:
        return f"Scorecard of {called(self.item, self.title)} ({counted(self.reviews, 'review')})"

    def sections(self) -> list[Section]:
        def ranged(row: Row, name: str) -> str:
            form = ".0%" if name == "importance" else "z.2f"
            value, low, high = (figure(row[key], form) for key in (name, *_ENDS[name]))
            if name == "gain" and high == figure(0):
                return "none"
            return value if row[name] is None else f"{value} ({low}–{high})".replace("%–", "–")

        shown = ["rating", "rivals", *(["importance", "gain"] if self.rows else [])]
        rows = [
            (row["label"], f"{row['count']:,}", *(ranged(row, name) for name in shown))
            for row in ([self.overall, *self.rows] if self.enough else [])
        ]
        names = [called(**rival) for rival in self.rivals[:_RIVALS_NAMED]]
        more = [f"{len(self.rivals) - len(names):,} more"] * (len(self.rivals) > len(names))
        return [
            Section("Summary", self.summary),
            Section(
                f"Ratings, allowing for who gave them, with {self.level:.0%} intervals",
                table=[("criterion", "count", *shown), *rows],
            ),
            Section(f"Rivals: {self.rivals_by}", [listed(names + more)] if names else []),
        ]


def scorecard(site: Site, item: int, rivals: Any) -> Scorecard:
    """The gain is the criterion's slope for this item, times how far the item is behind on it."""
    site.require_reviews("draw up a scorecard from")
    table, schema = site.table, site.fitted.schema
    others, chosen_by = choose_rivals(site, item, rivals)
    counts, means, margins = adjusted_ratings(site, np.r_[item, others])
    usable = counts >= FEWEST_RATINGS
    rivals_count = usable[1:].sum(axis=0)
    own, own_margin = np.where(usable[0], [means[0], margins[0]], np.nan)
    share = usable[1:] / np.where(rivals_count, rivals_count, np.nan)
    theirs, their_margin = np.where(
        rivals_count, [(share * means[1:]).sum(axis=0), np.linalg.norm(share * margins[1:], axis=0)], np.nan
    )
    behind, doubt = theirs - own, np.hypot(own_margin, their_margin)

    slope, slope_draws = slopes(site, item=item)
    behind_draws = behind[1:] + doubt[1:] / ndtri((1 + LEVEL) / 2) * standard_normals(table.n_criteria, seed=1)
    gain = slope * behind[1:].clip(0)
    figures = {
        "rating": _on_scales(site, own, own_margin),
        "rivals": _on_scales(site, theirs, their_margin),
        "lead": np.array([-behind, -behind - doubt, -behind + doubt]),
        "importance": np.c_[[np.nan] * 3, weights_of(site, slope, slope_draws)],
        "gain": np.c_[[np.nan] * 3, [gain, *interval(gain, slope_draws * behind_draws.clip(0))]],
    }
    standing = np.select([behind > doubt, -behind > doubt, np.isfinite(behind)], ["behind", "ahead", "level"], "")
    rows = [
        {"criterion": name, "label": site.words.label[name], "count": int(counts[0, at])}
        | {
            key: None if np.isnan(value) else value
            for figure_name, values in figures.items()
            for key, value in zip((figure_name, *_ENDS[figure_name]), values[:, at].tolist(), strict=True)
        }
        | {"rivals_count": int(rivals_count[at]), "standing": str(standing[at]) or None}
        for at, name in enumerate(schema.columns)
    ]
    ((item_id, title),), reviews = site.named(np.array([item])), int(table.item_count[item])
    enough = bool(usable[0].any())
    too_few = f"Too few reviews for a scorecard: it needs {FEWEST_RATINGS} ratings, and has {counts[0].max():.0f}."
    ((_, trend),) = trends_of(site, np.array([item]))  # the table pools all times, and would hide this
    return Scorecard(
        item_id,
        title,
        reviews,
        enough,
        [{"item": rival, "title": name} for rival, name in site.named(others[usable[1:].any(axis=1)])],
        chosen_by,
        rows[0],
        rows[1:],
        [*_summary(rows), *([trend.analyst] if trend else [])] if enough else [too_few],
        library=site.fitted.library,
    )


def _on_scales(site: Site, mean: Array, margin: Array) -> Array:
    """(3, columns): the mean and the ends of its interval, in the user's numbers."""
    table = site.table
    values = np.clip([mean, mean - margin, mean + margin], table.low, table.high)
    values = np.column_stack([scale.mirror(values[:, at]) for at, scale in enumerate(table.scales)])
    return np.r_[values[:1], np.sort(values[1:], axis=0)]


def _summary(rows: list[Row]) -> Iterator[str]:
    """It names only the differences that are larger than their uncertainty."""
    overall, *criteria = rows
    if overall["standing"]:
        verdict = {"behind": "behind", "ahead": "ahead of", "level": "too close to tell from"}[overall["standing"]]
        yield f"Overall it is rated {overall['rating']:z.2f}, {verdict} its rivals' {overall['rivals']:z.2f}."
    elif not any(row["rivals_count"] for row in rows):
        yield f"No rival has {FEWEST_RATINGS} ratings, so there is nothing to compare it with."
    ahead, behind, level = (
        [row for row in criteria if row["standing"] == side] for side in ("ahead", "behind", "level")
    )
    for side, found in (("ahead of", ahead), ("behind", behind)):
        if found:
            yield f"It is {side} its rivals on {listed(row['label'] for row in found)}."
    if level and not behind:
        yield f"On no criterion is it clearly {'behind them' if ahead else 'ahead of its rivals or behind them'}."
    if behind and round((best := max(behind, key=lambda row: row["gain"]))["gain"], 2):
        yield (
            "The most to gain is on {label}: matching the rivals there ({rivals:z.2f}, from {rating:z.2f}) goes with "
            "an overall rating that is better by {gain:.2f} ({gain_low:.2f} to {gain_high:.2f})."
        ).format(**best)
    elif overall["standing"] == "behind" and (gaining := [row for row in level if round(row["gain"], 2)]):
        yield f"The most to gain seems to be on {max(gaining, key=lambda row: row['gain'])['label']}, but is uncertain."
    if any(row["gain"] for row in criteria):
        yield "A gain is an association among reviews. It does not show that a change would cause it."
    if thin := [row["label"] for row in criteria if row["rating"] is None]:
        yield f"Too few of its reviews (under {FEWEST_RATINGS}) rate {listed(thin)}."
