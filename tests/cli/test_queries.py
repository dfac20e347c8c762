"""The commands that ask and keep a model, and how their results are written."""

import json
import subprocess
import sys

import fastexcel
import polars as pl
import pytest

import multicrit as mc

BIAS = ("--model", "bias")
HOSTILE = ["=1+1", "007", "[red]x[/red]", "\x1b[2Jx", 'a,"b"', "9007199254740993"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, sample):
    """An export under its own column names, and a model of it."""
    monkeypatch.chdir(tmp_path)
    sample.rename({"user": "UserID", "item": "hotel_id", "overall": "stars"}).write_csv("reviews.csv")
    mc.make_model("bias").fit("reviews.csv").save("model.mcr")
    (tmp_path / "pairs.csv").write_text("UserID;hotel_id\nann;hotel-7\nnobody;hotel-8\n")
    return tmp_path


def frame(run):
    assert run.status == 0, run.err
    return pl.read_csv(run.out.encode(), infer_schema=False)


def test_a_ratings_file_and_its_model_agree(cli):
    fitted = cli("fit", "reviews.csv", "-o", "again.mcr", *BIAS)
    assert "user = UserID, item = hotel_id, overall = stars; criteria: service, rooms, value, location" in fitted.err
    for command, *options in (
        ("recommend", "--user", "ann", "--weight", "Service=2", "--min", "value=3", "--exclude", "hotel-1,hotel-2"),
        ("predict", "pairs.csv"),
        ("complete", "reviews.csv"),
        ("explain", "--user", "ann", "--item", "hotel-7"),
        ("importance", "--item", "hotel-7"),
        ("similar", "--item", "hotel-7"),
    ):
        direct = frame(cli(command, "reviews.csv", *options, *BIAS))
        assert len(direct)
        assert direct.equals(frame(cli(command, "again.mcr", *options)))


def test_unknown_users_and_newcomers(cli):
    run = cli("recommend", "model.mcr", "--user", "Ann")
    assert (run.status, run.out) == (2, "")
    assert "Near matches: 'ann'" in run.err
    assert "--new-user" in run.err
    assert set(frame(cli("recommend", "model.mcr", "--new-user"))["basis"]) == {"new-user"}
    assert (
        "1 of 2 rows have a user that is new to the model, such as 'nobody'"
        in cli("predict", "model.mcr", "pairs.csv").err
    )


def test_a_history(cli, folder):
    (folder / "mine.csv").write_text("hotel_id,stars\nhotel-7,5\n")
    listed = frame(cli("recommend", "model.mcr", "--history", "mine.csv", "-n", "500"))
    assert (len(listed), "hotel-7" in listed["item"]) == (119, False)


def test_column_options_describe_the_ratings_or_else_the_further_file(cli, folder):
    (folder / "bare.txt").write_text("4 x ann -1\n2 y bob -2\n3 x bob 9\n")
    options = [
        "--user-col",
        "3",
        "--item-col",
        "2",
        "--overall-col",
        "1",
        "--criteria",
        "4",
        "--missing",
        "9",
        "--scale",
        "4=-2..2",
    ]
    assert frame(cli("predict", "bare.txt", "bare.txt", *options, *BIAS))["user"].to_list() == ["ann", "bob", "bob"]
    assert frame(cli("predict", "model.mcr", "bare.txt", *options[:4]))["item"].to_list() == ["x", "y", "x"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recommend model.mcr", "--user ID, --users FILE, --all-users and --new-user"),
        ("recommend model.mcr --user ann --all-users", "--user ID, --users FILE, --all-users and --new-user"),
        ("recommend absent.csv --user ann", "Cannot read absent.csv"),
        ("recommend model.mcr --user ann --weight servce=2", "Did you mean 'service'"),
        ("recommend model.mcr --user ann --weight service", "NAME=VALUE"),
        ("recommend model.mcr --user ann --only hotel-0", "There is no item"),
        ("recommend model.mcr --user ann --model rough", "already fitted"),
        ("recommend model.mcr --user ann --missing 0", "already fitted"),
        ("recommend model.mcr --user ann -o out.doc", "--format"),
        ("recommend model.mcr --user ann -o absent/out.csv", "no folder"),
        ("recommend reviews.csv --user ann -o ./reviews.csv", "is an input"),
        ("predict model.mcr pairs.csv -o pairs.csv", "is an input"),
        ("predict model.mcr pairs.csv --items reviews.csv -o reviews.csv", "is an input"),
        ("predict model.mcr model.mcr", "is a model file"),
        ("fit reviews.csv -o pairs.csv", "not a model file"),
        ("update model.mcr", "--delete"),
        ("update model.mcr pairs.csv", "none of the model's rating columns"),
        ("update model.mcr reviews.csv --scale 1-10", "fit again"),
        ("update reviews.csv reviews.csv", "not a multicrit model file"),
        ("forget model.mcr --user ann --user nobody", "Nothing was changed"),
    ],
)
def test_a_mistake_is_one_message_and_changes_no_file(cli, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = cli(*arguments.split())
    assert (run.status, run.out, run.err.count("Error: ")) == (2, "", 1)
    assert message in run.err
    assert {path: path.read_bytes() for path in before} == before


def test_update_and_forget(cli, folder):
    (folder / "new.csv").write_text("UserID,hotel_id,stars,service\nnobody,hotel-1,5,4\n")
    for command, basis in (
        ("update model.mcr new.csv", "personal"),
        ("update model.mcr --delete new.csv", "new-user"),
        ("update model.mcr new.csv", "personal"),
        ("forget model.mcr --user nobody", "new-user"),
    ):
        assert cli(*command.split()).status == 0
        assert frame(cli("predict", "model.mcr", "pairs.csv"))["basis"][1] == basis


def test_every_output_format_holds_the_same_lists(cli):
    expected = mc.load("model.mcr").recommend(n=2).select("user", "rank", "item").rows()
    readers = {"csv": pl.read_csv, "json": pl.read_json, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
    readers |= {"xlsx": pl.read_excel, "tsv": lambda path: pl.read_csv(path, separator="\t")}
    for extension, read in readers.items():
        assert cli("recommend", "model.mcr", "--all-users", "-n", 2, "-o", f"out.{extension}").status == 0
        assert read(f"out.{extension}").select("user", "rank", "item").rows() == expected
    assert json.loads(cli("recommend", "model.mcr", "--user", "ann", "--min", "value=9", "--format", "json").out) == []


def test_a_table_fits_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    pl.DataFrame({"id": [f"hotel-{at}" for at in range(121)], "name": "東京 Grand " * 20}).write_csv("titles.csv")
    out = cli("recommend", "model.mcr", "--user", "ann", "--items", "titles.csv", "--format", "table").out
    assert out.count("location") == out.count("…") == 10
    assert max(len(line) + line.count("東") + line.count("京") for line in out.splitlines()) <= 80


@pytest.fixture
def hostile():
    """The arguments for a list whose ids and titles look like formulas, markup and escape codes."""
    pl.DataFrame({"user": "ann", "item": HOSTILE, "overall": 4, "=food": 3}).write_csv("odd.csv")
    pl.DataFrame({"item": HOSTILE, "title": HOSTILE}).write_csv("titles.csv")
    return "recommend", "odd.csv", "--new-user", "--items", "titles.csv", *BIAS


def test_ids_in_csv_join_back_and_other_text_is_no_formula(cli, hostile):
    run = cli(*hostile)
    listed = frame(run)
    assert sorted(listed["item"]) == sorted(["'=1+1", *HOSTILE[1:]])
    assert listed.filter(item="'=1+1")["title"].item() == "'=1+1"
    assert "'=food" in listed.columns
    assert "1 id(s) that a spreadsheet would run" in run.err


def test_everything_in_a_workbook_is_text(cli, hostile):
    cli(*hostile, "-o", "out.xlsx")
    sheet = fastexcel.read_excel("out.xlsx").load_sheet(0).to_polars()
    assert sorted(sheet["item"]) == sorted(sheet["title"]) == sorted(HOSTILE)
    pl.DataFrame({"user": [1], "item": [2**53 + 1], "overall": 4}).write_parquet("big.parquet")
    cli("recommend", "big.parquet", "--new-user", "-o", "out.xlsx", *BIAS)
    assert pl.read_excel("out.xlsx")["item"].to_list() == [str(2**53 + 1)]


@pytest.mark.parametrize("kind", ["table", "csv", "json"])
def test_a_terminal_gets_no_escape_code(cli, hostile, monkeypatch, kind):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    runs = cli(*hostile, "--format", kind), cli("explain", "odd.csv", "--new-user", "--item", "\x1b[2J", *BIAS)
    assert "[red]x[/red]" in runs[0].out
    assert all("\x1b" not in run.out + run.err and "x1b" in run.out + run.err for run in runs)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"polars", "numpy", "numba"}),
        (["inspect", "reviews.csv"], {"numba", "scipy", "pandas", "pyarrow", "narwhals", "clevercsv", "chardet"}),
    ],
)
def test_slow_libraries_are_not_imported(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "multicrit", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in imported
    assert not imported & unwanted


def test_filters_by_attributes_equal_those_in_python(cli, folder):
    mc.sample_items().frame.write_csv("hotels.csv")
    model, source = mc.load("model.mcr").update(items="hotels.csv"), ("model.mcr", "--items", "hotels.csv")
    filters = ("--where", "city=paris", "--where", "price<=200")
    where = {"city": "Paris", "price": {"max": 200}}
    (folder / "users.csv").write_text("UserID,city,price\nann,Paris,<=200\nnobody,,100..120\n")
    own = [{"user": "ann", **where}, {"user": "nobody", "price": {"min": 100, "max": 120}}]
    for arguments, expected in (
        (("recommend", "--user", "ann", *filters), model.recommend("ann", where=where)),
        (
            ("recommend", "--user", "ann", "--cap", "city=1", "--include-seen"),
            model.recommend("ann", cap={"city": 1}, include_seen=True),
        ),
        (("recommend", "--users", "users.csv"), model.recommend(own)),
        (("similar", "--item", "hotel-7", *filters), model.similar_items("hotel-7", where=where)),
    ):
        listed = frame(cli(arguments[0], *source, *arguments[1:]))
        assert len(listed) > 2
        assert listed.select("item", "title").rows() == expected.select("item", "title").rows()
    assert frame(cli("predict", *source, "pairs.csv"))["title"].null_count() == 0
    assert "Near matches: 'Paris'" in cli("recommend", *source, "--user", "ann", "--where", "city=Pariss").err
    assert "--items FILE" in cli("recommend", "model.mcr", "--user", "ann", *filters).err


@pytest.mark.parametrize("text", ["user\nann\nnobody\n", "ann\nnobody\n", "id\r\nann\r\nnobody"])
def test_a_file_of_users_needs_no_header(cli, folder, text):
    (folder / "users.txt").write_text(text)
    assert frame(cli("recommend", "model.mcr", "--users", "users.txt", "-n", 1))["user"].to_list() == ["ann", "nobody"]
