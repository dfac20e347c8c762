"""From the site's average to one predicted rating, in four steps."""

import numpy as np

from multicrit.algorithms.top_k import top_k
from multicrit.compute import Array
from multicrit.data.table import Pairs, Profiles
from multicrit.explaining.site import Site

TERMS = {
    "item": "the item's ratings",
    "item_context": "what else is known of the item",
    "user": "how this user rates in general",
    "taste": "this user's taste for this item",
}
_DAMPING = 5
_PANEL = 20


def breakdown(
    site: Site, pair: Pairs, overall: float, item_totals: Array, user_lead: float | None
) -> tuple[float, Array]:
    """The average and the `TERMS` that lead from it to `overall`, in the models' numbers.

    `item_totals` are the count and the sum of the item's overall ratings, and `user_lead` is the user's mean less the
    site's, where that is known.

    1. The item's mean less the site's, as if it also had five average ratings.
    2. From there to what the model expects of a visitor with no reviews.
    3. How much more it expects of this user than of that visitor, over the most reviewed items that they have not
       reviewed; kept between 0 and `user_lead`, which is all that their own ratings bear out.
    4. From there to what it expects of this user.
    """
    table, method = site.table, site.fitted.method
    code, rows, _ = pair.profiles
    known = rows.stop[0] > rows.start[0] or (code[0] >= 0 and table.user_count[code[0]] > 0)
    visitor, user = overall, 0.0
    if known:
        # Nobody has a taste for an item of which nothing is known.
        blank = pair.item[0] < 0 or not (table.item_count[pair.item[0]] or table.features.value[pair.item[0]].any())
        items = np.r_[pair.item, pair.item if blank else _panel(site, pair.profiles)].astype(np.int32)
        theirs, visitors = (
            method.estimate(table, Pairs(profiles, np.zeros_like(items), items)).values[:, 0]
            for profiles in (pair.profiles, table.profiles(np.array([-1], np.int32)))
        )
        visitor, user = visitors[0], (theirs - visitors)[1:].sum() / max(len(items) - 1, 1)
        if user_lead is not None:
            user = np.clip(user, min(user_lead, 0), max(user_lead, 0))
    average = float(np.nan_to_num(site.means[0], nan=(table.low[0] + table.high[0]) / 2))
    item = (item_totals[1] - item_totals[0] * average) / (item_totals[0] + _DAMPING)
    return average, np.array([item, visitor - average - item, user, overall - visitor - user])


def _panel(site: Site, profile: Profiles) -> Array:
    counts = site.table.item_count.copy()
    counts[site.table.reviewed(profile)[1]] = 0
    most = top_k(counts, site.fitted.items.text_order(), _PANEL)
    return most[counts[most] > 0]
