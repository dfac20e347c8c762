"""What changes and their receipts hold."""

import time
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from multicrit.service.messages import MAX_BATCH, Body, Id, Review

_MAX_SECONDS_AHEAD = 300


def _not_ahead(when: datetime) -> datetime:
    if when.timestamp() > time.time() + _MAX_SECONDS_AHEAD:
        raise ValueError("it is in the future, so it would block later writes; check the clock and the time zone")
    return when


Time = Annotated[
    AwareDatetime,
    AfterValidator(_not_ahead),
    Field(description="When the user did this. Send it, and a late retry cannot undo what the user did later."),
]


class UserReview(Review):
    user: Id
    time: Time | None = None


class PutRatings(Body):
    ratings: list[UserReview] = Field(min_length=1, max_length=MAX_BATCH)


class Written(BaseModel):
    applied: int
    superseded: int = Field(description="How many changes were dropped because the store holds later ones.")


class Status(BaseModel):
    status: str
