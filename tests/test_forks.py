import multiprocessing
import subprocess
import sys

import pytest

import multicrit as mc


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_is_told_the_cure_and_does_not_hang(sample):
    def work():
        with pytest.raises(mc.MulticritError, match=r"forkserver.*--preload"):
            model.recommend()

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
