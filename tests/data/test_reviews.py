"""Pairs, rows to complete, histories and updates."""

import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.reading.read import read_reviews

SOURCE = "Who,What,Verdict,Food,Noise,rank,Nights\n1,10,good,B+,2,0,3\n2,11,poor,A,5,4,1\n"
OPTIONS = {"user": "Who", "item": "What", "overall": "Verdict", "criteria": "Food,Noise,rank", "missing": 0}
NAN = np.nan


@pytest.fixture
def schema(file, tmp_path):
    """As it comes back from a model file."""
    source = file(SOURCE.replace("B+", "10").replace(",A,", ",12,"))
    model = mc.make_model("bias").fit(source, levels="poor,fair,good", lower_is_better="Noise", **OPTIONS)
    model.save(tmp_path / "model.mcr")
    return mc.load(tmp_path / "model.mcr").fitted.schema


def contents(reviews):
    return reviews.user.cast(pl.String).to_list(), reviews.item.cast(pl.String).to_list(), reviews.values


@pytest.mark.parametrize(
    "source",
    [
        "Who,What,Verdict,Food,Noise,rank,Nights\n7,10,Fair,9,1,0,2\n",
        "rank_rating;noise;food;overall;item;user\n;1;9;2;10;7\n",
        "Export\n\nUserID,hotel_id,stars,FOOD,noise,text\n 7 ,10,2,9,1,fine\n",
        "user,item,overall,food,noise\n7.0,10.0,2,9,1\n",
        "user,item,aspect,rating\n7,10,overall,fair\n7,10,food,9\n7,10,noise,1\n",
        [{"user": 7, "item": "10", "overall": 2, "Food": 9.0, "Noise": 1, "rank_rating": None}],
        [{"Who": "7", "What": 10, "Verdict": "fair", "Food": 9, "Noise": np.int64(1), "rank": 0}],
        [{"user": 7, "item": 10, "overall": 2, "criteria": {"Food": 9, "Noise": 1}}],
        {"user": 7, "item": 10, "overall": 2, "Food": 9, "Noise": 1},
        pl.DataFrame({"user": [7], "item": 10, "overall": 2, "Food": 9, "Noise": 1}),
    ],
)
def test_both_the_model_s_names_and_the_source_s(file, schema, source):
    reviews = read_reviews(file(source) if isinstance(source, str) else source, schema, "update")
    np.testing.assert_equal(contents(reviews), (["7"], ["10"], np.array([[2, 9, 5, NAN]])))


def test_pairs_and_rows_to_complete_may_have_any_overall_columns(schema):
    rows = [{"user": 1, "item": 10, "rating": 2, "stars": 2, "Food": 9}]
    assert read_reviews(rows, schema, "pairs").item.to_list() == [10]
    np.testing.assert_equal(read_reviews(rows, schema, "complete").values, [[NAN, 9, NAN, NAN]])


def test_grades_are_remembered(file):
    schema = mc.read_ratings(file("user,item,overall,story\n1,1,A,B-\n")).schema
    for overall in ("C", 6):
        rows = [{"user": 1, "item": 2, "overall": overall, "story": "a+"}]
        assert read_reviews(rows, schema, "update").values.tolist() == [[6, 13]]


def test_a_source_without_a_header_is_remembered(file):
    path = file("4,x,3,ann\n5,y,2,bob\n")
    schema = mc.read_ratings(path, user=4, item=2, overall=3).schema
    np.testing.assert_equal(
        contents(read_reviews(path, schema, "update")), (["ann", "bob"], ["x", "y"], [[3, 4], [2, 5]])
    )
    with pytest.raises(mc.MulticritError, match="no header"):
        read_reviews(file("ann,x\nbob,y\n"), schema, "pairs")
    assert read_reviews(file("ann,x\nbob,y\n"), schema, "pairs", user=1, item=2).user.to_list() == ["ann", "bob"]


def test_pairs_never_read_a_rating(file, schema):
    junk = file("user,item,overall,rating,stars,Food\n1,10,oops,1,2,55\n1,10,3,3,3,3\n")
    checked = read_reviews([{"user": 1, "item": 10, "overall": 3, "Food": 3}] * 2, schema, "update")
    for source in (junk, checked):
        np.testing.assert_equal(contents(read_reviews(source, schema, "pairs"))[2], np.full((2, 4), NAN))
    assert np.isnan(read_reviews(checked, schema, "complete").values[:, 0]).all()
    assert read_reviews(checked, schema, "update") is checked


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"overall": 4}, "row 2: 'overall' is '4', off the scale of 1 to 3.*fit again with --scale"),
        ({"Food": "B"}, "'Food' is 'B'"),
        ({"Noise": "4/10"}, "'Noise' is '4/10'"),
        ({"Noise": float("inf")}, "'Noise' is 'inf'"),
        ({"Fod": 3}, "ratings in 'Fod', which the model does not know"),
        ({"overall": None}, "row 2: this review has no rating"),
        ({"overall": 2, "user": " "}, "row 2: 'user' is blank"),
        ({"overall": 2, "item": None}, "row 2: 'item' is blank"),
    ],
)
def test_a_bad_update(schema, row, message):
    first = {"user": "a", "item": "x", "overall": 2}
    with pytest.raises(mc.MulticritError, match=message):
        read_reviews([dict.fromkeys(row) | first, first | row], schema, "update")


def test_bad_rows_can_be_skipped(file, schema):
    reviews = read_reviews(file("user,item,overall\na,x,9\nb,y,1\n"), schema, "update", skip_bad_rows=True)
    assert (reviews.user.to_list(), reviews.item.to_list(), reviews.values[0, 0]) == (["b"], ["y"], 1)
    assert "Skipped 1 bad row" in reviews.notes[0]


def test_complete_takes_criteria_just_past_an_inferred_scale(schema):
    assert read_reviews([{"user": 1, "item": 1, "Food": 13}], schema, "complete").values[0, 1] == 12
    with pytest.raises(mc.MulticritError, match="'Food' is '55'"):
        read_reviews([{"user": 1, "item": 1, "Food": 55}], schema, "complete")


def test_held_out_ratings_are_put_on_the_model_s_scales():
    frame = pl.DataFrame({"user": np.arange(101), "item": 1, "overall": 3, "noise": [*[1, 2, 3, 4, 5] * 20, 6]})
    ratings = mc.read_ratings(frame, lower_is_better="noise")
    training = ratings.take(np.arange(100)).rescaled()
    assert read_reviews(ratings.take(np.array([1, 100])), training.schema, "complete").values[:, 1].tolist() == [4, 1]
    test = mc.read_ratings(pl.concat([frame[-2:], frame[-1:]]), like=training)
    assert (test.to_polars().rows(), test.report.repeats) == (frame[-2:].rows(), 1)


def test_a_history_needs_no_user_and_its_latest_review_wins(file, schema):
    reviews = read_reviews(file("item,overall,date\n10,1,2024-02-01\n10,3,2024-01-01\n"), schema, "history")
    assert reviews.user is None
    assert reviews.time[0] > reviews.time[1]


def test_the_overall_rating_is_filled_in_where_it_is_a_mean(file):
    schema = mc.read_ratings(file("user,item,food,rooms\n1,1,1,5\n"), overall="none").schema
    assert read_reviews([{"user": 1, "item": 2, "food": 2, "rooms": 5}], schema, "update").values.tolist() == [
        [3.5, 2, 5]
    ]


@pytest.mark.parametrize("others", [0, 1, 2000])
@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"Fod": 3}, "'Fod'.*Did you mean 'Food'"),
        ({"wifi": 40}, "ratings in 'wifi'"),
        ({"tiem": "2024-01-01"}, "'time'"),
    ],
)
def test_no_rating_of_an_update_is_dropped_in_silence(schema, others, extra, message):
    whole = {"user": "a", "item": "x", "overall": 2, "Food": 9, "Noise": 1, "rank": 2, "text": "fine", "votes": 3}
    assert len(read_reviews([whole] * (others + 1), schema, "update").item) == others + 1
    with pytest.raises(mc.MulticritError, match=message):
        read_reviews([*[whole] * others, whole | extra], schema, "update")


def test_a_deletion_may_have_a_time_and_a_bad_time_is_an_error(schema):
    rows = [{"user": 1, "item": 10, "time": "1970-01-02"}, {"user": 2, "item": 10}]
    np.testing.assert_equal(read_reviews(rows, schema, "delete").time, [86_400, NAN])
    with pytest.raises(mc.MulticritError, match="'soon' is not a time"):
        read_reviews([{"user": 1, "item": 10, "overall": 2, "time": "soon"}], schema, "update")


@pytest.mark.parametrize("context", ["Weekend", 2])
def test_a_time_column_that_held_no_times_dates_no_update(context):
    rows = [{"user": at, "item": 1, "overall": 3, "time": context} for at in range(30)]
    schema = mc.read_ratings(rows).schema
    assert read_reviews(rows[:1], schema, "update").time is None
    assert read_reviews([rows[0] | {"time": "1970-01-02"}], schema, "update").time.tolist() == [86_400]


def test_an_export_reads_back_exactly_for_its_own_model(file):
    text = "Who,What,Verdict,time,rank,seen\n007,=1,good,2,0,1/2/2021\nNA,x,poor,5,4,\n"
    options = {"user": 1, "item": 2, "overall": 3, "criteria": "time,rank", "time": "seen", "time_format": "%d/%m/%Y"}
    ratings = mc.read_ratings(file(text), levels="poor,fair,good", lower_is_better="time", missing=0, **options)
    back = read_reviews(file(ratings.to_polars().write_csv()), ratings.schema, "update")
    np.testing.assert_equal((*contents(back), back.time), (["007", "NA"], ["=1", "x"], ratings.values, ratings.time))
