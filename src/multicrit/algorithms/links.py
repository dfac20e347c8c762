"""For each item, the few items whose reviewers most often go on to review it.

    together(i, j) = Σ user_weight[v] over the users v who reviewed both, and mass(i) = together(i, i)

An item's sources are the LINKS items j with the most together(i, j) / √(mass(j) + 3). Their pulls are the non-negative
ridge regression of "reviewed i" on "reviewed j", so that sources which say the same thing share one pull. This is a
sparse stand-in for EASE, whose dense inverse grows as items².
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from multicrit.algorithms.tally import Tally, add, as_int, clear, keep_largest, kept_tally
from multicrit.algorithms.votes import Graph
from multicrit.compute import Array, in_parallel, kernel

LINKS = 32
MASS_DAMPING = 3.0
RIDGE = 12.0  # times √(mass + MASS_DAMPING) of the source
_SWEEPS = 8
_ITEMS_A_BLOCK = 512


class Links(NamedTuple):
    """An unused place has the source 0, and 0 together and pull."""

    mass: Array  # float32 (items,)
    source: Array  # uint32 (items, LINKS)
    together: Array  # float32 (items, LINKS)
    pull: Array  # float32 (items, LINKS)


def no_links(n_items: int) -> Links:
    places = (np.zeros((n_items, LINKS), dtype) for dtype in (np.uint32, np.float32, np.float32))
    return Links(np.zeros(n_items, np.float32), *places)


def relink(graph: Graph, unit: float, items: Array, links: Links) -> None:
    """Write these items' rows anew, from the reviews. User weights are counted in multiples of `unit`."""

    def run(step: Callable[..., None], first: int, last: int) -> None:
        step(graph, unit, items[first:last], links, kept_tally("items", len(links.mass)))

    for step in (_weigh, _find_sources, _regress):  # each reads what the one before wrote for other items
        in_parallel(partial(run, step), len(items), _ITEMS_A_BLOCK)


@kernel
def _weigh(graph: Graph, unit: float, items: Array, links: Links, _: Tally) -> None:
    for item in items:
        mass = 0.0
        for position in range(graph.by_item.start[item], graph.by_item.stop[item]):
            mass += graph.user_weight[graph.by_item.other[position]]
        links.mass[item] = mass / unit


@kernel(fastmath=True)
def _find_sources(graph: Graph, unit: float, items: Array, links: Links, tally: Tally) -> None:
    by_user, by_item, (totals, codes, keys) = graph.by_user, graph.by_item, tally
    for item in items:
        count = as_int(0)
        for position in range(by_item.start[item], by_item.stop[item]):
            rater = by_item.other[position]
            weight = np.float32(graph.user_weight[rater] / unit)
            if weight > 0:
                count = add(tally, count, by_user.other[by_user.start[rater] : by_user.stop[rater]], weight)
        totals[item] = 0
        for at in range(count):
            keys[at] = totals[codes[at]] / np.sqrt(links.mass[codes[at]] + np.float32(MASS_DAMPING))
        kept = keep_largest(tally, count, as_int(LINKS))
        for at in range(LINKS):
            links.source[item, at] = codes[at] if at < kept else 0
            links.together[item, at] = totals[codes[at]] if at < kept else 0
        clear(tally, count)


@kernel(fastmath=True)
def _regress(graph: Graph, unit: float, items: Array, links: Links, tally: Tally) -> None:
    """Coordinate descent. Two sources that are not linked either way count as never reviewed together."""
    (mass, source, together, pull), place_of = links, tally.totals
    gram, residual = np.zeros((LINKS + 1, LINKS + 1), np.float32), np.zeros(LINKS + 1, np.float32)
    for item in items:
        used = 0
        for at in range(LINKS):
            pull[item, at], residual[at + 1] = 0, together[item, at]
            if together[item, at] > 0:
                used = place_of[source[item, at]] = at + 1  # place 0 takes all that is not a source
            for other in range(LINKS + 1):
                gram[at + 1, other] = 0
        for at in range(used):
            code = source[item, at]
            for link in range(LINKS):
                other = int(place_of[source[code, link]])
                gram[at + 1, other] = gram[other, at + 1] = max(gram[at + 1, other], together[code, link])
            gram[at + 1, at + 1] = mass[code] + RIDGE * np.sqrt(mass[code] + MASS_DAMPING)
        for _ in range(_SWEEPS):
            for at in range(used):
                move = max(residual[at + 1] / gram[at + 1, at + 1], -pull[item, at])
                pull[item, at] += move
                for other in range(LINKS + 1):
                    residual[other] -= move * gram[at + 1, other]
        for at in range(used):
            place_of[source[item, at]] = 0
