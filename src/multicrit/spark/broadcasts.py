"""Sending arrays to the executors, each only once however many passes read it."""

import hashlib
import threading
import weakref
from contextlib import ExitStack

import numpy as np
from pyspark import Broadcast, SparkContext

from multicrit.compute import Array

_SMALL_BYTES = 1 << 18  # such an array goes along with the task, which is quicker


class Broadcasts:
    """A broadcast is dropped soon after its array is gone from the driver, or else when `cleanup` is closed."""

    def __init__(self, context: SparkContext, cleanup: ExitStack) -> None:
        self._context, self._lock = context, threading.Lock()
        self._sent: dict[tuple[int, bytes], tuple[weakref.ref[Array], Broadcast[Array]]] = {}
        cleanup.callback(self._drop, every=True)

    def of(self, array: Array) -> Broadcast[Array] | Array:
        """What a task should take along, for `received`."""
        if array.nbytes < _SMALL_BYTES:
            return array
        key = id(array), hashlib.sha256(np.ascontiguousarray(array).data).digest()  # it may have been written to
        with self._lock:
            self._drop()
            if key not in self._sent:
                self._sent[key] = weakref.ref(array), self._context.broadcast(array)
            return self._sent[key][1]

    def _drop(self, every: bool = False) -> None:
        """Not from a finalizer, which could run in the middle of another call to the JVM."""
        for key in [key for key, (array, _) in self._sent.items() if every or array() is None]:
            self._sent.pop(key)[1].destroy()


def received(sent: Broadcast[Array] | Array) -> Array:
    return sent.value if isinstance(sent, Broadcast) else sent
