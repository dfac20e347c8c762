"""Progress bars on standard error, for work that turns out to be long."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

_QUIET_SECONDS = 0.7


class _Display:
    """One bar for each running step, drawn once the outermost step has outlasted the quiet time."""

    def __init__(self) -> None:
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        self.bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._timer = threading.Timer(_QUIET_SECONDS, self.bars.start)
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self.bars.live.is_started:
            self.bars.stop()


_open: list[_Display] = []


@contextmanager
def step(label: str, total: int | None = None) -> Iterator[Any]:
    """Show `label` while the block runs; yields a function that advances the bar by one."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not on_terminal or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    with ExitStack() as stack:
        if not _open:
            _open.append(_Display())
            stack.callback(lambda: _open.pop().close())
        bars = _open[0].bars
        task = bars.add_task(label, total=total)
        stack.callback(bars.remove_task, task)
        yield lambda: bars.advance(task)


def track[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Iterate with a progress bar. `total` is needed only where `steps` has no length."""
    if total is None and hasattr(steps, "__len__"):
        total = len(steps)  # type: ignore[arg-type]
    with step(label, total) as advance:
        for value in steps:
            yield value
            advance()
