"""What a model holds, apart from what it has learnt: gathering it for a fit, and carrying it over to a new export.

Holdings are a `Fitted` whose method learns nothing, so the rule of times applies to them as to any model.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from multicrit.compute import Array
from multicrit.data.catalogue import Catalogue
from multicrit.data.ids import Ids
from multicrit.data.item_features import ItemEncoder
from multicrit.data.ratings import Ratings, Reviews, Schema
from multicrit.data.repeats import pair_keys
from multicrit.data.table import Table
from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted
from multicrit.models.item_writes import apply_fields
from multicrit.models.items import first_catalogue, with_summaries_marked
from multicrit.models.ledger import Ledger
from multicrit.models.method import Method
from multicrit.models.updates import apply_reviews, apply_tombstones

type Ends = dict[str, list[float]]


def gather(ratings: Ratings, items: Any = None) -> Fitted:
    """The holdings of an export: its reviews, and whatever `fit` takes as `items`."""
    item_ids = Ids(ratings.items.labels, ratings.items.kind)
    return _hold(ratings, item_ids, first_catalogue(item_ids, ratings, items))


def _hold(ratings: Ratings, items: Ids, catalogue: Catalogue) -> Fitted:
    """`items` begin with those of the ratings, and the catalogue has a row for each."""
    users = Ids(ratings.users.labels, ratings.users.kind)
    encoder = ItemEncoder.of(catalogue.frame, catalogue.attributes)
    shape = len(users), len(items)
    table = Table.of(ratings.user, ratings.item, ratings.values, shape, ratings.schema.scales, ratings.time)
    table.features = encoder.encode(catalogue.frame)
    return Fitted(ratings.schema, users, items, table, Method(), ratings.library, catalogue, encoder)


def held_ratings(fitted: Fitted) -> Ratings:
    """A copy of every review, under the model's own codes."""
    if not fitted.table.holds_reviews:
        raise MulticritError("This model was fitted on a cluster and holds no reviews. Take them from its source.")
    users, items = (Ids(ids.labels, ids.kind) for ids in (fitted.users, fitted.items))
    time = fitted.table.times()
    dated = None if np.isnan(time).all() else time
    return Ratings(fitted.schema, users, items, *fitted.table.reviews(), dated, fitted.library)


def copy_holdings(fitted: Fitted) -> Callable[[], Fitted]:
    """Copy what a model holds now. The function returned does the slower rest, whatever happens to the model meanwhile.

    Its codes are those that a file of the same reviews would get, whatever order the model saw the ids in.
    """
    old, catalogue, saved = held_ratings(fitted), fitted.catalogue, fitted.ledger.to_arrays()

    def assemble() -> Fitted:
        ledger = Ledger.from_arrays(saved)
        users, reviewed = _in_text_order(old.users, old.user), _in_text_order(old.items, old.item)
        listed = np.r_[np.flatnonzero(catalogue.entered), old.items.codes(list(ledger.items))]
        items = np.r_[reviewed, _in_text_order(old.items, np.setdiff1d(listed, np.r_[reviewed, -1]))]
        (user_ids, user), (item_ids, item) = _recode(old.users, users, old.user), _recode(old.items, items, old.item)
        ledger.written = set(pair_keys(user, item)[np.isin(pair_keys(old.user, old.item), saved["written"])].tolist())
        kept = replace(catalogue, frame=catalogue.frame[items], entered=catalogue.entered[items])
        ratings = replace(old, users=user_ids, items=item_ids, user=user, item=item)
        holdings = _hold(ratings, item_ids, with_summaries_marked(kept, ratings))
        holdings.ledger = ledger
        return holdings

    return assemble


def _in_text_order(ids: Ids, codes: Array) -> Array:
    used = np.flatnonzero(np.bincount(codes))
    return used[np.argsort(ids.text_order()[used])]


def _recode(ids: Ids, kept: Array, codes: Array) -> tuple[Ids, Array]:
    new = np.zeros(len(ids), np.int32)
    new[kept] = np.arange(len(kept))
    return Ids(ids.labels[kept], ids.kind), new[codes]


def carry_over(earlier: Fitted, holdings: Fitted) -> None:
    """Apply to a new export's holdings all that was written to an earlier model."""
    ledger, columns = earlier.ledger, holdings.schema.columns
    tombstones, fields = list(ledger.tombstones()), list(ledger.item_fields())
    before, now = rating_ends(earlier.schema), rating_ends(holdings.schema)
    if misreads(now, before) if ledger.written else (tombstones or fields) and before.keys() - now.keys():
        raise MulticritError(
            f"The model has been updated, and rates {ends_in_words(before)}, but the new reviews rate "
            f"{ends_in_words(now)}. Match it with --criteria and --scale, or start clean with --fresh (in Python, fit)."
        )
    apply_tombstones(holdings, tombstones)
    if ledger.written:
        held = held_ratings(earlier)
        written = held.take(np.isin(pair_keys(held.user, held.item), np.fromiter(ledger.written, np.int64)))
        values = np.full((len(written), len(columns)), np.nan, np.float32)
        values[:, [columns.index(name) for name in earlier.schema.columns]] = written.values
        users, items = written.users.labels[written.user], written.items.labels[written.item]
        apply_reviews(holdings, Reviews(users, items, values, written.time))
    apply_fields(holdings, fields)


def rating_ends(schema: Schema) -> Ends:
    """Each column's worst and best rating, to the digits that a message shows: what written numbers mean."""
    ends = ([float(f"{scale.mirror(end):g}") for end in (scale.low, scale.high)] for scale in schema.scales)
    return dict(zip(schema.columns, ends, strict=True))


def misreads(own: Ends, written: Ends) -> bool:
    """A criterion may be added, since earlier reviews then just leave it blank."""
    return any(own.get(name) != ends for name, ends in written.items())


def ends_in_words(ends: Ends) -> str:
    return ", ".join(f"{name} ({worst:g} to {best:g})" for name, (worst, best) in ends.items())
