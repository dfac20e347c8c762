"""Ratings, scales, bad rows, times and repeated pairs."""

import numpy as np
import polars as pl
import pytest

import multicrit as mc
from multicrit.data.scales import Scale

USUAL = [1, 2, 3, 4, 5] * 20


def table(**columns):
    """CSV text with a user for each row."""
    lines = (
        ",".join(map(str, (f"u{at}", "x", *cells))) for at, cells in enumerate(zip(*columns.values(), strict=True))
    )
    return "\n".join([",".join(["user", "item", *columns]), *lines])


@pytest.mark.parametrize(
    ("cells", "options", "numbers", "scale"),
    [
        (["A+", "b", "C−", "F", "n/a"], {}, [13, 9, 5, 1, None], Scale(1, 13, 1)),
        (["4/5", "3.5 / 5", "2 out of 5", "3"], {}, [4, 3.5, 2, 3], Scale(1, 5, 0.5)),
        (["4 stars", "1 star", "５"], {}, [4, 1, 5], Scale(1, 5, 1)),
        (["Good", "poor", " very  good"], {"levels": "poor,fair,good,very good"}, [3, 1, 4], Scale(1, 4, 1)),
        (["none", "some"], {"levels": ["none", "some"]}, [1, 2], Scale(1, 2, 1)),
        (["−2", "0", "+2"], {}, [-2, 0, 2], Scale(-2, 2, 1)),
        (["1", "", "N/A", "NULL", "-", "skip", "9"], {"missing": ["skip", 9]}, [1, *[None] * 6], Scale(1, 5, 1)),
        ([20, 40, 80, 100], {}, [20, 40, 80, 100], Scale(20, 100, 20)),
        ([0.5, 3, 5], {}, [0.5, 3, 5], Scale(0.5, 5, 0.5)),
        ([3, 4, 5] * 30, {}, [3, 4, 5] * 30, Scale(1, 5, 1)),
        ([1.125, 4.875], {}, [1.125, 4.875], Scale(1, 5, None)),
        ([2, 3], {"scale": "0-10"}, [2, 3], Scale(0, 10, 1)),
    ],
)
def test_spellings_and_scales(file, cells, options, numbers, scale):
    ratings = mc.read_ratings(file(table(overall=cells, food=[2] * len(cells))), **options)
    assert ratings.to_polars()["overall"].to_list() == numbers
    assert ratings.schema.scales[0] == scale


def test_a_scale_for_each_column(file):
    path = file(table(overall=range(1, 21), aroma=[*range(1, 11)] * 2, palate=USUAL[:20], balance=[-2, -1, 0, 2] * 5))
    assert list(map(str, mc.read_ratings(path).schema.scales)) == ["1 to 20", "1 to 10", "1 to 5", "-2 to 2"]
    for scale in ("0-20,Palate=1-7,balance=-3..3", {"*": (0, 20), 5: "1-7", "balance": [-3, 3]}):
        scales = mc.read_ratings(path, scale=scale).schema.scales
        assert list(map(str, scales)) == ["0 to 20", "0 to 20", "1 to 7", "-3 to 3"]


def test_lower_is_better(file):
    ratings = mc.read_ratings(file(table(overall=[5, 1], noise=[1, 4])), lower_is_better="noise")
    assert ratings.values[:, 1].tolist() == [5, 2]
    assert ratings.to_polars()["noise"].to_list() == [1, 4]


def test_no_overall_takes_the_mean_on_one_scale(file):
    path = file(table(food=[1, 5, ""], aroma=[10, 10, 1], noise=[5, 1, 3]))
    ratings = mc.read_ratings(path, overall="none", lower_is_better="noise", scale="1-5,aroma=1-10")
    assert ratings.values[:, 0].tolist() == pytest.approx([7 / 3, 5, 2])


@pytest.mark.parametrize("mark", [0, -1])
def test_a_mark_that_may_mean_not_rated(file, mark):
    path = file(table(overall=[4, 2, 5], food=[mark, 3, 5]))
    with pytest.raises(mc.MulticritError, match=f"--missing {mark}.*--scale food={mark}..5"):
        mc.read_ratings(path)
    assert mc.read_ratings(path, missing=mark).to_polars()["food"].to_list() == [None, 3, 5]
    assert mc.read_ratings(path, scale=(mark, 5)).to_polars()["food"].to_list() == [mark, 3, 5]


def test_a_mark_that_only_the_overall_rating_has(file):
    path = file(table(overall=[0, 0, *USUAL[2:]], food=USUAL, rooms=USUAL))
    with pytest.raises(mc.MulticritError, match=r"0 in 2 cell\(s\) of overall, as in line 2.*--missing 0"):
        mc.read_ratings(path)


def test_many_zeros_everywhere_are_pointed_out(file):
    cells = [0] * 40 + USUAL
    assert "--missing" in mc.read_ratings(file(table(overall=cells, food=cells))).report.notes[0]


def test_a_criterion_that_most_skipped_under_a_mark_of_its_own(file):
    path = file(table(overall=USUAL, spa=[1, 2, 3, *["not used"] * 97]))
    with pytest.raises(mc.MulticritError, match=r"line 5: 'spa' is 'not used'.*--missing"):
        mc.read_ratings(path)
    assert mc.read_ratings(path, missing="Not used").criteria == ("spa",)


@pytest.mark.parametrize("column", ["overall", "food"])
@pytest.mark.parametrize("bad", [55, 10, 99999, -9, "inf", "1e40", "oops", "a", "8/10"])
def test_a_bad_cell_gives_its_line_or_is_skipped(file, column, bad):
    columns = {"overall": USUAL, "food": USUAL, "text": ['"two\nlines"'] * 100}
    path = file("Title\n\n" + table(**columns | {column: [*USUAL[:7], bad, *USUAL[8:]]}))
    with pytest.raises(mc.MulticritError, match=rf"line 18: '{column}' is .*--skip-bad-rows"):
        mc.read_ratings(path)
    ratings = mc.read_ratings(path, skip_bad_rows=True)
    assert (len(ratings), len(ratings.users), ratings.report.skipped) == (99, 99, 1)
    assert ratings.schema.scales == (Scale(1, 5, 1),) * 2


@pytest.mark.parametrize(
    "cells",
    [
        [4, 5, 55],
        [1, 2, 3, 99, 99, 99, 99],
        [*USUAL * 6, 6],
        [*USUAL * 6, 0],
        [*USUAL, -1],
        [*USUAL, *[9] * 20],
        [*range(1, 14), 55],
    ],
)
def test_strays(file, cells):
    with pytest.raises(mc.MulticritError, match=f"is '{cells[-1]}', off the scale"):
        mc.read_ratings(file(table(overall=cells)))


@pytest.mark.parametrize("cells", [[1, 2, 9], [1, 3, 4, 13], [5, 50, 100], [-2, -1, 1, 2], [*USUAL, 6, 7], [85, 92]])
def test_no_strays(file, cells):
    assert mc.read_ratings(file(table(overall=cells))).values[:, 0].tolist() == cells


def test_words_need_levels(file):
    with pytest.raises(mc.MulticritError, match="--levels"):
        mc.read_ratings(file(table(overall=["poor", "good"])))
    ratings = mc.read_ratings(file(table(overall=[1, 2], food=["poor", "good"])), levels="poor,good")
    assert ratings.values.tolist() == [[1, 1], [2, 2]]


def test_rows_without_an_id_or_a_rating(file):
    path = file("user,item,overall\nann,x,4\nann,x,\n ,y,3\n")
    with pytest.raises(mc.MulticritError, match="line 4: 'user' is blank"):
        mc.read_ratings(path)
    ratings = mc.read_ratings(path, skip_bad_rows=True)
    assert ratings.to_polars().rows() == [("ann", "x", 4)]
    assert (ratings.report.unrated, ratings.report.skipped, len(ratings.users)) == (1, 1, 1)


def dated(later, earlier):
    return f'user,item,overall,date\nann,x,5,"{later}"\nann,x,1,"{earlier}"\n'


@pytest.mark.parametrize(
    "times",
    [
        ("2024-02-01", "2024-01-31"),
        ("2024-01-01T00:30:00Z", "2024-01-01T05:00:00+05:30"),
        ("2024-01-01 10:00:00.5", "2024-01-01"),
        ("2024-01-01 10:00:00 UTC", "2024-01-01 10:30:00 +0100"),
        ("1700000001", "999999999"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/2024 1:00 PM", "1/31/2024 11:00 AM"),
        ("01.02.2024", "02.01.2024"),
        ("1/2/24", "31/12/23"),
        ("1 Feb 2024", "31 Jan 2024"),
        ("February 1, 2024", "Jan 31, 2024"),
        ("April 2024", "March 2024"),
        ("2024-01-01", ""),
    ],
)
def test_the_latest_review_wins(file, times):
    ratings = mc.read_ratings(file(dated(*times)))
    assert (ratings.values.tolist(), ratings.report.repeats) == ([[5]], 1)
    assert mc.read_ratings(file(dated(*times)), time="none").values.tolist() == [[1]]


def test_unclear_times_matter_only_for_repeats(file):
    text = dated("01/02/2024", "02/01/2024")
    with pytest.raises(mc.MulticritError, match=r"line 2.*day or the month first.*--time-format"):
        mc.read_ratings(file(text))
    assert mc.read_ratings(file(text), time_format="%d/%m/%Y").values.tolist() == [[5]]
    assert mc.read_ratings(file(text.replace("ann", "bob", 1))).time is None
    with pytest.raises(mc.MulticritError, match="line 3: 'soon' is not a time"):
        mc.read_ratings(file(dated("2024-01-01", "soon")))


def test_rescaled_sees_only_its_own_rows_and_keeps_what_was_declared():
    frame = pl.DataFrame({"user": np.arange(101), "item": 1, "overall": [*USUAL, 6], "noise": [*USUAL, 6]})
    ratings = mc.read_ratings(frame.with_columns(food="noise"), scale={"food": (0, 10)}, lower_is_better="noise")
    training = ratings.take(np.arange(100)).rescaled()
    assert training.schema.scales == (Scale(1, 5, 1), Scale(1, 5, 1, True), Scale(0, 10, 1))
    assert training.to_polars().equals(ratings.to_polars()[:100])
