"""What changes and their receipts hold."""

import time
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StrictBool

from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError, unknown
from multicrit.models.updates import MAX_SECONDS_AHEAD
from multicrit.service.messages import MAX_BATCH, Body, Id, Number, Review

_MAX_ATTRIBUTES = 100
_MAX_TEXT = 1000


def _not_ahead(when: datetime) -> datetime:
    if when.timestamp() > time.time() + MAX_SECONDS_AHEAD:
        raise ValueError("it is in the future, so it would block later writes; check the clock and the time zone")
    return when


def _example(body: dict[str, Any]) -> ConfigDict:
    """Its ids are blank, so that it stores nothing if it is sent as it is."""
    return ConfigDict(json_schema_extra={"examples": [body]})


Time = Annotated[
    AwareDatetime,
    AfterValidator(_not_ahead),
    Field(description="When the user did this. Send it, and a late retry cannot undo what the user did later."),
]
Seen = Annotated[
    AwareDatetime | Literal["undated", "absent"],
    Field(description="The review's time as you last read it. If that has changed, nothing is written, with 409."),
]
_Text = Annotated[str, Field(strict=True, max_length=_MAX_TEXT)]


class UserReview(Review):
    user: Id
    time: Time | None = None
    seen: Seen | None = None


class PutRatings(Body):
    model_config = _example({"ratings": [{"user": "", "item": "", "overall": 4, "criteria": {}}]})
    ratings: list[UserReview] = Field(min_length=1, max_length=MAX_BATCH)


class PatchRating(UserReview):
    model_config = _example({"user": "", "item": "", "overall": 4, "criteria": {}})

    def changes(self, schema: Schema) -> dict[str, float | None]:
        """The ratings that it names, with None for one to blank."""
        for name in self.criteria.keys() - schema.criteria:
            raise unknown("criterion", name, schema.criteria)
        named = self.criteria | ({"overall": self.overall} if "overall" in self.model_fields_set else {})
        if not named:
            raise MulticritError("Give the ratings to change, or null for one to blank.")
        return named if all(value is None for value in named.values()) else named | self.checked(schema)


class ItemChange(Body):
    item: Id
    title: _Text | None = None
    hidden: StrictBool = Field(False, description="A hidden item is never listed. Left out, it stays as it is.")
    attributes: dict[Id, Number | StrictBool | _Text | Annotated[list[_Text], Field(max_length=MAX_BATCH)] | None] = (
        Field({}, max_length=_MAX_ATTRIBUTES, description="A number, a category, a list of tags, or null for a blank.")
    )

    def row(self) -> dict[str, Any]:
        """What it gives, as `update` takes it."""
        for name in self.attributes.keys() & type(self).model_fields.keys():
            raise MulticritError(f"No attribute can be called {name!r}. Give it beside `attributes`, not in them.")
        return self.model_dump(exclude={"attributes"}, exclude_unset=True) | self.attributes


class PutItems(Body):
    model_config = _example({"items": [{"item": "", "title": "", "attributes": {}}]})
    items: list[ItemChange] = Field(min_length=1, max_length=MAX_BATCH)


class Written(BaseModel):
    applied: int
    superseded: int = Field(description="How many changes were dropped because there are later ones.")


class Status(BaseModel):
    status: str
