"""Looking up users, reviews, items and attributes."""

import polars as pl
import pytest

import multicrit as mc
from multicrit.service import messages

ITEMS = [
    {"item": "hotel-1", "title": "Café Ösel Inn", "city": "Paris", "price": 90, "tags": ["pool", "bar"]},
    {"item": "hotel-2", "title": "Inn", "city": "Paris", "price": 300, "tags": ["bar"]},
    {"item": "hotel-3", "title": "Innsbruck (100%)", "city": "Porto", "price": None, "tags": None},
    {"item": "opened", "title": None, "city": "Oslo", "price": 120, "tags": ["spa"]},
    {"item": "closed", "title": "Shut", "city": "Nowhere", "price": 5, "tags": ["spa"], "hidden": True},
]


@pytest.fixture
def get(start):
    client = start(mc.make_model("bias").fit(mc.sample_ratings(), items=ITEMS))

    def got(path, shape, **query):
        response = client.get(path, params=query)
        shape.model_validate_json(response.text, strict=True, extra="forbid")
        return response.json()

    return got


def test_reviews_come_newest_first_in_pages_with_their_criteria(get):
    wanted = mc.sample_ratings().to_polars().filter(user="ann").sort("time", "item", descending=[True, False])
    pages = [get("/ratings", messages.StoredReviews, user="ann", n=4, offset=at) for at in range(0, len(wanted), 4)]
    rows = [row for page in pages for row in page["ratings"]]
    assert {page["total"] for page in pages} == {len(wanted)}
    assert [{"item": row["item"], "overall": row["overall"], **row["criteria"]} for row in rows] == (
        wanted.drop("user", "time").to_dicts()
    )
    assert [messages.StoredReview(**row).time for row in rows] == wanted["time"].to_list()
    assert get("/ratings", messages.StoredReviews, user="ann", item=rows[2]["item"])["ratings"] == [rows[2]]
    assert get("/ratings", messages.StoredReviews, user="ann", item="nowhere")["total"] == 0


def test_undated_reviews_come_after_dated_ones(start, sample):
    *undated, dated = sample.filter(user="ann")["item"].sort()
    rows = mc.sample_ratings().to_polars().with_columns(time=pl.when(item=dated).then("time"))
    first, *rest = start(mc.make_model("bias").fit(rows)).get("/ratings?user=ann").json()["ratings"]
    assert first["item"] == dated
    assert [(row["item"], row["time"]) for row in rest] == [(item, None) for item in undated]


def test_users_are_found_by_any_part_in_any_case_or_nearly(get, sample):
    assert get("/users", messages.Users, search="ANN") == {"users": ["ann"], "near": []}
    assert get("/users", messages.Users, search="Anm") == {"users": [], "near": ["ann"]}
    found = get("/users", messages.Users, search="T-20", n=1000)["users"]
    assert sorted(found) == sorted({user for user in sample["user"] if "t-20" in user}) != []
    assert get("/users", messages.Users, prefix="guest-20", n=3) == {"users": sorted(found)[:3]}


def test_items_are_found_by_any_part_of_a_title_or_id(get):
    def found(search, **query):
        return [row["item"] for row in get("/items", messages.Items, search=search, **query)["items"]]

    assert found("inn") == ["hotel-2", "hotel-3", "hotel-1"]  # whole, at the start, inside
    assert found("inn", offset=1, n=1) == ["hotel-3"]
    assert found("osel CAFE") == ["hotel-1"]
    assert found("(100%") == ["hotel-3"]
    assert found("pene") == ["opened"]
    assert found(".*") == []
    counts = [row["reviews"] for row in get("/items", messages.Items, n=1000)["items"]]
    assert counts == sorted(counts, reverse=True)


def test_one_item(get, sample):
    assert get("/item", messages.HeldItem, item="hotel-1") == {
        "item": "hotel-1",
        "title": "Café Ösel Inn",
        "reviews": len(sample.filter(pl.col("item") == "hotel-1")),
        "hidden": False,
        "attributes": {"city": "Paris", "price": 90, "tags": ["pool", "bar"]},
    }
    assert get("/item", messages.HeldItem, item="closed")["hidden"]
    assert "'nowhere'" in get("/item", messages.Problem, item="nowhere")["detail"]


def test_attributes_offer_the_values_of_items_that_can_be_listed(get):
    city, price, tags = get("/attributes", messages.Attributes, n=2)["attributes"]
    assert (city["distinct"], city["values"]) == (3, [{"value": "Paris", "items": 2}, {"value": "Oslo", "items": 1}])
    assert price == {"name": "price", "kind": "number", "min": 90, "max": 300}
    assert (tags["kind"], tags["values"][0]) == ("tags", {"value": "bar", "items": 2})
    (city,) = get("/attributes", messages.Attributes, name="city", search="ORT")["attributes"]
    assert city["values"] == [{"value": "Porto", "items": 1}]
    assert "Did you mean 'city'" in get("/attributes", messages.Problem, name="ciyt")["detail"]


def test_a_model_without_a_catalogue(client):
    assert client.get("/attributes").json() == {"attributes": []}
    (row,) = client.get("/items?search=hotel-7&n=1").json()["items"]
    assert (row["item"], row["attributes"]) == ("hotel-7", {})
