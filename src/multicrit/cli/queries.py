"""Commands that ask a model something."""

from typing import Annotated, Literal

import typer
lazy import polars as pl

from multicrit.cli.common import assignments, notice
from multicrit.cli.displays import write_display
from multicrit.cli.output import Output
from multicrit.cli.reading import Reading, notice_unknown
from multicrit.cli.source import Fitting, Source
from multicrit.errors import MulticritError
lazy from multicrit.data.ratings import Reviews
lazy from multicrit.models.model import Model
lazy from multicrit.ranking.conditions import parse_conditions
lazy from multicrit.reading.layout import Purpose
lazy from multicrit.reading.users import Users, read_users

_NEWCOMER = "new user"
_NEWCOMER_HINT = "For someone with no ratings, pass --new-user."

Length = Annotated[int, typer.Option("-n", min=1, help="How many items to list.")]
Item = Annotated[str, typer.Option(metavar="ID", help="The item.")]
NewUser = Annotated[bool, typer.Option("--new-user", help="Someone whom the ratings do not know.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="Such as city=Paris, 'genres=Comedy|Drama' or 'price<=200'; repeatable."),
]
Weight = Annotated[
    list[str] | None, typer.Option(metavar="CRITERION=2", help="How much a criterion matters; the rest count 1.")
]
Minimum = Annotated[
    list[str] | None, typer.Option("--min", metavar="CRITERION=4", help="Drop items predicted to be worse.")
]
History = Annotated[str | None, typer.Option(metavar="FILE", help="Further ratings by the user, for this call only.")]


def open_model(
    source: str,
    reading: Reading,
    fitting: Fitting,
    output: Output,
    path: str | None = None,
    purpose: Purpose = "history",
) -> tuple[Model, Reviews | None]:
    """The model, and the rows of the further file at `path`."""
    output.spare(source, path, fitting.items)
    model, rows = fitting.open_with_rows(source, reading, path, purpose)
    model.fitted.library = "polars"  # the model may have been fitted on another library's frame
    if path is not None and rows is not None:
        notice_unknown(path, rows, model, users=purpose != "history")
    return model, rows


def _users(model: Model, users: list[str], new_user: bool, history: str | None) -> list[str]:
    if users:
        for user in users if not (new_user or history) else ():
            model.fitted.code("user", user, _NEWCOMER_HINT)
        return users
    name = _NEWCOMER
    while model.fitted.users.codes([name])[0] >= 0:
        name += "*"
    return [name]


def _users_in(path: str, model: Model, reading: Reading) -> Users:
    fitted = model.fitted
    users = read_users(path, fitted.schema, fitted.catalogue.attributes, reading.encoding)
    if len(new := users.ids.filter(fitted.users.codes(users.ids) < 0)):
        notice(f"{path}: {len(new):,} of {len(users.ids):,} users are new to the model, such as {new[0]!r}.")
    return users


def _titled(model: Model, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with a title after each item, if the catalogue has titles."""
    if (titles := model.fitted.catalogue.titles) is None:
        return frame
    codes = pl.Series(model.fitted.items.codes(frame["item"])).replace(-1, None)
    return frame.insert_column(frame.columns.index("item") + 1, titles.gather(codes))


def known_items(model: Model, given: list[str] | None) -> list[str] | None:
    """Ids from an option that may be repeated or hold a list with commas; each must be known."""
    if not given:
        return None
    known = model.fitted.items.codes(given) >= 0
    items = [item for text, whole in zip(given, known, strict=True) for item in ([text] if whole else text.split(","))]
    for item in items:
        model.fitted.code("item", item)
    return items


def recommend(
    source: Source,
    *,
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="Whom the list is for; may be repeated.")] = None,
    users: Annotated[
        str | None, typer.Option(metavar="FILE", help="A column of users; any others are each one's own --where.")
    ] = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="A list for every user.")] = False,
    new_user: NewUser = False,
    n: Length = 10,
    weight: Weight = None,
    minimum: Minimum = None,
    where: Where = None,
    cap: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE=2", help="At most this many items for each of its values.")
    ] = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Also items that the user has rated.")] = False,
    only: Annotated[list[str] | None, typer.Option(metavar="ID,ID", help="Choose among these items.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ID,ID", help="Leave out these items.")] = None,
    by: Annotated[
        Literal["score", "rating"], typer.Option(help="The model's own score, or expected rating.")
    ] = "score",
    pareto: Annotated[bool, typer.Option("--pareto", help="Only items that none beats on every criterion.")] = False,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the reasons that a customer could be shown.")] = False,
    history: History = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """List the best unseen items for a user."""
    if all_users + bool(users) + bool(user or new_user or (history and not all_users and not users)) != 1:
        raise MulticritError(
            "Say whom the list is for, with one of --user ID, --users FILE, --all-users and --new-user."
        )
    weights, minimums, caps = assignments(weight, "--weight"), assignments(minimum, "--min"), assignments(cap, "--cap")
    conditions = parse_conditions(where or ())
    output.spare(users)
    model, reviews = open_model(source, reading, fitting, output, history)
    asked = _users_in(users, model, reading) if users else _users(model, user or [], new_user, history)
    batches = model.recommend_batches(
        None if all_users else asked,
        n,
        by=by,
        weights=weights,
        minimum=minimums,
        where=conditions,
        cap=caps,
        include_seen=include_seen,
        only=known_items(model, only),
        exclude=known_items(model, exclude),
        pareto=pareto,
        reasons=reasons,
        history=reviews,
    )
    if not output.write(batches, model.criteria):
        notice("No item is left to list: each is already rated or is ruled out by a filter.")


def predict(
    source: Source,
    pairs: Annotated[str, typer.Argument(metavar="PAIRS", help="A file of users and items.")],
    output: Output,
    fitting: Fitting,
    reading: Reading,
    chances: Annotated[bool, typer.Option("--chances", help="Add the chance of each level of the overall.")] = False,
) -> None:
    """Predict every rating for pairs of a user and an item."""
    model, rows = open_model(source, reading, fitting, output, pairs, "pairs")
    output.write(_titled(model, model.predict(rows, chances=chances)), model.criteria)


def complete(
    source: Source,
    rows: Annotated[
        str | None, typer.Argument(metavar="[ROWS]", help="Users, items and criteria. Default: SOURCE's own gaps.")
    ] = None,
    *,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Fill in the overall rating of reviews that have only criteria."""
    model, reviews = open_model(source, reading, fitting, output, rows, "complete")
    completed = model.complete(reviews)
    if rows is None and completed.is_empty():
        notice(f"Every review in {source} has an overall rating. To complete other rows, give their file after it.")
    output.write(_titled(model, completed))


def explain(
    source: Source,
    *,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user.")] = None,
    item: Item,
    new_user: NewUser = False,
    weight: Weight = None,
    minimum: Minimum = None,
    where: Where = None,
    history: History = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Say why a user and an item have their predicted rating."""
    if not (user or new_user or history):
        raise MulticritError("Say whom to explain it for, with --user ID or --new-user.")
    weights, minimums = assignments(weight, "--weight"), assignments(minimum, "--min")
    conditions = parse_conditions(where or ())
    model, reviews = open_model(source, reading, fitting, output, history)
    (user,) = _users(model, [user] if user else [], new_user, history)
    model.fitted.code("item", item)
    explanation = model.explain(user, item, weights=weights, minimum=minimums, where=conditions, history=reviews)
    write_display(output, explanation, explanation.reasons)


def importance(
    source: Source,
    *,
    user: Annotated[str | None, typer.Option(metavar="ID", help="For this user.")] = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="For this item.")] = None,
    origin: Annotated[
        Literal["reviews", "model"] | None,
        typer.Option("--from", help="Measure it from the reviews, or give the weights that the model applies."),
    ] = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Show how much each criterion counts in the overall rating."""
    model, _ = open_model(source, reading, fitting, output)
    output.write(model.importance(user=user, item=item, source=origin))


def similar(
    source: Source,
    *,
    item: Item,
    n: Length = 10,
    where: Where = None,
    output: Output,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """List the items most like one item."""
    conditions = parse_conditions(where or ())
    model, _ = open_model(source, reading, fitting, output)
    output.write(model.similar_items(item, n, where=conditions))
