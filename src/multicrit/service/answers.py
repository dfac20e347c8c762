"""A model's results as JSON values, in the shapes that `messages` describes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.data.ratings import Reviews
from multicrit.data.table import Pairs
from multicrit.models import lists
from multicrit.models.fitted import Columns
from multicrit.models.model import Model
from multicrit.ranking.conditions import Where
from multicrit.ranking.request import make_request
from multicrit.reading.users import Users
from multicrit.service.listings import Json, as_rows, attributes_of

_SHORT_LIST = 20
_NOBODY = ""  # never an id


class ListQuestion(NamedTuple):
    """`options` are the arguments of `lists.recommend`, and perhaps `attributes`."""

    user: str | None
    options: dict[str, Any]
    history: Reviews | None = None


Question = ListQuestion | Callable[["Answers"], Any]


class Answers:
    def __init__(self, model: Model) -> None:
        self.model, self.fitted = model, model.fitted

    def are_brief(self, questions: Sequence[Question]) -> bool:
        """Whether all ask for short, plain lists, whose cost is bounded whatever the size of the catalogue."""
        for one in questions:
            if not isinstance(one, ListQuestion) or one.options.keys() != {"n"} or one.options["n"] > _SHORT_LIST:
                return False
        request = make_request(self.fitted.schema, self.fitted.filters, _SHORT_LIST)
        return self.fitted.method.ranker.shortlist_size(request) is not None

    def to_all(self, questions: Sequence[Question]) -> list[Any]:
        """An answer or an exception for each question. Lists with the same options are ranked in one pass."""
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for at, question in enumerate(questions):
            shares = isinstance(question, ListQuestion) and question.history is None
            groups[repr(question.options) if shares else at].append(at)  # type: ignore[union-attr]
        answers: dict[int, Any] = {}
        for group in groups.values():
            first = questions[group[0]]
            try:
                if isinstance(first, ListQuestion):
                    users = [questions[at].user for at in group]  # type: ignore[union-attr]
                    answers.update(zip(group, self.lists(users, first.options, first.history), strict=True))
                else:
                    answers[group[0]] = first(self)
            except Exception as error:
                answers.update(dict.fromkeys(group, error))
        return [answers[at] for at in range(len(questions))]

    def lists(
        self,
        users: Sequence[str | None],
        options: dict[str, Any],
        history: Reviews | None = None,
        wheres: Sequence[Json] = (),
    ) -> list[Json]:
        ids, options = pl.Series([user or _NOBODY for user in users], dtype=pl.String), dict(options)
        attributes = options.pop("attributes", False)
        (columns,) = lists.recommend(self.fitted, _grouped(ids, wheres), history=history, **options)
        answers: list[Json] = [{"user": user, "items": []} for user in users]
        for owner, row in zip(columns.pop("user").tolist(), self._item_rows(columns, attributes), strict=True):
            answers[owner]["items"].append(row)
        return answers

    def _item_rows(self, columns: Columns, attributes: bool) -> list[Json]:
        values = lists.as_values(self.fitted, columns)
        if attributes:
            values["attributes"] = attributes_of(self.fitted, columns["item"])
        return as_rows(values, self.model.criteria)

    def predictions(self, users: list[str], items: list[str], chances: bool) -> Json:
        fitted = self.fitted
        blank = np.full((len(users), len(fitted.schema.columns)), np.nan, np.float32)
        frame = self.model.predict(Reviews(pl.Series(users), pl.Series(items), blank, library="polars"))
        columns, codes = frame.to_dict(as_series=False), fitted.items.codes(items)
        if (titles := fitted.catalogue.titles) is not None:
            columns["title"] = titles.gather(pl.Series(codes).replace(-1, None)).to_list()
        if chances:
            columns["chances"] = self._chances(fitted.table.pairs(fitted.users.codes(users), codes))
        return {"predictions": as_rows(columns, self.model.criteria)}

    def _chances(self, pairs: Pairs) -> list[Json]:
        return pl.DataFrame(self.fitted.chances(pairs)).to_dicts()

    def explanation(
        self, user: str | None, item: str, history: Reviews | None = None, chances: bool = False, **options: Any
    ) -> Json:
        fitted, asker = self.fitted, user or _NOBODY
        code = fitted.code("item", item, near_matches=False)
        answer = self.model.explain(asker, item, history=history, **options).to_dict() | {"user": user}
        if chances:
            pair = Pairs(fitted.profiles([asker], history), np.zeros(1, np.int32), np.array([code], np.int32))
            (answer["chances"],) = self._chances(pair)
        return answer

    def scorecard(self, item: str, rivals: Any = None) -> Json:
        self.fitted.code("item", item, near_matches=False)
        return self.model.scorecard(item, rivals).to_dict()

    def similar(self, item: str, n: int, where: Where | None, attributes: bool) -> Json:
        columns = lists.similar(self.fitted, self.fitted.code("item", item, near_matches=False), n, where)
        return {"item": item, "items": self._item_rows(columns, attributes)}

    def importance(self, user: str | None, item: str | None) -> Json:
        for side, wanted in (("user", user), ("item", item)):
            if wanted is not None:
                self.fitted.code(side, wanted, near_matches=False)
        rows = self.model.importance(user=user, item=item).to_dicts()
        return {"weights": {row["criterion"]: row["weight"] for row in rows}, "criteria": rows}


def _grouped(ids: pl.Series, wheres: Sequence[Json]) -> Users:
    """Users whose own `where` is the same are ranked in one pass."""
    if not any(wheres):
        return Users(ids)
    _, first, group = np.unique(np.array(list(map(repr, wheres)), object), return_index=True, return_inverse=True)
    return Users(ids, group.astype(np.int32), [wheres[at] for at in first])
