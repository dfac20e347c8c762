"""Which column is what."""

import numpy as np
import polars as pl
import pytest

import multicrit as mc


@pytest.fixture(scope="module")
def reviews():
    return mc.synthetic_ratings(400, 40, 30, ["service", "value"], seed=2).to_polars()


def used(ratings):
    return [column for _, column in ratings.report.used]


@pytest.mark.parametrize(
    "header",
    [
        ("UserID", "placeID", "stars"),
        ("reviewer", "hotel_id", "overall_rating"),
        ("review/profileName", "beer/beerId", "review/overall"),
        ("review_profilename", "beer_beerid", "review_overall"),
        ("reviewerID", "asin", "overall"),
        ("uid", "iid", "Rating (1-5)"),
        ("Customer No.", "PRODUCT ID", "Overall satisfaction"),
        ("username", "Movie Title", "score"),
        ("ID of user", "id_hotel", "Hotel Rating"),
        ("crm_customer_id", "fk_product_key", "rating_overall"),
        ("employee_id", "firm", "Rating out of 5"),
        ("CUSTOMER_NUMBER", "ARTICLE_NUMBER", "NUM_STARS"),
        ("author_id", "listing_id", "review_scores_rating"),
        ("tbl_user", "tbl_item", "tbl_rating"),
    ],
)
def test_usual_names(reviews, header):
    renamed = reviews.rename(dict(zip(reviews.columns, header, strict=False)))
    assert used(mc.read_ratings(renamed.select(renamed.columns[::-1]))) == [*header, "value", "service"]


def test_an_id_beats_a_name_and_a_criterion_that_sounds_like_an_item(reviews):
    frame = reviews.rename({"user": "reviewer_id", "item": "hotel_id", "value": "business"})
    ratings = mc.read_ratings(frame.with_columns(reviewer=pl.lit("Ann"), hotel_name=pl.lit("Inn")))
    assert used(ratings) == ["reviewer_id", "hotel_id", "overall", "service", "business"]


def test_what_is_not_a_criterion(reviews):
    random, length = np.random.default_rng(0), len(reviews)
    others = {
        "remark": ("text", random.choice(["fine", "so so", "10"], length)),
        "sex": ("text", random.choice(["F", "M"], length)),
        "cabin": ("text", random.choice(["A", "B", "C"], length)),
        "stayed": ("a date", pl.date(2024, 1, 1)),
        "room_id": ("an id", random.integers(1, 6, length)),
        "nights": ("a count", random.integers(1, 6, length)),
        "helpful": ("a count", random.geometric(0.45, length) - 1),
        "useful": ("a response to the review", random.integers(0, 5, length)),
        "complaints": ("a count", random.poisson(0.7, length)),
        "stay": ("a count", random.geometric(0.6, length)),
        "line": ("a row number", np.arange(length)),
        "verified": ("a 0/1 flag", random.integers(0, 2, length)),
        "returning": ("a 0/1 flag", random.random(length) < 0.5),
        "price": ("numbers from 50 to 449", np.arange(length) + 50),
        "room_type": ("a category", random.integers(1, 6, length)),
        "travel_with": ("hardly follows the overall rating", random.integers(1, 6, length)),
        "meal": ("hardly follows the overall rating", random.integers(1, 4, length)),
        "season": ("a circumstance", random.integers(1, 6, length)),
        "rooms": ("a count", random.geometric(0.7, length).clip(max=4)),
        "glucose": ("a measurement", random.uniform(3, 9, length)),
        "cohort": ("a fact about the user", pl.col("user") % 4 + 1),
        "spa": ("empty", None),
        "parking": ("empty", pl.lit("n/a")),
    }
    ratings = mc.read_ratings(reviews.with_columns(**{name: values for name, (_, values) in others.items()}))
    assert ratings.criteria == ("service", "value")
    assert dict(ratings.report.left) == {name: why for name, (why, _) in others.items()}


def test_what_is_a_criterion(reviews):
    rare = pl.when(pl.int_range(pl.len()) == 300).then(4)
    frame = reviews.with_columns(
        time=pl.col("service"), price="value", aroma=pl.col("value") * 2, taste_score=pl.col("value") * 20, spa=rare
    )
    assert mc.read_ratings(frame).criteria == ("service", "value", "time", "price", "aroma", "taste_score", "spa")


def test_another_scale_is_a_criterion_where_it_follows_the_overall_rating(reviews):
    grades = pl.col("value").replace_strict(dict(enumerate("FDCBA", 1)))
    assert mc.read_ratings(reviews.with_columns(pl.col("service") * 20, value=grades)).criteria == ("service", "value")


def test_one_notice_says_what_was_used_and_left(reviews, caplog):
    mc.read_ratings(reviews)
    assert not caplog.records
    mc.read_ratings(reviews.rename({"user": "guest"}).with_columns(text=pl.lit("fine")))
    (record,) = caplog.records
    assert "user = guest, item, overall; criteria: service, value.\nLeft out: text (text)." in record.getMessage()


def test_columns_by_name_in_any_case_or_by_position(file):
    path = file(" Who , WHAT,Verdict,Rooms,Food\nann,x,4,3,2\n")
    for options in ({"user": "who", "item": "What ", "overall": "verdict"}, {"user": 1, "item": "2", "overall": 3}):
        ratings = mc.read_ratings(path, criteria=["food", 4], **options)
        assert ratings.to_polars().rows(named=True) == [
            {"user": "ann", "item": "x", "overall": 4, "Food": 2, "Rooms": 3}
        ]


@pytest.mark.parametrize("text", ["ann,x,4\nbob,y,2\n", "ann,x,A\nbob,y,F\n", "guest,x,4\nbob,y,2\n"])
def test_no_header(file, text):
    with pytest.raises(mc.MulticritError, match=r"(?s)no header.*--user-col, --item-col, --overall-col.*2  x, y"):
        mc.read_ratings(file(text))
    assert len(mc.read_ratings(file(text), user=1, item=2, overall=3)) == 2


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("who,item,overall,a", {}, r"no clear user column.*--user-col.*who: 1"),
        ("user,item,food,a", {}, "--overall-col none"),
        ("user,item,rating,stars", {}, "'rating' and 'stars'.*--overall-col"),
        ("user,hotel_id,product_id,stars", {}, "--item-col"),
        ("user,item,overall,a", {"criteria": "b"}, "no column 'b'"),
        ("user,item,overall,a", {"criteria": "a,overall"}, "no clear overall|twice"),
        ("user,item,overall,a", {"user": 9}, "no column 9"),
        ("user,item,overall,a", {"user": 1, "item": 1}, "both user and item"),
        ("user,item,overall,a", {"usr": 1}, "Did you mean 'user'"),
        ("user,item,overall,a", {"scale": "5-1"}, "lowest and highest"),
    ],
)
def test_unclear_columns(file, header, options, message):
    with pytest.raises(mc.MulticritError, match=f"(?s){message}"):
        mc.read_ratings(file(f"{header}\n1,2,3,4\n"), **options)


def test_names_that_collide_with_results(file):
    path = file("user,item,overall,rank,Low,basis,food,food,^a.*$\nann,x,1,2,3,4,5,4,3\nbob,y,2,2,3,4,5,4,3\n")
    model = mc.make_model("bias").fit(path)
    assert model.criteria == ("rank_rating", "Low_rating", "basis_rating", "food", "food_rating", "a.")
    assert model.recommend("ann")["rank"].to_list() == [1]
    assert model.update(path).fitted.table.reviews()[2][0].tolist() == [1, 2, 3, 4, 5, 4, 3]


def test_a_named_criterion_that_nobody_filled_in(reviews):
    ratings = mc.read_ratings(reviews.with_columns(spa=None), criteria=["spa", "value"])
    assert ratings.schema.scales[1] == ratings.schema.scales[0]
    assert "Nobody has rated 'spa'" in ratings.report.notes[0]


def test_the_limit_on_criteria(reviews):
    wide = reviews.with_columns(**{f"c{at}": "value" for at in range(60)})
    assert len(mc.read_ratings(wide).criteria) == 62
    with pytest.raises(mc.MulticritError, match="63 criteria, past the limit of 62"):
        mc.read_ratings(wide.with_columns(more="value"))


def test_thirty_criteria_do_not_hang_the_reduct_search():
    model = mc.make_model("rough").fit(mc.synthetic_ratings(600, 150, 5, 30, seed=1))
    assert len(model.explain(0, 0).rows) == 30


LONG = "user,item,{},{}\nann,x,overall,4\nbob,x,Food,2\nann,x,food,1\nbob,x,overall,3\nann,x,rooms,5\nann,x,food,3\n"


@pytest.mark.parametrize(
    ("label", "value", "options"),
    [("criterion", "rating", {}), ("Aspect", "value", {}), ("kind", "given", {"criterion": 3, "rating": "given"})],
)
def test_long_layout(file, label, value, options):
    ratings = mc.read_ratings(file(LONG.format(label, value)), **options)
    assert ratings.criteria == ("Food", "rooms")
    assert ratings.to_polars().rows() == [("ann", "x", 4, 3, 5), ("bob", "x", 3, 2, None)]


def test_long_layout_equals_wide(reviews):
    long = reviews.unpivot(index=["user", "item"], variable_name="aspect", value_name="score")
    assert mc.read_ratings(long).to_polars().equals(reviews)
    beside = reviews.unpivot(index=["user", "item", "overall"], variable_name="aspect", value_name="score")
    assert mc.read_ratings(beside).to_polars().equals(reviews)
    with pytest.raises(mc.MulticritError, match=r"differ in 'kind'.*--criterion-col"):
        mc.read_ratings(long.rename({"aspect": "kind"}))
    assert mc.read_ratings(long.rename({"aspect": "kind"}), criterion="none").report.repeats == 2 * len(reviews)


def test_long_layout_gives_the_line_of_a_bad_cell(file):
    with pytest.raises(mc.MulticritError, match="line 4: 'Food' is '55'"):
        mc.read_ratings(file(LONG.format("aspect", "rating").replace("food,1\n", "food,55\n")[:-13]), scale=(1, 5))


def test_a_criterion_called_aspect_is_not_a_long_layout(reviews):
    assert mc.read_ratings(reviews.rename({"service": "aspect"})).criteria == ("aspect", "value")


AS_FOUND = {
    "yahoo13.inter": (62_156, 6078, 976, "rating1 rating2 rating3 rating4"),
    "itm.inter": (4798, 454, 70, "app data ease"),
    "itm-ratings.csv": (4798, 454, 70, "App Data Ease"),
    "multi_YM.csv": (50_689, 1827, 1471, "Visuals Direction Story Acting"),
    "opentable.csv": (6366, 1309, 91, "Food Service Ambience Value"),
    "rating_final.csv": (1161, 138, 130, "food_rating service_rating"),
    "data_movies.txt": (62_156, 6078, 976, "column_2 column_3 column_4 column_5"),
    "TA5_rating.inter": (34_383, 4264, 6274, "value service rooms location cleanliness checkin business"),
}
NEEDED = {"data_movies.txt": {"user": 1, "item": 7, "overall": 6}, "TA5_rating.inter": {"missing": 0}}


@pytest.mark.parametrize("name", AS_FOUND)
def test_public_files_as_found(data_dir, name):
    for option in NEEDED.get(name, ()):
        with pytest.raises(mc.MulticritError, match=f"--{option}"):
            mc.read_ratings(data_dir / "as-found" / name)
    ratings = mc.read_ratings(data_dir / "as-found" / name, **NEEDED.get(name, {}))
    assert (len(ratings), len(ratings.users), len(ratings.items), " ".join(ratings.criteria)) == AS_FOUND[name]


def test_an_items_own_stars_are_not_taken_for_the_overall_rating(reviews):
    frame = reviews.rename({"overall": "total"}).with_columns(stars=pl.col("item") % 5 + 1)
    with pytest.raises(mc.MulticritError, match=r"same 'stars' in all reviews of an item.*--overall-col"):
        mc.read_ratings(frame)
    assert mc.read_ratings(frame, overall="total").criteria == ("service", "value")


def test_a_long_layout_keeps_two_reviews_of_a_pair_apart(file):
    rows = [
        "a,x,overall,1,2023-01-01",
        "a,x,rooms,1,2023-01-01",
        "a,x,overall,5,2024-01-01",
        "a,x,service,5,2024-01-02",
    ]
    ratings = mc.read_ratings(file("\n".join(["user,item,aspect,rating,date", *rows, "b,x,rooms,2,2020-01-01"])))
    assert ratings.to_polars().select("overall", "rooms", "service").rows() == [(5, None, 5), (None, 2, None)]


def test_many_grades_with_no_plus_or_minus_are_five_levels(reviews):
    graded = reviews.with_columns(pl.col("overall", "service").replace_strict([1, 2, 3, 4, 5], list("FDCBA")))
    ratings = mc.read_ratings(graded)
    assert ratings.to_polars().equals(reviews)
    assert mc.make_model("bias").fit(ratings).update(graded[:3]).fitted.schema.scales[0].high == 5


def aspect(reviews, agreement, seed=0):
    """Ratings that are spread as the overall rating is, and follow it in this share of the rows."""
    follows = np.random.default_rng(seed).random(len(reviews)) < agreement
    return reviews["overall"].zip_with(pl.Series(follows), reviews["overall"].shuffle(seed))


@pytest.mark.parametrize("rows", [20, 60, 400])
def test_noisy_and_rare_criteria_under_unknown_names(reviews, rows):
    rare = pl.when(pl.int_range(pl.len()) % 50 < 2).then("value")
    frame = reviews[:rows].with_columns(Lage=aspect(reviews[:rows], 0.25), concierge=rare)
    assert mc.read_ratings(frame).criteria == ("service", "value", "Lage", "concierge")


def test_columns_of_one_scale_of_which_none_follows_the_overall_rating(reviews):
    cells = np.random.default_rng(0).integers(1, 6, (4, len(reviews)))
    frame = reviews.select("user", "item", **dict(zip(("overall", "a", "b", "c"), cells, strict=True)))
    assert mc.read_ratings(frame).criteria == ("a", "b", "c")


def test_criteria_whose_names_suggest_something_else(reviews):
    named = ("room_size", "class_quality", "code_quality", "language", "transport", "helpfulness")
    frame = reviews.select("user", "item", "overall", *(aspect(reviews, 0.6).alias(name) for name in named))
    assert mc.read_ratings(frame).criteria == named


def test_measurements_that_follow_the_overall_rating(reviews):
    noise = np.random.default_rng(0).normal(size=len(reviews))
    frame = reviews.with_columns(polish=(pl.col("overall") / 2 + noise / 2).exp(), tone=(pl.col("overall") - 3) / 2.1)
    assert mc.read_ratings(frame).criteria == ("service", "value")


def test_a_code_with_an_aspects_name_among_other_codes(reviews):
    random = np.random.default_rng(0)
    codes = {name: random.integers(1, top + 1, 24) for name, top in (("season", 4), ("weather", 5), ("location", 3))}
    assert mc.read_ratings(reviews[:24].select("user", "item", "overall", **codes)).criteria == ()


def test_attributes_in_a_handful_of_reviews():
    rows = {"user": [*"aabbccdd"], "item": [*"xyxzyzxy"], "overall": [4, 3, 5, 2, 3, 1, 4, 2]}
    ratings = mc.read_ratings(rows | {"city": [*"PRPPRPPR"], "price": [100, 80, 100, 60, 80, 60, 100, 80]})
    assert (ratings.criteria, ratings.catalogue.frame.columns) == ((), ["item", "city", "price"])
