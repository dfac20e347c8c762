"""What questions and their answers hold, and the limits on every request."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt, model_validator

from multicrit.data.ids import id_text
from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError, unknown

MAX_BODY_BYTES = 1 << 20
MAX_BATCH = 1000
MAX_N = 1000
MAX_FILTER = 20_000
MAX_LISTED = 20_000  # rows in all the lists of one request
MAX_ID_LENGTH = 300  # two ids of four-byte characters must fit in a key of PostgreSQL's index


def _as_id(value: Any) -> Any:
    if type(value) in (str, int):
        value = id_text(value)
        if "\0" in value:
            raise ValueError("an id cannot hold the character NUL")
    return value


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_as_id)]
Length = Annotated[int, Field(ge=1, le=MAX_N)]
Offset = Annotated[int, Field(ge=0, le=2**31)]
Text = Annotated[str, Field(max_length=MAX_ID_LENGTH)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Filter = Annotated[list[Id], Field(max_length=MAX_FILTER, fail_fast=True)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt field must not be dropped in silence


class Review(Body):
    item: Id
    overall: Number | None = None
    criteria: dict[str, Number | None] = {}

    def checked(self, schema: Schema) -> dict[str, float]:
        """The ratings by column, without blanks."""
        for name in self.criteria.keys() - schema.criteria:
            raise unknown("criterion", name, schema.criteria)
        ratings = {}
        for name, scale in zip(schema.columns, schema.scales, strict=True):
            value = self.overall if name == "overall" else self.criteria.get(name)
            if value is None:
                continue
            if scale.excludes(value):
                raise MulticritError(
                    f"The {name} rating of {self.item!r} is {value:g}, off the scale of {scale.low:g} to "
                    f"{scale.high:g}. Leave out a rating that was not given."
                )
            ratings[name] = value
        if not ratings:
            raise MulticritError(f"The review of {self.item!r} has no rating. To delete a review, use DELETE /ratings.")
        return ratings


History = Annotated[
    list[Review], Field(max_length=MAX_BATCH, description="Reviews that count for this request only, and are not kept.")
]


class Bounds(TypedDict, total=False):
    __pydantic_config__ = Body.model_config  # type: ignore[misc]
    min: Number | None
    max: Number | None


type Wanted = Text | StrictInt | Number | StrictBool
Where = Annotated[
    dict[str, Wanted | Annotated[list[Wanted], Field(max_length=MAX_FILTER, fail_fast=True)] | Bounds | None],
    Field(description="By attribute: a value, a list of which any will do, or an inclusive `min` and `max`."),
]
Chances = Annotated[bool, Field(description="Add the chance of each level of the overall rating; for `auto`.")]


class _Asker(Body):
    user: Id | None = Field(None, description="Leave it out for an anonymous visitor.")
    history: History = []


class _Steering(Body):
    weights: dict[str, Number] | None = Field(None, description="How much criteria matter, against 1 for the rest.")
    minimum: dict[str, Number] | None = Field(None, description="The worst acceptable rating, by criterion or overall.")
    where: Where | None = None


class _ListOptions(_Steering):
    n: Length = 10
    by: Literal["score", "rating"] = "score"
    only: Filter | None = None
    exclude: Filter | None = None
    pareto: bool = Field(False, description="Only items that no other beats on every criterion.")
    cap: dict[str, StrictInt] | None = Field(None, description="At most so many items for each value of an attribute.")
    include_seen: bool = Field(False, description="Also list the items that the user has reviewed.")
    reasons: bool = Field(False, description="Add the customer's reason to each item.")
    attributes: bool = Field(False, description="Add each item's attributes.")


class Recommend(_ListOptions, _Asker):
    pass


class Recipient(Body):
    user: Id
    where: Where | None = Field(None, description="This user's own filter. The common one must be met too.")


class RecommendMany(_ListOptions):
    users: list[Recipient] = Field(min_length=1, max_length=MAX_BATCH)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.n * len(self.users) > MAX_LISTED:
            raise ValueError(f"n times the number of users may be {MAX_LISTED:,} at most")
        return self


class Pair(Body):
    user: Id
    item: Id


class Predict(Body):
    pairs: list[Pair] = Field(min_length=1, max_length=MAX_BATCH)
    chances: Chances = False


class Explain(_Steering, _Asker):
    item: Id
    chances: Chances = False


class AskScorecard(Body):
    item: Id
    rivals: Id | Filter | Where | None = Field(None, description="An attribute that they share, ids, or a `where`.")


class _Item(BaseModel):
    item: str
    title: str | None = None


type AttributeValues = dict[str, str | float | list[str] | None]


class HeldItem(_Item):
    reviews: int
    hidden: bool
    attributes: AttributeValues


class Items(BaseModel):
    total: int
    items: list[HeldItem]


class AttributeValue(BaseModel):
    value: str
    items: int


class Attribute(BaseModel):
    name: str
    kind: Literal["category", "number", "tags"]
    min: float | None = None
    max: float | None = None
    distinct: int | None = Field(None, description="How many values there are in all.")
    values: list[AttributeValue] | None = None


class Attributes(BaseModel):
    attributes: list[Attribute]


class _Estimate(_Item):
    overall: float
    criteria: dict[str, float]
    basis: str = Field(description="personal, new-user, new-item, new-both, fallback or non-personal.")
    median: float | None = None
    low: float | None = Field(None, description="With `high`, an 80% interval, from models that give one.")
    high: float | None = None
    p_like: float | None = None


class Recommendation(_Estimate):
    rank: int
    score: float
    reasons: str | None = None
    attributes: AttributeValues | None = None


class Recommendations(BaseModel):
    user: str | None
    items: list[Recommendation]


class Lists(BaseModel):
    lists: list[Recommendations]


class Prediction(_Estimate):
    user: str
    chances: dict[str, float] | None = Field(None, description="From the lowest level up: `p_1`, `p_2` and so on.")


class Predictions(BaseModel):
    predictions: list[Prediction]


class Contribution(BaseModel):
    criterion: str
    label: str
    value: float
    usual: float | None = Field(description="The user's mean, or the site's where they have none.")
    usual_of: Literal["user", "site"] | None
    weight: float
    contribution: float
    support: int = Field(description="How many of the item's reviews rate this criterion.")


class Term(BaseModel):
    term: str
    label: str
    amount: float


class Fact(BaseModel):
    kind: str
    values: dict[str, Any]
    customer: str | None
    analyst: str


class Explanation(_Item):
    user: str | None
    overall: float = Field(description="`average` plus the breakdown; also `base` plus the criteria's contributions.")
    basis: str
    average: float
    breakdown: list[Term]
    base: float
    criteria: list[Contribution]
    customer: list[str] = Field(description="Up to three sentences for the user.")
    reasons: list[str] = Field(description="The full account, for an analyst.")
    facts: list[Fact] = Field(description="The reasons as data.")
    details: dict[str, Any]
    chances: dict[str, float] | None = None


class Standing(BaseModel):
    """One column of a scorecard. A figure that too few ratings bear on is null."""

    criterion: str
    label: str
    count: int
    rating: float | None
    low: float | None
    high: float | None
    rivals: float | None
    rivals_low: float | None
    rivals_high: float | None
    rivals_count: int
    lead: float | None
    lead_low: float | None
    lead_high: float | None
    standing: Literal["ahead", "level", "behind"] | None
    importance: float | None
    importance_low: float | None
    importance_high: float | None
    gain: float | None = Field(description="How much better an overall rating goes with matching the rivals.")
    gain_low: float | None
    gain_high: float | None


class Scorecard(_Item):
    reviews: int
    enough: bool
    level: float = Field(description="The coverage of the intervals.")
    rivals: list[_Item]
    rivals_by: str
    overall: Standing
    criteria: list[Standing]
    summary: list[str]


class SimilarItem(_Item):
    rank: int
    similarity: float
    attributes: AttributeValues | None = None


class SimilarItems(BaseModel):
    item: str
    items: list[SimilarItem]


class Weight(BaseModel):
    criterion: str
    weight: float
    low: float | None = Field(description="With `high`, a 95% interval, or the range of a method's own weights.")
    high: float | None
    count: int | None


class Importance(BaseModel):
    weights: dict[str, float]
    criteria: list[Weight]


class StoredReview(_Item):
    overall: float | None
    criteria: dict[str, float | None]
    time: datetime | None


class StoredReviews(BaseModel):
    user: str
    total: int
    ratings: list[StoredReview]


class Users(BaseModel):
    users: list[str]
    near: list[str] = Field([], description="Ids like `search`, where none holds it.")


class RatingScale(BaseModel):
    low: float
    high: float
    step: float | None
    lower_is_better: bool


class ModelSummary(BaseModel):
    name: str
    criteria: list[str]
    labels: dict[str, str] = Field(description="Each column's name as a person would write it.")
    scales: dict[str, RatingScale]
    like: float = Field(description="The worst overall rating that counts as liking.")
    overall_is_mean: bool = Field(description="The source has no overall rating, so the criteria's mean stands in.")
    gives_chances: bool
    ranked_by: str = Field(description="What the score of a list is, before any weights.")
    reviews: int
    users: int
    items: int
    read_only: bool
    refitting: bool
    refits: int
    fitted_at: datetime | None
    sequence: int = Field(description="The number of the last write that answers reflect.")


class Problem(BaseModel):
    detail: str
