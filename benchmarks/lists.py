"""The quality and the speed of `auto`'s lists: `python benchmarks/lists.py [quality|speed] [SET...]`."""

import sys

from harness import clean_split, data_file, isolated, print_table, timed

# Recall@10 of CA-GF on the splits that were published with it.
CA_GF_RECALL = {"yahoo5": 0.1763, "tripadvisor": 0.0854, "beer": 0.1147}
RELEVANT_FROM = 3
SINGLE_USERS = 500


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


def list_times(users, for_all, for_one):
    """The median seconds for every user's list, and the mean milliseconds for one user's."""
    some = users[:: max(len(users) // SINGLE_USERS, 1)]
    return {
        "all users, s": timed(for_all, 5)[0],
        "one user, ms": 1000 * timed(lambda: [for_one(user) for user in some], 5)[0] / len(some),
    }


def auto_speed(name):
    import multicrit as mc

    train, _ = clean_split(name)
    model = mc.Auto().fit(mc.read_ratings(train).to_polars())
    return list_times(sorted(set(train["user"])), model.recommend, model.recommend)


def implicit_speed(name):
    import numpy as np
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as implicit asks: it runs its own threads
    train, _ = clean_split(name)
    matrix = csr_matrix((train["overall"].to_numpy(np.float32), (train["user"], train["item"])))
    model = AlternatingLeastSquares(factors=64, random_state=0)
    model.fit(matrix, show_progress=False)
    users = np.unique(train["user"])
    rows, row_of = matrix[users], {user: matrix[user] for user in users}
    return list_times(users, lambda: model.recommend(users, rows, N=10), lambda u: model.recommend(u, row_of[u], N=10))


def speed(name):
    ours, theirs = isolated(auto_speed, name), isolated(implicit_speed, name, peer=True)
    ratios = {measure: f"{ours[measure] / theirs[measure]:.2f}x" for measure in ours}
    rows = {"auto, with every criterion": ours, "implicit ALS, 64 factors": theirs, "auto / implicit": ratios}
    return [{"set": name, "top 10 by": label, **row} for label, row in rows.items()]


if __name__ == "__main__":
    parts = {"quality", "speed"}
    wanted, sets = parts.intersection(sys.argv) or parts, [name for name in sys.argv[1:] if name not in parts]
    if "quality" in wanted:
        print_table([quality(name) for name in sets or CA_GF_RECALL])
    if "speed" in wanted:
        print_table([row for name in sets or ["beer"] for row in speed(name)])
