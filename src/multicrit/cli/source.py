"""From a command's SOURCE to a fitted model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from multicrit.cli.common import assignments
from multicrit.cli.reading import Reading
from multicrit.errors import MulticritError

if TYPE_CHECKING:
    from multicrit.data.ratings import Reviews
    from multicrit.models.model import Model
    from multicrit.reading.layout import Purpose

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A model file, or a ratings file to fit on the spot.")]


def is_model(source: str) -> bool:
    from multicrit.persistence.file import is_model_file

    return is_model_file(source) or source.lower().endswith(".mcr")


@dataclass
class Fitting:
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="auto (default), rough, hosvd-anfis, a baseline, or PREDICTOR+AGGREGATOR."),
    ] = None
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the model, such as k=14.")
    ] = None
    seed: Annotated[int | None, typer.Option(help="The seed of all random choices (default 0).")] = None

    def fit(self, path: str, reading: Reading, default: str | None = None) -> Model:
        from multicrit.models.registry import DEFAULT_MODEL, make_model

        settings = {"seed": self.seed or 0} | assignments(self.settings, "--set")
        return make_model(self.model or default or DEFAULT_MODEL, **settings).fit(reading.read(path))

    def open(self, source: str, reading: Reading, default: str | None = None) -> Model:
        """Load a model file, or fit a ratings file; `default` names the model to fit when --model is not given."""
        from multicrit.models.loading import load

        if not is_model(source):
            return self.fit(source, reading, default)
        if reading.options():
            raise MulticritError(
                f"{source} is already fitted, and there is no file for the column options to describe."
            )
        if self != Fitting():
            raise MulticritError(f"{source} is already fitted, so --model, --set and --seed do not apply to it.")
        return load(source)

    def open_with_rows(
        self, source: str, reading: Reading, path: str | None, purpose: Purpose
    ) -> tuple[Model, Reviews | None]:
        """The model, and a further file's rows. Column options describe SOURCE, or that file if SOURCE is fitted."""
        if path is None:
            return self.open(source, reading), None
        first, later = (Reading(), reading) if is_model(source) else (reading, reading.for_later_files())
        model = self.open(source, first)
        return model, later.rows(path, model.fitted.schema, purpose)
