"""multicrit as a newcomer gets it: installed outside the checkout, with no extras."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.system
ROOT = Path(__file__).parents[1]


def pip(*arguments, python=sys.executable):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """Run the installed command, for which no folder of the package can hold a cache."""
    folder = tmp_path_factory.mktemp(request.param)
    venv.create(folder / "env", with_pip=True)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    pip("install", "--no-compile", source, python=folder / "env" / "bin" / "python")
    # Root may write to a read-only folder, but not even root can make a folder where a file stands.
    (package,) = folder.glob("env/lib/*/site-packages/multicrit")
    for marker in list(package.rglob("__init__.py")):
        marker.with_name("__pycache__").touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}

    def run(*arguments):
        line = [folder / "env" / "bin" / "multicrit", *arguments]
        return subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)

    run.home, run.package = folder, package
    return run


def test_the_demo_runs_and_caches_its_kernels_in_the_home_folder(installed):
    done = installed("demo")
    assert done.returncode == 0, done.stderr
    assert "service" in done.stdout
    assert list((installed.home / ".cache").rglob("*.nbi"))


def test_the_page_is_installed_with_its_libraries_and_their_licences(installed):
    def files(package):
        page = package / "service" / "page"
        return {path.relative_to(page).as_posix() for path in page.rglob("*.*")}

    assert files(installed.package) == files(ROOT / "src" / "multicrit") > {"vendor/preact.mjs", "vendor/htm.LICENSE"}


def test_a_real_file_gives_a_list(installed, data_dir):
    done = installed("recommend", data_dir / "clean" / "tripadvisor.csv", "--user", "1")
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 11


@pytest.mark.parametrize(
    ("command", "extra"),
    [("serve", "serve"), ("tune --model rough", "tune"), ("rules --plot rules.png", "plot")],
)
def test_a_missing_extra_says_what_to_install(installed, sample, command, extra):
    sample.write_csv(installed.home / "reviews.csv")
    done = installed(*command.split(), "reviews.csv")
    assert done.returncode == 2
    assert f"[{extra}]" in done.stderr
    assert "Traceback" not in done.stderr
