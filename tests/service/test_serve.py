"""The command, and servers in processes of their own."""

import itertools
import os
import random
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import multicrit as mc
from multicrit.service.writes import Forget

KEY = "a-key-for-the-tests"


def put(client, user, item, overall=4):
    return client.put("/ratings", json={"ratings": [{"user": user, "item": item, "overall": overall}]})


def rated(client, user):
    page = client.get("/ratings", params={"user": user, "n": 1000}).raise_for_status().json()
    assert page["total"] <= 1000
    return {row["item"]: row["overall"] for row in page["ratings"]}


def test_mistakes_are_told_before_the_source_is_read(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in [
            (["missing.csv", "--host", "0.0.0.0"], "needs an API key"),
            (["missing.csv", "--port", taken.getsockname()[1]], "Choose another --port"),
            (["-"], "--store"),
        ]:
            run = cli("serve", *arguments)
            assert (run.status, words in run.err) == (2, True), run.err


@pytest.fixture
def serve(cli, model_file, tmp_path, monkeypatch):
    """Start on a copy of a model at some path, and stop at once. Its `last` is what was served."""

    def started(name, *options, writes=()):
        def run(live, *_):
            started.last = live
            if writes:
                live.store.commit(writes)

        monkeypatch.setattr("multicrit.service.server.run", run)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        return cli("serve", shutil.copy(model_file("bias"), name), "--port", 0, *options)

    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")
    return started


def test_a_first_trial_gets_a_store_unasked(serve):
    assert "trial.mcr.sqlite (empty so far)" in serve("trial.mcr").err
    assert serve("m.mcr", writes=[Forget("ann")]).status == 0  # nothing was written to the other
    assert serve("m.mcr").err.endswith(f"The store is {Path('m.mcr.sqlite').absolute()}\n")


@pytest.mark.parametrize(
    ("old", "new", "has_notes"),
    [
        ("1/models/m.mcr", "2/models/next.mcr", True),
        ("m.mcr", "v2/m.mcr", False),
        ("v1/m.mcr", "v2/m.mcr", False),
    ],
)
def test_the_next_release_must_name_its_store(serve, old, new, has_notes):
    serve(old, writes=[Forget("ann")])
    if not has_notes:
        shutil.rmtree(os.environ["XDG_STATE_HOME"])
    refused = serve(new)
    assert (refused.status, f"another at {Path(old).absolute()}.sqlite" in refused.err) == (2, True)
    assert list(Path(new).parent.iterdir()) == [Path(new)]
    assert serve(new, "--store", f"{old}.sqlite").status == 0
    assert "ann" not in serve.last.replica.model.reviews()["user"]
    assert serve(new, *shlex.split(refused.err.partition("add: ")[2])).status == serve(new).status == 0


def test_no_store_is_made_where_an_earlier_one_cannot_be_ruled_out(serve, monkeypatch):
    assert "with an API key makes none" in serve("m.mcr", "--api-key", KEY).err
    serve("m.mcr")
    Path("m.mcr.sqlite").rename("moved")
    assert "served there is gone" in serve("m.mcr").err
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("moved").absolute()))
    assert "cannot be listed" in serve("other.mcr").err
    assert not list(Path().glob("*.sqlite"))


def test_a_read_only_server_makes_no_store(serve):
    for options, has_store in ((["--read-only"], True), (["--store", "none"], False)):
        assert serve("m.mcr", *options).status == 0
        assert (serve.last.read_only, bool(serve.last.store), serve.last.in_step) == (True, has_store, not has_store)
    assert list(Path().iterdir()) == [Path("m.mcr")]


@pytest.mark.system
def test_sigterm_does_not_wait_for_a_refit(spawn, sample, tmp_path):
    model = mc.make_model("funk-svd").fit(sample)
    model.epochs = 1_000_000
    model.save(tmp_path / "m.mcr")
    server = spawn("serve", tmp_path / "m.mcr", "--store", tmp_path / "store.sqlite")
    put(server.client, "zoe", "hotel-7").raise_for_status()
    server.client.post("/refit").raise_for_status()
    time.sleep(1)
    assert server.client.get("/model").json()["refitting"]
    server.process.terminate()
    assert server.process.wait(10) == 0


@pytest.mark.system
def test_the_demo_serves_and_cleans_up(spawn, tmp_path):
    server = spawn("demo", "--serve", TMPDIR=str(tmp_path))
    assert server.client.get("/recommend?user=ann").json()["items"][0]["title"]
    assert put(server.client, "ann", "hotel-7").is_success
    assert list(tmp_path.glob("multicrit-demo-*"))
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert not list(tmp_path.glob("multicrit-demo-*"))


@pytest.mark.system
def test_sigkill_loses_no_acknowledged_rating(spawn, model_file, location, wait_until):
    acknowledged, draw = {}, random.Random(0)

    def write(client, user):
        with suppress(httpx.TransportError):
            for at in range(1000):
                put(client, user, f"hotel-{at}", 1 + at % 5).raise_for_status()
                acknowledged[user][f"hotel-{at}"] = 1 + at % 5

    for kill in range(20):
        server = spawn("serve", model_file(), "--store", location)
        users = [f"writer-{kill}-{at}" for at in range(8)]
        acknowledged.update({user: {} for user in users})
        with ThreadPoolExecutor(len(users)) as pool:
            writers = [pool.submit(write, server.client, user) for user in users]
            wait_until(lambda users=users: all(acknowledged[user] for user in users))
            time.sleep(draw.uniform(0, 0.3))
            assert not any(writer.done() for writer in writers)
            server.process.kill()
            for writer in writers:
                writer.result()
    client = spawn("serve", model_file(), "--store", location).client
    for user, ratings in acknowledged.items():
        assert rated(client, user).items() >= ratings.items()


@pytest.mark.system
def test_two_processes_on_postgresql_see_each_others_writes_and_outlive_it(spawn, model_file, postgres, wait_until):
    secrets = {"MULTICRIT_STORE": postgres.new_database(), "MULTICRIT_API_KEY": KEY}
    servers = [spawn("serve", model_file(), **secrets) for _ in range(2)]
    first, second = clients = [server.client for server in servers]
    for client in clients:
        client.headers["Authorization"] = f"Bearer {KEY}"

    def write_here_and_read_there(user):
        for at in range(20):
            put(clients[at % 2], user, f"hotel-{at}").raise_for_status()
            assert len(rated(clients[1 - at % 2], user)) == at + 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_here_and_read_there, [f"private-{at}" for at in range(4)]))
    first.delete("/users?user=private-0").raise_for_status()
    assert rated(second, "private-0") == {}

    postgres.stop()
    try:
        refused = put(first, "private-1", "hotel-99")
        assert (refused.status_code, postgres.password in refused.text) == (503, False)
        assert len(rated(second, "private-1")) == 20
        assert second.get("/readyz").status_code == 503
    finally:
        postgres.start()
    wait_until(lambda: all(client.get("/readyz").is_success for client in clients))
    put(first, "private-1", "hotel-99").raise_for_status()
    assert len(rated(second, "private-1")) == 21
    for server in servers:
        log = server.log.read_text()
        assert "postgresql://tester:***@127.0.0.1" in log
        assert not any(secret in log for secret in (postgres.password, KEY, "private-"))


@pytest.mark.system
def test_refits_drop_no_request_and_no_write(spawn, model_file, location, wait_until):
    client = spawn("serve", model_file("auto"), "--store", location).client
    stop = threading.Event()

    def work(name):
        written = {}
        for at in itertools.takewhile(lambda _: not stop.is_set(), range(20_000)):
            user, item = f"{name}-{at // 20}", f"hotel-{at % 20 + 1}"
            put(client, user, item, 1 + at % 5).raise_for_status()
            written.setdefault(user, {})[item] = 1 + at % 5
            assert rated(client, user) == written[user]
            assert len(client.get("/recommend", params={"user": user}).raise_for_status().json()["items"]) == 10
        return written

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work, name) for name in "abcd"]
        try:
            for done in (1, 2, 3):
                client.post("/refit").raise_for_status()
                wait_until(lambda: not client.get("/model").json()["refitting"])
                assert client.get("/model").json()["refits"] == done
        finally:
            stop.set()
    for worker in workers:
        assert worker.result()
        for user, ratings in worker.result().items():
            assert rated(client, user) == ratings


@pytest.mark.system
def test_schemathesis_finds_no_server_error(spawn, model_file, location, tmp_path):
    server = spawn("serve", model_file("auto"), "--store", location)
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
    options = ["--seed", "0", "--max-examples", "50", "--request-timeout", "120", "--suppress-health-check", "all"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stdout + run.stderr
    metrics = server.client.get("/metrics").text
    assert 'method="PUT",route="/ratings",status="200"' in metrics
    assert 'status="5' not in metrics
    assert "Traceback" not in server.log.read_text()
