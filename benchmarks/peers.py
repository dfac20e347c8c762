"""Fitting and predicting a clean set, by Surprise and by multicrit, each in a process of its own.

Both start from pandas frames in memory and end with the test rows' predictions. Imports and compiling are not timed.
"""

import functools

from harness import clean_split, isolated, rmse, timed


@functools.cache
def surprise(name, algorithm):
    """Seconds, RMSE and megabytes of "cf" (KNNWithMeans), "ub-pearson", "slope-one", "funk-svd" or "bias"."""
    return isolated(surprise_job, name, algorithm, peer=True)


def ours(name, model, **settings):
    """Seconds (the median of three), RMSE and megabytes of one of multicrit's models."""
    return isolated(our_job, name, model, settings)


def surprise_job(name, algorithm):
    import surprise

    train, test = clean_split(name)
    pearson = {"sim_options": {"name": "pearson"}, "verbose": False}
    build = {
        "cf": lambda: surprise.KNNWithMeans(k=14, **pearson),
        "ub-pearson": lambda: surprise.KNNWithMeans(k=200, **pearson),
        "slope-one": surprise.SlopeOne,
        "funk-svd": lambda: surprise.SVD(random_state=0),
        "bias": lambda: surprise.BaselineOnly(verbose=False),
    }[algorithm]

    def work():
        reader = surprise.Reader(rating_scale=(train["overall"].min(), train["overall"].max()))
        data = surprise.Dataset.load_from_df(train[["user", "item", "overall"]], reader)
        model = build().fit(data.build_full_trainset())
        return [model.predict(user, item).est for user, item in zip(test["user"], test["item"], strict=True)]

    seconds, predicted = timed(work)
    return {"seconds": seconds, "rmse": rmse(predicted, test["overall"])}


def our_job(name, model, settings):
    import multicrit as mc

    train, test = clean_split(name)
    pairs = test[["user", "item"]]
    mc.make_model(model, **settings).fit(train[:3000]).predict(pairs[:3000])
    seconds, predicted = timed(lambda: mc.make_model(model, **settings).fit(train).predict(pairs), repeats=3)
    return {"seconds": seconds, "rmse": rmse(predicted["overall"], test["overall"])}
