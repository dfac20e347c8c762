"""The routes that read. Ids go in the query or the body, since in the path a slash or ".." would change the route."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic_core import to_json

from multicrit.data.ratings import Reviews
from multicrit.service import messages
from multicrit.service.answers import ListQuestion, Question
from multicrit.service.live import LiveModel
from multicrit.service.messages import Id, Length
from multicrit.service.replica import as_history
from multicrit.service.writes import Entry


async def _reply(live: LiveModel, question: Question) -> Response:
    """Answers skip FastAPI's check against the response model, which would cost more than the ranking."""
    return Response(to_json(await live.ask(question), inf_nan_mode="null"), media_type="application/json")


def add_queries(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Ask"]

    def checked(history: Sequence[messages.Review]) -> Reviews | None:
        return as_history([Entry("", review.item, review.checked(live.schema)) for review in history], live.schema)

    @app.get("/recommend", response_model=messages.Recommendations, tags=tags)
    async def recommend(user: Id, n: Length = 10) -> Response:
        """The best unseen items for a user. An unknown user gets a newcomer's list, with the basis `new-user`."""
        return await _reply(live, ListQuestion(user, {"n": n}))

    @app.post("/recommend", response_model=messages.Recommendations, tags=tags)
    async def recommend_with_wishes(body: messages.Recommend) -> Response:
        """A list with weights, minimums, filters, or a history that is not kept."""
        wishes = body.model_dump(exclude={"user", "history"})
        return await _reply(live, ListQuestion(body.user, wishes, checked(body.history)))

    @app.post("/predict", response_model=messages.Predictions, tags=tags)
    async def predict(body: messages.Predict) -> Response:
        """Every rating for each pair, in order."""
        users, items = [pair.user for pair in body.pairs], [pair.item for pair in body.pairs]
        return await _reply(live, lambda answers: answers.predictions(users, items))

    @app.get("/explain", response_model=messages.Explanation, tags=tags)
    async def explain(user: Id, item: Id) -> Response:
        """Why a user and an item have their predicted rating."""
        return await _reply(live, lambda answers: answers.explanation(user, item, None))

    @app.post("/explain", response_model=messages.Explanation, tags=tags)
    async def explain_with_history(body: messages.Explain) -> Response:
        """The same, with a history that is not kept."""
        history = checked(body.history)
        return await _reply(live, lambda answers: answers.explanation(body.user, body.item, history))

    @app.get("/similar", response_model=messages.SimilarItems, tags=tags)
    async def similar(item: Id, n: Length = 10) -> Response:
        """The items most like this one."""
        return await _reply(live, lambda answers: answers.similar(item, n))

    @app.get("/importance", response_model=messages.Importance, tags=tags)
    async def importance(user: Id | None = None, item: Id | None = None) -> Response:
        """How much each criterion counts for a user, for an item, or in the whole data."""
        return await _reply(live, lambda answers: answers.importance(user, item))


def add_listings(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Ratings"]

    @app.get("/ratings", response_model=messages.StoredReviews, tags=tags)
    async def get_ratings(user: Id, n: Length = 100, offset: Annotated[int, Query(ge=0, le=2**31)] = 0) -> Response:
        """A user's reviews, from the source and the store alike, in the order of the items' ids."""
        return await _reply(live, lambda answers: answers.reviews(user, n, offset))

    @app.get("/users", response_model=messages.Users, tags=tags)
    async def find_users(
        prefix: Annotated[str, Query(max_length=messages.MAX_ID_LENGTH)] = "", n: Length = 20
    ) -> Response:
        """The first users whose id starts with `prefix`."""
        return await _reply(live, lambda answers: answers.users(prefix, n))

    @app.get("/model", tags=["Operate"])
    async def model() -> messages.ModelSummary:
        """The model's name, columns and size."""
        summary = await live.ask(lambda answers: answers.summary())
        return messages.ModelSummary(
            **summary, read_only=live.read_only, refitting=live.refitting, refits=live.refits["done"]
        )
