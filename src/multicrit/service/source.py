"""The files that a served model comes from, and whether they have been replaced."""

import os
from collections.abc import Callable, Sequence

from multicrit.models.model import Model


class WatchedSource:
    def __init__(self, paths: Sequence[str | os.PathLike[str]], make: Callable[[], Model]) -> None:
        self._paths, self._make = paths, make
        self._opened = self._seen = self._stamps()

    def _stamps(self) -> list[tuple[int, int, int]] | None:
        try:
            return [(one.st_ino, one.st_size, one.st_mtime_ns) for one in map(os.stat, self._paths)]
        except OSError:
            return None

    def open(self) -> Model:
        self._opened = self._stamps()
        return self._make()

    def mark_unopened(self) -> None:
        self._opened = None

    def has_changed(self) -> bool:
        """Whether the files differ from those opened, and not from the last look, as one being written would."""
        before, self._seen = self._seen, self._stamps()
        return self._seen is not None and before == self._seen != self._opened
