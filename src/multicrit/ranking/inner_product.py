"""Retrieval for lists by rating: the largest inner products with the rating model's factors."""

import numpy as np

from multicrit.algorithms.accumulator import accumulator, keep_largest
from multicrit.compute import Array, kernel
from multicrit.data.table import Pairs, Profiles, Table
from multicrit.ranking.base import Request

_CELLS_A_BLOCK = 1 << 20


def largest_products(
    table: Table, profiles: Profiles, users: Array, items: Array, request: Request, size: int
) -> Pairs:
    """Each profile's `size` allowed items with the highest `users[profile] · items[item]`."""
    found, (_, codes, _) = np.full((len(users), size), -1, np.int32), accumulator("items", table.n_items)
    candidates = request.candidates
    items = items if len(candidates) == len(items) else items.take(candidates, axis=0)
    step = _CELLS_A_BLOCK // max(len(candidates), 1) + 1
    for first in range(0, len(users) if len(candidates) else 0, step):
        block = slice(first, first + step)
        products = users[block] @ items.T
        products -= products.min(axis=1, keepdims=True) - 1
        if not request.include_seen:
            who, seen = table.reviewed(profiles.pick(block))
            barred = request.allowed[seen]
            products[who[barred], np.searchsorted(candidates, seen[barred])] = 0
        _take_largest(products, candidates, codes, found[block])
    who, place = np.nonzero(found >= 0)
    return Pairs(profiles, who.astype(np.int32), found[who, place])


@kernel
def _take_largest(products: Array, candidates: Array, codes: Array, found: Array) -> None:
    for user in range(len(found)):
        for at in range(len(candidates)):
            codes[at] = candidates[at]
        for at in range(keep_largest(codes, products[user], len(candidates), found.shape[1])):
            found[user, at] = codes[at]
