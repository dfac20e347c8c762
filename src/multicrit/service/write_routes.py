"""The routes that change the reviews, and those that operate the server."""

from datetime import datetime
from typing import Any

from fastapi import FastAPI, HTTPException

from multicrit.service.live import LiveModel
from multicrit.service.messages import Id
from multicrit.service.store import Entry, Forget, Write
from multicrit.service.write_messages import PutRatings, Status, Time, Written


def add_writes(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Ratings"]

    async def write(changes: Write, count: int = 1) -> Written:
        superseded = await live.write(changes)
        return Written(applied=count - superseded, superseded=superseded)

    @app.put("/ratings", tags=tags)
    async def put_ratings(body: PutRatings) -> Written:
        """Add or replace whole reviews, all or none. Users and items may be new."""
        entries = [Entry(one.user, one.item, one.checked(live.schema), _seconds(one.time)) for one in body.ratings]
        return await write(entries, len(entries))

    @app.delete("/ratings", tags=tags)
    async def delete_rating(user: Id, item: Id, time: Time | None = None) -> Written:
        """Delete a review, also one from the source. It is no error if there is none."""
        return await write([Entry(user, item, None, _seconds(time))])

    @app.delete("/users", tags=tags)
    async def forget_user(user: Id, time: Time | None = None) -> Written:
        """Erase a user's id and reviews from the model and the store. Restarts and refits do not bring them back."""
        return await write(Forget(user, _seconds(time)))


def _seconds(time: datetime | None) -> float | None:
    return None if time is None else time.timestamp()


def add_operations(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Operate"]

    @app.get("/healthz", tags=tags)
    async def liveness() -> Status:
        """The process is answering."""
        return Status(status="alive")

    @app.get("/readyz", tags=tags)
    async def readiness() -> Status:
        """The store can be reached and the model is in step with it; otherwise 503."""
        if not live.in_step:
            raise HTTPException(503, "The model cannot follow the store. The server's log has the cause.")
        return Status(status="ready")

    @app.post("/refit", status_code=202, tags=tags)
    async def refit() -> Status:
        """Refit this process's model in the background, and swap it in."""
        live.start_refit()
        return Status(status="refitting")
