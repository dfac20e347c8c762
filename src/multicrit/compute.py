"""Compiled kernels, and the threads that run them.

Kernels are serial and release the GIL; `in_parallel` spreads ranges of work over threads. Numba's own `parallel=True`
compiles several times more slowly, and its default thread pool aborts when two threads call it at once.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
lazy import numba
lazy from numba.extending import register_jitable
lazy from threadpoolctl import OpenBLASController, threadpool_limits

from multicrit.progress import track

Array = NDArray[Any]
Floats = NDArray[np.float64]

_worker = threading.local()


@overload
def kernel[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with Numba on first use, cached on disk. Options, such as `fastmath`, go to `numba.njit`.

    Numba renews a cached kernel only when its own file changes, although it compiles in callees and constants from
    other files. So the cache is keyed on the source of the whole package.
    """
    if function is None:
        return partial(kernel, **options)
    compiler: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        compiled = compiler(cache=True)(function)
    except RuntimeError:  # neither the install folder nor the user's cache folder can be written
        return compiler()(function)
    # Unlike the file's stamp, the version is compared before Numba unpickles types that may no longer exist.
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        compiled._cache._cache_file._version += _source_digest()
    return compiled


@cache
def _source_digest() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()


def inner_kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """For a function that only kernels call. It gets no entry from Python, which makes it quicker to compile."""
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True, **options)


def thread_count() -> int:
    """One thread a core, unless the environment variable NUMBA_NUM_THREADS says otherwise."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


class _BlasLimit:
    """The limit is process-wide, so the first holder sets it and the last one lifts it.

    threadpoolctl ignores all threads but the one that last set a limit, until that one gives up control. Without that,
    a server's background refit would keep BLAS's threads.
    """

    lock = threading.Lock()
    holders = 0
    limiter: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS serial: its threads would compete with ours, and their number changes the last bits of a sum."""
    with _BlasLimit.lock:
        if not _BlasLimit.holders:
            _BlasLimit.limiter = threadpool_limits(1, "blas")
            OpenBLASController.clear_controlling_thread()
        _BlasLimit.holders += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.holders -= 1
            if not _BlasLimit.holders:
                _BlasLimit.limiter.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep all work on the calling thread, where something else already keeps the other cores busy."""
    was_busy, _worker.busy = getattr(_worker, "busy", False), True
    try:
        with one_blas_thread():
            yield
    finally:
        _worker.busy = was_busy


def each_in_parallel[Job, T](work: Callable[[Job], T], jobs: Sequence[Job], label: str | None = None) -> Iterator[T]:
    """Yield `work(job)` in order, running only a few jobs ahead so that memory stays bounded."""
    if len(jobs) <= 1 or getattr(_worker, "busy", False):
        return map(work, jobs)
    results = map(work, jobs) if thread_count() == 1 else _on_threads(work, jobs)
    return track(results, label, len(jobs)) if label else results


def _on_threads[Job, T](work: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[T]:
    threads = thread_count()
    with one_blas_thread(), ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        yield from pool.map(work, jobs, buffersize=4 * threads)


def in_parallel[T](work: Callable[[int, int], T], count: int, grain: int, label: str | None = None) -> list[T]:
    """Call `work(first, last)` on consecutive ranges of `grain` that cover `range(count)`; results come in order.

    The ranges do not depend on the thread count, so neither does a sum over the results. Nested calls run serially.
    """
    firsts = range(0, count, grain)
    return list(each_in_parallel(lambda first: work(first, min(first + grain, count)), firsts, label))
