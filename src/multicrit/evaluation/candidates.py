"""The models under comparison: their labels and their settings."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from multicrit.data.ratings import Ratings
from multicrit.errors import MulticritError, unknown
from multicrit.models.model import Model
from multicrit.models.named_parts import make_part
from multicrit.models.pipeline import Pipeline
from multicrit.models.registry import MODELS, make_model
from multicrit.ranking.ease import MOST_ITEMS

Candidate = str | Model
Candidates = Candidate | Iterable[Candidate] | Mapping[str, Candidate]

_DEFAULT_MODELS = ("auto", "rough", "hosvd-anfis", "bias", "popular")
_STEPS: tuple[Literal["predictor", "aggregator"], ...] = ("predictor", "aggregator")


def default_models(ratings: Ratings) -> list[str]:
    return [*_DEFAULT_MODELS, *["trending"] * (ratings.time is not None)]


def _all_models(ratings: Ratings) -> list[str]:
    if len(ratings.items) <= MOST_ITEMS:
        return list(MODELS)
    logging.getLogger("multicrit").warning("ease is left out, because it holds at most %s items.", f"{MOST_ITEMS:,}")
    return [name for name in MODELS if name != "ease"]


def as_model(candidate: Candidate, seed: int) -> Model:
    """A name gets the seed; a model keeps its own."""
    if isinstance(candidate, str):
        return make_model(candidate, seed=seed)
    if not isinstance(candidate, Model):
        raise MulticritError(f"A model is a name such as 'rough' or an object such as RoughMCCF(), not {candidate!r}.")
    return candidate


def labelled(candidates: Candidates, ratings: Ratings, seed: int) -> dict[str, Model]:
    """Models by label. Unless given, a label is the name, with the settings that set it apart from its namesakes."""
    if isinstance(candidates, Mapping):
        found = {str(label): as_model(candidate, seed) for label, candidate in candidates.items()}
    else:
        listed = candidates if isinstance(candidates, Iterable) and not isinstance(candidates, str) else [candidates]
        named = [one for given in listed for one in (_all_models(ratings) if given == "all" else [given])]
        models = [as_model(one, seed) for one in named]
        labels = [_label(model, models) for model in models]
        found = {
            f"{label} ({labels[:at].count(label) + 1})" if label in labels[:at] else label: model
            for at, (label, model) in enumerate(zip(labels, models, strict=True))
        }
    if not found:
        raise MulticritError("Name at least one model.")
    return found


def _label(model: Model, models: list[Model]) -> str:
    namesakes = [settings_of(other) for other in models if other.name == model.name]
    apart = {
        name: value
        for name, value in settings_of(model).items()
        if any(repr(other.get(name)) != repr(value) for other in namesakes)
    }
    return ":".join(filter(None, [model.name, ",".join(as_assignments(apart))]))


def as_assignments(settings: Mapping[str, Any]) -> list[str]:
    """Settings as the command line takes them."""
    return [
        f"{name}={str(value).lower() if value is None or isinstance(value, bool) else value}"
        for name, value in settings.items()
    ]


def parts_of(model: Model) -> dict[str, Any]:
    """Copies of a pipeline's "predictor" and "aggregator"; nothing for any other model."""
    steps = _STEPS if isinstance(model, Pipeline) else ()
    return {step: make_part(step, part) for step in steps if (part := getattr(model, step)) is not None}


def settings_of(model: Model) -> dict[str, Any]:
    """Every setting by name. Those of a pipeline's parts are called "predictor.k" and the like."""
    if not (parts := parts_of(model)):
        return model.settings
    inner = {f"{step}.{name}": value for step, part in parts.items() for name, value in part.settings.items()}
    return {"seed": model.seed, **inner}


def meant_by(model: Model, name: str) -> list[str]:
    """The settings that a name stands for: "k" also means "predictor.k"."""
    return [full for full in settings_of(model) if name in (full, full.rpartition(".")[2])]


def with_settings(model: Model, settings: Mapping[str, Any]) -> Model:
    """An unfitted model like this one, with some settings changed."""
    changes = parts_of(model)
    for name, value in settings.items():
        if not (meant := meant_by(model, name)):
            raise unknown(f"{model.name} setting", name, settings_of(model))
        for step, _, setting in (full.rpartition(".") for full in meant):
            changes[step or setting] = replace(changes[step], **{setting: value}) if step else value
    return replace(model, **changes)
