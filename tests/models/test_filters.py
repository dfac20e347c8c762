"""Filters, caps and similar items, against plain Python over a full ranking."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.models import lists
from multicrit.ranking.conditions import parse_conditions

CITIES, TAGS = ["Paris", "Rome", "São Paulo", "A|B"], ["spa", "pool", "bar"]
USERS = [0, 1, 2, 3, 999]

wheres = st.fixed_dictionaries(
    {},
    optional={
        "city": st.sampled_from(CITIES) | st.lists(st.sampled_from(CITIES), min_size=1, max_size=2),
        "tags": st.lists(st.sampled_from(TAGS), min_size=1, max_size=2),
        "price": st.fixed_dictionaries({"max": st.integers(0, 20)}, optional={"min": st.integers(0, 12)}),
    },
)
caps = st.dictionaries(st.sampled_from(["city", "tags", "price"]), st.integers(1, 3), max_size=2)


@pytest.fixture(scope="module")
def reviews():
    return mc.synthetic_ratings(3000, 60, 300, 3, seed=2).to_polars()


@pytest.fixture(scope="module")
def items():
    """Some have no review, some reviewed ones are missing, and a tenth of each attribute is blank."""
    random = np.random.default_rng(0)

    def or_blank(value):
        return None if random.random() < 0.1 else value

    return {
        item: {
            "city": or_blank(CITIES[random.choice(4, p=[0.8, 0.1, 0.05, 0.05])]),
            "tags": or_blank([tag for tag in TAGS if random.random() < 0.5] or None),
            "price": or_blank(int(random.integers(20))),
            "hidden": item % 17 == 0,
        }
        for item in range(5, 320)
    }


@pytest.fixture(scope="module")
def popular(reviews, items):
    return mc.make_model("popular").fit(reviews, items=[{"item": item, **row} for item, row in items.items()])


@pytest.fixture(scope="module", params=["popular", "bias"])
def model(request, reviews, popular):
    """One ranker with a shortlist, and one without."""
    return mc.make_model(request.param).fit(reviews, items=popular.items())


def values_of(row, name):
    value = row.get(name)
    return [] if value is None else value if isinstance(value, list) else [value]


def meets(row, where):
    for name, wanted in where.items():
        if name == "price":
            found = [price for price in values_of(row, name) if wanted.get("min", -math.inf) <= price <= wanted["max"]]
        else:
            found = set(values_of(row, name)) & set(values_of(where, name))
        if not found:
            return False
    return not row.get("hidden")


def naive_list(model, reviews, items, user, n, where, cap, include_seen, least):
    ids = sorted(set(items) | set(reviews["item"]))
    predicted = model.predict(pl.DataFrame({"user": user, "item": ids})).rows_by_key("item", named=True, unique=True)
    counts, seen = Counter(reviews["item"]), set(reviews.filter(user=user)["item"])
    score = {item: counts[item] if model.name == "popular" else np.float32(predicted[item]["overall"]) for item in ids}
    listed, used = [], Counter()
    for item in sorted(ids, key=lambda item: (-score[item], str(item))):
        row = items.get(item, {})
        values = [(name, value) for name in cap for value in values_of(row, name)]
        passes = meets(row, where) and predicted[item]["c1"] >= least and (include_seen or item not in seen)
        if passes and len(listed) < n and all(used[value] < cap[value[0]] for value in values):
            listed.append(item)
            used.update(values)
    return listed


@given(st.integers(0, 12), wheres, caps, st.booleans(), st.sampled_from([0, 0, 3.4, 3.9]))
def test_lists_equal_a_walk_down_the_whole_ranking(model, reviews, items, n, where, cap, include_seen, least):
    minimum = {"c1": least} if least else None
    listed = model.recommend(USERS, n, where=where, cap=cap, include_seen=include_seen, minimum=minimum)
    for user in USERS:
        own = listed.filter(user=user)
        assert own["item"].to_list() == naive_list(model, reviews, items, user, n, where, cap, include_seen, least)
        assert own["rank"].to_list() == list(range(1, len(own) + 1))


@given(st.lists(st.tuples(st.sampled_from(USERS), wheres), min_size=1, max_size=7), caps)
def test_each_users_own_where_equals_a_call_for_each(popular, rows, cap):
    options = {"n": 4, "cap": cap, "exclude": [6, 7]}
    records = [{"user": user, **where, "city": values_of(where, "city") or None} for user, where in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lists, "_ROWS_GROUPED", 16)
        together = popular.recommend(records, **options)
    assert_frame_equal(together, pl.concat(popular.recommend(user, where=where, **options) for user, where in rows))


def test_ways_to_write_a_users_own_where(popular):
    expected = popular.recommend(1, where={"city": "Paris", "tags": ["spa", "bar"], "price": {"max": 5}})["item"]
    for columns in (
        {"city": ["paris "], "tags": [["spa", "bar"]], "price": [{"max": 5}]},
        {"City": ["Paris"], "tags": ["spa|bar"], "price_max": [5], "price_min": [math.nan]},
        {"city": ["Paris"], "tags": ["bar|SPA"], "max_price": ["5"]},
        {"city": ["Paris"], "tags": ["spa|bar"], "price": ["<6"]},
        {"city": ["Paris"], "tags": ["spa|bar"], "price": ["..5"]},
    ):
        for library in (pl, pd):
            listed = popular.recommend(library.DataFrame({"user": [1], **columns}))
            assert isinstance(listed, library.DataFrame)
            assert list(listed["item"]) == list(expected)
    both = popular.recommend(pl.DataFrame({"user": 1, "tags": "spa|bar"}), where={"city": "Paris", "price": "<=5"})
    assert both["item"].equals(expected)
    assert popular.recommend(pl.DataFrame(schema={"user": pl.Int64, "city": pl.String})).is_empty()


def test_a_front_is_that_of_the_shortlist(popular):
    shortlist = popular.recommend(1, n=4 * 5)
    values = shortlist.select("c1", "c2", "c3").to_numpy()
    beaten = np.array([((values >= row).all(axis=1) & (values > row).any(axis=1)).any() for row in values])
    assert popular.recommend(1, n=5, pareto=True)["item"].equals(shortlist.filter(~beaten)["item"].head(5))


def test_a_list_that_the_caps_have_filled_looks_no_further(popular, monkeypatch):
    monkeypatch.delattr("multicrit.ranking.lists._every_candidate")
    assert len(popular.recommend(1, where={"city": "Paris"}, cap={"city": 2})) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"citty": "Paris"}}, "Did you mean 'city'"),
        ({"where": {"city": ["Rome", "Pariss"]}}, "No item has the city 'Pariss'. Near matches: 'Paris'"),
        ({"where": {"city": "paulo"}}, "Near matches: 'São Paulo'"),
        ({"where": {"city": {"max": 3}}}, "does not hold numbers"),
        ({"where": {"price": {"most": 3}}}, "'min' and 'max', not 'most'"),
        ({"where": {"price": "1,200"}}, "not a number"),
        ({"where": {"price": {"max": math.nan}}}, "not a number"),
        ({"where": "Paris"}, "by attribute"),
        ({"cap": {"chain": 2}}, "Unknown attribute 'chain'"),
        ({"cap": {"city": 0}}, "from 1 up"),
        ({"cap": "city"}, "by attribute"),
        ({"users": [{"user": 1, "town": None}]}, "Unknown attribute 'town'"),
        ({"users": [{"user": 1, "city": "Paris"}, {"user": 2, "city": "Roma"}]}, "Near matches: 'Rome'"),
        ({"users": [{"guest_name": 1, "town": 2, "who": 3}]}, "town|column of users"),
    ],
)
def test_a_mistake_names_its_cure(popular, options, message):
    with pytest.raises(mc.MulticritError, match=message):
        popular.recommend(**{"users": 1} | options)


def test_conditions_as_text():
    texts = ["city = New York", "city=a=b", "price<=200", "price <= 300", "price>50", "size=<3m"]
    price = {"max": 200, "min": math.nextafter(50, 51)}
    assert parse_conditions(texts) == {"city": ["New York", "a=b"], "price": price, "size": ["<3m"]}
    for wrong in (["city"], ["city!=Paris"], ["=Paris"], ["city="], ["price<cheap"], ["price=1", "price<2"]):
        with pytest.raises(mc.MulticritError):
            parse_conditions(wrong)


def test_likeness_of_attributes_is_gowers(popular, items):
    prices = [row["price"] for row in items.values() if row["price"] is not None]
    edges = np.unique(np.quantile(prices, np.linspace(0, 1, 11)))
    item = next(item for item in range(301, 320) if all(items[item][name] for name in ("city", "tags", "price")))
    own = items[item]
    similar = popular.similar_items(item, n=1000)
    assert {item, 17} & set(similar["item"]) == set()
    assert similar["similarity"].is_sorted(descending=True) or np.diff(similar["similarity"]).max() < 1e-6
    for other, found in similar.select("item", "similarity").rows():
        row = items.get(other, {})
        tags = set(values_of(row, "tags"))
        parts = [
            own["city"] == row.get("city"),
            len(tags & set(own["tags"])) / (len(tags) * len(own["tags"]) or 1) ** 0.5,
        ]
        for price in values_of(row, "price"):
            parts.append(1 - abs(np.diff(np.interp([price, own["price"]], edges, np.linspace(0, 1, len(edges))))[0]))
        assert found == pytest.approx(sum(parts) / 3, abs=1e-6)
