"""Models and parts by name. Each is imported only when it is asked for, to keep start-up short."""

import copy
import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any, Literal

from multicrit.errors import unknown

if TYPE_CHECKING:
    from multicrit.models.model import Model

DEFAULT_MODEL = "auto"
MODELS = {
    "auto": "models.auto:Auto",
    "rough": "models.rough_mccf:RoughMCCF",
    "hosvd-anfis": "models.hosvd_anfis:HosvdAnfis",
    "cf": "models.baselines:CF",
    "ub-pearson": "models.baselines:UBPearson",
    "mc-similarity": "models.baselines:MCSimilarity",
    "total-reg": "models.baselines:TotalReg",
    "svr": "models.baselines:SVR",
    "slope-one": "models.baselines:SlopeOne",
    "funk-svd": "models.baselines:FunkSVD",
    "bias": "models.baselines:Bias",
    "popular": "models.baselines:Popular",
}
PARTS = {
    "predictor": {
        "neighbours": "predictors.neighbours:Neighbours",
        "hosvd": "predictors.hosvd:Hosvd",
        "factors": "predictors.factors:Factors",
        "biases": "predictors.biases:Biases",
    },
    "aggregator": {
        "rough": "aggregators.rough:RoughWeights",
        "anfis": "aggregators.anfis:AnfisRules",
        "regression": "aggregators.regression:Regression",
        "svr": "aggregators.svr:SupportVectors",
    },
}
_PIPELINE = "models.pipeline:Pipeline"
_PATHS = [*MODELS.items(), *PARTS["predictor"].items(), *PARTS["aggregator"].items(), ("pipeline", _PIPELINE)]


def _resolve(path: str) -> Any:
    return pkgutil.resolve_name(f"multicrit.{path}")


def _lookup(kind: str, name: str, paths: dict[str, str]) -> Any:
    if name not in paths:
        raise unknown(kind, name, paths)
    return _resolve(paths[name])


def import_class(class_name: str) -> None:
    """Import the module of a listed class, and with it the parts that it is made of."""
    for _, path in _PATHS:
        if path.endswith(f":{class_name}"):
            _resolve(path)


def name_of(cls: type) -> str:
    """A listed class's name on the command line, or any other class's own name."""
    path = f"{cls.__module__.removeprefix('multicrit.')}:{cls.__name__}"
    return next((name for name, listed in _PATHS if listed == path), cls.__name__)


def make_part(kind: Literal["predictor", "aggregator"], part: Any) -> Any:
    """A part of one's own to fit: a new one by name, or a copy of the one given."""
    return _lookup(kind, part, PARTS[kind])() if isinstance(part, str) else copy.deepcopy(part)


def make_model(name: str = DEFAULT_MODEL, /, **settings: Any) -> Model:
    """An unfitted model by name, such as "rough", or by its parts, such as "factors+anfis".

    In the second form, a setting goes to every part that has it; "predictor.k" or "aggregator.k" picks one.
    """
    name = name.strip().lower()
    if "+" not in name:
        cls = _lookup("model", name, MODELS)
        _check(settings, _setting_names(cls), name)
        return cls(**settings)
    classes = {kind: _lookup(kind, part, PARTS[kind]) for kind, part in zip(PARTS, name.split("+", 1), strict=True)}
    routes = [(kind, setting) for kind, cls in classes.items() for setting in _setting_names(cls)]
    plain = [setting for _, setting in routes]
    _check([key for key in settings if tuple(key.split(".")) not in routes], [*plain, "seed"], name)
    chosen: dict[str, dict[str, Any]] = {kind: {} for kind in classes}
    for kind, setting in routes:
        for key in (setting, f"{kind}.{setting}"):
            if key in settings:
                chosen[kind][setting] = settings[key]
    return _resolve(_PIPELINE)(*(cls(**chosen[kind]) for kind, cls in classes.items()), seed=settings.get("seed", 0))


def _setting_names(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls)]


def _check(given: Any, allowed: list[str], model: str) -> None:
    for setting in given:
        if setting not in allowed:
            raise unknown(f"{model} setting", setting, allowed)
