import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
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

_OWNER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL and PgBouncer refuse to run as root


def _program(name, package):
    """Debian keeps servers off the PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        pytest.fail(f"{name} is not installed. On Debian: apt-get install {package}")
    return Path(found).resolve()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _servers_folder():
    with tempfile.TemporaryDirectory(prefix="multicrit-") as folder:  # only its owner may enter pytest's own
        if _OWNER:
            shutil.chown(folder, _OWNER)
        yield Path(folder)


class Cluster:
    """A throw-away PostgreSQL on a loopback port; with a `primary`, its standby."""

    password = "not-for-any-log"

    def __init__(self, folder, primary=None):
        self._folder, self._binaries = folder, _program("initdb", "postgresql").parent
        self.port, self._numbers = _free_port(), itertools.count()
        if primary:
            self._run("pg_basebackup", "-d", primary._url("postgres"), "-R", "--checkpoint=fast", "--no-sync")
            return
        (folder / "password").write_text(self.password)
        self._run(
            "initdb", "-U", "tester", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N"
        )

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=_OWNER, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self._folder}")

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def _url(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, **settings):
        name = f"store{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            for setting, value in settings.items():
                connection.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return self._url(name)


@contextmanager
def _running_cluster(primary=None):
    with _servers_folder() as folder:
        cluster = Cluster(folder, primary)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture(scope="session")
def postgres():
    with _running_cluster() as cluster:
        yield cluster


@pytest.fixture
def standby(postgres):
    with _running_cluster(postgres) as cluster:
        yield cluster


@pytest.fixture
def free_port():
    return _free_port()


@pytest.fixture
def proxy(wait_until):
    """Start a Debian package's server on a free port, which is returned. `files` get it in place of PORT."""
    with ExitStack() as stack:

        def started(name, arguments, files):
            folder, port = stack.enter_context(_servers_folder()), _free_port()
            for file, text in files.items():
                (folder / file).write_text(text.replace("PORT", str(port)))
            process = stack.enter_context(subprocess.Popen([_program(name, name), *arguments], cwd=folder, user=_OWNER))
            stack.callback(process.kill)

            def is_listening():
                assert process.poll() is None
                with socket.socket() as probe:
                    return not probe.connect_ex(("127.0.0.1", port))

            wait_until(is_listening)
            return port

        yield started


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
            port = [] if "--port" in arguments else ["--port", "0"]
            command = [sys.executable, "-m", "multicrit", *map(str, arguments), *port]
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
