"""Seeded property tests: what is written comes back, and junk gives a result or a MulticritError."""

import csv
import gzip
import io
import random
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import multicrit as mc
from multicrit.data.diagnosis import describe_columns, find_hazards
from multicrit.data.ids import Ids, id_text
from multicrit.data.repeats import last_of_each_pair
from multicrit.reading.read import read_quietly, read_reviews

TEXT = st.text("ab01 ,;|\t\n\"'\\é東=#.", max_size=10)
ID = st.one_of(st.integers(0, 9).map(str), TEXT.filter(str.strip))
RATING = st.sampled_from([1, 2, 3.5, 4, 5])


@settings(max_examples=150)
@given(
    st.lists(st.tuples(ID, ID, RATING, RATING, TEXT), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Our reviews\n\n"]),
)
def test_what_is_written_comes_back(rows, separator, encoding, quoting, title):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(
        [("user", "item", "overall", "food", "note"), *rows]
    )
    latest = {(user.strip(), item.strip()): (overall, food) for user, item, overall, food, _ in rows}
    ratings = read_quietly(io.BytesIO((title + text.getvalue()).encode(encoding)), criteria="food", criterion="none")
    assert {row[:2]: row[2:] for row in ratings.to_polars().rows()} == latest


@pytest.fixture(scope="module")
def schema(sample):
    return mc.read_ratings(sample).schema


def read_in_every_way(source, schema, **options):
    """`source()` makes the source anew."""
    with suppress(mc.MulticritError):
        ratings = read_quietly(source(), **options)
        low, high = ratings.schema.ends
        assert not ((ratings.values < low - 1e-3) | (ratings.values > high + 1e-3)).any()
        assert len(ratings) == len(ratings.to_polars().unique(["user", "item"])) > 0
        assert "" not in {*ratings.users.labels, *ratings.items.labels}
        describe_columns(ratings), find_hazards(ratings), ratings.notice()
    for purpose in ("pairs", "complete", "history", "update"):
        with suppress(mc.MulticritError):
            reviews = read_reviews(source(), schema, purpose, skip_bad_rows=options.get("skip_bad_rows"))
            assert reviews.values.shape == (len(reviews.item), 5)
            assert not ((reviews.values < 1) | (reviews.values > 5)).any()
    with suppress(mc.MulticritError):
        mc.read_items(source())


@pytest.mark.parametrize("kind", ["csv", "gzip", "ndjson", "parquet", "excel"])
def test_damaged_files(sample, schema, kind):
    stream, rng = io.BytesIO(), random.Random(0)
    getattr(sample[:12].with_columns(date=pl.lit("2024-01-31")), f"write_{kind.replace('gzip', 'csv')}")(stream)
    for _ in range(80):
        data = bytearray(gzip.compress(stream.getvalue(), mtime=0) if kind == "gzip" else stream.getvalue())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 9, 10**6])] = rng.choice(
                [b"", b'"', b",", b"\n", b"\r", rng.randbytes(1)]
            )
        read_in_every_way(lambda data=data: io.BytesIO(data), schema, skip_bad_rows=rng.random() < 0.5)


NAMES = st.sampled_from(["overall", "rating", "service", "value", "date", "aspect", "title", "", "*", "user", "0"])
CELLS = st.one_of(
    RATING,
    RATING,
    st.sampled_from([None, True, 0, -1, 55, 2**70, 1e30, float("nan"), float("inf"), [1], {"a": 1}, b"x", "\ud800"]),
    st.sampled_from(["", "A+", "4/5", "0/0", "n/a", "1e99", "overall", "service", "2024-01-01", "1/2/2024", "²"]),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "overall": st.sampled_from(["none", 3, "service"]),
        "criteria": st.sampled_from(["service", [4], "none", [None]]),
        "criterion": st.sampled_from(["aspect", "none"]),
        "missing": st.sampled_from([0, "4,x"]),
        "scale": st.sampled_from([(0, 5), "service=1-5"]),
        "lower_is_better": st.just("service"),
        "skip_bad_rows": st.booleans(),
        "time_format": st.sampled_from(["%Y", "%Q"]),
    },
)


@settings(max_examples=150)
@given(st.data(), st.lists(NAMES, max_size=4), OPTIONS)
def test_odd_rows(schema, data, names, options):
    row = st.fixed_dictionaries(dict.fromkeys(["user", "item", "overall", *names], CELLS))
    rows = data.draw(st.lists(row, max_size=5))
    read_in_every_way(lambda: rows, schema, **options)


@pytest.mark.parametrize(
    "odd",
    [
        pl.Series([[1], [2]]),
        pl.Series([b"a", b"\xff"]),
        pl.Series([object(), object()], dtype=pl.Object),
        pl.Series([None, None]),
        pl.Series([True, False]),
        *(pl.Series([1, 2]).cast(kind) for kind in (pl.Date, pl.Duration, pl.Time, pl.Decimal(5, 1), pl.Int128)),
        pl.Series(["1", "2"], dtype=pl.Enum(["1", "2"])),
    ],
    ids=lambda odd: str(odd.dtype),
)
def test_odd_types(schema, odd):
    frame = pl.DataFrame({"user": ["a", "a"], "item": "x", "overall": [1, 2], "service": 3})
    for name in (*frame.columns, "date", "aspect", "title"):
        read_in_every_way(lambda name=name: frame.with_columns(odd.alias(name)), schema)


@given(st.lists(st.fixed_dictionaries({"user": ID, "item": st.integers(), "overall": RATING}), min_size=1, max_size=3))
def test_a_few_dicts_are_read_as_many_are(schema, rows):
    few, many = (read_reviews(source, schema, "update") for source in (rows, iter(rows)))
    assert list(map(id_text, [*few.user, *few.item])) == list(map(id_text, [*many.user, *many.item]))
    np.testing.assert_equal(few.values, many.values)


@pytest.mark.parametrize("length", [0, 1, 50, 150_000])
def test_codes_agree_with_a_dict(length):
    numbers = np.random.default_rng(0).integers(0, 1 + length // 2, length)
    for column in (
        pl.Series(numbers),
        pl.Series([f"{' ' * (at % 2)}0{one}" for at, one in enumerate(numbers)], dtype=str),
    ):
        ids, codes = Ids.factorize(column)
        texts = list(map(id_text, column))
        assert ids.labels.to_list() == sorted(set(texts))
        assert ids.labels.gather(codes).to_list() == texts


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3), st.integers(0, 3)), max_size=30), st.booleans())
def test_the_last_of_each_pair_agrees_with_a_dict(rows, timed):
    user, item, time = np.array(rows, np.int32).reshape(-1, 3).T
    latest = {rows[at][:2]: at for at in sorted(range(len(rows)), key=lambda at: timed * time[at])}
    assert last_of_each_pair(user, item, time.astype(float) if timed else None).tolist() == sorted(latest.values())


def test_a_long_file_agrees_with_polars(tmp_path):
    frame = mc.synthetic_ratings(120_000, blanks=0.1).to_polars().cast({"user": str, "item": str})
    frame = pl.concat([frame, frame[::7].with_columns(overall=6 - pl.col("overall"))]).cast({pl.Float32: pl.Int8})
    frame.write_csv(tmp_path / "long.csv")
    latest = frame.unique(["user", "item"], keep="last", maintain_order=True)
    assert read_quietly(tmp_path / "long.csv").to_polars().equals(latest)
