"""Ratings and lists on sets that have attributes and times, beside the baselines and the peers' recorded figures.

    python benchmarks/catalogue.py [SET...] [--model NAME]... [--baselines NAME...] [--shuffled]

`--shuffled` instead runs each model with the attributes dealt out among the items at random, and with the times dealt
out among the training reviews. Such noise should cost little against leaving them out.
"""

import argparse
import copy
from dataclasses import fields, replace

import numpy as np
import polars as pl
from harness import data_file, print_table

import multicrit as mc
from multicrit.evaluation.compare import compare
from multicrit.ranking.ease import MOST_ITEMS

SETS = ("hotels", "ratebeer", "movies")
BASELINES = ("bias", "popular", "trending", "ease")
MEASURES = {
    "RMSE": "rmse",
    "new items' RMSE": "new_item_rmse",
    "in the 80% interval": "interval_coverage",
    "NDCG@10, returning": "returning_ndcg@10",
    "NDCG@10, new": "new_ndcg@10",
    "disliked found": "disliked_found",
}
# Measured once on the same splits: myFM with attributes and time bins, and LightFM (WARP) with attributes.
PEERS = {
    "hotels": {"myFM": {"rmse": 1.1091}, "LightFM": {"returning_ndcg@10": 0.0223}},
    "ratebeer": {"myFM": {"rmse": 3.0834}, "LightFM": {"returning_ndcg@10": 0.0322}},
    "movies": {"myFM": {"rmse": 0.9683}, "LightFM": {"returning_ndcg@10": 0.0911}},
}
NEW_YEAR_2008 = 1199145600


def protocol(name):
    """A set's ratings, and the options that split them."""
    path = data_file("catalogue", name)
    if name == "ratebeer":
        frame, is_test = pl.read_csv(path), pl.int_range(pl.len()) % 5 == 0
        return mc.read_ratings(frame.filter(~is_test)), {"test": frame.filter(is_test), "like": 15}
    ratings = mc.read_ratings(path)
    if name == "hotels":
        return ratings, {"by_time": float(np.mean(ratings.time >= NEW_YEAR_2008)), "like": 4}
    return ratings, {"by_time": 0.4, "windows": 10, "like": 4}


def items_of(name):
    return pl.read_csv(data_file("catalogue", f"{name}-items"), infer_schema_length=None)


def row_of(name, results):
    cells = {title: results.get(column) for title, column in MEASURES.items()}
    return {name: results["model"]} | {
        title: "–" if value is None else f"{value:.4f}" if isinstance(value, float) else value
        for title, value in cells.items()
    }


def accuracy(name, models, baselines):
    ratings, options = protocol(name)
    baselines = [one for one in baselines if one != "ease" or len(ratings.items) <= MOST_ITEMS]
    table = compare(ratings, [*models, *baselines], items=items_of(name), list_users=None, **options).table()
    peers = [{"model": f"{peer} (recorded)", **figures} for peer, figures in PEERS[name].items()]
    print_table([row_of(name, results) for results in (*table.to_dicts(), *peers)])
    counts = table.select("rows", "new_item_rows", "returning_lists", "new_lists").row(0)
    print("{:,} test rows, {:,} of new items; lists for {:,} returning and {:,} new users.\n".format(*counts))
    if name == "movies" and "interval_coverage" in table.columns:
        last = compare(ratings, models, items=items_of(name), by_time=0.1, list_users=0).table()
        print_table([row_of("the last tenth of movies", results) for results in last.to_dicts()])


def fitted_on(model, change):
    """A copy of the model whose `fit` gets `change(ratings, items)` in place of those two."""

    class Changed(type(model)):
        def fit(self, ratings, *, items):
            ratings, items = change(ratings, items)
            self.fitted = copy.copy(model).fit(ratings, items=items).fitted
            return self

    return Changed(**{field.name: getattr(model, field.name) for field in fields(model)})


def shuffled(name, model_name):
    ratings, options = protocol(name)
    model, frame = mc.make_model(model_name), items_of(name)
    attributes = pl.exclude("item", "title")
    dealt = frame.with_columns(attributes.gather(np.random.default_rng(0).permutation(len(frame))))

    def dealt_times(train, items):
        return replace(train, time=np.random.default_rng(0).permutation(train.time)), items

    changes = {
        "attributes": (lambda train, _: (train, frame.select("item")), lambda train, _: (train, dealt)),
        "times": (lambda train, items: (replace(train, time=None), items), dealt_times),
    }
    rows = []
    for what in list(changes)[: 1 + (ratings.time is not None)]:
        labels = f"{model_name}, no {what}", f"{model_name}, shuffled {what}"
        models = {label: fitted_on(model, change) for label, change in zip(labels, changes[what], strict=True)}
        without, noisy = compare(ratings, models, items=frame, list_users=None, **options).table().to_dicts()
        cost = {
            column: f"{noisy[column] / without[column] - 1:+.2%}" for column in MEASURES.values() if without.get(column)
        }
        rows += [row_of(name, results) for results in (without, noisy, {"model": "the change", **cost})]
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", choices=SETS)
    parser.add_argument("--model", action="append", help="by default, auto")
    parser.add_argument("--baselines", nargs="*", default=BASELINES)
    parser.add_argument("--shuffled", action="store_true")
    given = parser.parse_args()
    chosen = given.model or ["auto"]
    for one in given.sets or SETS:
        if given.shuffled:
            for name in chosen:
                shuffled(one, name)
        else:
            accuracy(one, chosen, [name for name in given.baselines if name not in chosen])
