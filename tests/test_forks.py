import multiprocessing
import subprocess
import sys

import pytest

import multicrit as mc


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_is_told_the_cure_and_does_not_hang(sample):
    def work():
        for call in (model.recommend, mc.sample_ratings, mc.sample_items, lambda: mc.read_items([{"item": "inn"}])):
            with pytest.raises(mc.MulticritError, match=r"forkserver.*--preload"):
                call()

    model = mc.make_model("bias").fit(sample)
    (worker := multiprocessing.get_context("fork").Process(target=work)).start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0


def test_a_worker_forked_before_polars_was_used_works():
    script = """
import os, multicrit as mc
if not os.fork():
    os._exit(mc.make_model("bias").fit(mc.sample_ratings()).recommend().is_empty())
raise SystemExit(os.wait()[1])
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=300).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not tell of an earlier fork")
def test_a_worker_that_imports_multicrit_only_after_the_fork_is_told_too():
    script = """
import os, signal, polars as pl
pl.DataFrame({"id": [2, 1]}).sort("id").unique()
if not os.fork():
    signal.alarm(60)
    import multicrit as mc
    mc.sample_ratings()
os.wait()
"""
    assert "forkserver" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
