"""From a command's SOURCE to a fitted model."""

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from multicrit.cli.common import assignments, notice
from multicrit.cli.reading import Reading
from multicrit.errors import MulticritError, unknown
lazy from multicrit.data.catalogue import Items
lazy from multicrit.data.ratings import Ratings, Reviews
lazy from multicrit.models.item_writes import lay_under
lazy from multicrit.models.loading import load
lazy from multicrit.models.model import Model
lazy from multicrit.models.registry import DEFAULT_MODEL, make_model
lazy from multicrit.persistence.file import is_model_file
lazy from multicrit.reading.items import read_items
lazy from multicrit.reading.layout import Purpose

ItemsFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="The catalogue: items' ids, perhaps titles, and any attributes.")
]
Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A model file, or a ratings file to fit on the spot.")]


def is_model(source: str) -> bool:
    return is_model_file(source) or source.lower().endswith(".mcr")


def items_for_fit(path: str | None, ratings: Ratings) -> Items | None:
    """Read a table of items, and say what was read."""
    if path is None:
        return None
    items = read_items(path, known=ratings.catalogue.attributes if ratings.catalogue else (), reviews=ratings)
    notice("\n".join(items.notes))
    return items


def items_for_update(path: str, model: Model) -> Items:
    """Read a table of items for a fitted model, and say what was read and how many are new."""
    items = read_items(path, known=model.fitted.catalogue.attributes, like=model.fitted.schema)
    notice("\n".join(items.notes))
    ids = items.frame["item"]
    if len(new := ids.filter(model.fitted.items.codes(ids) < 0)):
        notice(f"{path}: {len(new):,} item(s) are new to the model, such as {str(new[0])!r}.")
    return items


@dataclass
class Fitting:
    items: ItemsFile = None
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="auto (default), rough, hosvd-anfis, a baseline, or PREDICTOR+AGGREGATOR."),
    ] = None
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the model, such as k=14.")
    ] = None
    seed: Annotated[int | None, typer.Option(help="The seed of all random choices (default 0).")] = None

    def make(self, default: str | None = None, like: Model | None = None) -> Model:
        """An unfitted model. Without --model, it has the settings of `like` but for those that are given."""
        settings = ({} if self.seed is None else {"seed": self.seed}) | assignments(self.settings, "--set")
        if self.model or like is None:
            return make_model(self.model or default or DEFAULT_MODEL, **settings)
        for name in settings.keys() - like.settings.keys():
            raise unknown(f"{like.name} setting", name, like.settings)
        return replace(like, **settings)

    def fit(self, path: str, reading: Reading, default: str | None = None) -> Model:
        model, ratings = self.make(default), reading.read(path)
        return model.fit(ratings, items=items_for_fit(self.items, ratings))

    def open(self, source: str, reading: Reading, default: str | None = None) -> Model:
        """Load a model file, or fit a ratings file; `default` names the model to fit when --model is not given."""
        if not is_model(source):
            return self.fit(source, reading, default)
        if reading.options():
            raise MulticritError(
                f"{source} is already fitted, and there is no file for the column options to describe."
            )
        if self != Fitting(self.items):
            raise MulticritError(f"{source} is already fitted, so --model, --set and --seed do not apply to it.")
        model = load(source)
        if self.items is not None:
            lay_under(model.fitted, [items_for_update(self.items, model)])
        return model

    def open_with_rows(
        self, source: str, reading: Reading, path: str | None, purpose: Purpose
    ) -> tuple[Model, Reviews | None]:
        """The model, and a further file's rows. Column options describe SOURCE, or that file if SOURCE is fitted."""
        if path is None:
            return self.open(source, reading), None
        first, later = (Reading(), reading) if is_model(source) else (reading, reading.for_later_files())
        model = self.open(source, first)
        return model, later.rows(path, model.fitted.schema, purpose)
