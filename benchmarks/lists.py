"""The quality and the speed of `auto`'s lists: `python benchmarks/lists.py [quality|advice|speed] [SET...]`."""

import statistics
import sys

from harness import clean_split, data_file, isolated, print_table, timed

# Recall@10 of CA-GF on the splits that were published with it.
CA_GF_RECALL = {"yahoo5": 0.1763, "tripadvisor": 0.0854, "beer": 0.1147}
RELEVANT_FROM = 3
SINGLE_USERS = 300
RUNS = 3


def quality(name):
    import polars as pl

    import multicrit as mc
    from multicrit.evaluation.metrics import list_quality

    train, test = (
        pl.read_csv(data_file("top-n", f"{name}-{part}"), infer_schema_length=None) for part in ("train", "test")
    )
    relevant = test.filter(pl.col("overall") >= RELEVANT_FROM)
    ours, popular = (
        list_quality(mc.make_model(model).fit(train).recommend(relevant["user"].unique(), n=10), relevant)
        for model in ("auto", "popular")
    )
    return {
        "set": name,
        "Recall@10": ours.recall,
        "NDCG@10": ours.ndcg,
        "over CA-GF": f"{ours.recall / CA_GF_RECALL[name] - 1:+.1%}",
        "CA-GF Recall@10": CA_GF_RECALL[name],
        "popular Recall@10": popular.recall,
        "popular NDCG@10": popular.ndcg,
    }


def advice(name):
    """How many listed items are poor ones, and how many stay when a visitor's three loves and three hates swap."""
    import numpy as np
    import polars as pl

    import multicrit as mc

    train, test = map(pl.DataFrame, clean_split(name, "no-copies"))
    model = mc.Auto().fit(train)
    low, high = train["overall"].min(), train["overall"].max()
    listed = model.recommend(test["user"].unique().sort())
    found = listed.join(test.select("user", "item", rating="overall"), on=["user", "item"])

    known, random = train["item"].value_counts().sort("count", "item")["item"][-200:], np.random.default_rng(0)
    history = pl.DataFrame(
        {"user": -1 - np.arange(100).repeat(6), "item": np.ravel([random.choice(known, 6, False) for _ in range(100)])}
    )
    one_way, swapped = (
        model.recommend(
            history["user"].unique().sort(),
            history=history.with_columns(
                **dict.fromkeys(train.columns[2:], pl.Series(np.tile(np.repeat(ends, 3), 100)))
            ),
        )
        for ends in ((high, low), (low, high))
    )
    return {
        "set": name,
        "listed below the site's mean": f"{(listed['overall'] < train['overall'].mean()).mean():.1%}",
        "test items listed": len(found),
        "of those, disliked": int((found["rating"] < (low + high) / 2).sum()),
        "of 10, survive the swap": len(one_way.join(swapped, on=["user", "item"])) / 100,
    }


def bare_ratings(name):
    """Four fifths of a set's rows, with no times or attributes."""
    return clean_split(name, "catalogue" if name == "hotels" else "clean")[0].drop(columns="time", errors="ignore")


def one_at_a_time(users, for_one):
    some = users[:: max(len(users) // SINGLE_USERS, 1)]
    return 1000 * timed(lambda: [for_one(user) for user in some], 5)[0] / len(some)


def auto_speed(name):
    import multicrit as mc

    ratings = mc.read_ratings(mc.read_ratings(bare_ratings(name)).to_polars())
    mc.Auto().fit(ratings.to_polars()[:5000])
    seconds, model = timed(lambda: mc.Auto().fit(ratings), 3)
    users, weights = ratings.to_polars()["user"].unique().sort().to_list(), {model.criteria[0]: 2}
    return {
        "fit, s": seconds,
        "all users, s": timed(model.recommend, 3)[0],
        "one user, ms": one_at_a_time(users, model.recommend),
        "one user, by rating": one_at_a_time(users, lambda user: model.recommend(user, by="rating")),
        "one user, pareto": one_at_a_time(users, lambda user: model.recommend(user, pareto=True)),
        "all users, weights": timed(lambda: model.recommend(weights=weights))[0],
    }


def implicit_speed(name):
    import numpy as np
    import pandas as pd
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as implicit asks: it runs its own threads
    train = bare_ratings(name).dropna(subset="overall")
    matrix = csr_matrix(
        (train["overall"].to_numpy(np.float32), [pd.factorize(train[key])[0] for key in ("user", "item")])
    )

    def fit():
        model = AlternatingLeastSquares(factors=64, random_state=0)
        model.fit(matrix, show_progress=False)
        return model

    (seconds, model), users = timed(fit, 3), np.arange(matrix.shape[0])
    rows = {user: matrix[user] for user in users[:: max(len(users) // SINGLE_USERS, 1)]}
    return {
        "fit, s": seconds,
        "all users, s": timed(lambda: model.recommend(users, matrix, N=10), 3)[0],
        "one user, ms": one_at_a_time(users, lambda user: model.recommend(user, rows[user], N=10)),
    }


def speed(name):
    """The medians of several runs, in which the two libraries take turns."""
    runs = [(isolated(auto_speed, name), isolated(implicit_speed, name, peer=True)) for _ in range(RUNS)]
    ours, theirs = (
        {key: statistics.median(run[key] for run in side) for key in side[0]} for side in zip(*runs, strict=True)
    )
    print_table(
        [
            {name: key, "auto": ours[key], "implicit ALS": peer, "ratio": ours[key] / peer}
            for key, peer in theirs.items()
            if key != "mb"
        ]
    )
    plain = {"one": ours["one user, ms"], "all": ours["all users, s"]}
    print_table([{name: key, "times a plain list": ours[key] / plain[key[:3]]} for key in ours if key not in theirs])


if __name__ == "__main__":
    parts = {"quality", "advice", "speed"}
    wanted, sets = parts.intersection(sys.argv) or parts, [name for name in sys.argv[1:] if name not in parts]
    if "quality" in wanted:
        print_table([quality(name) for name in sets or CA_GF_RECALL])
    if "advice" in wanted:
        print_table([advice(name) for name in sets or ("yahoo13", "tripadvisor")])
    for name in (sets or ("beer", "hotels")) if "speed" in wanted else ():
        speed(name)
