"""What the benchmarks share: the real data, timing, and running a job in a process of its own.

Peers live in their own environment (`make peers`), which has NumPy and pandas but not multicrit. So this module, and
any module that defines a peer's job, imports everything else inside its functions.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("MULTICRIT_DATA", ROOT.parent / "shared" / "data"))
PEER_PYTHON = Path(os.environ.get("MULTICRIT_PEER_PYTHON", ROOT / ".venv-peers" / "bin" / "python"))
CLEAN_SETS = ("yahoo13", "yahoo5", "tripadvisor", "opentable", "itm", "beer")


def data_file(folder, name):
    found = sorted((DATA / folder).glob(f"{name}.csv*"))
    if not found:
        sys.exit(f"Skipped: there is no {folder}/{name}.csv under {DATA}. Set MULTICRIT_DATA to the data's folder.")
    return found[0]


def folder_of(name):
    """Two of the clean sets hold reviews twice, under twin ids. Accuracy is measured without those copies."""
    return "no-copies" if name in ("yahoo13", "tripadvisor") else "clean"


def clean_split(name, folder="clean"):
    """A set's training and test rows as pandas frames; every fifth row is a test row."""
    import pandas as pd

    frame = pd.read_csv(data_file(folder, name))
    is_test = frame.index % 5 == 0
    return frame[~is_test].reset_index(drop=True), frame[is_test].reset_index(drop=True)


def rmse(predicted, actual):
    import numpy as np

    return float(np.sqrt(np.nanmean((np.asarray(predicted, float) - np.asarray(actual, float)) ** 2)))


def timed(work, repeats=1):
    """The median seconds that `work()` takes, and its last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return sorted(seconds)[len(seconds) // 2], result


def isolated(job, *arguments, peer=False):
    """Call a top-level function that returns a dict in a new process, and add its peak memory as "mb"."""
    module = Path(job.__code__.co_filename).stem
    call = f"import harness, {module}; harness.report({module}.{job.__name__}(*{arguments!r}))"
    python = PEER_PYTHON if peer else sys.executable
    done = subprocess.run(
        [python, "-c", call], cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True, text=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def report(result):
    print()
    print(json.dumps({"mb": peak_megabytes(), **result}))


def peak_megabytes():
    # On Linux, getrusage also counts the memory that the parent had when it started this process.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def print_table(rows):
    """Print dicts with the same keys as a Markdown table."""

    def cell(value):
        return (
            f"{value:,.0f}"
            if isinstance(value, float) and value >= 1000
            else f"{value:.4g}"
            if isinstance(value, float)
            else str(value)
        )

    for cells in (rows[0], ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
