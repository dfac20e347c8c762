"""Items' mean ratings, allowing for how leniently their reviewers rate other items.

The model is rating = mean + item's bias + user's bias + noise, with the users' biases random. An item's own bias is not
drawn toward the mean, so that its interval holds for that item and not only on average over items.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from multicrit.compute import Array
from multicrit.data.table import Table, lengthen
from multicrit.explaining.importance import LEVEL
from multicrit.explaining.site import Site
from multicrit.predictors.biases import Biases

_PRIOR_RATINGS = 4  # that the site's noise counts for in an item's own
_SAMPLED_ITEMS = 2000


class Adjusted(NamedTuple):
    """Each (items, columns): the count of ratings, their adjusted mean, and half the width of its interval."""

    counts: Array
    mean: Array
    margin: Array


class _Totals(NamedTuple):
    """Sums over each item's ratings, each (items, columns). Variances are in units of one rating's noise."""

    counts: Array
    precision: Array
    mean: Array  # of the ratings, each less its user's shrunken leniency
    squares: Array  # about that mean
    shrinkage: Array  # the mean share of a leniency that was left in
    evidence: Array  # the precision of the reviewers' mean leniency
    leniency: Array  # that mean, times its precision


def _totals(table: Table, items: Array, levels: Array, damping: Array) -> _Totals:
    """`levels` (items, columns) are what an average user gives each item."""
    row, position = table.by_item.pick(items).entries()
    users, user = np.unique(table.by_item.other[position], return_inverse=True)
    whose, theirs = table.by_user.pick(users).entries()
    lenient = table.by_user.values[theirs] - levels[table.by_user.other[theirs]]
    ratings = table.by_item.values[position].astype(float)
    rated = ~np.isnan(ratings)

    def by(group: Array, amounts: Array, length: int = len(items)) -> Array:
        return np.column_stack([np.bincount(group, column, length) for column in np.nan_to_num(amounts).T])

    # A reviewer's leniency comes from their other reviews alone.
    others = (by(whose, ~np.isnan(lenient), len(users))[user] - 1) * rated
    excess = by(whose, lenient, len(users))[user] - (ratings - levels[items[row]])
    trust = rated / (others + damping)
    weight, adjusted = rated / (1 + trust), ratings - excess * trust
    precision = by(row, weight).clip(1e-12)
    mean = by(row, weight * adjusted) / precision
    return _Totals(
        by(row, rated),
        precision,
        mean,
        by(row, weight * (adjusted - mean[row]) ** 2),
        by(row, weight * damping * trust) / precision,
        by(row, others * damping * trust),
        by(row, excess * damping * trust),
    )


class _Variances(NamedTuple):
    """What is learnt from the whole site."""

    mean: Array
    item_biases: Array
    damping: Array
    noise: Array
    crowds: Array  # how far the mean leniency of an item's reviewers differs between items


def _variances(site: Site) -> _Variances:
    table, biases = site.table, Biases()
    biases.fit(table, 0)
    items = np.flatnonzero(table.item_count)
    sample = items[:: len(items) // _SAMPLED_ITEMS + 1]
    totals = _totals(table, sample, biases.mean_ + biases.item_, biases.user_damping_)
    noise = (totals.squares.sum(axis=0) + (table.span / 4) ** 2) / ((totals.counts - 1).clip(0).sum(axis=0) + 1)
    # By moments (DerSimonian and Laird, 1986): leniency² / evidence has the mean 1 + evidence × crowds.
    surplus = (totals.leniency**2 / noise / totals.evidence.clip(1e-12) - (totals.evidence > 0)).sum(axis=0)
    crowds = surplus.clip(0) / totals.evidence.sum(axis=0).clip(1)
    return _Variances(biases.mean_, biases.item_, biases.user_damping_, noise, crowds)


def adjusted_ratings(site: Site, items: Array) -> Adjusted:
    """Shrinking each reviewer's leniency would leave part of a harsh crowd's in, so it shrinks toward the crowd's."""
    learnt = site.derived(_variances)
    levels = learnt.mean + lengthen(learnt.item_biases, site.table.n_items)
    totals = _totals(site.table, items, levels, learnt.damping)
    doubt = learnt.crowds / (1 + learnt.crowds * totals.evidence)
    mean = totals.mean - totals.shrinkage * doubt * totals.leniency
    freedom = (totals.counts - 1).clip(0) + _PRIOR_RATINGS
    noise = (totals.squares + _PRIOR_RATINGS * learnt.noise) / freedom
    error = np.sqrt(noise / totals.precision + learnt.noise * totals.shrinkage**2 * doubt)
    return Adjusted(totals.counts, mean, stdtrit(freedom, (1 + LEVEL) / 2) * error)
