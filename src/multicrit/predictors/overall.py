"""For predictors that look at the overall rating alone."""

import numpy as np

from multicrit.compute import Array
from multicrit.data.table import Table
from multicrit.predictors.base import Estimate


def overall_only(table: Table, overall: Array, support: Array) -> Estimate:
    """An estimate of the overall rating (pairs,) that leaves the criteria to the model's fallback."""
    estimate = Estimate(np.full((len(overall), len(table.scales)), np.nan), np.zeros((len(overall), len(table.scales))))
    estimate.values[:, 0], estimate.support[:, 0] = overall, support
    return estimate
