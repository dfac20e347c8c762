"""Fitting on a cluster. The driver gets arrays with a row for each user or item, and never a rating."""

from contextlib import closing
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from multicrit.algorithms.passes import ITEMS, USERS, each_row
from multicrit.compute import Array, one_blas_thread
from multicrit.data.table import Rows, Table
from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted
from multicrit.models.item_writes import lay_under
from multicrit.models.items import read_pieces
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.models.registry import make_model
from multicrit.parts import InPasses
from multicrit.spark.batches import plain_errors
from multicrit.spark.blocks import Blocks
from multicrit.spark.reading import survey


def fit(
    ratings: DataFrame,
    model: Model | str = "factors+regression",
    *,
    items: Any = None,
    seen: bool = True,
    **options: Any,
) -> Model:
    """Fit "factors+regression" or "factors+rough", by name or as a model with its settings, and return the model.

    It keeps which items each user has reviewed (four bytes a review) to leave them out of lists, unless `seen` is
    false. `items` is the catalogue, for titles and filters; a DataFrame of it is brought to the driver. The options are
    those of `read_ratings`.
    """
    model = make_model(model) if isinstance(model, str) else model
    method = model.method()
    parts = (
        [part for part in (method.predictor, method.aggregator) if part] if isinstance(method, TwoStep) else [method]
    )
    if not all(isinstance(part, InPasses) and getattr(part, "per", "item") in ("item", "all") for part in parts):
        raise MulticritError(
            f"{model.name} cannot be fitted on a cluster with these settings. Choose factors+regression or "
            "factors+rough, with no weights per user. Any model that was fitted on one machine can score on a cluster."
        )
    assert isinstance(method, TwoStep)
    with plain_errors(), one_blas_thread():
        reading, ratings = survey(ratings, options)
        with closing(Blocks(ratings, reading)) as blocks:
            user_count, item_count = (each_row(blocks.run, side, _lengths) for side in (USERS, ITEMS))
            table = Table.of_counts(user_count, item_count, reading.schema.scales)
            for part in method.steps_to_fit(table):
                assert isinstance(part, InPasses)
                part.learn(blocks.run, table, model.seed)
            if seen:
                reviewed = np.frombuffer(bytearray().join(each_row(blocks.run, USERS, _items_as_bytes)), np.int32)
                table = Table.of_counts(user_count, item_count, table.scales, reviewed)
    model.fitted = Fitted(reading.schema, reading.users, reading.items, table, method)
    if items is not None:
        lay_under(model.fitted, read_pieces(items.toArrow() if isinstance(items, DataFrame) else items, ()))
    return model


def _lengths(rows: Rows) -> Array:
    return rows.stop - rows.start


def _items_as_bytes(rows: Rows) -> Array:
    ends = zip(rows.start.tolist(), rows.stop.tolist(), strict=True)
    return np.array([rows.other[start:stop].tobytes() for start, stop in ends], object)
