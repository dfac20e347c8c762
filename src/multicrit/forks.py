"""A forked process lacks its parent's threads, so Polars would wait for them for ever if the parent had used it."""

import functools
import os
import sys
import threading
from pathlib import Path

lazy import polars as pl

from multicrit.errors import MulticritError

_PATIENCE_SECONDS = 1
_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the flags in the ninth field of /proc/self/stat


class _Process:
    is_suspect = False


def _note_fork() -> None:
    _Process.is_suspect = "polars" in sys.modules
    _probe.cache_clear()


def _was_forked() -> bool:
    """Linux also tells of a fork from before this module was imported."""
    try:
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    except OSError:
        return False


@functools.cache
def _probe() -> threading.Thread:
    probe = threading.Thread(target=lambda: pl.Series([2, 1]).sort().to_frame("id").unique(), daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return probe


def refuse_broken_fork() -> None:
    if _Process.is_suspect and _probe().is_alive():
        raise MulticritError(
            "This process was forked from one that had used Polars, whose threads do not survive a fork. Start workers "
            "with multiprocessing's 'forkserver' or 'spawn', or run gunicorn without --preload."
        )


if os.name == "posix":
    os.register_at_fork(after_in_child=_note_fork)
    if "polars" in sys.modules and _was_forked():
        _note_fork()
