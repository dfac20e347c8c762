import json

import polars as pl
import pytest

import multicrit as mc
from multicrit.data.diagnosis import find_hazards, twin_items


def test_shows_what_was_read(cli, tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("UserID;hotel;stars;food;note\nann;x;1;1;ok\nann;x;4;2;ok\nbob;x;2,5;;ok\nbob;y;55;1;ok\n")
    assert "line 5: 'stars' is '55'" in cli("inspect", path).err
    run = cli("inspect", path, "--skip-bad-rows", "--scale", "food=0-10")
    text = " ".join(run.out.split())
    assert (run.status, run.err) == (0, "")
    assert max(map(len, run.out.splitlines()[1:])) <= 80
    for part in (
        "2 reviews by 2 users of 1 items",
        "user = UserID, item = hotel, overall = stars; criteria: food",
        "note (text)",
        "1 repeated pair",
        "Skipped 1 bad row",
        "overall 1 to 5 0.5 2.5 to 4 3.25 0",
        "food 0 to 10 1 2 to 2 2.00 1 (50%)",
        "too sparse to be personal",
    ):
        assert part in text
    facts = json.loads(cli("inspect", path, "--skip-bad-rows", "--format", "json").out)
    assert (facts["users"], facts["criteria"], facts["repeats"], facts["skipped"]) == (2, ["food"], 1, 1)
    assert pl.read_csv(cli("inspect", path, "--skip-bad-rows", "--format", "csv").out.encode())["blank"].to_list() == [
        0,
        1,
    ]


def test_sound_data_has_no_hazard(sample):
    assert find_hazards(mc.read_ratings(sample)) == []


HARMS = {
    "'A member' has": lambda rows: rows.with_columns(
        user=pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("A member")).otherwise("user")
    ),
    "hotel-1 = twin": lambda rows: pl.concat([rows, rows.filter(item="hotel-1").with_columns(item=pl.lit("twin"))]),
    "too sparse to be personal": lambda rows: rows.with_columns(user=pl.int_range(pl.len()) // 2),
    "--lower-is-better": lambda rows: rows.with_columns(value=6 - pl.col("value")),
    "copy of the overall": lambda rows: rows.with_columns(value="overall"),
    "nothing to do with": lambda rows: rows.with_columns(pl.col("value").reverse()),
    "nothing to learn": lambda rows: rows.with_columns(value=3),
    "'Ann' and 'ann'": lambda rows: pl.concat([rows, rows[:1].with_columns(user=pl.lit("Ann"))]),
}


@pytest.mark.parametrize("message", HARMS)
def test_each_hazard_is_found_alone(sample, message):
    (hazard,) = find_hazards(mc.read_ratings(HARMS[message](sample)))
    assert message in hazard


def test_a_placeholder_is_seen_even_where_its_repeats_were_merged(sample):
    rows = pl.concat([sample, sample[:3000].with_columns(user=pl.lit("x17"))])
    assert "'x17' has 25% of the rows" in find_hazards(mc.read_ratings(rows))[0]


def test_the_films_that_are_listed_twice(data_dir):
    twins = {frozenset(map(int, pair)) for pair in twin_items(mc.read_ratings(data_dir / "as-found" / "yahoo13.inter"))}
    known = {554: 163, 577: 322, 359: 217, 578: 84, 966: 292, 843: 150, 699: 413, 964: 91, 736: 392}
    assert twins == set(map(frozenset, known.items()))
