"""However a time is written, it is held as seconds since 1970 UTC."""

import io
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc
from multicrit.reading.read import read_reviews

DAY = datetime(2021, 3, 23, tzinfo=UTC).timestamp()
AFTERNOON = DAY + 15.5 * 3600


def times(*cells, **options):
    rows = [{"user": at, "item": 1, "overall": 3, "date": cell} for at, cell in enumerate(cells)]
    return mc.read_ratings(rows, **options).time


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *((cell, DAY) for cell in ("2021-03-23", "2021/3/23", "23/03/2021", "3/23/21", "23.03.2021", "03 23, 2021")),
        *(
            (cell, DAY)
            for cell in ("23rd March 2021", "Tuesday, the 23rd of March, 2021", "Mar. 23, 2021", "23-Mar-21")
        ),
        *(
            (cell, DAY)
            for cell in ("Reviewed in Spain on March 23, 2021", 20210323, "20210323", 44278, date(2021, 3, 23))
        ),
        *((int(AFTERNOON) * unit, AFTERNOON) for unit in (1, 1000, 10**6, 10**9)),
        (20210323153000, AFTERNOON),
        *((cell, DAY - 22 * 86_400) for cell in ("Date of stay: March 2021", "Mar-21")),
        ("3:30 PM · Mar 23, 2021", AFTERNOON),
        ("2021-03-23T15:30:00.25Z", AFTERNOON + 0.25),
        ("2021-03-23 21:00:00+05:30", AFTERNOON),
        ("March 23, 2021 at 3:30 p.m.", AFTERNOON),
        ("23 Mar 2021 12:30 AM", DAY + 1800),
        ("Tue, 23 Mar 2021 10:30:00 EST", AFTERNOON),
        ("Tue Mar 23 2021 16:30:00 GMT+0100 (Central European Time)", AFTERNOON),
        (datetime(2021, 3, 23, 16, 30, tzinfo=timezone(timedelta(hours=1))), AFTERNOON),
        (np.datetime64("2021-03-23T15:30"), AFTERNOON),
        (pd.Timestamp("2021-03-23 16:30", tz="Europe/Paris"), AFTERNOON),
        *((cell, DAY - 22 * 86_400) for cell in ("March 2021", "2021-03", 202103)),
        (2021, datetime(2021, 1, 1, tzinfo=UTC).timestamp()),
        (7, 7),
    ],
)
def test_every_spelling_gives_the_same_seconds(cell, seconds):
    np.testing.assert_equal(times(cell, None), [seconds, np.nan])
    schema = mc.read_ratings([{"user": 1, "item": 1, "overall": 3}]).schema
    assert read_reviews([{"item": 1, "overall": 3, "time": cell}], schema, "history").time.tolist() == [seconds]


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "Asia/Tokyo")])
def test_typed_columns(dtype):
    column = pl.Series([datetime(2021, 3, 23), None]).cast(dtype)
    frame = pl.DataFrame({"user": [1, 2], "item": 1, "overall": 3, "time": column})
    for source in (frame, frame.to_pandas()):
        np.testing.assert_equal(mc.read_ratings(source).time, [DAY, np.nan])


def test_a_stray_cell_leaves_one_review_undated():
    np.testing.assert_equal(
        times("23/03/2021", "24/03/2021", "03/25/2021", "soon"), [DAY, DAY + 86_400, np.nan, np.nan]
    )


@pytest.mark.parametrize(
    ("source", "options", "cell", "seconds"),
    [
        ("23/03/2021", {}, "01/04/2021", DAY + 9 * 86_400),
        ("03/23/2021", {}, "04/01/2021", DAY + 9 * 86_400),
        ("01/02/2021", {"time_format": "%d/%m/%Y"}, "2021-03-23T15:30:00Z", AFTERNOON),
        (7, {}, 2021, 2021),
    ],
)
def test_an_update_s_times_are_read_as_the_source_s(source, options, cell, seconds):
    schema = mc.read_ratings([{"user": 1, "item": 1, "overall": 3, "date": source}], **options).schema
    assert read_reviews([{"user": 1, "item": 2, "overall": 3, "time": cell}], schema, "update").time[0] == seconds


@given(st.lists(st.none() | st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=4))
def test_an_export_reads_back_exactly(moments):
    rows = [
        {"user": at, "item": "x", "overall": 3, "time": one} for at, one in enumerate([datetime(2020, 1, 1), *moments])
    ]
    ratings = mc.read_ratings(rows)
    frame = ratings.to_polars()
    assert frame["time"].dt.replace_time_zone(None).to_list()[1:] == moments
    export = io.StringIO(frame.write_csv())
    np.testing.assert_equal(mc.read_ratings(export).time, ratings.time)
