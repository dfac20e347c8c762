"""HOSVD + ANFIS: accuracy, the choice of defaults, shortlists, and speed beside TensorLy, anfis-toolbox and Surprise.

Name a section and, if it takes them, some sets to run less: `python benchmarks/hosvd_anfis.py accuracy itm`.
"""

import sys

import numpy as np
from harness import CLEAN_SETS, clean_split, data_file, isolated, print_table, rmse, timed
from peers import ours, surprise

RANKS = (16, 16, 3)
EPOCHS = 100
ALTERNATIVES = {
    "rank": (8, 32),
    "layer_rank": (2, 5),
    "clusters": (1, 6),
    "k": (10, 100),
    "shrinkage": (2, 16),
    "radius": (0.3, 0.7),
    "max_rules": (3, 10),
    "membership": ("bell",),
}


def errors(train, test, name="hosvd-anfis", **settings):
    """The RMSE of `predict` and of `complete`."""
    import multicrit as mc

    model = mc.make_model(name, **settings).fit(train)
    results = model.predict(test[["user", "item"]]), model.complete(test.drop(columns="overall"))
    return np.array([rmse(result["overall"], test["overall"]) for result in results])


def accuracy(*names):
    predict, complete = [], []
    for name in names or CLEAN_SETS:
        split = clean_split(name)
        models = ("hosvd-anfis", "rough", "bias", "hosvd+rough", "neighbours+anfis", "hosvd+regression")
        found = {model: errors(*split, model) for model in models}
        predict.append({"predict": name} | {model: f"{found[model][0]:.4f}" for model in models[:-1]})
        complete.append({"complete": name} | {model: f"{found[model][1]:.4f}" for model in (*models[:2], models[-1])})
    print_table(predict)
    print_table(complete)


def defaults(*names):
    """One setting changed at a time, scored on every fifth training row. The test rows take no part."""
    trains = [clean_split(name)[0] for name in names or CLEAN_SETS[:-1]]
    splits = [(train[train.index % 5 != 0], train[train.index % 5 == 0]) for train in trains]
    usual = np.array([errors(*split) for split in splits])
    rows = []
    for setting, values in ALTERNATIVES.items():
        for value in values:
            change = 100 * np.mean([errors(*split, **{setting: value}) for split in splits] / usual - 1, axis=0)
            row = {"predict RMSE (%)": f"{change[0]:+.2f}", "complete RMSE (%)": f"{change[1]:+.2f}"}
            rows.append({"setting": f"{setting}={value}", **row})
    print_table(rows)


def updates(*names):
    from updates import folding_in

    sets = names or ("yahoo13", "tripadvisor", "beer")
    print_table([{"set": name, **folding_in("hosvd-anfis", *clean_split(name))} for name in sets])


def shortlists(*names):
    """How far lists from a shortlist agree with lists that score every item."""
    import multicrit as mc

    rows = []
    for name in names or ("tripadvisor", "beer"):
        train = clean_split(name)[0]
        users = train["user"].drop_duplicates()[:500].tolist()
        short, full = (mc.HosvdAnfis(**how).fit(train).recommend(users) for how in ({}, {"shortlist": None}))
        shared = len(short.merge(full, on=["user", "item"])) / len(full)
        rows.append(
            {"set": name, "top 10 shared (%)": 100 * shared, "rating lost": (full["score"] - short["score"]).mean()}
        )
    print_table(rows)


def tensor(name):
    """The user × item × rating tensor of a set's training rows, less each column's mean: coords, fibres and shape."""
    train = clean_split(name)[0]
    coords = np.column_stack([train[side].factorize()[0] for side in ("user", "item")])
    ratings = train.drop(columns=["user", "item"])
    fibres = (ratings - ratings.mean()).fillna(0).to_numpy(float)
    return coords, fibres, (*(coords.max(axis=0) + 1).tolist(), fibres.shape[1])


def tensorly_job(name):
    from tensorly.decomposition._tucker import initialize_tucker

    coords, fibres, shape = tensor(name)
    dense = np.zeros(shape)
    dense[tuple(coords.T)] = fibres
    seconds, (core, _) = timed(lambda: initialize_tucker(dense, RANKS, range(3), 0, svd="randomized_svd"))
    return {"seconds": seconds, "share of the squares kept": (core**2).sum() / (fibres**2).sum()}


def hosvd_job(name):
    from multicrit import hosvd

    coords, fibres, shape = tensor(name)
    hosvd(coords[:99], fibres[:99], shape, RANKS)
    seconds, found = timed(lambda: hosvd(coords, fibres, shape, RANKS), repeats=3)
    return {"seconds": seconds, "share of the squares kept": (found.core**2).sum() / (fibres**2).sum()}


def side_by_side(task, results):
    """A row for each of the named results, of which the first is the peer's."""
    slow = next(iter(results.values()))["seconds"]
    print_table([{task: name, **result, "times faster": slow / result["seconds"]} for name, result in results.items()])


def decomposition(name="yahoo13"):
    results = {"TensorLy": isolated(tensorly_job, name, peer=True), "multicrit": isolated(hosvd_job, name)}
    side_by_side(f"HOSVD of {name}", results)


def examples(name):
    """Inputs and targets to train on, and others to check on."""
    if name == "mackey-glass":
        files = (data_file("known-answers", f"{name}-{part}") for part in ("train", "check"))
        return [(rows[:, :-1], rows[:, -1]) for rows in (np.loadtxt(f, delimiter=",", skiprows=1) for f in files)]
    tables = (frame.drop(columns=["user", "item"]).dropna().to_numpy(float) for frame in clean_split(name))
    return [(rows[:, 1:], rows[:, 0]) for rows in tables]


def toolbox_job(name):
    from anfis_toolbox import ANFISRegressor

    train, check = examples(name)
    seconds, model = timed(lambda: ANFISRegressor(n_mfs=2, mf_type="bell", epochs=EPOCHS, random_state=0).fit(*train))
    return {"seconds": seconds, "epochs": EPOCHS, "check RMSE": rmse(model.predict(check[0]), check[1])}


def anfis_job(name, error):
    """The same grid of bells: with as many epochs, or else with the fewest (by doubling) that reach `error`."""
    from multicrit import Anfis

    train, check = examples(name)
    for epochs in (1, 2, 4, 8, 16, 32, 64, EPOCHS) if error else (EPOCHS,):
        model = Anfis(grid=2, membership="bell", epochs=epochs, patience=epochs, ridge=0, check_share=0)
        seconds, _ = timed(lambda model=model: model.fit(*train), repeats=3)
        reached = rmse(model.predict(check[0]), check[1])
        if reached <= error:
            break
    return {"seconds": seconds, "epochs": epochs, "check RMSE": reached}


def training(*names):
    for name in names or ("mackey-glass", "yahoo13"):
        peer = isolated(toolbox_job, name, peer=True)
        same_error, same_epochs = (isolated(anfis_job, name, error) for error in (peer["check RMSE"], 0))
        results = {"anfis-toolbox": peer, "multicrit, to its error": same_error, "multicrit, as long": same_epochs}
        side_by_side(f"ANFIS on {name}", results)


def whole_model(name="beer"):
    side_by_side(
        f"fit and predict {name}", {"KNNWithMeans": surprise(name, "cf"), "multicrit": ours(name, "hosvd-anfis")}
    )


if __name__ == "__main__":
    runs = accuracy, defaults, updates, shortlists, decomposition, training, whole_model
    sections = {run.__name__: run for run in runs}
    for section in sys.argv[1:2] or sections:
        sections[section](*sys.argv[2:])
