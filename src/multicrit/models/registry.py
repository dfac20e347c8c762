"""Models by name. Each is imported only when it is asked for, to keep start-up short."""

import dataclasses
from typing import Any

from multicrit.errors import unknown
from multicrit.models.named_parts import PARTS, Classes, look_up
lazy from multicrit.models import baselines
lazy from multicrit.models.auto import Auto
lazy from multicrit.models.hosvd_anfis import HosvdAnfis
lazy from multicrit.models.model import Model
lazy from multicrit.models.pipeline import Pipeline
lazy from multicrit.models.rough_mccf import RoughMCCF
lazy from multicrit.parts import Settings

DEFAULT_MODEL = "auto"
MODELS: Classes = {
    "auto": lambda: Auto,
    "rough": lambda: RoughMCCF,
    "hosvd-anfis": lambda: HosvdAnfis,
    "cf": lambda: baselines.CF,
    "ub-pearson": lambda: baselines.UBPearson,
    "mc-similarity": lambda: baselines.MCSimilarity,
    "total-reg": lambda: baselines.TotalReg,
    "svr": lambda: baselines.SVR,
    "slope-one": lambda: baselines.SlopeOne,
    "funk-svd": lambda: baselines.FunkSVD,
    "bias": lambda: baselines.Bias,
    "popular": lambda: baselines.Popular,
    "trending": lambda: baselines.Trending,
    "ease": lambda: baselines.Ease,
}


def import_tag(tag: str) -> None:
    """Import the listed classes, and so their parts, until one has this tag of model files; that of its name first."""
    models = {f"model/{name}": get for name, get in (MODELS | {"pipeline": lambda: Pipeline}).items()}
    listed = models | PARTS["predictor"] | PARTS["aggregator"]
    for name in sorted(listed, key=tag.__ne__):
        if tag not in Settings.classes:
            listed[name]()


def make_model(name: str = DEFAULT_MODEL, /, **settings: Any) -> Model:
    """An unfitted model by name, such as "rough", or by its parts, such as "factors+anfis".

    In the second form, a setting goes to every part that has it; "predictor.k" or "aggregator.k" picks one.
    """
    name = name.strip().lower()
    if "+" not in name:
        cls = look_up("model", name, MODELS)
        _check(settings, _setting_names(cls), name)
        return cls(**settings)
    classes = {kind: look_up(kind, part, PARTS[kind]) for kind, part in zip(PARTS, name.split("+", 1), strict=True)}
    routes = [(kind, setting) for kind, cls in classes.items() for setting in _setting_names(cls)]
    plain = [setting for _, setting in routes]
    _check([key for key in settings if tuple(key.split(".")) not in routes], [*plain, "seed"], name)
    chosen: dict[str, dict[str, Any]] = {kind: {} for kind in classes}
    for kind, setting in routes:
        for key in (setting, f"{kind}.{setting}"):
            if key in settings:
                chosen[kind][setting] = settings[key]
    return Pipeline(*(cls(**chosen[kind]) for kind, cls in classes.items()), seed=settings.get("seed", 0))


def _setting_names(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls)]


def _check(given: Any, allowed: list[str], model: str) -> None:
    for setting in given:
        if setting not in allowed:
            raise unknown(f"{model} setting", setting, allowed)
