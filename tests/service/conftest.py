import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import httpx
import psycopg
import pytest
from fastapi.testclient import TestClient

import multicrit as mc
from multicrit.service.app import make_app
from multicrit.service.guards import Access
from multicrit.service.live import LiveModel
from multicrit.service.store import Store


def _postgres_binaries():
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    for initdb in filter(None, found):
        return Path(initdb).resolve().parent
    pytest.fail("PostgreSQL is not installed. On Debian: apt-get install postgresql")


class Cluster:
    """A throw-away PostgreSQL on a loopback port."""

    password = "not-for-any-log"

    def __init__(self, folder):
        self._folder, self._binaries, self._numbers = folder, _postgres_binaries(), itertools.count()
        self._owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._owner:
            shutil.chown(folder, self._owner)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        (folder / "password").write_text(self.password)
        self._run(
            "initdb", "-U", "tester", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N"
        )

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._owner, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._folder}")

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def _url(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        name = f"store{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="multicrit-pg-") as folder:  # only its owner may enter pytest's own
        cluster = Cluster(Path(folder))
        cluster.start()
        yield cluster
        cluster.stop()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def location(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "store.sqlite")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def model_file(sample, tmp_path_factory):
    """The file of a model, by name, that is fitted on the sample."""
    folder = tmp_path_factory.mktemp("models")

    def file(name="rough"):
        path = folder / f"{name}.mcr"
        if not path.exists():
            mc.make_model(name).fit(sample).save(path)
        return path

    return file


@pytest.fixture
def start(model_file, tmp_path):
    """Start the service in this process and return a client of it. By default, all of a test's share one store."""
    with ExitStack() as stack:

        def started(model="rough", location=str(tmp_path / "store.sqlite"), access=None, read_only=False, **options):
            model = mc.load(model_file(model)) if isinstance(model, str) else model
            store = location and stack.enter_context(closing(Store(location, model.fitted.schema, read_only)))
            live = LiveModel(model, store, **options)
            client = stack.enter_context(TestClient(make_app(live, access or Access()), "http://localhost:8000"))
            client.live = live
            return client

        yield started


@pytest.fixture
def client(start):
    return start()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


class Server(NamedTuple):
    process: subprocess.Popen
    url: str
    client: httpx.Client
    log: Path


@pytest.fixture
def spawn(tmp_path, wait_until):
    """Run a command that serves in a process of its own, on a free port, and return once it answers."""
    numbers = itertools.count()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MULTICRIT_")}
    with ExitStack() as stack:

        def spawned(*arguments, **variables):
            log = tmp_path / f"server{next(numbers)}.log"
            command = [sys.executable, "-m", "multicrit", *map(str, arguments), "--port", "0"]
            with log.open("w") as output:
                process = subprocess.Popen(command, stdout=output, stderr=output, env=inherited | variables)
            stack.enter_context(process)
            stack.callback(process.kill)

            def address():
                assert process.poll() is None, log.read_text()
                return re.search(r"http://127\.0\.0\.1:\d+(?=\D)", log.read_text())

            url = wait_until(address)[0]
            client = stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))
            client.get("/readyz").raise_for_status()
            return Server(process, url, client, log)

        yield spawned
