"""A model's results as JSON values, in the shapes that `messages` describes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.data.ids import id_texts
from multicrit.data.ratings import Reviews
from multicrit.errors import MulticritError
from multicrit.models import lists
from multicrit.models.model import Model
from multicrit.ranking.request import make_request
from multicrit.reading.users import Users

Json = dict[str, Any]

_SHORT_LIST = 20
_NOBODY = ""  # never an id


class UnknownIdError(MulticritError):
    """A question that needs a user or an item with reviews named another."""


class ListQuestion(NamedTuple):
    """`wishes` are the arguments of `make_request`."""

    user: str | None
    wishes: dict[str, Any]
    history: Reviews | None = None


Question = ListQuestion | Callable[["Answers"], Any]


def _as_objects(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Json]:
    return list(map(dict, map(zip, repeat(names), rows)))


class Answers:
    def __init__(self, model: Model, titles: dict[str, str]) -> None:
        self.model, self.fitted, self.titles = model, model.fitted, titles
        self._item_ids: list[str] = []

    def are_brief(self, questions: Sequence[Question]) -> bool:
        """Whether all ask for short, plain lists, whose cost is bounded whatever the size of the catalogue."""
        for one in questions:
            if not isinstance(one, ListQuestion) or one.wishes.keys() != {"n"} or one.wishes["n"] > _SHORT_LIST:
                return False
        request = make_request(self.fitted.schema, self.fitted.filters, _SHORT_LIST)
        return self.fitted.method.ranker.shortlist_size(request) is not None

    def to_all(self, questions: Sequence[Question]) -> list[Any]:
        """An answer or an exception for each question. Lists with the same wishes are ranked in one pass."""
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for at, question in enumerate(questions):
            shares = isinstance(question, ListQuestion) and question.history is None
            groups[repr(question.wishes) if shares else at].append(at)  # type: ignore[union-attr]
        answers: dict[int, Any] = {}
        for group in groups.values():
            first = questions[group[0]]
            try:
                if isinstance(first, ListQuestion):
                    users = [questions[at].user for at in group]  # type: ignore[union-attr]
                    answers.update(zip(group, self.lists(users, first.wishes, first.history), strict=True))
                else:
                    answers[group[0]] = first(self)
            except Exception as error:
                answers.update(dict.fromkeys(group, error))
        return [answers[at] for at in range(len(questions))]

    def lists(self, users: Sequence[str | None], wishes: dict[str, Any], history: Reviews | None) -> list[Json]:
        ids = pl.Series([user or _NOBODY for user in users], dtype=pl.String)
        (batch,) = lists.recommend(self.fitted, Users(ids), history=history, **wishes)
        columns = lists.as_values(self.fitted, batch)
        answers: list[Json] = [{"user": user, "items": []} for user in users]
        for owner, row in zip(columns.pop("user"), self._rows(columns), strict=True):
            answers[owner]["items"].append(row)
        return answers

    def _ids_of(self, items: list[int]) -> list[str]:
        """Items are only ever added, so a list of their ids stays right. It is quicker to ask than Polars."""
        if (known := len(self._item_ids)) < len(self.fitted.items):
            self._item_ids[known:] = self.fitted.items.labels[known:].to_list()  # harmless if two threads do it
        return [self._item_ids[item] for item in items]

    def _rows(self, columns: dict[str, list[Any]]) -> list[Json]:
        """Columns as rows, each with its item's title if it has one, and its criteria in an object of their own."""
        criteria = self.model.criteria
        if "overall" in columns:
            values = zip(*map(columns.pop, criteria), strict=True) if criteria else [()] * len(columns["item"])
            columns["criteria"] = _as_objects(criteria, values)
        if self.titles:
            columns["title"] = list(map(self.titles.get, columns["item"]))
        return _as_objects(tuple(columns), zip(*columns.values(), strict=True))

    def _frame_rows(self, frame: pl.DataFrame) -> list[Json]:
        return self._rows(frame.to_dict(as_series=False))

    def predictions(self, users: list[str], items: list[str]) -> Json:
        blank = np.full((len(users), len(self.fitted.schema.columns)), np.nan, np.float32)
        return {"predictions": self._frame_rows(self.model.predict(Reviews(pl.Series(users), pl.Series(items), blank)))}

    def explanation(self, user: str | None, item: str, history: Reviews | None) -> Json:
        self._require("item", item)
        explanation = self.model.explain(user or _NOBODY, item, history=history, titles=self.titles)
        return explanation.to_dict() | {"user": user}

    def similar(self, item: str, n: int) -> Json:
        self._require("item", item)
        frame = self.model.similar_items(item, n)
        ids = id_texts(frame["item"])
        return {"item": item, "items": self._frame_rows(frame.with_columns(item=ids))}

    def importance(self, user: str | None, item: str | None) -> Json:
        for side, wanted in (("user", user), ("item", item)):
            if wanted is not None:
                self._require(side, wanted)
        return {"weights": dict(self.model.importance(user=user, item=item)["criterion", "weight"].iter_rows())}

    def _require(self, side: str, wanted: str) -> None:
        """Unlike `Fitted.code`, this looks for no near match, which would hold up every other request."""
        fitted, table = self.fitted, self.fitted.table
        ids, counts = (fitted.users, table.user_count) if side == "user" else (fitted.items, table.item_count)
        (code,) = ids.codes([wanted])
        if code < 0 or not counts[code]:
            raise UnknownIdError(f"There are no reviews of the {side} {wanted!r}. Check the id, or add some.")

    def reviews(self, user: str, n: int, offset: int) -> Json:
        """Some of a user's reviews, in the order of the items' ids."""
        fitted = self.fitted
        rows = fitted.profiles([user], None).rows
        _, positions = rows.entries()
        shown = positions[np.argsort(fitted.items.text_order()[rows.other[positions]])][offset : offset + n]
        columns: dict[str, list[Any]] = {"item": self._ids_of(rows.other[shown].tolist())}
        for name, scale, values in zip(fitted.schema.columns, fitted.schema.scales, rows.values[shown].T, strict=True):
            # Six digits undo the table's single precision, which would turn 4.1 into 4.099999904.
            columns[name] = [None if np.isnan(value) else float(f"{value:.6g}") for value in scale.mirror(values)]
        return {"user": user, "total": len(positions), "ratings": self._rows(columns)}

    def users(self, prefix: str, n: int) -> Json:
        labels = self.fitted.users.labels
        found = labels.filter(labels.str.starts_with(prefix) & pl.Series(self.fitted.table.user_count > 0))
        return {"users": found.bottom_k(n).sort().to_list()}

    def summary(self) -> Json:
        table, schema = self.fitted.table, self.fitted.schema
        return {
            "name": self.model.name,
            "criteria": schema.criteria,
            "scales": dict(zip(schema.columns, map(asdict, schema.scales), strict=True)),
            "overall_is_mean": schema.overall_is_mean,
            "reviews": int(table.user_count.sum()),
            "users": int(np.count_nonzero(table.user_count)),
            "items": int(np.count_nonzero(table.item_count)),
        }
