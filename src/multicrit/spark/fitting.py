"""Fitting on a cluster. The driver gets arrays with a row for each user or item, and a bounded sample of ratings."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, cast

import numpy as np
from pyspark.sql import DataFrame

from multicrit.algorithms.passes import ITEMS, each_row
from multicrit.compute import Array, each_in_parallel, one_blas_thread
from multicrit.data.catalogue import Catalogue, Items
from multicrit.data.item_features import ItemEncoder
from multicrit.data.table import row_means
from multicrit.errors import MulticritError
from multicrit.models.fitted import Fitted
from multicrit.models.items import enter_items, read_pieces
from multicrit.models.ledger import time_now
from multicrit.models.method import Method
from multicrit.models.model import Model
from multicrit.models.pipeline import TwoStep
from multicrit.models.registry import make_model
from multicrit.parts import FromDataset, InPasses
from multicrit.reading.attributes import mark_summaries_by
from multicrit.spark.batches import plain_errors
from multicrit.spark.blocks import Blocks
from multicrit.spark.dataset import ClusterDataset
from multicrit.spark.reading import Reading, survey


def fit(
    ratings: DataFrame, model: Model | str = "auto", *, items: Any = None, seen: bool = True, **options: Any
) -> Model:
    """Fit "auto", "factors+regression" or "factors+rough", by name or as a model with its settings, and return it.

    It keeps which items each user has reviewed (four bytes a review) for their lists, unless `seen` is false. `items`
    is the catalogue; a DataFrame of it is brought to the driver. The options are those of `read_ratings`.
    """
    model = make_model(model) if isinstance(model, str) else model
    if not _runs_on_a_cluster(method := model.method()):
        raise MulticritError(
            f"{model.name} cannot be fitted on a cluster with these settings. Choose auto, or factors+regression or "
            "factors+rough with no weights per user. Any model that was fitted on one machine can score on a cluster."
        )
    with plain_errors(), one_blas_thread(), ExitStack() as cleanup:
        reading, ratings = survey(ratings, options)
        pieces = read_pieces(items.toArrow() if isinstance(items, DataFrame) else items, (), like=reading.schema)
        catalogue, _ = enter_items(Catalogue(), reading.items, pieces)
        blocks = Blocks.of(ratings, reading, cleanup)
        data = ClusterDataset(blocks, reading.schema.scales, seen or isinstance(method, FromDataset))
        catalogue = _with_summaries_marked(catalogue, reading, data)
        encoder = ItemEncoder.of(catalogue.frame, catalogue.attributes)
        data = data.with_features(encoder.encode(catalogue.frame))
        if isinstance(method, FromDataset):
            method.learn(data, model.seed)
        else:  # side by side, since one part's jobs leave the executors idle between them
            parts = cast(list[InPasses], cast(TwoStep, method).steps_to_fit(data.table))
            list(each_in_parallel(lambda part: part.learn(data.run, data.table, model.seed), parts))
    table = data.with_picks() if seen else data.table
    model.fitted = Fitted(reading.schema, reading.users, reading.items, table, method, "polars", catalogue, encoder)
    model.fitted.ledger.fitted_at = time_now()
    return model


def _runs_on_a_cluster(method: Method) -> bool:
    if not isinstance(method, TwoStep):
        return isinstance(method, FromDataset)
    parts = [part for part in (method.predictor, method.aggregator) if part]
    return all(isinstance(part, InPasses) and getattr(part, "per", "item") in ("item", "all") for part in parts)


def _with_summaries_marked(catalogue: Catalogue, reading: Reading, data: ClusterDataset) -> Catalogue:
    def counts_and_means() -> tuple[Array, Array]:
        return data.table.item_count, each_row(data.run, ITEMS, row_means)

    reviewed = np.flatnonzero(data.table.item_count)
    items = Items(catalogue.frame[reviewed].with_columns(item=reading.items.labels[reviewed]), catalogue.attributes)
    marked = mark_summaries_by(items, reading.items, reading.schema.scales, counts_and_means)
    return replace(catalogue, attributes=marked.attributes)
