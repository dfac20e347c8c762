"""Predictors and aggregators by name. Each is imported only when it is asked for, to keep start-up short."""

import copy
from collections.abc import Callable
from typing import Any

from multicrit.errors import unknown
lazy from multicrit.aggregators.anfis import AnfisRules
lazy from multicrit.aggregators.regression import Regression
lazy from multicrit.aggregators.rough import RoughWeights
lazy from multicrit.aggregators.svr import SupportVectors
lazy from multicrit.predictors.biases import Biases
lazy from multicrit.predictors.factors import Factors
lazy from multicrit.predictors.hosvd import Hosvd
lazy from multicrit.predictors.neighbours import Neighbours

type Classes = dict[str, Callable[[], Any]]

PARTS: dict[str, Classes] = {
    "predictor": {
        "neighbours": lambda: Neighbours,
        "hosvd": lambda: Hosvd,
        "factors": lambda: Factors,
        "biases": lambda: Biases,
    },
    "aggregator": {
        "rough": lambda: RoughWeights,
        "anfis": lambda: AnfisRules,
        "regression": lambda: Regression,
        "svr": lambda: SupportVectors,
    },
}


def look_up(kind: str, name: str, classes: Classes) -> Any:
    if name not in classes:
        raise unknown(kind, name, classes)
    return classes[name]()


def make_part(kind: str, part: Any) -> Any:
    """A "predictor" or "aggregator" of one's own to fit: a new one by name, or a copy of the one given."""
    return look_up(kind, part, PARTS[kind])() if isinstance(part, str) else copy.deepcopy(part)
