"""The commands that change a model file, and those that copy one out, with a store beside it."""

import threading
from contextlib import closing
from pathlib import Path

import filelock
import polars as pl
import pytest

import multicrit as mc
from multicrit.service.store import Store
from multicrit.service.writes import Entry, Forget

FIT = "fit reviews.csv -o m.mcr --model bias"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Commands in a folder with reviews.csv and its model m.mcr. They must succeed, or fail with `error`."""
    monkeypatch.chdir(tmp_path)
    Path("reviews.csv").write_text("user,item,overall,food,time\nann,inn,5,1,2024-01-01\nbo,inn,1,5,2024-01-01\n")
    Path("new.csv").write_text("user,item,overall\nbo,pub,3\n")

    def command(line, error=None):
        done = cli(*line.split())
        assert (done.status, error is None or error in done.err) == (2 if error else 0, True), done.err
        return done.err

    command(FIT)
    return command


def held(path="m.mcr"):
    return sorted(mc.load(path).reviews().select("user", "item").rows())


def write(*writes, location="m.mcr.sqlite"):
    with closing(Store(location, mc.load("m.mcr").fitted.schema)) as store:
        store.commit(writes)


def test_the_nightly_fit_carries_updates_and_erasures_over_unless_it_is_fresh(run):
    run("update m.mcr new.csv")
    run("forget m.mcr --user ann")
    for _ in range(2):
        assert "1 updated review(s), 0 deletion(s), 1 erasure(s)" in run(FIT)
        assert held() == [("bo", "inn"), ("bo", "pub")]
    run(f"{FIT} --fresh")
    assert held() == [("ann", "inn"), ("bo", "inn")]


def test_other_columns_are_refused_only_where_something_would_be_lost(run):
    Path("other.csv").write_text("user,item,overall,plot\nann,film,5,1\nbo,film,1,5\n")
    run("fit other.csv -o m.mcr --model bias")
    run(FIT)
    for change in ("forget m.mcr --user ann", "update m.mcr new.csv"):
        run(change)
        before = Path("m.mcr").read_bytes()
        run("fit other.csv -o m.mcr --model bias", "--fresh")
        assert Path("m.mcr").read_bytes() == before
    Path("m.mcr").write_bytes(before[:200])
    run(FIT, "pass --fresh")


def test_a_model_is_fitted_again_from_what_it_and_its_store_hold(run):
    write([Entry("cy", "inn", {"overall": 2.0})], Forget("ann"))
    run("fit m.mcr -o again.mcr --seed 3")
    assert (held("again.mcr"), mc.load("again.mcr").name) == ([("bo", "inn"), ("cy", "inn")], "bias")
    run("fit again.mcr -o again.mcr")
    assert mc.load("again.mcr").seed == 3
    run("fit again.mcr -o again.mcr --model popular")
    assert mc.load("again.mcr").name == "popular"
    run("fit m.mcr -o m.mcr --set nonsense=1", "Unknown bias setting")


def test_fit_waits_for_an_update_and_keeps_it(run):
    with filelock.FileLock(".m.mcr.lock"):
        (fitting := threading.Thread(target=run, args=[FIT])).start()
        fitting.join(0.5)
        assert fitting.is_alive()
        mc.load("m.mcr").update("new.csv").save("m.mcr")
    fitting.join()
    assert (("bo", "pub") in held(), mc.load("m.mcr").fitted.ledger.folded) == (True, 0)


def test_update_says_when_the_store_holds_something_later(run):
    write([Entry("bo", "pub", {"overall": 2.0})])
    Path("old.csv").write_text("user,item,overall,time\nbo,pub,5,2020-01-01\nbo,spa,5,2020-01-01\n")
    assert "added 1 review(s); 0 row(s) replaced one, whole. 1 row(s) changed nothing" in run("update m.mcr old.csv")


def test_a_corrected_export_replaces_what_the_store_holds(run):
    for at in range(50):  # each has a time of its own, to the microsecond
        write([Entry(f"guest-{at}", "inn", {"overall": 2.0})])
    run("export m.mcr -o all.csv")
    pl.read_csv("all.csv").with_columns(overall=3).write_csv("corrected.csv")
    assert "Wrote 50 row(s) to the store" in run("update m.mcr corrected.csv")
    run("export m.mcr -o all.csv")
    assert pl.read_csv("all.csv")["overall"].to_list() == [3] * 52


def test_an_update_with_an_unknown_rating_is_refused(run):
    Path("new.csv").write_text("user,item,overall,wifi\nbo,pub,3,4\n")
    run("update m.mcr new.csv", "ratings in 'wifi'")
    rows = [{"user": f"guest-{at}", "item": "inn", "overall": 3, "food": 3} for at in range(2000)]
    for some in (rows[:2], rows):
        with pytest.raises(mc.MulticritError, match="Did you mean 'food'"):
            mc.load("m.mcr").update([*some, {"user": "cy", "item": "inn", "overall": 3, "fod": 3}])


def test_updated_items_outlive_the_nightly_fit(run):
    Path("items.csv").write_text("item,title,city\ninn,The Inn,Oslo\n")
    Path("more.csv").write_text("item,city\ninn,Rome\nspa,Bath\n")
    run("update m.mcr --items more.csv")
    run(f"{FIT} --items items.csv")
    wanted = [("inn", "The Inn", "Rome"), ("spa", None, "Bath")]
    assert mc.load("m.mcr").items().select("item", "title", "city").rows() == wanted


def test_forget_leaves_the_id_in_no_file_and_may_be_repeated(run):
    write([Entry("private", "inn", {"overall": 2.0})])
    Path(f".{'0' * 32}.draft").write_text("private")
    for _ in range(2):
        assert "Erased from the store" in run("forget m.mcr --user private")
    assert not any(b"private" in file.read_bytes() for file in Path().iterdir())
    run("forget m.mcr --user bo --store elsewhere.sqlite", "There is no store")


def test_a_user_can_be_erased_before_the_export_that_has_them(run):
    run("forget m.mcr --user cy", "add --time")
    run("forget m.mcr --user cy --time 2025-01-01")
    Path("reviews.csv").write_text(Path("reviews.csv").read_text() + "cy,inn,3,3,2024-12-31\n")
    run(FIT)
    assert held() == [("ann", "inn"), ("bo", "inn")]


@pytest.mark.parametrize("name", ["all.csv", "all.parquet", "all.xlsx", "all.jsonl"])
@pytest.mark.parametrize("source", ["m.mcr", "reviews.csv"])
def test_an_export_has_every_review_and_reads_back(run, source, name):
    write([Entry("cy", "inn", {"overall": 2.5}, 1.7e9 + 0.25)], Forget("ann"), location=f"{source}.sqlite")
    run(f"export {source} -o {name}")
    read = (
        mc.read_ratings(name, scale=(1, 5), criteria=["food"]).to_polars().with_columns(pl.col("time").dt.epoch("ms"))
    )
    assert read.rows() == [("bo", "inn", 1, 5, 1704067200_000), ("cy", "inn", 2.5, None, 1700000000_250)]


def test_a_backup_replaces_only_an_earlier_backup(run):
    write([Entry("cy", "inn", {"overall": 2.0})])
    run("backup m.mcr -o safe")
    write([Entry("di", "inn", {"overall": 2.0})])
    run("backup safe/m.mcr -o .", "no earlier backup")
    run("backup m.mcr -o .", "Choose another folder")
    run("backup m.mcr -o safe --store none", "has a store")
    assert "2 stored review(s)" in run("backup m.mcr -o safe")
    modes = {file.name: file.stat().st_mode & 0o777 for file in Path("safe").iterdir()}
    assert (modes.keys(), modes["m.mcr.sqlite"]) == ({"m.mcr", "m.mcr.sqlite"}, 0o600)


def test_a_backup_is_read_without_making_a_file_beside_it(run):
    write([Entry("cy", "inn", {"overall": 2.0})])
    run("backup m.mcr -o safe")
    assert "with 1 review(s)" in run("export safe/m.mcr -o all.csv")
    assert len(list(Path("safe").iterdir())) == 2
