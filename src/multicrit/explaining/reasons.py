"""The reasons for some pairs, in the order in which they matter to a customer."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from multicrit.compute import Array
from multicrit.data.catalogue import Catalogue
from multicrit.data.table import Pairs
from multicrit.explaining import facts, user_facts
from multicrit.explaining.facts import Fact
from multicrit.explaining.item_facts import NOTABLE, item_facts
from multicrit.explaining.site import Site
from multicrit.ranking.base import Request
from multicrit.ranking.conditions import Where, check_conditions, meeting

_SENTENCES = 3


class Options(NamedTuple):
    """What the caller asked of some lists."""

    request: Request
    weighted: Collection[str]  # the criteria that their weights name
    filtered: Sequence[tuple[str, ...]]  # for each profile, the attributes that its `where` names
    matching: Array | None = None  # bool (items,): which meet the `where`; None if all that are asked about do

    @classmethod
    def for_any_item(
        cls, catalogue: Catalogue, request: Request, weighted: Collection[str] | None, where: Where | None
    ) -> Options:
        """For one user, and an item that need not meet the `where`."""
        conditions = check_conditions(catalogue, where)
        matching = meeting(catalogue, conditions, np.ones(len(catalogue), bool))
        return cls(request, weighted or (), [tuple(one.attribute for one in conditions)], matching)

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


def reasons(site: Site, pairs: Pairs, predicted: Mapping[str, Array], options: Options) -> Iterator[Reasons]:
    """For each pair, given its ratings in the user's numbers. An item that may disappoint gets no praise."""
    table, words, schema = site.table, site.words, site.fitted.schema
    items, item_of = np.unique(pairs.item, return_inverse=True)
    of_items = list(item_facts(site, items, *options.columns(schema.criteria)))

    past = user_facts.Past.of(site, pairs)
    seen = user_facts.seen(site, pairs, past)
    wanted = np.setdiff1d(np.flatnonzero(pairs.item >= 0), list(seen)).astype(int)
    liked = user_facts.liked_items(site, pairs, past, wanted)
    shared = user_facts.attributes(site, pairs, past, wanted, options.filtered)

    overall = predicted["overall"]
    modest = np.fmin(site.means[0] - NOTABLE * table.span[0], past.means(len(pairs.profiles.code))[pairs.who])
    # An expected rating that rounds to a like is no cause for a warning.
    expected, step = table.scales[0].mirror(overall), table.scales[0].step or 2 * NOTABLE * table.span[0]
    poor = expected < np.minimum(modest, site.liking - step / 2)
    average = site.shown(0, site.means[0])
    requested = zip(_minimums(site, predicted, options), _filters(site, pairs, options), strict=True)
    for at, (item, asked) in enumerate(zip(item_of.tolist(), requested, strict=True)):
        own = of_items[item]
        met, missed = ([fact for fact in asked if fact and fact.values["met"] == side] for side in (True, False))
        better = own.trend and words.is_better(own.trend.values["mean"], own.trend.values["mean_before"])
        # The mean of all its ratings would flatter an item that has slipped.
        record = own.trend if own.trend and not better else own.reviews
        praise = [shared.get(at), own.strength, own.popular, own.trend if better else None]
        if at in shared and at in liked and shared[at].values["item"] == liked[at].values["item"]:
            praise.append(praise.pop(0))  # it would name the same item again
        rest = None if record is own.reviews else own.reviews
        if poor[at] and average is not None:
            warning = facts.poor_match(words, expected=float(overall[at]), average=average)
            leading = [seen.get(at) or warning, *missed, *own.stressed[:1], own.weakness, record]
            others = [warning if at in seen else None, *met, liked.get(at), *praise, rest]
        else:
            leading = [seen.get(at), *missed, *own.stressed[:1], liked.get(at), *met, *praise, record]
            others = [own.weakness, rest]
            if expected[at] >= site.liking and at not in seen and not own.is_liked:
                leading.append(facts.good_match(words, expected=float(overall[at])))
        yield Reasons(list(filter(None, leading)), [*own.stressed[1:], *filter(None, others)])


def customer_column(site: Site, pairs: Pairs, predicted: Mapping[str, Array], options: Options) -> Array:
    """The customer's sentences for each row of some lists."""
    return np.array([" ".join(one.customer) for one in reasons(site, pairs, predicted, options)], object)


def _filters(site: Site, pairs: Pairs, options: Options) -> Iterator[Fact | None]:
    @cache
    def fact(item: int, names: tuple[str, ...]) -> Fact:
        row = site.fitted.catalogue.frame.row(item, named=True)
        met = options.matching is None or bool(options.matching[item])
        return facts.where(site.words, attributes={name: row[name] for name in names}, met=met)

    for who, item in zip(pairs.who.tolist(), pairs.item.tolist(), strict=True):
        yield fact(item, options.filtered[who]) if options.filtered[who] and item >= 0 else None


def _minimums(site: Site, predicted: Mapping[str, Array], options: Options) -> Iterator[Fact | None]:
    """For each row: the minimums that it misses, or else all of them."""
    floors, schema = options.request.minimum, site.fitted.schema
    limited = [] if floors is None else [(at, floors[at]) for at in np.flatnonzero(np.isfinite(floors))]
    limits = {schema.columns[at]: float(schema.scales[at].mirror(floor)) for at, floor in limited}
    for at in range(len(predicted["overall"])):
        row = {name: float(predicted[name][at]) for name in limits}
        missed = [name for name, limit in limits.items() if site.words.is_better(limit, row[name], name)]
        told = {name: limits[name] for name in missed or limits}
        expected = {name: row[name] for name in told}
        yield facts.minimum(site.words, limits=told, expected=expected, met=not missed) if told else None
