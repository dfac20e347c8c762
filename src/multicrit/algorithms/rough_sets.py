"""Rough sets (Pawlak, 1982) on an information system, which has a row for each object and a column for each attribute.

Objects and attributes are named by position. NaN is a blank, which discerns nothing (the tolerance relation).
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from multicrit.algorithms.discernibility import minimal_clauses
from multicrit.compute import Array
from multicrit.data.ratings import MAX_CRITERIA
from multicrit.errors import MulticritError

Attributes = frozenset[int]

MAX_MATRIX_OBJECTS = 3000
_EXACT_WORK = 2_000_000_000
_REDUCT_WORK = 2_000_000


def _system(table: ArrayLike, attributes: Iterable[int] | None = None) -> Array:
    values = np.asarray(table, float)
    if values.ndim != 2 or values.shape[1] > MAX_CRITERIA:
        raise MulticritError(f"An information system has rows of at most {MAX_CRITERIA} attributes each.")
    return values if attributes is None else values[:, sorted(attributes)]


def _distinct(values: Array) -> tuple[Array, Array]:
    """The first object with each distinct row, and which of those rows each object has."""
    ranks = np.unique(values, return_inverse=True)[1].reshape(values.shape)  # as a rank, NaN equals NaN
    _, first, row = np.unique(np.c_[ranks, np.zeros(len(ranks))], axis=0, return_index=True, return_inverse=True)
    return first, row.ravel()


def _classes(values: Array) -> Iterable[tuple[Array, Array]]:
    """For each distinct row: the objects that have it, and those that cannot be told from it."""
    first, row = _distinct(values)
    groups = np.split(np.argsort(row, kind="stable"), np.cumsum(np.bincount(row))[:-1])
    has_blanks = np.isnan(values).any()
    for at in np.argsort(first):
        own = groups[at]
        yield own, np.flatnonzero(~(np.abs(values - values[own[0]]) > 0).any(axis=1)) if has_blanks else own


def indiscernibility_classes(table: ArrayLike, attributes: Iterable[int] | None = None) -> list[frozenset[int]]:
    """The sets of objects that these attributes (default: all) cannot tell apart. With blanks, they may overlap."""
    return list(dict.fromkeys(frozenset(alike.tolist()) for _, alike in _classes(_system(table, attributes))))


def lower_approximation(
    table: ArrayLike, objects: Iterable[int], attributes: Iterable[int] | None = None
) -> frozenset[int]:
    """The objects that surely belong to a set: their whole class lies in it."""
    inside = set(objects)
    classes = _classes(_system(table, attributes))
    return frozenset(one for own, alike in classes if inside.issuperset(alike.tolist()) for one in own.tolist())


def upper_approximation(
    table: ArrayLike, objects: Iterable[int], attributes: Iterable[int] | None = None
) -> frozenset[int]:
    """The objects that may belong to a set: their class meets it."""
    everyone = frozenset(range(len(_system(table))))
    return everyone - lower_approximation(table, everyone.difference(objects), attributes)


def dependency(table: ArrayLike, decision: ArrayLike, attributes: Iterable[int] | None = None) -> float:
    """The share of objects whose class agrees on the decision: γ = |positive region| / |objects|."""
    values, decisions = _system(table, attributes), np.asarray(decision)
    if decisions.shape != (len(values),) or not len(values):
        raise MulticritError("Dependency needs at least one object, and one decision for each.")
    agreeing = (len(own) for own, alike in _classes(values) if (decisions[alike] == decisions[own[0]]).all())
    return sum(agreeing) / len(values)


def discernibility_matrix(table: ArrayLike) -> list[list[Attributes]]:
    """Entry [a][b] is the attributes on which objects a and b differ. For study: nothing else here builds it."""
    values = _system(table)
    if len(values) > MAX_MATRIX_OBJECTS:
        raise MulticritError(f"The matrix is limited to {MAX_MATRIX_OBJECTS:,} objects; absorbed_function is not.")
    masks = [((np.abs(values - row) > 0) @ (1 << np.arange(values.shape[1]))).tolist() for row in values]
    sets = {mask: _attributes(mask) for mask in set().union(*masks)}
    return [[sets[mask] for mask in row] for row in masks]


def absorbed_function(table: ArrayLike) -> list[Attributes]:
    """The discernibility function after absorption: the matrix's entries that contain no other. Shortest first."""
    clauses, exact = minimal_clauses(_system(table), _EXACT_WORK)
    if not exact:
        raise MulticritError("This table has too many distinct rows and attributes for an exact search. Use a sample.")
    return _in_order(clauses.tolist())


def core(table: ArrayLike) -> Attributes:
    """The attributes that are in every reduct: each is the only difference between some two objects."""
    return frozenset().union(*(clause for clause in absorbed_function(table) if len(clause) == 1))


def reducts(table: ArrayLike) -> list[Attributes]:
    """Every minimal set of attributes that tells apart the same objects as all of them do. Shortest first."""
    found, complete = find_reducts([sum(1 << one for one in clause) for clause in absorbed_function(table)])
    if not complete:
        raise MulticritError("This table has too many reducts to list them all. Use fewer attributes.")
    return found


def find_reducts(clauses: list[int], work: int = _REDUCT_WORK) -> tuple[list[Attributes], bool]:
    """Minimal hitting sets of clauses given as bit masks, and whether all were found within `work` clause tests.

    Branches on the attributes of a shortest unmet clause. A branch dies once a chosen attribute is no longer the only
    one chosen in any clause, since the set could then never be minimal.
    """
    found: list[int] = []
    stack = [(0, 0)]  # the attributes chosen, and those that earlier branches have covered
    clauses = sorted(clauses, key=int.bit_count)
    while stack and (work > 0 or not found) and work > -_REDUCT_WORK:
        chosen, barred = stack.pop()
        work -= len(clauses) + 1
        needed, unmet = 0, None
        for clause in clauses:
            met = clause & chosen
            if not met and unmet is None:
                unmet = clause
            elif not met & (met - 1):
                needed |= met
        if needed != chosen:
            continue
        if unmet is None:
            found.append(chosen)
            continue
        for attribute in sorted(_attributes(unmet & ~barred)):
            stack.append((chosen | 1 << attribute, barred))
            barred |= 1 << attribute
    return _in_order(found), not stack


def _attributes(mask: int) -> Attributes:
    return frozenset(at for at in range(mask.bit_length()) if mask >> at & 1)


def _in_order(masks: list[int]) -> list[Attributes]:
    return sorted(map(_attributes, masks), key=lambda attributes: (len(attributes), sorted(attributes)))
