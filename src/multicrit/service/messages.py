"""What questions and their answers hold, and the limits on every request."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from multicrit.data.ids import id_text
from multicrit.data.ratings import Schema
from multicrit.errors import MulticritError, unknown

MAX_BODY_BYTES = 1 << 20
MAX_BATCH = 1000
MAX_N = 1000
MAX_FILTER = 20_000
MAX_ID_LENGTH = 300  # two ids of four-byte characters must fit in a key of PostgreSQL's index


def _as_id(value: Any) -> Any:
    if type(value) in (str, int):
        value = id_text(value)
        if "\0" in value:
            raise ValueError("an id cannot hold the character NUL")
    return value


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_as_id)]
Length = Annotated[int, Field(ge=1, le=MAX_N)]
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


class Recommend(Body):
    user: Id | None = Field(None, description="Leave it out for an anonymous visitor.")
    n: Length = 10
    by: Literal["score", "rating"] = "score"
    weights: dict[str, Number] | None = Field(None, description="How much criteria matter, against 1 for the rest.")
    minimum: dict[str, Number] | None = Field(None, description="The worst acceptable rating, by criterion or overall.")
    only: Filter | None = None
    exclude: Filter | None = None
    pareto: bool = Field(False, description="Only items that no other beats on every criterion.")
    history: History = []


class Pair(Body):
    user: Id
    item: Id


class Predict(Body):
    pairs: list[Pair] = Field(min_length=1, max_length=MAX_BATCH)


class Explain(Body):
    user: Id | None = None
    item: Id
    history: History = []


class _Item(BaseModel):
    item: str
    title: str | None = None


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


class Recommendations(BaseModel):
    user: str | None
    items: list[Recommendation]


class Prediction(_Estimate):
    user: str


class Predictions(BaseModel):
    predictions: list[Prediction]


class Contribution(BaseModel):
    criterion: str
    value: float
    weight: float
    contribution: float
    support: int
    label: str
    usual: float | None
    usual_of: str | None


class Explanation(BaseModel):
    user: str | None
    item: str
    overall: float = Field(description="`average` plus the amounts of `breakdown`.")
    title: str
    average: float
    breakdown: list[dict[str, Any]]
    customer: list[str]
    facts: list[dict[str, Any]]
    basis: str
    base: float
    criteria: list[Contribution]
    reasons: list[str]
    details: dict[str, Any]


class SimilarItem(_Item):
    rank: int
    similarity: float


class SimilarItems(BaseModel):
    item: str
    items: list[SimilarItem]


class Importance(BaseModel):
    weights: dict[str, float]


class StoredReview(_Item):
    overall: float | None
    criteria: dict[str, float | None]


class StoredReviews(BaseModel):
    user: str
    total: int
    ratings: list[StoredReview]


class Users(BaseModel):
    users: list[str]


class RatingScale(BaseModel):
    low: float
    high: float
    step: float | None
    lower_is_better: bool


class ModelSummary(BaseModel):
    name: str
    criteria: list[str]
    scales: dict[str, RatingScale]
    overall_is_mean: bool = Field(description="The source has no overall rating, so the criteria's mean stands in.")
    reviews: int
    users: int
    items: int
    read_only: bool
    refitting: bool
    refits: int


class Problem(BaseModel):
    detail: str
