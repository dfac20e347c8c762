"""A model's results as JSON values, in the shapes that `messages` describes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from multicrit.data.ids import id_texts
from multicrit.data.ratings import Reviews
from multicrit.models.fitted import BASES
from multicrit.models.model import Model
from multicrit.ranking import lists
from multicrit.service.listings import Json, describe_items

_SHORT_LIST = 20
_NOBODY = ""  # never an id


class ListQuestion(NamedTuple):
    """`wishes` are the arguments of `lists.make_request`."""

    user: str | None
    wishes: dict[str, Any]
    history: Reviews | None = None


Question = ListQuestion | Callable[["Answers"], Any]


def _as_objects(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Json]:
    return list(map(dict, map(zip, repeat(names), rows)))


class Answers:
    def __init__(self, model: Model) -> None:
        self.model, self.fitted = model, model.fitted
        self._item_ids: list[str] = []

    def are_brief(self, questions: Sequence[Question]) -> bool:
        """Whether all ask for short, plain lists, whose cost is bounded whatever the size of the catalogue."""
        for one in questions:
            if not isinstance(one, ListQuestion) or one.wishes.keys() != {"n"} or one.wishes["n"] > _SHORT_LIST:
                return False
        return self.fitted.method.ranker.shortlist_size(lists.make_request(self.fitted, _SHORT_LIST)) is not None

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
        fitted = self.fitted
        request = lists.make_request(fitted, **wishes)
        profiles = fitted.profiles([user or _NOBODY for user in users], history)
        answers: list[Json] = [{"user": user, "items": []} for user in users]
        for block in lists.rank_in_blocks(fitted, profiles, request):
            columns = {name: values.tolist() for name, values in block.items()}
            owners = columns.pop("user")
            columns["item"] = self._ids_of(columns["item"])
            columns["basis"] = [BASES[basis] for basis in columns["basis"]]
            for owner, row in zip(owners, self._rows(columns), strict=True):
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
        rows = _as_objects(tuple(columns), zip(*columns.values(), strict=True))
        return describe_items(self.fitted, rows, self.fitted.items.codes(columns["item"]))

    def _frame_rows(self, frame: pl.DataFrame) -> list[Json]:
        return self._rows(frame.to_dict(as_series=False))

    def predictions(self, users: list[str], items: list[str]) -> Json:
        blank = np.full((len(users), len(self.fitted.schema.columns)), np.nan, np.float32)
        return {"predictions": self._frame_rows(self.model.predict(Reviews(pl.Series(users), pl.Series(items), blank)))}

    def explanation(self, user: str | None, item: str, **options: Any) -> Json:
        self.fitted.code("item", item, near_matches=False)
        return self.model.explain(user or _NOBODY, item, **options).to_dict() | {"user": user}

    def scorecard(self, item: str, rivals: Any = None) -> Json:
        self.fitted.code("item", item, near_matches=False)
        return self.model.scorecard(item, rivals).to_dict()

    def similar(self, item: str, n: int) -> Json:
        self.fitted.code("item", item, near_matches=False)
        frame = self.model.similar_items(item, n)
        ids = id_texts(frame["item"])
        return {"item": item, "items": self._frame_rows(frame.with_columns(item=ids))}

    def importance(self, user: str | None, item: str | None) -> Json:
        for side, wanted in (("user", user), ("item", item)):
            if wanted is not None:
                self.fitted.code(side, wanted, near_matches=False)
        rows = self.model.importance(user=user, item=item).to_dicts()
        return {"weights": {row["criterion"]: row["weight"] for row in rows}, "criteria": rows}
