"""The cost of one update beside a refit, and what folding in the last tenth of the rows, 100 at a time, loses."""

import sys

import numpy as np
from harness import clean_split, print_table, rmse, timed

import multicrit as mc

MODELS = ("auto", "rough", "hosvd-anfis")
UPDATES = 1000


def seconds_an_update(model, frame):
    """The mean over single new reviews, after one that compiles and builds the index of ids."""
    first, *rows = frame[: UPDATES + 1].to_dict("records")
    model.update([first])
    return float(np.mean([timed(lambda row=row: model.update([row]))[0] for row in rows]))


def folding_in(name, train, test):
    """The RMSE when the last tenth of the training rows is missing, is folded in, or is fitted on."""

    def error(model):
        return rmse(model.predict(test[["user", "item"]])["overall"], test["overall"])

    cut = len(train) * 9 // 10
    folded = mc.make_model(name).fit(train[:cut])
    stale_error = error(folded)
    for first in range(cut, len(train), 100):
        folded.update(train[first : first + 100])
    folded_error, refit_error = error(folded), error(mc.make_model(name).fit(train))
    return {
        "RMSE without the last 10%": stale_error,
        "folded in": folded_error,
        "refitted": refit_error,
        "gap (%)": 100 * (folded_error / refit_error - 1),
    }


def measure(name, train, test):
    cut = len(train) * 9 // 10
    mc.make_model(name).fit(train[:3000]).update(train[3000:3100])
    refit_seconds, refitted = timed(lambda: mc.make_model(name).fit(train), repeats=3)
    update_seconds = seconds_an_update(refitted, test)
    return {
        "model": name,
        "refit (s)": refit_seconds,
        "update (ms)": 1000 * update_seconds,
        "times cheaper": refit_seconds / update_seconds,
        "update, a tenth of the data (ms)": 1000 * seconds_an_update(mc.make_model(name).fit(train[cut:]), test),
        **folding_in(name, train, test),
    }


if __name__ == "__main__":
    for data in sys.argv[1:] or ["beer"]:
        print_table([{"set": data, **measure(name, *clean_split(data))} for name in MODELS])
