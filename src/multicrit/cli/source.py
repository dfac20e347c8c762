"""From a command's SOURCE to a fitted model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from multicrit.cli.common import assignments
from multicrit.cli.reading import Reading
from multicrit.errors import MulticritError

if TYPE_CHECKING:
    from multicrit.models.model import Model

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A model file, or a ratings file to fit on the spot.")]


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

    def fit(self, path: str, reading: Reading, default: str | None = None) -> "Model":
        from multicrit.models.registry import DEFAULT_MODEL, make_model

        settings = {"seed": self.seed or 0} | assignments(self.settings, "--set")
        return make_model(self.model or default or DEFAULT_MODEL, **settings).fit(reading.read(path))

    def open(self, source: str, reading: Reading, default: str | None = None) -> "Model":
        """Load a model file, or fit a ratings file; `default` names the model to fit when --model is not given."""
        from multicrit.models.file import is_model_file
        from multicrit.models.model import load

        if not is_model_file(source) and not source.lower().endswith(".mcr"):
            return self.fit(source, reading, default)
        if self != Fitting():
            raise MulticritError(f"{source} is already fitted, so --model, --set and --seed do not apply to it.")
        return load(source)
