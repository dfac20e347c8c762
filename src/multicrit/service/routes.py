"""The routes that read. Ids go in the query or the body, since in the path a slash or ".." would change the route."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic_core import to_json

from multicrit.data.ratings import Reviews
from multicrit.errors import MulticritError
from multicrit.ranking.conditions import parse_conditions
from multicrit.service import listings, messages
from multicrit.service.answers import ListQuestion, Question
from multicrit.service.live import LiveModel
from multicrit.service.messages import Id, Length, Offset, Text
from multicrit.service.replica import as_history
from multicrit.service.writes import Entry

_MAX_REPEATS = 100  # the server reads no address over 64 KiB; longer filters go in a body
Conditions = Annotated[
    Sequence[Text], Query(max_length=_MAX_REPEATS, description="Such as `city=Paris` or `price<=200`; may be repeated.")
]
Caps = Annotated[
    Sequence[Text], Query(max_length=_MAX_REPEATS, description="`chain=2` is at most two of a chain; may be repeated.")
]


def _cap(text: str) -> tuple[str, int]:
    name, _, most = text.rpartition("=")
    if not name or not most.strip().isdecimal():
        raise MulticritError(f"{text!r} is not a cap. Write it like chain=2.")
    return name.strip(), int(most)


async def _reply(live: LiveModel, question: Question) -> Response:
    """Answers skip FastAPI's check against the response model, which would cost more than the ranking."""
    return Response(to_json(await live.ask(question), inf_nan_mode="null"), media_type="application/json")


def add_queries(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Ask"]

    def checked(history: Sequence[messages.Review]) -> Reviews | None:
        return as_history([Entry("", review.item, review.checked(live.schema)) for review in history], live.schema)

    @app.get("/recommend", response_model=messages.Recommendations, tags=tags)
    async def recommend(
        user: Id,
        n: Length = 10,
        where: Conditions = (),
        cap: Caps = (),
        include_seen: bool = False,
        reasons: bool = False,
        attributes: bool = False,
    ) -> Response:
        """The best unseen items for a user. An unknown user gets a newcomer's list, with the basis `new-user`."""
        options: dict[str, Any] = {"where": parse_conditions(where), "cap": dict(map(_cap, cap))}
        options |= {"include_seen": include_seen, "reasons": reasons, "attributes": attributes}
        return await _reply(live, ListQuestion(user, {"n": n} | {name: one for name, one in options.items() if one}))

    @app.post("/recommend", response_model=messages.Recommendations, tags=tags)
    async def recommend_with_wishes(body: messages.Recommend) -> Response:
        """A list with weights, minimums, filters, or a history that is not kept."""
        options = body.model_dump(exclude={"user", "history"})
        return await _reply(live, ListQuestion(body.user, options, checked(body.history)))

    @app.post("/lists", response_model=messages.Lists, tags=tags)
    async def recommend_to_many(body: messages.RecommendMany) -> Response:
        """A list for each of many users, in order. Each may have a `where` of their own."""
        options, users = body.model_dump(exclude={"users"}), [one.user for one in body.users]
        wheres = [one.where or {} for one in body.users]
        return await _reply(live, lambda answers: {"lists": answers.lists(users, options, wheres=wheres)})

    @app.post("/predict", response_model=messages.Predictions, tags=tags)
    async def predict(body: messages.Predict) -> Response:
        """Every rating for each pair, in order."""
        users, items = [pair.user for pair in body.pairs], [pair.item for pair in body.pairs]
        return await _reply(live, lambda answers: answers.predictions(users, items, body.chances))

    @app.get("/explain", response_model=messages.Explanation, tags=tags)
    async def explain(user: Id, item: Id) -> Response:
        """Why a user and an item have their predicted rating."""
        return await _reply(live, lambda answers: answers.explanation(user, item))

    @app.post("/explain", response_model=messages.Explanation, tags=tags)
    async def explain_with_history(body: messages.Explain) -> Response:
        """The same, with a history that is not kept, or for a list with weights, minimums or filters."""
        options: dict[str, Any] = body.model_dump(exclude={"history"}) | {"history": checked(body.history)}
        return await _reply(live, lambda answers: answers.explanation(**options))

    @app.get("/scorecard", response_model=messages.Scorecard, tags=tags)
    async def scorecard(item: Id, rivals: Id | None = None) -> Response:
        """How an item stands beside those that share the attribute `rivals`, or else the most similar ones."""
        return await _reply(live, lambda answers: answers.scorecard(item, rivals))

    @app.post("/scorecard", response_model=messages.Scorecard, tags=tags)
    async def scorecard_with_rivals(body: messages.AskScorecard) -> Response:
        """The same, for rivals that are given by id or by a `where`."""
        return await _reply(live, lambda answers: answers.scorecard(**body.model_dump(exclude_unset=True)))

    @app.get("/similar", response_model=messages.SimilarItems, tags=tags)
    async def similar(item: Id, n: Length = 10, where: Conditions = (), attributes: bool = False) -> Response:
        """The items most like this one."""
        return await _reply(live, lambda answers: answers.similar(item, n, parse_conditions(where), attributes))

    @app.get("/importance", response_model=messages.Importance, tags=tags)
    async def importance(user: Id | None = None, item: Id | None = None) -> Response:
        """How much each criterion counts for a user, for an item, or in the whole data, with 95% intervals."""
        return await _reply(live, lambda answers: answers.importance(user, item))


def add_listings(app: FastAPI, live: LiveModel) -> None:
    tags: list[Any] = ["Look up"]

    async def listing(function: Callable[..., Any], *arguments: Any) -> Response:
        return await _reply(live, lambda answers: function(answers.fitted, *arguments))

    @app.get("/ratings", response_model=messages.StoredReviews, tags=tags)
    async def get_ratings(user: Id, item: Id | None = None, n: Length = 100, offset: Offset = 0) -> Response:
        """A user's reviews, or their review of one item, from the source and the store alike. The newest is first."""
        return await listing(listings.reviews, user, item, n, offset)

    @app.get("/users", response_model=messages.Users, tags=tags)
    async def find_users(search: Text | None = None, prefix: Text = "", n: Length = 20) -> Response:
        """Users whose id holds `search` in any case, the closest first; or those whose id starts with `prefix`."""
        return await listing(listings.users, prefix, search, n)

    @app.get("/items", response_model=messages.Items, tags=tags)
    async def find_items(search: Text = "", n: Length = 20, offset: Offset = 0) -> Response:
        """Items whose title or id holds each word of `search` in any case; the closest, then the most reviewed."""
        return await listing(listings.items, search, n, offset)

    @app.get("/item", response_model=messages.HeldItem, tags=tags)
    async def get_item(item: Id) -> Response:
        """One item's title, attributes and number of reviews."""
        return await listing(listings.item, item)

    @app.get("/attributes", response_model=messages.Attributes, tags=tags)
    async def get_attributes(name: Text | None = None, search: Text = "", n: Length = 20) -> Response:
        """What `where` can ask for: each attribute's range, or its commonest values that hold `search`."""
        return await listing(listings.attributes, name, search, n)

    @app.get("/model", tags=["Operate"])
    async def model() -> messages.ModelSummary:
        """The model's name, columns and size."""
        summary = await live.ask(lambda answers: listings.summary(answers.model))
        state = {"read_only": live.read_only, "refitting": live.refitting, "refits": live.refits["done"]}
        return messages.ModelSummary(**summary | state, sequence=live.replica.sequence)
