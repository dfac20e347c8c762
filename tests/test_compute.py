import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from multicrit import compute


@pytest.mark.parametrize("threads", [1, 3])
def test_ranges_cover_the_work_in_order_whatever_the_thread_count(threads, monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: threads)
    assert compute.in_parallel(lambda first, last: (first, last), 10, 4) == [(0, 4), (4, 8), (8, 10)]


def test_nested_work_stays_on_its_thread(monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: 2)

    def inner_threads(first, last):
        return set(compute.in_parallel(lambda *_: threading.get_ident(), 8, 1)) - {threading.get_ident()}

    assert compute.in_parallel(inner_threads, 4, 1) == [set()] * 4


def test_results_are_made_only_a_little_ahead_of_their_reader(monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: 2)
    started = []
    results = compute.each_in_parallel(started.append, range(1000))
    next(results)
    results.close()
    assert len(started) < 20


def test_a_cached_kernel_is_renewed_when_any_file_of_the_package_changes(tmp_path):
    package = tmp_path / "multicrit"
    package.mkdir()
    (package / "__init__.py").touch()
    for name in ("compute.py", "progress.py"):
        shutil.copy(Path(compute.__file__).with_name(name), package)
    header = "from multicrit.compute import kernel\n"
    (package / "caller.py").write_text(f"{header}from multicrit.callee import f\n@kernel\ndef g(a): return f(a)\n")

    def answer_and_cache_hits(factor, type_name):
        (package / "callee.py").write_text(
            f"{header}import collections\nBox = {type_name} = collections.namedtuple('{type_name}', 'x')\n"
            f"@kernel\ndef f(a): return {factor} * a.x\n"
        )
        script = "from multicrit import callee, caller; print(caller.g(callee.Box(1)), len(caller.g.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment).split()

    assert answer_and_cache_hits(2, "Old") == [b"2", b"0"]
    assert answer_and_cache_hits(2, "Old") == [b"2", b"1"]
    assert answer_and_cache_hits(3, "Old") == [b"3", b"0"]
    assert answer_and_cache_hits(4, "Renamed") == [b"4", b"0"]
