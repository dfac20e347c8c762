"""What each of `auto`'s blocks earns on rows cut from training: `python benchmarks/ablation.py [ratings|lists]`.

A figure is how much worse the model gets without the block, in percent, as the mean over the cuts.
"""

import logging
import sys
from collections import defaultdict
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from catalogue import SETS, items_of
from harness import CLEAN_SETS, clean_split, data_file, folder_of, print_table, rmse

import multicrit as mc
from multicrit.algorithms.holdout import Dataset
from multicrit.compute import one_blas_thread
from multicrit.evaluation.metrics import list_quality
from multicrit.models.holdings import gather
from multicrit.ranking.signals.extractor import SignalExtractor
from multicrit.stacking.head import SoftmaxHead
from multicrit.stacking.out_of_fold import OutOfFold
from multicrit.stacking.rating_model import CAUTION, NOISE

# The training rows of the dated sets.
TRAINING = {"hotels": pl.col("time") < "2008", "movies": pl.int_range(pl.len()) < 0.6 * pl.len()}


def cuts(name):
    """Rows to fit and rows to validate on: random fifths, or for the dated sets each of the last three tenths."""
    if name in TRAINING:
        rows = pl.read_csv(data_file("catalogue", name), infer_schema_length=None).filter(TRAINING[name])
        tenth = len(rows) // 10
        return [(rows[: at * tenth], rows[at * tenth : (at + 1) * tenth]) for at in (7, 8, 9)]
    rows = pl.DataFrame(clean_split(name, "catalogue" if name in SETS else folder_of(name))[0])
    fifths = (pl.int_range(pl.len()) % 5 == at for at in range(1 if name == "beer" else 3))
    return [(rows.filter(~held), rows.filter(held)) for held in fifths]


def rating_losses(train, held, items):
    holdings, ratings = gather(mc.read_ratings(train), items), mc.Auto().method().ratings
    table, held = holdings.table, held.drop_nulls("overall")
    folds = OutOfFold(Dataset(table), 0)
    extractor, examples, _ = folds.fit(partial(ratings.new_extractor, table, folds))
    user, item = holdings.users.codes(held["user"]), holdings.items.codes(held["item"])
    order = np.argsort(user, kind="stable")
    features = extractor.features(table, table.pairs(user[order], item[order]))

    def error(*left_out):
        fewer = examples._replace(features=examples.features.without(*left_out))
        head = SoftmaxHead.trained(fewer, folds.levels, NOISE[0], CAUTION[folds.dated], 0)
        return rmse(folds.levels.value @ head.predict(features)[0], held["overall"].to_numpy()[order])

    whole = error()
    return {block: error(block) / whole - 1 for block in features.blocks}


def list_losses(train, held, items):
    model = mc.Auto().fit(train, items=items)
    method = model.fitted.method
    liked = held.filter(pl.col("overall") >= method.ratings.like_, pl.col("user").is_in(train["user"].implode()))

    def ndcg(*left_out):
        with patch.object(SignalExtractor, "left_out", left_out):
            method.lists.fit(model.fitted.table, 0)
        return list_quality(model.recommend(liked["user"].unique()), liked).ndcg

    blocks, whole = method.lists.picks.extractor_.blocks()[1:], ndcg()
    return {block.saved_name(): 1 - ndcg(type(block)) / whole for block in blocks}


def ablate(title, losses):
    found, names = defaultdict(lambda: defaultdict(list)), (*CLEAN_SETS, *SETS)
    for name in names:
        for train, held in cuts(name):
            for block, loss in losses(train, held, items_of(name) if name in SETS else None).items():
                found[block][name].append(100 * loss)
    print_table(
        [
            {title: block} | {name: f"{np.mean(own[name]):z.2f}" if name in own else "–" for name in names}
            for block, own in found.items()
        ]
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with one_blas_thread():
        if "lists" not in sys.argv:
            ablate("RMSE", rating_losses)
        if "ratings" not in sys.argv:
            ablate("NDCG@10", list_losses)
