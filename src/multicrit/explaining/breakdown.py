"""From the site's average to one predicted rating, in a few steps."""

import numpy as np

from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles
from multicrit.explaining.site import Site

TERMS = {
    "item": "the item's ratings",
    "item_context": "what else is known of the item",
    "newcomer": "how first-time reviewers rate in general",
    "user": "how this user rates in general",
    "taste": "this user's taste for this item",
}
_DAMPING = 5
_PANEL, _SAMPLE = 20, 100


def breakdown(
    site: Site, pair: Pairs, overall: float, item_totals: Array, user_lead: float | None
) -> tuple[float, Array]:
    """The average and the `TERMS` that lead from it to `overall`, in the models' numbers.

    `item_totals` are the count and the sum of the item's overall ratings, and `user_lead` is the user's mean less the
    site's, where that is known.

    1. The item's mean less the site's, as if it also had five average ratings.
    2. From there to what the model expects of a visitor with no reviews, less what it adds for them to any item.
    3. For such a visitor, that addition.
    4. For anyone else, that plus how much more it expects of them than of the visitor, over the most reviewed items
       that they have not reviewed; kept between 0 and `user_lead`, which is all that their own ratings bear out.
    5. From there to what it expects of this user.
    """
    table, method = site.table, site.fitted.method
    code, rows, _ = pair.profiles
    known = rows.stop[0] > rows.start[0] or (code[0] >= 0 and table.user_count[code[0]] > 0)
    visitor, user, offset = overall, 0.0, site.derived(_newcomer_offset)
    if known:
        # Nobody has a taste for an item of which nothing is known.
        blank = pair.item[0] < 0 or not (table.item_count[pair.item[0]] or table.features.value[pair.item[0]].any())
        items = np.r_[pair.item, pair.item if blank else _panel(site, pair.profiles)].astype(np.int32)
        theirs, visitors = (
            method.estimate(table, Pairs(profiles, np.zeros_like(items), items)).values[:, 0]
            for profiles in (pair.profiles, table.profiles(np.array([-1], np.int32)))
        )
        visitor, user = visitors[0], offset + (theirs - visitors)[1:].sum() / max(len(items) - 1, 1)
        if user_lead is not None:
            user = np.clip(user, min(user_lead, 0), max(user_lead, 0))
    average, item = _average(site), _item_term(site, *item_totals)
    newcomer, taste = (0.0, overall - visitor + offset - user) if known else (offset, 0.0)
    return average, np.array([item, visitor - offset - average - item, newcomer, user, taste])


def _average(site: Site) -> float:
    return float(np.nan_to_num(site.means[0], nan=(site.table.low[0] + site.table.high[0]) / 2))


def _item_term(site: Site, counts: Array, sums: Array) -> Array:
    return (sums - counts * _average(site)) / (counts + _DAMPING)


def _newcomer_offset(site: Site) -> float:
    """What the model adds to items' own ratings for a visitor, over the items of evenly spaced reviews."""
    table, method = site.table, site.fitted.method
    order = np.argsort(site.fitted.items.text_order())
    reviews = np.cumsum(table.item_count[order])
    if not reviews.any():
        return 0.0
    items = order[np.searchsorted(reviews, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * reviews[-1])].astype(np.int32)
    expected = method.estimate(table, table.pairs(np.full(_SAMPLE, -1), items)).values[:, 0]
    counts, sums = method.totals(table, items)
    return float((expected - _average(site) - _item_term(site, counts[:, 0], sums[:, 0])).mean())


def _panel(site: Site, profile: Profiles) -> Array:
    counts = site.table.item_count.copy()
    counts[site.table.reviewed(profile)[1]] = 0
    most = top_k(counts, site.fitted.items.text_order(), _PANEL)
    return most[counts[most] > 0]
