"""A forked process lacks its parent's threads, so Polars would wait for them for ever if the parent had used it."""

import functools
import os
import threading

lazy import polars as pl

from multicrit.errors import MulticritError

_PATIENCE_SECONDS = 1


class _Process:
    is_forked = False


def _note_fork() -> None:
    _Process.is_forked = True
    _probe.cache_clear()


@functools.cache
def _probe() -> threading.Thread:
    probe = threading.Thread(target=lambda: pl.Series([2, 1]).sort().to_frame("id").unique(), daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return probe


def refuse_broken_fork() -> None:
    if _Process.is_forked and _probe().is_alive():
        raise MulticritError(
            "This process was forked from one that had used Polars, whose threads do not survive a fork. Start workers "
            "with multiprocessing's 'forkserver' or 'spawn', or run gunicorn without --preload."
        )


if os.name == "posix":
    os.register_at_fork(after_in_child=_note_fork)
