"""Doing together the jobs that arrive together."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

Job = TypeVar("Job")

_TURNS = 3  # of the event loop, to send an answer, read the next request, and submit its job


class Batcher[Job]:
    """Runs a batch in each of its lanes; jobs that arrive meanwhile form the next. A lone job never waits for company.

    `work` returns a result or an exception for each job. If it raises, every job of the batch fails.
    """

    def __init__(
        self,
        work: Callable[[list[Job]], Awaitable[Sequence[Any]]],
        lanes: int = 1,
        largest: int = 64,
        longest_queue: int = 2048,
    ) -> None:
        self._work, self._lanes, self._largest, self._longest_queue = work, lanes, largest, longest_queue
        self._waiting: list[tuple[Job, asyncio.Future[Any]]] = []
        self._dispatcher: asyncio.Task[None] | None = None
        self._batches: set[asyncio.Task[None]] = set()

    def submit(self, job: Job) -> asyncio.Future[Any]:
        if len(self._waiting) >= self._longest_queue:
            raise HTTPException(503, "The server is too busy. Try again shortly.", {"Retry-After": "1"})
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._waiting.append((job, future))
        if self._dispatcher is None or self._dispatcher.done():
            self._dispatcher = loop.create_task(self._dispatch())
        return future

    async def _dispatch(self) -> None:
        while self._waiting:
            if len(self._batches) == self._lanes:
                await asyncio.wait(self._batches, return_when=asyncio.FIRST_COMPLETED)
            await self._gather()
            batch = asyncio.create_task(self._run(self._waiting[: self._largest]))
            del self._waiting[: self._largest]
            self._batches.add(batch)
            batch.add_done_callback(self._batches.discard)

    async def _gather(self) -> None:
        """Let in the requests that have already arrived, since much of the cost is per batch. No timer is involved."""
        count = 0
        while count < len(self._waiting) < self._largest:
            count = len(self._waiting)
            for _ in range(_TURNS):
                await asyncio.sleep(0)

    async def _run(self, batch: list[tuple[Job, asyncio.Future[Any]]]) -> None:
        try:
            results = await self._work([job for job, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, future), result in zip(batch, results, strict=True):
            if not future.cancelled():
                (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
