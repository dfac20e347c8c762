"""A model that follows the store, answers questions, and is refitted in the background.

Batches of questions run side by side, and an update waits for them, so no query ever sees half of one. Before each
batch the store is asked for its latest commit, so an answer reflects every write that any process acknowledged before
the question was asked.
"""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from multicrit.errors import MulticritError
from multicrit.models.model import Model
from multicrit.service.answers import Answers, Question
from multicrit.service.batching import Batcher
from multicrit.service.database import StoreError
from multicrit.service.replica import Replica
from multicrit.service.store import Store, Write

T = TypeVar("T")
log = logging.getLogger("multicrit.service")

_POLL_SECONDS = 1.0
_PATIENCE_SECONDS = 2.0
_LANES = 2  # so that a slow question holds up no other; more would only queue for the GIL


class ReadOnlyError(MulticritError):
    """A change was asked of a server that takes none."""


class LiveModel:
    """While `in_step` is false, it answers from what it last knew of the store."""

    def __init__(
        self,
        model: Model,
        store: Store | None,
        titles: dict[str, str] | None = None,
        refit_seconds: float = 0,
        read_only: bool = False,
    ) -> None:
        self.replica, self.store, self.schema = Replica(model), store, model.fitted.schema
        self.read_only = read_only or store is None
        self.in_step = True
        self.refits: Counter[str] = Counter(done=0, failed=0)
        self._answers, self._refit_seconds = Answers(model, titles or {}), refit_seconds
        self._model_threads, self._read_thread, self._write_thread = map(ThreadPoolExecutor, (_LANES, 1, 1))
        self._questions, self._writes = Batcher(self._answer, _LANES), Batcher(self._commit)
        self._turn = asyncio.Lock()  # held to start a batch of questions, and while the replica is moved on or replaced
        self._answering: set[asyncio.Future[Any]] = set()
        self._refit: asyncio.Task[None] | None = None
        if store:
            self.replica.apply(store.changes(0), store)
        self.replica.warm_up(writable=store is not None)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._poll(self.store))] if self.store else []
        if self.store and self._refit_seconds:
            tasks.append(asyncio.create_task(self._refit_regularly(self.store)))
        try:
            yield
        finally:
            for task in filter(None, [*tasks, self._refit]):
                task.cancel()
            for thread in (self._model_threads, self._read_thread, self._write_thread):
                thread.shutdown(wait=False, cancel_futures=True)

    def ask(self, question: Question) -> asyncio.Future[Any]:
        return self._questions.submit(question)

    async def _answer(self, questions: list[Question]) -> list[Any]:
        async with self._turn:
            if self.store and self.in_step:
                with suppress(StoreError):
                    await self._catch_up(self.store)
            if self._answers.are_brief(questions):  # passing the GIL to a thread and back would cost a third more
                return self._answers.to_all(questions)
            answers = _on(self._model_threads, self._answers.to_all, questions)
            self._answering.add(answers)
            answers.add_done_callback(self._answering.discard)
        return await answers

    async def write(self, write: Write) -> int:
        """Return once the write is durable and in the model, with how many of its changes gave way to later ones."""
        self._writable()
        return await self._writes.submit(write)

    def _writable(self) -> Store:
        if self.store is None or self.read_only:
            raise ReadOnlyError("This server is read-only: it takes no changes. Send them to one without --read-only.")
        return self.store

    async def _commit(self, writes: list[Write]) -> list[int]:
        store = self._writable()
        superseded = await _on(self._write_thread, store.commit, writes)
        async with self._turn:
            await self._catch_up(store)
        return superseded

    async def _catch_up(self, store: Store) -> None:
        try:
            head = await self._head(store)
            if head != self.replica.sequence:
                # A store that has gone back was restored from a backup, and will use the same numbers again.
                await self._follow(self.replica, store, self.replica.sequence if head > self.replica.sequence else 0)
                self.replica.sequence = max(self.replica.sequence, head)
        except Exception as error:
            if self.in_step:
                log.error("Answers may be out of date. %s", error, exc_info=not isinstance(error, MulticritError))
            self.in_step = False
            raise StoreError("The model cannot follow the store.") from error
        if not self.in_step:
            log.warning("In step with the store again.")
        self.in_step = True

    async def _head(self, store: Store) -> int:
        if store.is_local:  # quicker than the way to another thread and back
            return store.head()
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await _on(self._read_thread, store.head)
        except TimeoutError:
            raise StoreError(f"The store {store.name} does not answer.") from None

    async def _follow(self, replica: Replica, store: Store, since: int) -> None:
        changes = await _on(self._read_thread, store.changes, since)
        if self._answering:
            await asyncio.wait(self._answering)
        await _on(self._model_threads, replica.apply, changes, store)

    async def _poll(self, store: Store) -> None:
        """Keep an idle process up to date, and notice when the store goes or comes back."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):
                if not self.in_step:
                    await self._head(store)  # wait for a silent store without holding up the questions
                async with self._turn:
                    await self._catch_up(store)

    @property
    def refitting(self) -> bool:
        return self._refit is not None and not self._refit.done()

    def start_refit(self) -> None:
        """Refit in the background, unless that is already under way."""
        self._start_refit(self._writable())

    def _start_refit(self, store: Store) -> None:
        if not self.refitting:
            self._refit = asyncio.create_task(self._refit_and_swap(store))

    async def _refit_and_swap(self, store: Store) -> None:
        try:
            async with self._turn:
                await self._catch_up(store)
                fit = await _on(self._model_threads, self.replica.refitting)
            fresh = await _on_daemon_thread(fit)
            # Most of what was written during the fit goes in before the questions are held up for the rest.
            await _on_daemon_thread(lambda: fresh.apply(store.changes(fresh.sequence), store))
            async with self._turn:
                await self._follow(fresh, store, fresh.sequence)
                self.replica, self._answers = fresh, Answers(fresh.model, self._answers.titles)
        except Exception as error:
            self.refits["failed"] += 1
            log.error("The refit failed, so the model stays. %s", error, exc_info=not isinstance(error, MulticritError))
        else:
            self.refits["done"] += 1
            log.info("Swapped in a refitted model.")

    async def _refit_regularly(self, store: Store) -> None:
        while True:
            await asyncio.sleep(self._refit_seconds)
            if self.replica.sequence != self.replica.fitted_at:
                self._start_refit(store)


def _on[T](thread: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(thread, work, *arguments)


def _on_daemon_thread[T](work: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike an executor's thread, this one does not keep a stopped server waiting for a long fit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
