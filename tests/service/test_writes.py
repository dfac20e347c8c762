"""Patches, stale writes, the catalogue, and what happens to a served SOURCE and its store from outside."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

import multicrit as mc
from multicrit.service.source import WatchedSource

WHEN, PAIR = "2026-01-01T00:00:00Z", {"user": "ann", "item": "inn"}
EXPORT = [
    {**PAIR, "overall": 4.1, "food": 2, "view": 3, "time": WHEN},
    {"user": "ann", "item": "pub", "overall": 1, "food": 1, "view": 1, "time": None},
    {"user": "bo", "item": "spa", "overall": 5, "food": 5, "view": 5, "time": WHEN},
]


def small(rows=EXPORT):
    items = [{"item": "inn", "title": "The Inn", "city": "Oslo", "price": 80}]
    return mc.make_model("bias").fit(rows, items=items, scale=(1, 5), criteria=["food", "view"])


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("multicrit.service.live._POLL_SECONDS", 0.02)


def put(client, **review):
    return client.put("/ratings", json={"ratings": [PAIR | {"overall": 3} | review]})


def rated(client, user="ann"):
    rows = client.get("/ratings", params={"user": user}).raise_for_status().json()["ratings"]
    return {row["item"]: (row["overall"], *row["criteria"].values()) for row in rows}


def catalogue(client):
    client.get("/recommend?user=bo").raise_for_status()  # follows the store
    return {row.pop("item"): row for row in client.live.replica.model.items().to_dicts()}


def test_a_write_older_than_the_sources_review_gives_way(start):
    client = start(small())
    assert put(client, time="2020-01-01T00:00:00Z").json() == {"applied": 0, "superseded": 1}
    client.delete("/users", params={"user": "ann", "time": "2024-01-01T00:00:00Z"})
    assert rated(client) == rated(start(small())) == {"inn": (4.1, 2, 3)}


def test_a_patch_changes_only_what_it_names(start, location):
    first, second = start(small(), location), start(small(), location)
    first.patch("/ratings", json=PAIR | {"criteria": {"food": 5}}).raise_for_status()
    second.patch("/ratings", json=PAIR | {"criteria": {"view": None}}).raise_for_status()
    assert rated(first)["inn"] == (4.1, 5, None)
    for body in ({}, {"criteria": {"fod": None}}, {"overall": 6}, {"overall": None, "criteria": {"food": None}}):
        assert first.patch("/ratings", json=PAIR | body).status_code == 422
    assert rated(start(small(), location))["inn"] == (4.1, 5, None)


def test_a_stale_write_is_refused_whole(start, location):
    first, second = start(small(), location), start(small(), location)
    first.patch("/ratings", json=PAIR | {"overall": 2, "seen": WHEN}).raise_for_status()
    both = [{"user": "zoe", "item": "inn", "overall": 1}, PAIR | {"overall": 1, "seen": WHEN}]
    for refused in (
        second.put("/ratings", json={"ratings": both}),
        second.patch("/ratings", json=both[1]),
        second.delete("/ratings", params=PAIR | {"seen": WHEN}),
        put(second, item="pub", seen="absent"),
    ):
        assert (refused.status_code, "Read it again" in refused.text) == (409, True)
    assert (rated(second)["inn"], rated(second, "zoe"), second.get("/readyz").status_code) == ((2, 2, 3), {}, 200)
    seen = first.live.replica.model.reviews().filter(**PAIR)["time"].item().isoformat()
    assert put(second, seen=seen).is_success
    assert put(second, item="pub", seen="undated").is_success


def test_of_tabs_that_save_at_once_only_one_succeeds(start, location):
    clients = [start(small(), location) for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        statuses = pool.map(lambda at: put(clients[at % 2], seen=WHEN).status_code, range(6))
    assert sorted(statuses) == [200, *[409] * 5]


def test_a_removal_can_be_undone_with_the_reviews_own_date(start):
    client = start(small())
    client.delete("/ratings", params=PAIR | {"time": WHEN, "seen": WHEN}).raise_for_status()
    assert "inn" not in rated(client)
    assert put(client, time=WHEN, seen="absent").json()["applied"] == 1
    assert rated(client)["inn"] == rated(start(small()))["inn"] == (3, None, None)


def test_the_docs_examples_store_nothing(start):
    client = start(small())
    shapes = client.get("/openapi.json").json()["components"]["schemas"]
    for request, shape in (
        ("PUT /ratings", "PutRatings"),
        ("PATCH /ratings", "PatchRating"),
        ("PUT /items", "PutItems"),
    ):
        assert client.request(*request.split(), json=shapes[shape]["examples"][0]).status_code == 422
    assert client.live.store.head() == 0


def test_items_reach_replicas_and_outlive_refits_restarts_and_backups(start, location, cli, tmp_path, wait_until):
    writer, reader = start(small(), location), start(small(), location, read_only=True)
    items = [
        {"item": "new", "title": "New", "attributes": {"city": "Rome", "tags": ["a", "b"]}},
        {"item": "inn", "hidden": True, "attributes": {"price": None}},
    ]
    assert writer.put("/items", json={"items": items}).json()["applied"] == 2
    for item in ("pub", "spa", "unknown"):
        writer.delete("/items", params={"item": item}).raise_for_status()
    writer.put("/items", json={"items": [{"item": "spa", "attributes": {"price": 9}}]}).raise_for_status()
    wanted, blank = catalogue(writer), dict.fromkeys(("title", "city", "price", "tags"))
    assert wanted == {
        "inn": blank | {"title": "The Inn", "city": "Oslo", "hidden": True},
        "new": blank | {"title": "New", "city": "Rome", "tags": ["a", "b"], "hidden": False},
        "pub": blank | {"hidden": True},
        "spa": blank | {"price": 9, "hidden": False},
    }
    writer.post("/refit")
    wait_until(lambda: writer.live.refits["done"])
    small().save(tmp_path / "m.mcr")
    assert cli("backup", tmp_path / "m.mcr", "-o", tmp_path / "safe", "--store", location).status == 0
    for client in (writer, reader, start(small(), location), start(small(), str(tmp_path / "safe/m.mcr.sqlite"))):
        assert catalogue(client) == wanted
        assert {row["item"] for row in client.get("/recommend?user=zoe").json()["items"]} == {"new", "spa"}


@pytest.mark.parametrize(
    "attributes", [{"price": "dear"}, {"citty": "Rome"}, {"hidden": 1}, {"blurb": "word " * 50}, {"city": {"a": 1}}]
)
def test_an_item_that_cannot_be_kept_whole_is_refused(start, attributes):
    client = start(small())
    assert client.put("/items", json={"items": [{"item": "inn", "attributes": attributes}]}).status_code == 422
    assert client.live.store.head() == 0


def test_a_replaced_source_is_taken_up_and_its_erasures_reach_the_store(start, tmp_path, wait_until, caplog):
    small().save(path := tmp_path / "m.mcr")
    source = WatchedSource([path], lambda: mc.load(path))
    client = start(source.open(), source=source)
    for user in ("private", "zoe"):
        put(client, user=user)
    path.write_bytes(b"cut short")
    wait_until(lambda: client.live.refits["failed"] == 1)
    mc.make_model("bias").fit(EXPORT, criteria=["food"]).save(path)
    wait_until(lambda: "Restart the server" in caplog.text)
    small().update([PAIR | {"overall": 2}]).forget("private").save(path)
    wait_until(lambda: client.live.refits["done"])
    assert (rated(client)["inn"][0], rated(client, "private"), len(rated(client, "zoe"))) == (2, {}, 1)
    assert not any(b"private" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_restart_answers_as_the_refit_did(start, sample, wait_until):
    def source():
        return mc.make_model("funk-svd").fit(sample[::10].select("user", "item", "overall"))

    client, rows = start(source()), sample[1::10].select("user", "item", "overall").to_dicts()
    client.put("/ratings", json={"ratings": rows[:1000]}).raise_for_status()
    folded = client.get("/recommend?user=ann").json()
    client.post("/refit")
    wait_until(lambda: client.live.refits["done"])
    assert start(source()).get("/recommend?user=ann").json() == client.get("/recommend?user=ann").json() != folded


def test_a_reader_that_starts_before_the_store_is_not_ready_and_then_follows(start, location, wait_until):
    reader = start(small(), location, read_only=True)
    assert (reader.get("/readyz").status_code, len(rated(reader))) == (503, 2)
    start(small(), location).delete("/users?user=ann")
    wait_until(lambda: reader.get("/readyz").is_success)
    assert rated(reader) == {}


def test_a_store_that_is_moved_away_takes_no_write_until_it_is_back(start, tmp_path, wait_until):
    client = start(small())
    (tmp_path / "store.sqlite").rename(tmp_path / "moved")
    assert put(client).status_code == client.get("/readyz").status_code == 503
    (tmp_path / "moved").rename(tmp_path / "store.sqlite")
    wait_until(lambda: client.get("/readyz").is_success)
    assert put(client).is_success


def test_a_full_store_is_not_ready_until_it_has_room(start, wait_until, monkeypatch):
    client, pages, probes = start(small()), [1], []
    store, probe = client.live.store, client.live.store.probe
    sa.event.listen(store.database.engine, "checkout", lambda own, *_: own.execute(f"PRAGMA max_page_count={pages[0]}"))
    monkeypatch.setattr(store, "probe", lambda: (probes.append(None), probe()))
    rows = [{"user": "zoe", "item": str(at), "overall": 3} for at in range(500)]
    assert client.put("/ratings", json={"ratings": rows}).status_code == 503
    wait_until(lambda: len(probes) > 2)
    assert client.get("/readyz").status_code == 503
    pages[0] = 1_000_000
    wait_until(lambda: client.get("/readyz").is_success)
    assert (store.head(), store.changes(0).fields) == (0, [])


def test_another_programs_reading_holds_up_no_write_and_only_delays_the_scrubbing(start, tmp_path, wait_until):
    client = start(small())
    put(client, user="private")
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM multicrit_reviews").fetchall()
        assert client.delete("/users?user=private").status_code == put(client).status_code == 200
        assert not client.live.store.database.is_settled
    wait_until(lambda: client.live.store.database.is_settled)
    assert not any(b"private" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("name", ["bias", "auto"])
def test_a_server_starts_and_goes_on_after_the_last_user_is_erased(start, name):
    client = start(mc.make_model(name).fit(EXPORT))
    for user in ("ann", "bo"):
        client.delete("/users", params={"user": user}).raise_for_status()
    client = start(mc.make_model(name).fit(EXPORT))
    assert client.get("/model").json()["reviews"] == 0
    assert client.get("/recommend?user=ann").status_code == put(client).status_code == 200


def test_a_backup_during_writes_has_all_that_was_acknowledged_and_no_half_batch(start, location, cli, tmp_path):
    client = start(small(), location)
    small().save(tmp_path / "m.mcr")

    def write(at):
        rows = [{"user": f"user-{at}", "item": str(item), "overall": 3} for item in range(10)]
        client.put("/ratings", json={"ratings": rows}).raise_for_status()

    with ThreadPoolExecutor(2) as pool:
        writes = [pool.submit(write, at) for at in range(60)]
        for at in (5, 20, 40):
            writes[at].result()
            done = sum(one.done() for one in writes)
            assert cli("backup", tmp_path / "m.mcr", "-o", tmp_path / "safe", "--store", location).status == 0
            with closing(sqlite3.connect(tmp_path / "safe/m.mcr.sqlite")) as copy:
                counts = copy.execute("SELECT count(*) FROM multicrit_reviews GROUP BY user_id").fetchall()
            assert (len(counts) >= done, set(counts)) == (True, {(10,)})
