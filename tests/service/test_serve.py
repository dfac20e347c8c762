"""The command, and servers in processes of their own."""

import itertools
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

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


def test_no_store_is_made_unasked(cli, model_file, tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr("multicrit.service.server.run", lambda live, *_: served.append(live))
    (tmp_path / "v2").mkdir()
    old, new = (shutil.copy(model_file("bias"), tmp_path / name) for name in ("m.mcr", "v2/m.mcr"))
    assert cli("serve", old, "--port", 0, "--store", f"{old}.sqlite").status == 0
    assert f"The store is {old}.sqlite" in cli("serve", old, "--port", 0).err
    refused = cli("serve", new, "--port", 0)
    assert (refused.status, f"--store {new}.sqlite" in refused.err) == (2, True)
    for options in ([old, "--read-only"], [new, "--read-only"], [new, "--store", "none"]):
        assert cli("serve", *options, "--port", 0).status == 0
    states = [(live.read_only, bool(live.store), live.in_step) for live in served[2:]]
    assert states == [(True, True, True), (True, True, False), (True, False, True)]
    assert list((tmp_path / "v2").iterdir()) == [new]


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
