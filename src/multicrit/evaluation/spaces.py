"""Which settings tuning searches, and over what values."""

from collections.abc import Mapping
from typing import Any

from multicrit.errors import MulticritError
from multicrit.evaluation.candidates import parts_of, with_settings
from multicrit.models.model import Model
from multicrit.parts import Settings

# A tuple is a range, of whole numbers if both ends are, and logarithmic if it starts above 0. A list holds choices.
Space = Mapping[str, tuple[float, float] | list[Any]]

# By a model's or a part's tag (see `Stored`). A model is searched by its own entry and by those of its parts.
_SPACES: dict[str, Space] = {
    "neighbours": {"k": (5, 300), "z_score": [False, True], "shrinkage": (0.5, 200.0)},
    "model/mc-similarity": {"similarity": ["minimum", "mean", "manhattan", "euclidean", "chebyshev"]},
    "rough": {"per": ["item", "user", "both"], "relative": [False, True], "prior_reviews": (5.0, 2000.0)},
    "regression": {"per": ["all", "user", "item"], "prior_reviews": (1.0, 500.0)},
    "svr": {"cost": (0.005, 2.0), "epsilon": (0.0, 0.15)},
    "funk-svd": {
        "factors": (2, 200),
        "epochs": (5, 80),
        "learning_rate": (0.001, 0.02),
        "regularisation": (0.005, 1.0),
    },
    "model/auto": {"rank": (2, 16), "sweeps": (8, 32)},
    "factors": {"rank": (2, 16), "sweeps": (8, 32)},
    "biases": {"user_damping": (0.5, 50.0), "item_damping": (0.5, 50.0)},
    "hosvd": {"rank": (2, 48), "layer_rank": (1, 5), "clusters": (1, 12), "k": (5, 200), "shrinkage": (0.5, 50.0)},
    "anfis": {"radius": (0.2, 1.0), "max_rules": (1, 12), "membership": ["gaussian", "bell"]},
    "ease-ranker": {"regularisation": (5.0, 5000.0)},
}


def space_of(model: Model, given: Space | None = None) -> Space:
    """The space that was given, once checked, or else the model's own."""
    space = _own_space(model) if given is None else given
    for name, values in space.items():
        is_range = (
            isinstance(values, tuple) and len(values) == 2 and all(isinstance(end, int | float) for end in values)
        )
        if not (values[0] <= values[1] if is_range else isinstance(values, list) and values):
            raise MulticritError(f"Search {name} over a range (low, high) or a list of choices, not {values!r}.")
        for value in values:
            with_settings(model, {name: value})  # refuses a value now, and not when a late trial draws it
    if not space:
        raise MulticritError(f"{model.name} has no settings that are searched by default. Give a space to search.")
    return space


def _own_space(model: Model) -> Space:
    if parts := parts_of(model):
        return {f"{step}.{name}": values for step, part in parts.items() for name, values in _listed(part).items()}
    owners = [*model.method().family(), model]
    return {name: values for owner in owners for name, values in _listed(owner).items() if name in model.settings}


def _listed(owner: Settings) -> Space:
    return _SPACES.get(owner.saved_name(), {})


def suggest(trial: Any, space: Space) -> dict[str, Any]:
    """An Optuna trial's settings."""
    settings = {}
    for name, values in space.items():
        if isinstance(values, list):
            settings[name] = trial.suggest_categorical(name, values)
        elif all(isinstance(end, int) for end in values):
            settings[name] = trial.suggest_int(name, *values, log=values[0] > 0)
        else:
            # Three digits are enough, and can be typed back exactly.
            rounded = float(f"{trial.suggest_float(name, *values, log=values[0] > 0):.3g}")
            settings[name] = min(max(rounded, values[0]), values[1])
    return settings
