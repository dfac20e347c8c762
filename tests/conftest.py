import os
import uuid
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import multicrit as mc
from multicrit.cli.app import main

# No deadline: the first example pays for compiling a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--freeze", action="store_true", help="write the frozen model files that today's format lacks")


@pytest.fixture(autouse=True)
def no_real_store(tmp_path_factory, monkeypatch):
    """No test may write to the developer's store, or to the list of those that they have served."""
    monkeypatch.delenv("MULTICRIT_STORE", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex))


@pytest.fixture(scope="session")
def data_dir():
    """The real rating data, which other people collected and which is not part of this repository."""
    folder = Path(os.environ.get("MULTICRIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real rating data: set MULTICRIT_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def clean_split(data_dir):
    """A clean set's training and test frames; every fifth row is a test row."""

    def split(name):
        frame = pl.read_csv(next((data_dir / "clean").glob(f"{name}.csv*")), infer_schema_length=None)
        is_test = pl.int_range(pl.len()) % 5 == 0
        return frame.filter(~is_test), frame.filter(is_test)

    return split


@pytest.fixture(scope="session")
def sample():
    """The built-in hotel reviews as a Polars frame, without their times."""
    return mc.sample_ratings().to_polars().drop("time")


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Run(ended.value.code, *capsys.readouterr())

    return run
