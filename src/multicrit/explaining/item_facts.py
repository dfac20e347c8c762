"""What an item's own reviews say of it, whoever asks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.explaining import facts
from multicrit.explaining.facts import Fact
from multicrit.explaining.site import Site, means_of

# As shares of a scale: the least difference worth a sentence, and about one standard deviation of single ratings.
NOTABLE, _NOISE = 0.05, 0.25
_FEWEST, _FEWEST_FOR_TREND = 3, 5
_RECENT_SHARE, _MOST_RECENT_SHARE, _FEWEST_DATED = 0.1, 0.25, 100
_DAY = 86_400


class ItemFacts(NamedTuple):
    """Each is None where the reviews do not bear it out."""

    stressed: list[Fact]
    strength: Fact | None
    weakness: Fact | None
    popular: Fact | None
    trend: Fact | None
    reviews: Fact
    is_liked: bool  # on average


def item_facts(site: Site, items: Array, named: Sequence[int], stressed: Sequence[int]) -> Iterator[ItemFacts]:
    """For item codes, or -1. `named` are the columns that the caller weighs, and `stressed` those that they raise."""
    table, words, names = site.table, site.words, site.fitted.schema.columns
    known = items >= 0
    counts, sums = (totals * known[:, None] for totals in site.fitted.method.totals(table, items))
    means, reviews = means_of(counts, sums), table.item_count[items] * known
    lead = np.nan_to_num((means - site.means) / table.span)
    lead *= (counts >= _FEWEST) & (np.abs(lead) >= NOTABLE) & (np.abs(lead) * np.sqrt(counts) >= _NOISE)
    lead[:, [0, *named]] = 0

    def ratings(at: int, column: int) -> dict[str, object]:
        mean, average = site.shown(column, means[at, column]), site.shown(column, site.means[column])
        return {"criterion": names[column], "count": int(counts[at, column]), "mean": mean, "average": average}

    for at, (best, worst, trends) in enumerate(
        zip(lead.argmax(1), lead.argmin(1), trends_of(site, items), strict=True)
    ):
        yield ItemFacts(
            [facts.weight(words, **ratings(at, column)) for column in stressed],  # type: ignore[arg-type]
            facts.strength(words, **ratings(at, best)) if best else None,
            facts.weakness(words, **ratings(at, worst)) if worst else None,
            *trends,
            facts.item_reviews(
                words, reviews=int(reviews[at]), count=int(counts[at, 0]), mean=site.shown(0, means[at, 0])
            ),
            bool(means[at, 0] >= site.liking),
        )


def _lately(site: Site) -> tuple[float, Array, Array] | None:
    """The midnight (UTC) that begins the latest tenth or so of the dated reviews.

    Also each midnight that begins a day with reviews, and what share of those from then on are that recent.
    """
    times = site.table.times()
    times = times[~np.isnan(times)]
    if len(times) < _FEWEST_DATED:
        return None
    since = float(np.quantile(times, 1 - _RECENT_SHARE) // _DAY * _DAY)
    days, reviews = np.unique_counts(times // _DAY * _DAY)
    shares = (reviews[days >= since].sum() / np.cumsum(reviews[::-1])[::-1]).clip(max=1)
    return (since, days, shares) if shares[0] <= _MOST_RECENT_SHARE else None


def trends_of(site: Site, items: Array) -> list[tuple[Fact | None, Fact | None]]:
    """For each item: that it draws twice its usual share of reviews, and that its rating has moved."""
    if (lately := site.derived(_lately)) is None:
        return [(None, None)] * len(items)
    (start, days, shares), rows = lately, site.table.by_item.pick(items)
    since = str(np.datetime64(int(start // _DAY), "D"))
    row, position = rows.entries()
    dated = ~np.isnan(rows.time[position]) & (items[row] >= 0)
    overall, cell = rows.values[position[dated], 0], 2 * row[dated] + (rows.time[position[dated]] >= start)
    reviews, counts, sums = (
        np.bincount(cell, amounts, 2 * len(items)).reshape(-1, 2).T
        for amounts in (None, ~np.isnan(overall), np.nan_to_num(overall))
    )
    # An item is held only against the reviews since its first, or every young one would seem to be gaining.
    first = np.full(len(items), np.inf)
    np.minimum.at(first, row[dated], rows.time[position[dated]])
    share = shares[(np.searchsorted(days, first, "right") - 1).clip(0)]
    expected, means = share * reviews.sum(axis=0), means_of(counts, sums)
    popular = (reviews[1] >= _FEWEST_FOR_TREND) & (reviews[1] >= expected + np.maximum(expected, 2 * np.sqrt(expected)))
    error = _NOISE * np.sqrt((1 / counts.clip(1)).sum(axis=0))
    change = np.abs(means[1] - means[0]) / site.table.span[0]
    moved = (counts.min(axis=0) >= _FEWEST_FOR_TREND) & (change >= np.maximum(NOTABLE, 2 * error))
    means = site.table.scales[0].mirror(means)
    return [
        (
            facts.popular_lately(
                site.words, since=since, recent=recent, dated=before + recent, site_share=share[at].item()
            )
            if popular[at]
            else None,
            facts.rating_trend(
                site.words,
                since=since,
                recent=int(counts[1, at]),
                mean=float(means[1, at]),
                earlier=int(counts[0, at]),
                mean_before=float(means[0, at]),
            )
            if moved[at]
            else None,
        )
        for at, (before, recent) in enumerate(reviews.T.tolist())
    ]
