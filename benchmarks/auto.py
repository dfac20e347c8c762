"""`auto` on the clean sets, without copies: accuracy, calibration, completing, the worth of criteria, and speed.

    python benchmarks/auto.py [accuracy | speed] [SET ...]

The speed part runs myFM's ordered probit beside it, which takes minutes on beer.
"""

import sys

import numpy as np
from harness import CLEAN_SETS, clean_split, folder_of, isolated, print_table, rmse, timed
from peers import ours

# Test RMSE of the best of 12 to 14 settings of Surprise, cmfrec and myFM; on the sets without copies, of myFM's best.
BEST_PEER = dict(zip(CLEAN_SETS, (2.7847, 0.8442, 0.9676, 0.9069, 1.3380, 0.5771), strict=True))
KEYS = ["user", "item"]


def calibration_error(chance, happened):
    """The mean gap between the chance given and the share that happened, over ten equally wide bins."""
    bins = np.minimum(chance * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, chance - happened)).sum() / len(chance))


def fixed_width(actual, coverage=0.78):
    """The width of the narrowest single interval that holds this share of the ratings."""
    ordered, held = np.sort(actual), int(np.ceil(coverage * len(actual)))
    return float((ordered[held - 1 :] - ordered[: len(actual) - held + 1]).min())


def accuracy(names):
    import multicrit as mc

    overall, chances, aspects = [], [], []
    for name in names:
        train, test = clean_split(name, folder_of(name))
        actual, pairs = test["overall"].to_numpy(), test[KEYS]
        model = mc.Auto().fit(train)
        predicted, bias = model.predict(pairs), mc.Pipeline("biases").fit(train).predict(pairs)
        alone = mc.Auto().fit(train[[*KEYS, "overall"]]).predict(pairs)
        error = rmse(predicted["overall"], actual)
        overall.append(
            {
                "set": name,
                "RMSE": f"{error:.4f}",
                "best peer": f"{BEST_PEER[name]:.4f}",
                "gain %": round(100 * (1 - error / BEST_PEER[name]), 2),
                "RMSE without criteria": f"{rmse(alone['overall'], actual):.4f}",
                "median's MAE": f"{np.abs(predicted['median'] - actual).mean():.4f}",
            }
        )
        liked = actual >= model.fitted.method.ratings.like_
        chances.append(
            {
                "set": name,
                "calibration error": round(calibration_error(predicted["p_like"].to_numpy(), liked), 4),
                "coverage": round(float(((predicted["low"] <= actual) & (actual <= predicted["high"])).mean()), 3),
                "mean width": round(float((predicted["high"] - predicted["low"]).mean()), 2),
                "fixed width": fixed_width(actual),
            }
        )
        gains = [100 * (1 - rmse(predicted[c], test[c]) / rmse(bias[c], test[c])) for c in model.criteria]
        rated = test.dropna(subset=list(model.criteria), how="all")
        completed = [
            f"{rmse(one.complete(rated.drop(columns='overall'))['overall'], rated['overall']):.4f}"
            for one in (model, mc.make_model("biases+regression").fit(train))
        ]
        aspects.append(
            {
                "set": name,
                "each criterion's gain on biases, %": ", ".join(f"{gain:.1f}" for gain in gains),
                "complete RMSE": completed[0],
                "by regression": completed[1],
            }
        )
    print_table(overall)
    mean = np.exp(np.mean([np.log(float(row["RMSE"]) / BEST_PEER[row["set"]]) for row in overall]))
    print(f"Geometric mean of the gain on the best peer: {100 * (1 - mean):.2f}%\n")
    print_table(chances)
    print_table(aspects)


def myfm_job(name):
    """Rank 10, 200 sweeps, and implicit features on both sides."""
    import myfm
    import pandas as pd
    from scipy import sparse

    train, test = clean_split(name)

    def work():
        user, item = (pd.factorize(pd.concat([train[key], test[key]]))[0] for key in KEYS)
        seen, (levels, level) = slice(len(train)), np.unique(train["overall"], return_inverse=True)
        rated = sparse.csr_matrix((np.ones(len(train)), (user[seen], item[seen])), (user.max() + 1, item.max() + 1))
        sides = [
            sparse.hstack([sparse.eye(side.shape[0]), side.multiply(1 / np.sqrt(side.sum(axis=1).clip(1)))]).tocsr()
            for side in (rated, rated.T)
        ]

        def blocks(rows):
            return [myfm.RelationBlock(codes[rows], side) for codes, side in zip((user, item), sides, strict=True)]

        model = myfm.MyFMOrderedProbit(rank=10)
        model.fit(None, level, X_rel=blocks(seen), group_shapes=[*rated.shape, *rated.shape[::-1]], n_iter=200)
        return model.predict_proba(None, blocks(slice(len(train), None))) @ levels

    seconds, predicted = timed(work)
    return {"seconds": seconds, "rmse": rmse(predicted, test["overall"])}


def speed(names):
    rows = []
    for name in names:
        auto, peer = ours(name, "auto"), isolated(myfm_job, name, peer=True)
        figures = {f"{who} {key}": one[key] for key in auto for who, one in (("auto", auto), ("myFM", peer))}
        rows.append({"set": name, **figures, "times faster": peer["seconds"] / auto["seconds"]})
    print_table(rows)


if __name__ == "__main__":
    parts = {
        "accuracy": (accuracy, CLEAN_SETS),
        "speed": (speed, ("yahoo13", "beer")),
    }
    for part in [word for word in sys.argv[1:] if word in parts] or parts:
        run, usual = parts[part]
        run([word for word in sys.argv[1:] if word not in parts] or usual)
