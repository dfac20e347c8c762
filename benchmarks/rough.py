"""RoughMCCF: speed beside Surprise, the cost of its weights, and the accuracy of its settings."""

import sys

from harness import CLEAN_SETS, clean_split, print_table, rmse, timed
from peers import ours, surprise

import multicrit as mc
from multicrit.algorithms.discernibility import published_weights

WEIGHTS = {
    "published": {},
    "per user": {"per": "user"},
    "relative": {"relative": True},
    "relative, both": {"relative": True, "per": "both"},
}


def speed():
    rows = []
    for name in ("yahoo13", "beer"):
        peer, own = surprise(name, "cf"), ours(name, "rough")
        rows.append(
            {
                "set": name,
                "Surprise, one rating (s)": peer["seconds"],
                "rough, four criteria (s)": own["seconds"],
                "times faster": peer["seconds"] / own["seconds"],
                "Surprise MB": peer["mb"],
                "rough MB": own["mb"],
            }
        )
    print_table(rows)


def weights_of_a_popular_item():
    rows = []
    for levels, blanks in ((5, 0.0), (13, 0.0), (5, 0.2), (100, 0.0)):
        ratings = mc.synthetic_ratings(100_000, 100_000, 1, 8, levels=levels, blanks=blanks)
        by_item = mc.RoughMCCF().fit(ratings).fitted.table.by_item
        seconds, _ = timed(lambda by_item=by_item: published_weights(by_item), repeats=3)
        rows.append({"levels": levels, "blanks": blanks, "100,000 raters, 8 criteria (s)": seconds})
    print_table(rows)


def accuracy():
    rows = []
    for name in CLEAN_SETS:
        train, test = clean_split(name)
        predicted = mc.RoughMCCF().fit(train).predict(test[["user", "item"]])
        row = {"set": name, "predict RMSE": rmse(predicted["overall"], test["overall"])}
        for label, settings in WEIGHTS.items():
            completed = mc.RoughMCCF(**settings).fit(train).complete(test.drop(columns="overall"))
            row[f"complete: {label}"] = rmse(completed["overall"], test["overall"])
        rows.append(row)
    print_table(rows)


def candidates():
    runs = {limit: ours("beer", "rough", candidates=limit) for limit in (None, 1000, 300, 100)}
    exact = runs[None]
    print_table(
        [
            {
                "candidates (beer)": limit or "all",
                "RMSE": run["rmse"],
                "loss (%)": 100 * (run["rmse"] / exact["rmse"] - 1),
                "times faster": exact["seconds"] / run["seconds"],
            }
            for limit, run in runs.items()
        ]
    )


if __name__ == "__main__":
    for part in (speed, weights_of_a_popular_item, accuracy, candidates):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
