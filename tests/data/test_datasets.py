"""Downloads, from a server on this machine only."""

import hashlib
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

import multicrit as mc
from multicrit.reading import datasets

CONTENT = b"uid,ItemID,Rating,Food,Service,Ambience,Value\n1,61,1,1,1,1,1\n2,47,3,5,3,5,4\n1,61,4,5,5,4,5\n"
CLEANED = "user,item,overall,food,service,ambience,value\n2,47,3.0,5.0,3.0,5.0,4.0\n1,61,4.0,5.0,5.0,4.0,5.0\n"


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves its `folder` as the mirror, to an empty cache."""
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.asked = folder, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MULTICRIT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("MULTICRIT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def made_up(server, tmp_path, monkeypatch):
    """Three reviews in the place of OpenTable's."""
    registry = tmp_path / "registry.txt"
    registry.write_text(f"opentable.csv {hashlib.sha256(CONTENT).hexdigest()} http://127.0.0.1:{server.server_port}/x")
    monkeypatch.setattr(datasets, "_REGISTRY", registry)
    (server.folder / "opentable.csv").write_bytes(CONTENT)


def test_downloads_once_and_cleans(made_up, server):
    for _ in range(2):
        assert mc.load_dataset("opentable").to_polars().write_csv() == CLEANED
    assert server.asked == ["/opentable.csv"]


def test_a_wrong_download_is_not_kept_and_a_damaged_copy_is_replaced(made_up, server, tmp_path):
    (server.folder / "opentable.csv").write_bytes(CONTENT[:-9])
    with pytest.raises(mc.MulticritError, match="does not have the known checksum"):
        mc.load_dataset("opentable")
    assert not list((tmp_path / "cache").iterdir())
    (server.folder / "opentable.csv").write_bytes(CONTENT)
    (tmp_path / "cache" / "opentable.csv").write_bytes(CONTENT[:-9])
    assert len(mc.load_dataset("opentable")) == 2


def test_offline_it_says_where_to_put_the_file(made_up, tmp_path, monkeypatch, cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MULTICRIT_MIRROR", address := f"http://127.0.0.1:{deaf.getsockname()[1]}")
        run = cli("datasets", "opentable")
        assert run.status == 2
        assert all(
            part in run.err for part in ("cannot be reached", str(tmp_path / "cache"), f"{address}/opentable.csv")
        )
        (tmp_path / "cache" / "opentable.csv").write_bytes(CONTENT)
        assert cli("datasets", "opentable").status == 0


def test_a_missing_file_and_an_unknown_name():
    with pytest.raises(mc.MulticritError, match=r"(?s)answered 404.*BA_tr_0.*BA_ts_4"):
        mc.load_dataset("beer")
    with pytest.raises(mc.MulticritError, match="Did you mean 'yahoo13'"):
        mc.load_dataset("yahoo31")


def test_the_command(made_up, cli, tmp_path):
    run = cli("datasets", "opentable")
    assert "Credit: OpenTable, collected by Yong Zheng" in run.err
    assert "Terms: No licence is known" in run.err
    assert run.out == f"{tmp_path / 'cache' / 'opentable-clean.csv'}\n"
    assert (tmp_path / "cache" / "opentable-clean.csv").read_text() == CLEANED
    assert cli("datasets", "opentable", "--format", "csv").out == CLEANED
    listed = pl.read_csv(cli("datasets").out.encode())
    assert listed["name"].to_list() == list(datasets.DATASETS)
    assert listed.filter(cached="yes")["name"].to_list() == ["opentable"]


def test_the_registry_has_every_file():
    registered = [line.split()[0] for line in datasets._REGISTRY.read_text().splitlines()]
    assert sorted(registered) == sorted(file for one in datasets.DATASETS.values() for file in one.files)


@pytest.mark.parametrize("name", datasets.DATASETS)
def test_the_real_files_give_the_clean_sets(data_dir, server, name):
    dataset = datasets.DATASETS[name]
    for file in dataset.files:
        (server.folder / file).symlink_to(next((data_dir / "as-found").resolve().rglob(file)))
    loaded = mc.load_dataset(name).to_polars()
    assert dataset.about.startswith(f"{len(loaded):,} ")
    assert loaded.columns[3:] == list(dataset.criteria)
    for path in (data_dir / "clean").glob(f"{name}.csv*"):
        assert loaded.sort("user", "item").equals(mc.read_ratings(path).to_polars().sort("user", "item"))
