import itertools
import random
import shutil
import socket
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl
import psycopg
import pytest
import sqlalchemy as sa

import multicrit as mc
from multicrit.data.ratings import Schema
from multicrit.data.scales import Scale
from multicrit.models.ledger import digest
from multicrit.service.store import Store
from multicrit.service.tables import SCHEMA_VERSION
from multicrit.service.writes import Entry, Forget

STARS = Scale(1, 5, 1)
SCHEMA = Schema(("service",), (STARS, STARS))
GOOD, BAD = {"overall": 5.0, "service": 4.0}, {"overall": 1.0}


@pytest.fixture
def open_store(location):
    with ExitStack() as stack:
        yield lambda schema=SCHEMA, **options: stack.enter_context(closing(Store(location, schema, **options)))


@pytest.fixture
def store(open_store):
    return open_store()


def held(store, since=0):
    return {(entry.user, entry.item): entry.ratings for entry in store.changes(since).entries}


def buried(store, user, since=0):
    """The items of a user's tombstones, with "" for an erasure."""
    return {one.item for one in store.changes(since).tombstones if one.digest == digest(user, one.salt)}


def run_sql(location, script):
    if "://" in location:
        with psycopg.connect(location) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(location)) as connection:
            connection.executescript(script)


def test_keeps_the_latest_word_on_each_review(store, open_store):
    store.commit([[Entry("ann", "inn", GOOD), Entry("ann", "inn", BAD), Entry("ann", "lodge", GOOD)]])
    store.commit([[Entry("ann", "lodge", None)], [Entry("bob", "inn", GOOD)]])
    reopened = open_store()
    assert held(reopened) == {("ann", "inn"): BAD, ("bob", "inn"): GOOD}
    assert held(reopened, since=1).keys() == {("bob", "inn")}
    assert buried(reopened, "ann", since=1) == {"lodge"}
    assert reopened.head() == reopened.changes(1).sequence == 2


def test_ids_stay_as_they_are(store):
    draw = random.Random(0)
    longest = "".join(chr(draw.randrange(0x10000, 0x110000)) for _ in range(300))
    ids = ["Ann", "ann", "007", "7", "a/b", "'; DROP TABLE multicrit_reviews; --", "%s :x ?", "é", "e\u0301", longest]
    store.commit([[Entry(one, one, GOOD) for one in ids]])
    assert held(store).keys() == {(one, one) for one in ids}


def test_takes_the_largest_batch_twice(store):
    entries = [Entry(f"user{at}", f"item{at}", GOOD, 1.0) for at in range(1000)]
    assert store.commit([entries, entries]) == [0, 0]
    assert len(held(store)) == 1000


def test_a_failed_commit_leaves_nothing(store):
    with pytest.raises(mc.MulticritError, match="Cannot use the store"):
        store.commit([[Entry("ann", "inn", GOOD)], [Entry("bob", None, GOOD)]])
    assert (store.head(), held(store)) == (0, {})


def test_timed_changes_end_the_same_in_any_order_and_with_retries(store):
    steps = [(GOOD, 1.0), (None, 2.0), (BAD, 3.0)]
    for number, order in enumerate(itertools.permutations(steps)):
        store.commit([[Entry("ann", str(number), *step)] for step in (*order, *order[::-1])])
    assert list(held(store).values()) == [BAD] * 6
    assert store.commit([[Entry("ann", "0", GOOD, 1.0), Entry("ann", "0", BAD, 3.0)]]) == [1]


@pytest.mark.parametrize("later", [[Entry("ann", "inn", None)], Forget("ann")])
def test_a_retry_from_a_fast_clock_does_not_undo_a_later_change(store, later):
    early = [Entry("ann", "inn", GOOD, time.time() + 200)]
    assert store.commit([early, later, early]) == [0, 0, 1]
    assert not any(held(store).values())


def test_forgetting_erases_the_id_and_retries_do_not_bring_it_back(store):
    put = [Entry("ann", "inn", GOOD, 1.0), Entry("bob", "inn", GOOD, 1.0)]
    assert store.commit([put, Forget("ann", 2.0), put, [Entry("ann", "inn", None)]]) == [0, 0, 1, 0]
    assert held(store) == {("bob", "inn"): GOOD}
    assert buried(store, "ann") == {"", "inn"}


def test_a_retried_forget_spares_a_user_who_came_back(store):
    assert store.commit([Forget("ann", 2.0), [Entry("ann", "inn", GOOD, 3.0)], Forget("ann", 2.0)]) == [0, 0, 1]
    assert held(store) == {("ann", "inn"): GOOD}


def test_forgetting_leaves_no_trace_in_sqlites_files(tmp_path):
    draw = random.Random(0)
    users = [f"guest-{draw.getrandbits(64):x}" for _ in range(150)]
    with closing(Store(str(tmp_path / "store.sqlite"), SCHEMA)) as store:
        for _ in range(30):  # enough for rows to move between pages
            store.commit([[Entry(draw.choice(users), str(draw.randrange(100)), GOOD) for _ in range(300)]])
        for user in users[:100]:
            store.commit([Forget(user)])
        content = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        assert [user for user in users if user.encode() in content] == users[100:]
        assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_a_follower_misses_nothing_while_several_servers_start_and_write(open_store):
    def write(name):
        store = open_store()
        for at in range(25):
            store.commit([[Entry(name, str(at), GOOD)]])

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, name) for name in "abcd"]
        follower, seen, since, done = open_store(), [], 0, False
        while not done:
            done = all(writer.done() for writer in writers)
            since, _, entries, _ = follower.changes(since)
            seen += entries
        for writer in writers:
            writer.result()
    assert len(seen) == len({entry[:2] for entry in seen}) == 100


def test_a_server_waits_for_another_that_is_making_the_file(tmp_path):
    path = tmp_path / "store.sqlite"
    with closing(sqlite3.connect(path)) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        opening = pool.submit(Store, str(path), SCHEMA)
        assert not wait([opening], timeout=0.3).done
        other.rollback()
        with closing(opening.result()) as store, store.database.reading() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_server_does_not_wait_for_the_file_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("multicrit.service.database._LOCK_MILLISECONDS", 50)
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(mc.MulticritError, match="database is locked"):
            Store(str(tmp_path / "store.sqlite"), SCHEMA)


def test_commits_wait_for_the_disk(store):
    query, wanted = ("PRAGMA synchronous", 2) if store.is_local else ("SHOW synchronous_commit", "on")
    with store.database.writing() as connection:
        assert connection.exec_driver_sql(query).scalar() == wanted


@pytest.mark.parametrize(
    "other",
    [
        Schema(("staff",), (STARS, STARS)),
        Schema((), (STARS,)),
        Schema(("service",), (Scale(1, 10, 1), STARS)),
        Schema(("service",), (STARS, Scale(1, 5, 1, lower_is_better=True))),
    ],
)
def test_refuses_a_model_that_would_misread_its_ratings(open_store, other):
    stale = open_store(other)  # an empty store takes any
    open_store().commit([[Entry("ann", "inn", GOOD)]])
    with pytest.raises(mc.MulticritError, match=r"holds ratings of overall \(1 to 5\), service \(1 to 5\), but"):
        open_store(other)
    if other.criteria:  # one that only lacks a criterion goes on until it is replaced
        with pytest.raises(mc.MulticritError, match="holds ratings of"):
            stale.commit([[Entry("bob", "inn", BAD)]])


def test_a_model_may_add_a_criterion(store, open_store):
    store.commit([[Entry("ann", "inn", GOOD)]])
    assert held(open_store(Schema(("wifi", "service"), (STARS, Scale(0, 1), STARS)))) == {("ann", "inn"): GOOD}


def test_refuses_a_later_version(store, open_store, location):
    run_sql(location, "UPDATE multicrit_store SET version = 99")
    with pytest.raises(mc.MulticritError, match=r"version 99.*Upgrade"):
        open_store()


def frozen(version):
    return Path(__file__).with_name(f"store-v{version}.sql").read_text(encoding="utf-8")


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_opens_a_store_of_every_version(location, start, version, read_only):
    run_sql(location, frozen(version))
    rows = [("ann", "inn", 1, 1), ("bob", "inn", 5, 5), ("cy", "lodge", 3, 3)]
    source = pl.DataFrame(rows, ["user", "item", "overall", "service"], orient="row")
    client = start(mc.make_model("bias").fit(source), location, read_only=read_only)

    def ratings(user):
        rows = client.get("/ratings", params={"user": user}).json()["ratings"]
        return [(row["item"], row["overall"], row["criteria"]) for row in rows]

    assert [user for user in ("ann", "bob", "cy", "zoë/1") if ratings(user)] == ["ann", "cy", "zoë/1"]
    assert ratings("zoë/1") == [("inn", 4, {"service": 5})]
    assert ratings("ann") == [("lodge", 2, {"service": None})]
    assert buried(client.live.store, "ann") == (
        set() if read_only and version == 1 else {"inn"}
    )  # only a writer migrates
    writer = start(mc.make_model("bias").fit(source), location)
    late = [
        {"user": user, "item": "inn", "overall": 3, "time": "2020-01-01T00:00:00Z"} for user in ("ann", "bob", "cy")
    ]
    assert writer.put("/ratings", json={"ratings": late}).json() == {"applied": 1, "superseded": 2}
    writer.delete("/ratings?user=ann&item=lodge").raise_for_status()
    assert (len(ratings("cy")), ratings("ann"), None in held(writer.live.store).values()) == (2, [], False)


def test_opens_the_items_of_version_2(location, start):
    run_sql(location, frozen(2))
    rows = [
        {"user": "cy", "item": item, "overall": stars, "service": stars} for item, stars in (("inn", 1), ("lodge", 5))
    ]
    items = [{"item": item, "city": "Oslo", "price": 10} for item in ("inn", "lodge")]
    held_items = start(mc.make_model("bias").fit(rows, items=items), location).live.replica.model.items()
    assert held_items.select("item", "title", "city", "price", "tags", "hidden").rows() == [
        ("inn", None, None, 10, None, False),
        ("lodge", None, None, None, None, True),
        ("spa", "The Spa", "Bath", 80.5, ["pool", "quiet"], True),
    ]


def test_new_and_migrated_stores_have_the_frozen_tables(tmp_path):
    """A change to the tables needs a new version, its migration and its frozen store."""

    def tables(name, script):
        run_sql(path := str(tmp_path / name), script)
        with closing(Store(path, SCHEMA)) as store:
            found = sa.inspect(store.database.engine)
            columns = {
                (table, one["name"], one["type"].python_type, one["nullable"], one["primary_key"])
                for table in found.get_table_names()
                for one in found.get_columns(table)
            }
            return columns, found.get_multi_indexes()

    assert tables("new", "") == tables("migrated", frozen(1)) == tables("frozen", frozen(SCHEMA_VERSION))


def test_an_erasure_spares_later_reviews_and_no_deletion_brings_the_id_back(store, location):
    store.commit([[Entry("ann", "inn", GOOD, 1.0), Entry("ann", "lodge", GOOD, 6.0)], Forget("ann", 2.0)])
    assert held(store) == {("ann", "lodge"): GOOD}
    store.commit([Forget("private", 2.0), [Entry("private", "inn", None, 3.0), Entry("private", "inn", GOOD, 2.5)]])
    assert (held(store).keys(), buried(store, "private")) == ({("ann", "lodge")}, {"", "inn"})
    assert not store.is_local or b"private" not in Path(location).read_bytes()


def test_a_reader_changes_nothing_and_locks_no_writer_out(store, open_store):
    store.commit([[Entry("ann", "inn", GOOD)]])
    reader = open_store(Schema(("wifi", "service"), (STARS, STARS, STARS)), read_only=True)
    assert (reader.head(), held(reader)) == (1, {("ann", "inn"): GOOD})
    assert store.commit([[Entry("bob", "inn", GOOD)]]) == open_store().commit([Forget("cy")]) == [0]


def test_a_plain_copy_between_writes_is_whole(tmp_path):
    with closing(Store(str(tmp_path / "store.sqlite"), SCHEMA)) as store:
        for at in range(100):
            store.head()
            store.commit([[Entry("ann", str(at), GOOD)]])
        with closing(Store(str(shutil.copy(tmp_path / "store.sqlite", tmp_path / "copy.sqlite")), SCHEMA)) as copy:
            assert len(held(copy)) == 100


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(mc.MulticritError, match=r"needs 3\.24"):
        Store(str(tmp_path / "store.sqlite"), SCHEMA)


def test_no_statement_needs_a_newer_sqlite(tmp_path):
    with closing(Store(str(tmp_path / "store.sqlite"), SCHEMA)) as store:
        sent = []
        sa.event.listen(store.database.engine, "before_cursor_execute", lambda *call: sent.append(call[2]))
        store.commit([[Entry("ann", "inn", GOOD)], [Entry("ann", "inn", None)], Forget("ann")])
    assert sent
    assert not any("RETURNING" in statement for statement in sent)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgres://me@127.0.0.1:{port}/db?password=hunter2",
        "postgresql://127.0.0.1:{port}/db?password=a@hunter2",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2/db",
        "postgresql:/me:hunter2@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=hunter2",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
    ],
)
def test_no_error_shows_a_password(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(mc.MulticritError) as raised:
            Store(url.format(port=deaf.getsockname()[1]), SCHEMA)
    assert "hunter2" not in str(raised.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (":memory:", "would lose"),
        ("sqlite://", "would lose"),
        ("no/folder.db", "Cannot create"),
        ("a.csv", "not a data"),
    ],
)
def test_refuses_a_place_that_cannot_keep_ratings(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("user,item,overall\nann,inn,5\n")
    with pytest.raises(mc.MulticritError, match=message):
        Store(name, SCHEMA)
    assert Path("a.csv").read_text() == "user,item,overall\nann,inn,5\n"
