"""The routes that change the reviews and the catalogue, and those that operate the server."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fastapi import FastAPI, HTTPException

from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted
from multicrit.models.item_writes import as_fields
from multicrit.models.items import read_pieces
from multicrit.service.live import LiveModel
from multicrit.service.messages import Id
from multicrit.service.write_messages import ItemChange, PatchRating, PutItems, PutRatings, Seen, Status, Time, Written
from multicrit.service.writes import Entry, Forget, ItemWrite, Write


def add_writes(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Ratings"]

    async def write(changes: Write, count: int = 1) -> Written:
        superseded = await live.write(changes)
        return Written(applied=count - superseded, superseded=superseded)

    @app.put("/ratings", tags=tags)
    async def put_ratings(body: PutRatings) -> Written:
        """Add or replace whole reviews, all or none. Users and items may be new."""
        entries = [
            Entry(one.user, one.item, one.checked(live.schema), _seconds(one.time), _seconds(one.seen))
            for one in body.ratings
        ]
        return await write(entries, len(entries))

    @app.patch("/ratings", tags=tags)
    async def patch_rating(body: PatchRating) -> Written:
        """Change some ratings of a review. Those left out stay, and null blanks one."""
        ratings = body.changes(live.schema)
        return await write([Entry(body.user, body.item, ratings, _seconds(body.time), _seconds(body.seen), True)])

    @app.delete("/ratings", tags=tags)
    async def delete_rating(user: Id, item: Id, time: Time | None = None, seen: Seen | None = None) -> Written:
        """Delete a review, also one from the source. It is no error if there is none."""
        return await write([Entry(user, item, None, _seconds(time), _seconds(seen))])

    @app.delete("/users", tags=tags)
    async def forget_user(user: Id, time: Time | None = None) -> Written:
        """Erase a user's id and reviews from the model and the store. Restarts and refits do not bring them back."""
        return await write(Forget(user, _seconds(time)))

    @app.put("/items", tags=["Items"])
    async def put_items(body: PutItems) -> Written:
        """Add items to the catalogue or change them, all or none. What an item leaves out stays as it is."""
        return await write(await live.ask(lambda answers: _item_write(answers.fitted, body.items)), len(body.items))

    @app.delete("/items", tags=["Items"])
    async def delete_item(item: Id) -> Written:
        """Take an item out of the catalogue and of all lists. Its reviews stay. It is no error if there is none."""
        return await write(await live.ask(lambda answers: ItemWrite(list(as_fields(answers.fitted, [], [item])))))


def _seconds(time: datetime | str | None) -> Any:
    return time.timestamp() if isinstance(time, datetime) else time


def _item_write(fitted: Fitted, changes: Sequence[ItemChange]) -> ItemWrite:
    """Items are read as those of a file are, but a column that would be left out with a notice is refused."""
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for change in changes:
        rows[change.item] |= change.row()
    pieces = read_pieces(list(rows.values()), fitted.catalogue.attributes)
    fields = list(as_fields(fitted, pieces))
    if len(fields) < sum(map(len, rows.values())):
        notes = " ".join(note for items in pieces for note in items.notes[1:])
        raise MulticritError(f"Nothing was written, since some of it cannot be kept as an attribute. {notes}")
    return ItemWrite(fields)


def add_operations(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Operate"]

    @app.get("/healthz", tags=tags)
    async def liveness() -> Status:
        """The process is answering."""
        return Status(status="alive")

    @app.get("/readyz", tags=tags)
    async def readiness() -> Status:
        """The store can be reached, the model is in step with it, and writes succeed; otherwise 503."""
        if not live.in_step:
            raise HTTPException(503, "The model cannot follow the store. The server's log has the cause.")
        if not live.can_write:
            raise HTTPException(503, "The store takes no writes. The server's log has the cause.")
        return Status(status="ready")

    @app.post("/refit", status_code=202, tags=tags)
    async def refit() -> Status:
        """Refit this process's model in the background, and swap it in."""
        live.start_refit()
        return Status(status="refitting")
