import itertools

import numpy as np
import polars as pl
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from multicrit import MulticritError
from multicrit.algorithms import rough_sets
from multicrit.algorithms.discernibility import minimal_clauses


def tables(blanks=False, most_rows=9):
    cells = st.sampled_from([1.0, 2.0, 3.0, *([np.nan] if blanks else [])])
    return arrays(float, st.tuples(st.integers(1, most_rows), st.integers(1, 5)), elements=cells, fill=st.nothing())


def differing(one, other):
    return frozenset(at for at in range(len(one)) if abs(one[at] - other[at]) > 0)


def naive_clauses(table):
    clauses = {differing(one, other) for one, other in itertools.combinations(table, 2)} - {frozenset()}
    return {clause for clause in clauses if not any(other < clause for other in clauses)}


def attribute_sets(expression, outer, inner):
    return {frozenset(int(symbol.name) for symbol in inner.make_args(term)) for term in outer.make_args(expression)}


@pytest.mark.parametrize(
    ("item", "clauses"),
    [("i1", [{2, 3}]), ("i2", [{0}]), ("i6", [{0, 1}, {0, 2}, {1, 2, 3}]), ("i7", [{2, 3}, {0, 1, 2}])],
)
def test_absorbed_functions_of_the_papers_example(data_dir, item, clauses):
    example = pl.read_csv(data_dir / "known-answers" / "rough-example.csv")
    assert rough_sets.absorbed_function(example.filter(item=item).drop("user", "item").to_numpy()) == clauses


@given(tables(blanks=True))
def test_function_and_reducts_agree_with_sympy(table):
    entries = {entry for row in rough_sets.discernibility_matrix(table) for entry in row if entry}
    if not entries:
        assert (rough_sets.absorbed_function(table), rough_sets.reducts(table)) == ([], [frozenset()])
        return
    function = sympy.And(*(sympy.Or(*(sympy.Symbol(str(one)) for one in entry)) for entry in entries))
    absorbed, reducts = (sympy.simplify_logic(function, form) for form in ("cnf", "dnf"))
    assert set(rough_sets.absorbed_function(table)) == attribute_sets(absorbed, sympy.And, sympy.Or)
    assert set(rough_sets.reducts(table)) == attribute_sets(reducts, sympy.Or, sympy.And)
    assert rough_sets.core(table) == frozenset.intersection(*rough_sets.reducts(table))


@given(tables(blanks=True), st.data())
def test_classes_approximations_and_dependency_follow_their_definitions(table, data):
    objects = range(len(table))
    attributes = sorted(data.draw(st.sets(st.integers(0, table.shape[1] - 1))))
    target = data.draw(st.sets(st.sampled_from(objects)))
    shown = table[:, attributes]
    classes = [frozenset(other for other in objects if not differing(shown[one], shown[other])) for one in objects]
    assert set(rough_sets.indiscernibility_classes(table, attributes)) == set(classes)
    lower, upper = {one for one in objects if classes[one] <= target}, {one for one in objects if classes[one] & target}
    assert rough_sets.lower_approximation(table, target, attributes) == lower
    assert rough_sets.upper_approximation(table, target, attributes) == upper
    decision = [one in target for one in objects]
    assert rough_sets.dependency(table, decision, attributes) == pytest.approx(1 - len(upper - lower) / len(table))


@pytest.mark.parametrize("seed", range(4))
def test_the_search_by_subsets_agrees_with_comparing_pairs(seed):
    table = np.random.default_rng(seed).integers(0, 6 + 4 * seed, (150, 4)).astype(float)
    table[:, 3] = (table[:, 0] + table[:, 1]) % 5
    assert set(rough_sets.absorbed_function(table)) == naive_clauses(table)


def test_many_attributes_end_the_search_and_say_so():
    table = np.random.default_rng(0).integers(1, 6, (400, 30)).astype(float)
    clauses, exact = minimal_clauses(table, work=1_000_000)
    assert not exact
    found, complete = rough_sets.find_reducts(clauses.tolist(), work=100_000)
    assert found
    assert not complete
    assert all(clause & sum(1 << one for one in found[0]) for clause in clauses.tolist())


def test_limits_are_refused():
    with pytest.raises(MulticritError, match="at most 62 attributes"):
        rough_sets.core(np.zeros((2, 63)))
    with pytest.raises(MulticritError, match="limited to 3,000 objects"):
        rough_sets.discernibility_matrix(np.zeros((3001, 2)))
