"""Tables of items, and what a file of reviews says of its items."""

import json

import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.data.catalogue import Attribute


def kinds(items):
    return {one.name: one.kind for one in items.attributes}


@pytest.mark.parametrize(
    "text",
    [
        "item,title\n007,Grand Hôtel\n8,Inn\n",
        "city;Name;ID\nOslo;Grand Hôtel;007\nRome;Inn;8\n",
        "chain_name,hotel_id,hotel,stars\nA,007,Grand Hôtel,4\nB,8,Inn,3\n",
        "movieId,title,genres\n007,Grand  Hôtel,x|y|z\n8,Inn,y|z|x\n",
        "007|Grand Hôtel|1932\n8|Inn|1950\n",
        "007::Grand Hôtel::a|b\n8::Inn::c,d\n",
        "007\tGrand Hôtel\n8\tInn\n",
        "sku,label\n007,Grand Hôtel\n8,Inn\n",
        '{"item_id": "007", "item_name": "Grand Hôtel"}\n{"item_id": 8, "item_name": "Inn"}',
    ],
)
def test_ids_and_titles(file, text):
    assert mc.read_items(file(text)).frame.select("item", "title").rows() == [("007", "Grand Hôtel"), ("8", "Inn")]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("city", ["Paris ", "Seattle, WA", "n/a"], ["Paris", "Seattle, WA", None]),
        ("country", ["FR", "NA", ""], ["FR", "NA", None]),
        ("zip", [75001, 10115.0, None], ["75001", "10115", None]),
        ("brewery", [10, 20, 10], ["10", "20", "10"]),
        ("dial", ["033", "49", "49"], ["033", "49", "49"]),
        ("pool", [True, False, None], ["true", "false", None]),
        ("price", ["$1,204.50", "99", "-"], [1204.5, 99, None]),
        ("price", ["1.204,5 €", "99,9", "1 000"], [1204.5, 99.9, 1000]),
        ("abv", ["4.5%", "12 %", None], [4.5, 12, None]),
        ("kinds", ["a|b", "b | c|b", ""], [["a", "b"], ["b", "c"], None]),
        ("kinds", ["a | b", "c", ""], [["a", "b"], ["c"], None]),
        ("kinds", [["a", "b, c"], ("d",), []], [["a", "b, c"], ["d"], None]),
        ("kinds", ['["a", "b"]', "['c']", None], [["a", "b"], ["c"], None]),
        ("categories", ["Pizza, Bars", "Bars", None], [["Pizza", "Bars"], ["Bars"], None]),
    ],
)
def test_each_kind_of_attribute(file, name, cells, values):
    rows = [{"item": at, name: cell} for at, cell in enumerate(cells)]
    items = mc.read_items(rows)
    assert items.frame[name].to_list() == values
    assert mc.read_items(items) is items
    for again in (items.frame, items.frame.to_pandas(), file(json.dumps(rows))):
        assert mc.read_items(again).frame[name].to_list() == values


def test_an_update_takes_the_known_kinds_and_only_its_own_columns():
    known = Attribute("Floor", "category"), Attribute("genres", "tags"), Attribute("price", "number")
    rows = [{"item": 1, "floor": 3}, {"item": 2, "genres": "Drama"}, {"item": 1, "hidden": "yes"}]
    items = mc.read_items(rows, known=known)
    assert items.attributes == known[:2]
    assert items.frame.rows(named=True) == [
        {"item": 1, "hidden": True, "Floor": "3", "genres": None},
        {"item": 2, "hidden": None, "Floor": None, "genres": ["Drama"]},
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"item": 1, "price": "dear"}, "row 1: 'price' is 'dear', which is not a number"),
        ({"item": 1, "prise": 3}, "Did you mean 'price'"),
        ({"item": 1, "hiden": True, "price": 3}, "Did you mean 'hidden'"),
        ({"item": 1, "hidden": "maybe"}, "true or false"),
        ({"item": " ", "price": 3}, "'item' is blank"),
        ({"price": 3}, "column of item ids"),
    ],
)
def test_bad_items(row, message):
    with pytest.raises(mc.MulticritError, match=message):
        mc.read_items([row], known=[Attribute("price", "number")])


def test_what_sums_up_the_ratings_is_not_learnt_from(sample):
    real = sample.group_by("item").agg(
        stars=(2 * pl.col("overall").mean()).round() / 2, x=pl.len(), y=pl.col("value").mean() * 20
    )
    frame = mc.sample_items().frame.join(real, on="item").with_columns(review_count=pl.col("price").reverse())
    items = mc.read_items(frame, reviews=mc.read_ratings(sample[::2]))
    assert [one.name for one in items.attributes if one.learnt] == ["city", "price", "chain"]


def test_a_summary_that_comes_after_the_fit_is_not_learnt_from(sample):
    hotels = mc.sample_items().frame.join(sample.group_by("item").agg(x=pl.col("overall").mean()), on="item")
    model = mc.make_model("bias").fit(sample).update(items=hotels.with_columns(votes="price"))
    for refitted in (lambda: model.refit(sample), model.refit, lambda: model.fit(sample).refit(items=hotels)):
        assert {entry["name"] for entry in refitted().fitted.encoder.entries} == {"city", "price", "chain"}


@pytest.mark.parametrize("header", ["ref,called", "ref,name", "item,hotel"])
def test_two_columns_of_unknown_names_are_ids_and_titles(file, header):
    assert mc.read_items(file(f"{header}\n7,Inn\n")).frame.to_dicts() == [{"item": "7", "title": "Inn"}]


def test_ids_under_the_name_that_they_have_in_the_reviews(sample):
    hotels = mc.sample_items().frame.rename({"item": "route"}).with_columns(id=pl.int_range(pl.len()))
    model = mc.make_model("bias").fit(sample.rename({"item": "route"}), item="route", items=hotels)
    model.update(items=[{"route": "hotel-1", "city": "Tórshavn"}])
    assert len(model.items()) == len(hotels)
    assert model.recommend("nobody", where={"city": "Tórshavn"})["item"].to_list() == ["hotel-1"]


def test_summaries_in_words(sample):
    mean = pl.col("overall").mean()
    real = sample.group_by("item").agg(
        score=pl.format("{}/5", mean.round(1)),
        seen=pl.format("{} reviews", pl.len()),
        points=pl.col("overall").sum(),
        review_word=pl.when(mean > sample["overall"].mean()).then(pl.lit("Superb")).otherwise(pl.lit("Fair")),
        rating=pl.format("PG-{}", pl.col("item").first().str.tail(1)),
    )
    items = mc.read_items(real, reviews=mc.read_ratings(sample))
    assert [one.name for one in items.attributes if one.learnt] == ["rating"]
    assert [one.kind for one in items.attributes] == ["number"] * 3 + ["category"] * 2


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12", "1.400"], [12, 1400]),
        (["1.204", "2.000.001"], [1204, 2_000_001]),
        (["12", "1.125"], [12, 1.125]),
        (["12.000", "1.400"], [12, 1.4]),
        (["\uff19\uff19", "4 stars"], [99, 4]),
    ],
)
def test_points_and_units_in_numbers(cells, numbers):
    assert mc.read_items({"item": ["a", "b"], "size": cells}).frame["size"].to_list() == numbers


def test_a_row_of_totals_is_no_item(file):
    text = "item,city,price\na,Paris,1\nb,Rome\0;,2\nTotal,{},3\n"
    assert mc.read_items(file(text.format(""))).frame["item"].to_list() == ["a", "b"]
    assert len(mc.read_items(file(text.format("Paris"))).frame) == 3


@pytest.mark.parametrize("line", ["```", "~~~", "-----", "===,===,==="])
def test_a_line_that_closes_a_pasted_table_is_no_item(file, line):
    items = mc.read_items(file(f"```csv\nitem,city,price\na,Paris,1\nb,Rome,2\n{line}\n"))
    assert items.frame.rows() == [("a", "Paris", 1), ("b", "Rome", 2)]
    assert "Left out the last row, a closing line." in items.notes


def test_a_slip_in_one_word_of_a_value(sample):
    model = mc.make_model("bias").fit(sample, items=[{"item": "hotel-1", "city": "Paris Ile de France"}])
    with pytest.raises(mc.MulticritError, match="Near matches: 'Paris Ile de France'"):
        model.recommend("ann", where={"city": "Pariss"})


@pytest.mark.parametrize("as_file", [False, True])
def test_columns_that_are_the_same_in_all_reviews_of_an_item(sample, file, as_file):
    hotels = mc.sample_items().frame.with_columns(level=pl.int_range(pl.len()) % 5 + 1, abv=pl.col("price") / 50)
    joined = sample.join(hotels.rename({"title": "hotel_name"}), on="item", maintain_order="left").with_columns(
        x=pl.col("overall").mean().over("item"),
        site=pl.lit("ours"),
        almost=pl.col("city").replace("Paris", None).fill_null(pl.col("user")),
        city=pl.when(pl.int_range(pl.len()) % 9 > 0).then("city"),
    )
    ratings = mc.read_ratings(file(joined.write_csv()) if as_file else joined)
    assert ratings.to_polars().equals(sample)
    found = ratings.take(np.arange(10)).catalogue
    assert found.frame.drop("x").sort("item").equals(hotels.sort("item"))
    assert [one.name for one in found.attributes if not one.learnt] == ["x"]
    assert "kept as its attributes: hotel_name (the title), city (category)" in " ".join(ratings.notice())


def test_a_column_is_no_attribute_just_because_most_items_have_one_review():
    rows = [{"user": at, "item": min(at, 98), "overall": 1 + at % 5, "mood": "ab"[at < 50]} for at in range(100)]
    assert mc.read_ratings(rows * 2).catalogue is None


def test_inspect_shows_a_table_of_items(cli, file, sample):
    reviews, hotels = file(sample.write_csv()), file(mc.sample_items().frame[1:].write_csv(), "hotels.csv")
    text = " ".join(cli("inspect", reviews, "--items", hotels).out.split())
    assert "119 items with titles" in text
    assert "1 of the 120 reviewed items are not in" in text
    facts = json.loads(cli("inspect", "--items", hotels, "--format", "json").out)
    assert [(one["attribute"], one["kind"]) for one in facts["attributes"]] == list(kinds(mc.sample_items()).items())


def test_real_catalogues(data_dir):
    found = [kinds(mc.read_items(data_dir / "catalogue" / f"{name}-items.csv")) for name in ("movies", "ratebeer")]
    assert found[0] == {"genres": "tags", "year": "number"}
    assert found[1] == {"style": "category", "brewery": "category", "place": "category", "abv": "number"}
