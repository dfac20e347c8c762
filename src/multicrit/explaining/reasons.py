"""The reasons for some pairs, in the order in which they matter to a customer."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.table import Pairs
from multicrit.explaining import facts, user_facts
from multicrit.explaining.facts import Fact
from multicrit.explaining.item_facts import NOTABLE, item_facts
from multicrit.explaining.site import Site
from multicrit.ranking.base import Request

_SENTENCES = 3


class Options(NamedTuple):
    """What the caller asked of a list."""

    request: Request
    weighted: Collection[str] = ()  # the criteria that their weights name
    filtered: Sequence[str] = ()  # the attributes that their `where` names
    matching: Array | None = None  # bool (items,): which match it; None if all that are asked about do

    def columns(self, criteria: Sequence[str]) -> tuple[list[int], list[int]]:
        """The columns that the weights name, and those of them that they raise, the most first."""
        tilt, wanted = self.request.tilt, {str(name).casefold() for name in self.weighted}
        if tilt is None:
            return [], []
        named = [at for at in np.argsort(-tilt, kind="stable").tolist() if criteria[at].casefold() in wanted]
        return [at + 1 for at in named], [at + 1 for at in named if tilt[at] > 0]


class Reasons(NamedTuple):
    """`others` are as true, and are no reason to give this customer."""

    leading: list[Fact]
    others: list[Fact]

    @property
    def customer(self) -> list[str]:
        return [fact.customer for fact in self.leading if fact.customer][:_SENTENCES]


def reasons(site: Site, pairs: Pairs, predicted: pl.DataFrame, options: Options) -> Iterator[Reasons]:
    """For each pair, given its row of results. An item that is expected to disappoint gets no praise."""
    table, words, schema = site.table, site.words, site.fitted.schema
    items, item_of = np.unique(pairs.item, return_inverse=True)
    of_items = list(item_facts(site, items, *options.columns(schema.criteria)))
    filters = _filters(site, items, options)

    past = user_facts.Past.of(site, pairs)
    seen = user_facts.seen(site, pairs, past)
    wanted = np.setdiff1d(np.flatnonzero(pairs.item >= 0), list(seen)).astype(int)
    liked = user_facts.liked_items(site, pairs, past, wanted)
    shared = user_facts.attributes(site, pairs, past, wanted, options.filtered)

    overall = predicted["overall"].to_numpy()
    poor = table.scales[0].mirror(overall) < np.minimum(site.means[0] - NOTABLE * table.span[0], site.liking)
    for at, (item, minimum) in enumerate(zip(item_of.tolist(), _minimums(site, predicted, options), strict=True)):
        own, asked = of_items[item], [minimum, filters[item]]
        met, missed = ([fact for fact in asked if fact and fact.values["met"] == side] for side in (True, False))
        better = own.trend and words.is_better(own.trend.values["mean"], own.trend.values["mean_before"])
        praise = [shared.get(at), own.strength, own.popular, own.trend if better else None]
        blame = [own.weakness, None if better else own.trend]
        if poor[at]:
            warning = facts.poor_match(words, expected=float(overall[at]), average=site.shown(0, site.means[0]) or 0)
            leading = [seen.get(at) or warning, *missed, *own.stressed[:1], *blame, own.reviews]
            others = [warning if at in seen else None, *met, liked.get(at), *praise]
        else:
            leading = [seen.get(at), *missed, *own.stressed[:1], liked.get(at), *met, *praise, own.reviews]
            others = blame
        yield Reasons(list(filter(None, leading)), [*own.stressed[1:], *filter(None, others)])


def customer_column(site: Site, pairs: Pairs, predicted: pl.DataFrame, options: Options) -> pl.Series:
    """The customer's sentences for each row of some lists."""
    return pl.Series("reasons", [" ".join(one.customer) for one in reasons(site, pairs, predicted, options)], pl.String)


def _filters(site: Site, items: Array, options: Options) -> list[Fact | None]:
    if not options.filtered:
        return [None] * len(items)
    met = np.ones(len(items), bool) if options.matching is None else options.matching[items]
    rows = site.fitted.catalogue.frame[items, list(options.filtered)].iter_rows(named=True)
    return [
        facts.where(site.words, attributes=row, met=matches) if item >= 0 else None
        for item, row, matches in zip(items, rows, met.tolist(), strict=True)
    ]


def _minimums(site: Site, predicted: pl.DataFrame, options: Options) -> Iterator[Fact | None]:
    """For each row: the minimums that it misses, or else all of them."""
    floors, schema = options.request.minimum, site.fitted.schema
    limited = [] if floors is None else [(at, floors[at]) for at in np.flatnonzero(np.isfinite(floors))]
    limits = {schema.columns[at]: float(schema.scales[at].mirror(floor)) for at, floor in limited}
    for row in predicted.select(*limits or ["overall"]).iter_rows(named=True):
        missed = [name for name, limit in limits.items() if site.words.is_better(limit, row[name], name)]
        told = {name: limits[name] for name in missed or limits}
        expected = {name: row[name] for name in told}
        yield facts.minimum(site.words, limits=told, expected=expected, met=not missed) if told else None
