"""A model that follows the store, answers questions, and is refitted in the background.

Batches of questions run side by side, and an update waits for them, so no query ever sees half of one. Before each
batch the store is asked for its latest commit, so an answer reflects every write that any process acknowledged before
the question was asked.
"""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from multicrit.errors import MulticritError
from multicrit.models.holdings import ends_in_words, rating_ends
from multicrit.models.model import Model
from multicrit.service.answers import Answers, Question
from multicrit.service.batching import Batcher
from multicrit.service.database import NoStoreError, StoreError
from multicrit.service.replica import Replica
from multicrit.service.source import WatchedSource
from multicrit.service.store import Store
from multicrit.service.writes import Known, Write

log = logging.getLogger("multicrit.service")

_POLL_SECONDS = 1.0
_PATIENCE_SECONDS = 2.0
_LANES = 2  # so that a slow question holds up no other; more would only queue for the GIL


class ReadOnlyError(MulticritError):
    """A change was asked of a server that takes none."""


class LiveModel:
    """While `in_step` is false, it answers from what it last knew of the store. `can_write` is false from a failed
    commit until the store takes one again."""

    def __init__(
        self, model: Model, store: Store | None, refit_seconds: float = 0, source: WatchedSource | None = None
    ) -> None:
        self.store, self.schema = store, model.fitted.schema
        self.read_only = store is None or store.read_only
        self.in_step = self.can_write = True
        self.left_a_fit = False
        self.refits: Counter[str] = Counter(done=0, failed=0)
        self._refit_seconds, self._source = refit_seconds, source
        self._model_threads, self._read_thread, self._write_thread = map(ThreadPoolExecutor, (_LANES, 1, 1))
        self._questions, self._writes = Batcher(self._answer, _LANES), Batcher(self._commit)
        self._turn = asyncio.Lock()  # held to start a batch of questions, and while the replica is moved on or replaced
        self._answering: set[asyncio.Future[Any]] = set()
        self._renewal: asyncio.Task[None] | None = None
        self.replica = self._started(model)
        self._answers = Answers(self.replica.model)

    def _started(self, model: Model) -> Replica:
        """A model that has taken in the store, and is as good as one that was served and refitted all along."""
        replica = Replica(model)
        try:
            if self.store and replica.join(self.store):
                log.info("Fitting again, since the store has changed much since SOURCE was fitted.")
                replica = replica.refitting()()
        except NoStoreError as error:
            log.warning("%s This server is not ready until it exists. To serve without one, use --store none.", error)
            self.in_step = False
        replica.warm_up(writable=self.store is not None)
        return replica

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [self._poll(self.store), self._tend(self.store)] if self.store else []
        chores += [self._refit_regularly()] if self.store and self._refit_seconds else []
        chores += [self._watch(self._source)] if self._source else []
        tasks = list(map(asyncio.create_task, chores))
        try:
            yield
        finally:
            self.left_a_fit = self.refitting
            for task in filter(None, [*tasks, self._renewal]):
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

    async def _commit(self, writes: list[Write]) -> list[int | MulticritError]:
        store = self._writable()
        async with self._turn:
            known = Known.of(self.replica.model.fitted, writes)
        try:
            results = await _on(self._write_thread, store.commit, writes, known)
        except StoreError:
            self.can_write = False
            raise
        async with self._turn:
            await self._catch_up(store)
        return results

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
        await _on(self._model_threads, replica.apply, changes)

    async def _poll(self, store: Store) -> None:
        """Keep an idle process up to date, and notice when the store goes or comes back."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):
                if not self.in_step:
                    await self._head(store)  # wait for a silent store without holding up the questions
                async with self._turn:
                    await self._catch_up(store)

    async def _tend(self, store: Store) -> None:
        """Notice when the store takes writes again, and finish what another program's reading has held up."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):
                if not self.can_write:
                    await _on(self._write_thread, store.probe)
                    self.can_write = True
                elif not store.database.is_settled:
                    await _on(self._write_thread, store.database.settle)

    @property
    def refitting(self) -> bool:
        return self._renewal is not None and not self._renewal.done()

    def start_refit(self) -> None:
        """Refit in the background, unless that is already under way."""
        self._writable()
        self._renew(self._refitted, "a refitted model")

    def _renew(self, make: Callable[[], Awaitable[Replica]], what: str) -> None:
        if not self.refitting:
            self._renewal = asyncio.create_task(self._swap_in(make, what))

    async def _refitted(self) -> Replica:
        async with self._turn:
            await self._catch_up(cast(Store, self.store))
            fit = await _on(self._model_threads, self.replica.refitting)
        return await _on_daemon_thread(fit)

    def _reopened(self, source: WatchedSource) -> Replica:
        model = source.open()
        own, new = (list(rating_ends(schema).items()) for schema in (self.schema, model.fitted.schema))
        if own != new:
            raise MulticritError(f"It rates {ends_in_words(dict(new))}. Restart the server to serve other columns.")
        return self._started(model)

    async def _swap_in(self, make: Callable[[], Awaitable[Replica]], what: str) -> None:
        try:
            fresh = await make()
            if store := self.store:
                # Most of what was written meanwhile goes in before the questions are held up for the rest.
                await _on_daemon_thread(lambda: fresh.apply(store.changes(fresh.sequence)))
            async with self._turn:
                if store:
                    await self._follow(fresh, store, fresh.sequence)
                self.replica, self._answers, self.schema = fresh, Answers(fresh.model), fresh.model.fitted.schema
        except Exception as error:
            self.refits["failed"] += 1
            log.error("Could not swap in %s. %s", what, error, exc_info=not isinstance(error, MulticritError))
            if self._source and isinstance(error, StoreError):
                self._source.mark_unopened()
        else:
            self.refits["done"] += 1
            log.info("Swapped in %s.", what)

    async def _refit_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._refit_seconds)
            if self.replica.sequence != self.replica.fitted_at:
                self._renew(self._refitted, "a refitted model")

    async def _watch(self, source: WatchedSource) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS / 2)
            if source.has_changed() and self.in_step:
                self._renew(lambda: _on_daemon_thread(lambda: self._reopened(source)), "the new SOURCE")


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
