"""Recommendations from reviews that rate several aspects.

Names are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multicrit.aggregators.anfis import AnfisRules as AnfisRules
    from multicrit.aggregators.base import Aggregator as Aggregator
    from multicrit.aggregators.rough import RoughWeights as RoughWeights
    from multicrit.algorithms.anfis import Anfis as Anfis
    from multicrit.algorithms.hosvd import hosvd as hosvd
    from multicrit.algorithms.subtractive import subtractive_clusters as subtractive_clusters
    from multicrit.data.datasets import load_dataset as load_dataset
    from multicrit.data.ratings import Ratings as Ratings
    from multicrit.data.read import read_ratings as read_ratings
    from multicrit.data.synthetic import sample_ratings as sample_ratings
    from multicrit.data.synthetic import synthetic_ratings as synthetic_ratings
    from multicrit.errors import MulticritError as MulticritError
    from multicrit.evaluation.compare import evaluate as evaluate
    from multicrit.evaluation.tuning import tune as tune
    from multicrit.explaining.explanation import Explanation as Explanation
    from multicrit.models.auto import Auto as Auto
    from multicrit.models.hosvd_anfis import HosvdAnfis as HosvdAnfis
    from multicrit.models.model import Model as Model
    from multicrit.models.model import load as load
    from multicrit.models.pipeline import Pipeline as Pipeline
    from multicrit.models.registry import make_model as make_model
    from multicrit.models.rough_mccf import RoughMCCF as RoughMCCF
    from multicrit.predictors.base import Estimate as Estimate
    from multicrit.predictors.base import Predictor as Predictor
    from multicrit.predictors.biases import Biases as Biases
    from multicrit.predictors.factors import Factors as Factors
    from multicrit.predictors.hosvd import Hosvd as Hosvd
    from multicrit.predictors.neighbours import Neighbours as Neighbours

_MODULES = {
    "Aggregator": "aggregators.base",
    "Anfis": "algorithms.anfis",
    "AnfisRules": "aggregators.anfis",
    "Auto": "models.auto",
    "Biases": "predictors.biases",
    "Estimate": "predictors.base",
    "Explanation": "explaining.explanation",
    "Factors": "predictors.factors",
    "Hosvd": "predictors.hosvd",
    "HosvdAnfis": "models.hosvd_anfis",
    "Model": "models.model",
    "MulticritError": "errors",
    "Neighbours": "predictors.neighbours",
    "Pipeline": "models.pipeline",
    "Predictor": "predictors.base",
    "Ratings": "data.ratings",
    "RoughMCCF": "models.rough_mccf",
    "RoughWeights": "aggregators.rough",
    "evaluate": "evaluation.compare",
    "hosvd": "algorithms.hosvd",
    "load": "models.model",
    "load_dataset": "data.datasets",
    "make_model": "models.registry",
    "read_ratings": "data.read",
    "sample_ratings": "data.synthetic",
    "subtractive_clusters": "algorithms.subtractive",
    "synthetic_ratings": "data.synthetic",
    "tune": "evaluation.tuning",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'multicrit' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"multicrit.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
