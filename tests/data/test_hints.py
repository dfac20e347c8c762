"""Where a file could be read in two ways the reader asks, and each option that it offers gives the right result."""

import json
import re
import shlex

import numpy as np
import polars as pl
import pytest

import multicrit as mc


@pytest.fixture(scope="module")
def reviews():
    return mc.synthetic_ratings(300, 40, 30, ["service", "value"], times=True, seed=3).to_polars()


@pytest.fixture
def follow(cli, file):
    """The refusal of a frame as a CSV file, and what `inspect` finds with each value that it offers for the options."""

    def run(frame, options):
        path = file(frame.write_csv())
        refused = cli("inspect", path)
        assert refused.status
        message = " ".join(refused.err.split())
        hints = re.findall(rf"--(?:{options}) (?:'[^']*'|[^\s(]*[^\s.;,])", message)
        runs = [cli("inspect", path, "--format", "json", *shlex.split(hint)) for hint in hints]
        return message, [json.loads(one.out or pytest.fail(one.err)) for one in runs]

    return run


def scales(facts):
    return [(column["low"], column["high"]) for column in facts["columns"]]


def every(step, value, column):
    return pl.when(pl.int_range(pl.len()) % step == 0).then(value).otherwise(column).alias(column)


@pytest.mark.parametrize(("mark", "step", "scale"), [(-1, 9, (-1, 5)), (0, 9, (0, 5)), (55, 300, (1, 55))])
def test_a_hint_for_one_column_leaves_the_others_alone(follow, reviews, mark, step, scale):
    frame = reviews.with_columns(pl.col("overall") * 2, every(step, mark, "value")).rename({"value": "value, in all"})
    _, (unrated, rated) = follow(frame, "missing|scale")
    assert (scales(unrated), unrated["columns"][2]["blank"]) == ([(1, 10), (1, 5), (1, 5)], len(range(0, 300, step)))
    assert scales(rated) == [(1, 10), (1, 5), scale]


def test_a_mark_that_is_a_rating_in_another_column(reviews):
    frame = reviews.with_columns(pl.col("service") - 3, pl.col("overall") - 1, every(9, -1, "value"))
    frame = frame.with_columns(every(2, -1, "value"))
    options = {"scale": {"service": (-2, 2)}, "missing": "value=-1"}
    read = mc.read_ratings(frame, **options).to_polars()
    assert read["service"].equals(frame["service"])
    assert read["value"].equals(frame["value"].replace(-1, None))
    with pytest.raises(mc.MulticritError, match="--missing value=-1"):
        mc.read_ratings(frame, scale=options["scale"])


def test_a_zero_that_towers_over_a_gap(follow, reviews):
    frame = reviews.select("user", "item", pl.col("overall") + 5).with_columns(every(2, 0, "overall"))
    _, (unrated, rated) = follow(frame, "missing|scale")
    assert (unrated["reviews"], scales(unrated)) == (150, [(1, 10)])
    assert (rated["reviews"], scales(rated)) == (300, [(0, 10)])


@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.parametrize("factor", [2, 20])
@pytest.mark.parametrize("later", [True, False])
def test_a_scale_that_changed_on_some_date(follow, reviews, rows, factor, later):
    days = pl.date(2015, 1, 1) + pl.duration(days=pl.int_range(pl.len()) // 4 - rows // 8)
    widened = (pl.col("time") >= pl.date(2015, 1, 1)) == later
    frame = reviews[:rows].with_columns(every(3, 5, "overall"), time=days).select("user", "item", "overall", "time")
    frame = frame.with_columns(pl.when(widened).then(pl.col("overall") * factor).otherwise("overall"))
    message, (declared,) = follow(frame, "scale")
    assert f"'overall' seems to change on {'2015-01-01' if later else '2014-12-31'}" in message
    assert declared["reviews"] == rows


def test_a_short_run_of_low_ratings_is_no_change_of_scale(reviews):
    overall = pl.when(pl.int_range(pl.len()) < 6).then(5).otherwise(pl.col("overall") * 2)
    assert len(mc.read_ratings(reviews.sort("time").with_columns(overall=overall))) == 300


def test_a_scale_that_never_changed(reviews):
    assert mc.read_ratings(reviews.with_columns(pl.col("overall") * 2)).schema.scales[0].high == 10


@pytest.mark.parametrize(
    ("side", "guess", "values"),
    [
        ("item", "place", pl.col("user") % 3),
        ("item", "company", pl.col("item") % 3),
        ("user", "author", pl.col("item") % 7),
    ],
)
def test_a_guessed_id_that_would_merge_reviews_away(follow, reviews, side, guess, values):
    frame = reviews.with_columns(values.alias(guess)).rename({side: "ref no 2"})
    _, (right, insisted) = follow(frame, f"{side}-col")
    assert right["reviews"] == 300 > insisted["reviews"]


def test_true_repeats_under_guessed_names_are_no_question(reviews):
    again = reviews.with_columns(pl.col("overall").reverse())
    frame = pl.concat([reviews, again]).with_columns(
        trip=pl.format("t{}", pl.int_range(pl.len()) % 7), review_id=pl.int_range(pl.len())
    )
    assert len(mc.read_ratings(frame.rename({"user": "guest", "item": "hotel"}))) == 300


def test_a_close_call_is_asked(follow):
    frame = mc.synthetic_ratings(5000, criteria=["service"]).to_polars()
    noise = np.random.default_rng(0).integers(1, 6, len(frame))
    frame = frame.with_columns(pl.Series("je ne sais quoi", np.where(np.arange(5000) % 4 < 1, frame["overall"], noise)))
    _, (taken, left) = follow(frame, "criteria")
    assert (taken["criteria"], left["criteria"]) == (["service", "je ne sais quoi"], ["service"])


def test_unclear_dates(follow):
    frame = pl.DataFrame({"user": 1, "item": 1, "overall": [5, 1], "date": ["1/2/21 9:30 PM", "2/1/21 9:30 PM"]})
    _, readings = follow(frame, "time-format")
    assert [facts["columns"][0]["mean"] for facts in readings] == [5, 1]


def test_a_long_layout_under_another_name(follow, reviews):
    long = reviews.drop("time").unpivot(index=["user", "item"], variable_name="what of it", value_name="score")
    _, (widened, last) = follow(long, "criterion-col")
    assert (widened["criteria"], last["criteria"]) == (["service", "value"], [])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user,item\na,x\n", {}, "ratings are needed"),
        ("user,item\na,x\n", {"overall": "none"}, "ratings are needed"),
        ("user,item,date\na,x,2021-01-01\n", {}, "ratings are needed"),
        ("user,item,quantity\na,x,2\n", {}, "ratings are needed"),
        ("user,item,quantity\na,x,2\n", {"overall": "none"}, "ratings are needed"),
        (",Alien,Brazil\na,4,\nb,2,3\n", {}, "wide matrix, with a column for each item"),
        ("user,Alien,Brazil\na,4,\nb,2,3\n", {}, "wide matrix, with a column for each item"),
    ],
)
def test_what_no_option_can_cure_is_named(file, text, options, message):
    with pytest.raises(mc.MulticritError, match=message):
        mc.read_ratings(file(text), **options)


@pytest.mark.parametrize("junk", ["1,204", "oops", "inf", "-1", "0", "1e40", "2021-01-01"])
def test_a_column_that_is_left_out_costs_nothing(reviews, junk):
    cells = pl.Series([junk, *map(str, np.random.default_rng(0).integers(1, 6, 299))])
    ratings = mc.read_ratings(reviews.with_columns(vote=cells, other=cells))
    assert ratings.to_polars().equals(reviews)


def test_a_comma_before_three_digits_is_no_decimal_point_unless_the_column_shows_it():
    rows = {"user": range(4), "item": [1] * 4}
    with pytest.raises(mc.MulticritError, match="'1,204', off the scale"):
        mc.read_ratings(rows | {"overall": ["4", "5", "2", "1,204"]})
    for cells in (["4", "5", "2,5", "1,250"], ["4,000", "5,000", "2,500", "1,250"]):
        assert mc.read_ratings(rows | {"overall": cells}).values[:, 0].tolist() == [4, 5, 2.5, 1.25]


MISREAD = {
    "place-is-home-country.csv": ("--item-col route", {"item": "route"}, 24, ("legroom", "crew")),
    "vote-as-criterion.jsonl": (None, {}, 24, ()),
    "context-codes.csv": (None, {}, 24, ()),
    "zero-means-unrated.csv": ("--missing 0", {"missing": 0}, 8, ()),
    "scale-hint-mixed.csv": ("--scale screen=-1..5", {"scale": "screen=-1..5"}, 24, ("comfort", "screen")),
    "double-colon.dat": ("--user-col", {"user": 1, "item": 2, "overall": 3}, 24, ()),
    "book-rating.csv": (None, {}, 24, ()),
    "time-is-context.csv": (None, {}, 12, ()),
    "reviews-under-key.json": (None, {}, 8, ("Ratings.Service",)),
}


@pytest.mark.parametrize("name", MISREAD)
def test_the_shapes_of_real_exports(data_dir, name):
    hint, options, *expected = MISREAD[name]
    if hint:
        with pytest.raises(mc.MulticritError, match=hint):
            mc.read_ratings(data_dir / "misread" / name)
    ratings = mc.read_ratings(data_dir / "misread" / name, **options)
    assert [len(ratings), ratings.criteria] == expected
