"""What a model holds about its items, and how updates change it."""

import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc

BLANK = {"title": None, "city": None, "price": None, "tags": None, "hidden": False}
FIRST = [
    {"item": "a", "title": "Inn", "city": "Paris", "price": 10.0, "tags": ["spa", "bar"], "hidden": False},
    {"item": "b", "title": "Hut", "city": "Paris", "price": 20.0, "tags": ["spa"], "hidden": True},
    {"item": "new", "title": None, "city": "Rome", "price": 30.0, "tags": None, "hidden": False},
]
REVIEWS = [{"user": user, "item": item, "overall": 1 + at} for at, item in enumerate("abc") for user in "xy"]

ids = st.sampled_from(["a", "b", "c", "new", "newer"])
changes = st.fixed_dictionaries(
    {"item": ids},
    optional={
        "title": st.sampled_from([None, "Lodge"]),
        "city": st.sampled_from([None, "Paris", "Oslo"]),
        "price": st.sampled_from([None, 5.0, 25.0]),
        "tags": st.sampled_from([None, ["spa"], ["pool", "spa"]]),
        "hidden": st.booleans(),
    },
)


@pytest.fixture(scope="module")
def fitted():
    return mc.make_model("bias").fit(REVIEWS, items=FIRST)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


@given(st.lists(st.tuples(st.lists(ids, max_size=1), st.lists(changes, max_size=3)), max_size=4))
def test_updates_equal_those_of_a_dict_of_dicts(fitted, steps):
    model, entered, deleted = copy.deepcopy(fitted), {row["item"]: dict(row) for row in FIRST}, set()
    for gone, rows in steps:
        model.recommend("x", where={"tags": "spa"} if any(row["tags"] for row in entered.values()) else None)
        model.update(items=rows, delete_items=gone)
        for item in gone:
            entered.pop(item, None)
            deleted.add(item)
        for row in rows:
            entered[row["item"]] = entered.get(row["item"], BLANK) | row
    held = {item: BLANK | {"item": item, "hidden": item in deleted} for item in "abc"} | entered
    assert [BLANK | row for row in model.items().to_dicts()] == [held[item] for item in sorted(held)]
    shown = {item for item, row in held.items() if not row["hidden"]}
    assert set(model.recommend("nobody")["item"]) == shown
    if with_spa := {item for item in held if "spa" in (held[item]["tags"] or ())}:
        assert set(model.recommend("nobody", where={"tags": "spa"})["item"]) == with_spa & shown
    features = model.fitted.encoder.encode(model.fitted.catalogue.frame)
    np.testing.assert_array_equal(model.fitted.table.features.value, features.value)
    np.testing.assert_array_equal(model.fitted.table.features.number, features.number)


def test_a_frame_changes_only_its_columns_and_a_blank_unhides_nothing(model):
    model.update(items=pl.DataFrame({"item": ["a", "b"], "price": [None, 7], "hidden": [True, None]}))
    assert model.items().head(2).select("city", "price", "hidden").rows() == [("Paris", None, True), ("Paris", 7, True)]


def test_a_new_attribute_filters_at_once_and_is_learnt_at_the_next_fit(model):
    model.update(items=[{"item": item, "chain": "Ritz"} for item in ("a", "new")])
    assert set(model.recommend("nobody", where={"chain": "ritz"})["item"]) == {"a", "new"}
    assert "chain" not in [entry["name"] for entry in model.fitted.encoder.entries]
    assert "chain" in [entry["name"] for entry in model.refit().fitted.encoder.entries]


def test_a_bad_item_changes_neither_items_nor_reviews(model, fitted):
    with pytest.raises(mc.MulticritError, match="not a number"):
        model.update([{"user": "z", "item": "a", "overall": 2}], items=[{"item": "a", "price": "dear"}])
    assert model.items().equals(fitted.items())
    assert model.reviews().equals(fitted.reviews())


def test_titles_reach_lists_and_explanations(model):
    assert dict(model.recommend("nobody").select("item", "title").rows()) == {"a": "Inn", "c": None, "new": None}
    assert model.similar_items("b", n=1).select("item", "title").row(0) == ("a", "Inn")
    assert "Inn" in str(model.explain("x", "a"))
    assert "title" not in mc.make_model("bias").fit(REVIEWS).recommend("nobody").columns


def test_ids_that_are_spelt_another_way_are_noticed(caplog):
    mc.make_model("bias").fit(REVIEWS, items=[{"item": "A", "city": "Paris"}])
    assert "3 reviewed item(s) are not in the table of items, such as 'a'" in caplog.text


def test_items_are_laid_over_the_attributes_among_the_reviews():
    hotels = mc.sample_items().frame
    reviews = mc.sample_ratings().to_polars().join(hotels.select("item", "city"), on="item")
    model = mc.make_model("bias").fit(reviews, items=hotels.select("item", "price"))
    assert model.items().select("item", "city", "price").equals(hotels.select("item", "city", "price").sort("item"))
