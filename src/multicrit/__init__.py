"""Recommendations from reviews that rate several aspects.

Names are imported on first use, so that the command line starts quickly.
"""

from multicrit import forks as forks  # to notice a fork, it must be imported at once
lazy from multicrit.aggregators.anfis import AnfisRules
lazy from multicrit.aggregators.base import Aggregator
lazy from multicrit.aggregators.rough import RoughWeights
lazy from multicrit.algorithms.anfis import Anfis
lazy from multicrit.algorithms.hosvd import hosvd
lazy from multicrit.algorithms.subtractive import subtractive_clusters
lazy from multicrit.data.ratings import Ratings
lazy from multicrit.data.synthetic import sample_items, sample_ratings, synthetic_ratings
lazy from multicrit.errors import MulticritError
lazy from multicrit.evaluation.compare import evaluate
lazy from multicrit.evaluation.tuning import tune
lazy from multicrit.explaining.explanation import Explanation
lazy from multicrit.models.auto import Auto
lazy from multicrit.models.hosvd_anfis import HosvdAnfis
lazy from multicrit.models.loading import load
lazy from multicrit.models.model import Model
lazy from multicrit.models.pipeline import Pipeline
lazy from multicrit.models.registry import make_model
lazy from multicrit.models.rough_mccf import RoughMCCF
lazy from multicrit.predictors.base import Estimate, Predictor
lazy from multicrit.predictors.biases import Biases
lazy from multicrit.predictors.factors import Factors
lazy from multicrit.predictors.hosvd import Hosvd
lazy from multicrit.predictors.neighbours import Neighbours
lazy from multicrit.reading.datasets import load_dataset
lazy from multicrit.reading.read import read_items, read_ratings

__all__ = [
    "Aggregator",
    "Anfis",
    "AnfisRules",
    "Auto",
    "Biases",
    "Estimate",
    "Explanation",
    "Factors",
    "Hosvd",
    "HosvdAnfis",
    "Model",
    "MulticritError",
    "Neighbours",
    "Pipeline",
    "Predictor",
    "Ratings",
    "RoughMCCF",
    "RoughWeights",
    "evaluate",
    "hosvd",
    "load",
    "load_dataset",
    "make_model",
    "read_items",
    "read_ratings",
    "sample_items",
    "sample_ratings",
    "subtractive_clusters",
    "synthetic_ratings",
    "tune",
]
