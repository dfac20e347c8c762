"""The distributed fit beside Spark's own ALS, run once for each rating column, on two executors of one core each.

Both start from a cached DataFrame. ALS has its default rank and iterations, and the penalty that does best on
validation rows. That search is not timed, and warms the JVM up for ALS; two untimed fits do so for multicrit.

Then `auto` on Spark beside `auto` on one machine. `python benchmarks/spark_fit.py [als|auto]` runs one part.
"""

import os
import sys
from pathlib import Path

from harness import clean_split, print_table, rmse, timed

import multicrit as mc

PENALTIES = (0.03, 0.06, 0.1, 0.2, 0.4)


def start_spark():
    import pyspark
    from pyspark.sql import SparkSession

    home = str(Path(pyspark.__file__).parent)
    os.environ.update(SPARK_HOME=home, SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1")
    os.environ.update(PYSPARK_PYTHON=sys.executable)
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.sql.shuffle.partitions": 4}
    return SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings).getOrCreate()


def fit_als(rows, column, penalty):
    from pyspark.ml.recommendation import ALS

    # One block a core suits two executors far better than the default of ten.
    als = ALS(ratingCol=column, regParam=penalty, numUserBlocks=2, numItemBlocks=2, seed=0)
    return als.fit(rows.dropna(subset=column))


def als_error(model, rows, column, train):
    scored = model.transform(rows).toPandas()
    predicted = scored["prediction"].fillna(train[column].mean()).clip(train[column].min(), train[column].max())
    return rmse(predicted, scored[column])


def synthetic_split(reviews=2_000_000, held=100_000):
    frame = mc.synthetic_ratings(reviews + held, blanks=0.05, seed=11).to_polars().to_pandas()
    return frame[:reviews], frame[reviews:]


def compare(spark, name):
    import multicrit.spark

    train, test = synthetic_split() if name == "synthetic" else clean_split(name)
    columns = list(train.columns[2:])
    validation = train.index % 5 == 0
    rows, test_rows, rest, held = (
        spark.createDataFrame(part).repartition(2).cache()
        for part in (train, test, train[~validation], train[validation])
    )
    rows.count()
    penalty = min(PENALTIES, key=lambda one: als_error(fit_als(rest, "overall", one), held, "overall", train))
    for _ in range(2):
        multicrit.spark.fit(rest, "factors+regression")
    als_seconds, als_models = timed(lambda: [fit_als(rows, column, penalty) for column in columns])
    seconds, model = timed(lambda: multicrit.spark.fit(rows, "factors+regression"))
    local = mc.make_model("factors+regression").fit(train)
    ours, here = (one.predict(test[["user", "item"]]) for one in (model, local))
    print_table(
        [{"set": name, "ALS (s)": als_seconds, "multicrit (s)": seconds, "times faster": als_seconds / seconds}]
    )
    print_table(
        [
            {
                "RMSE": column,
                f"ALS, penalty {penalty}": als_error(als, test_rows, column, train),
                "multicrit on Spark": rmse(ours[column], test[column]),
                "on one machine": rmse(here[column], test[column]),
            }
            for column, als in zip(columns, als_models, strict=True)
        ]
    )


def auto_beside_local(spark, name):
    """On every fifth row, or for movies the latest tenth."""
    import polars as pl
    from catalogue import SETS, items_of

    import multicrit.spark
    from multicrit.evaluation.metrics import list_quality

    items = items_of(name) if name in SETS else None
    train, test = map(pl.DataFrame, clean_split(name, "catalogue" if name in SETS else "clean"))
    if name == "movies":
        rows = pl.concat([train, test]).sort("time")
        train, test = rows[: len(rows) * 9 // 10], rows[len(rows) * 9 // 10 :]
    rows = spark.createDataFrame(train.to_arrow()).repartition(2).cache()
    seconds, ours = timed(lambda: multicrit.spark.fit(rows, items=items))
    liked = test.filter(pl.col("overall") >= ours.fitted.method.ratings.like_)
    found = {"set": name, "seconds": seconds}
    for where, model in (("on Spark", ours), ("on one machine", mc.Auto().fit(train, items=items))):
        found[f"RMSE {where}"] = rmse(model.predict(test["user", "item"])["overall"], test["overall"])
        found[f"Recall@10 {where}"] = list_quality(model.recommend(liked["user"].unique()), liked).recall
    return found


if __name__ == "__main__":
    with start_spark() as session:
        if "auto" not in sys.argv:
            for data in ("beer", "synthetic"):
                compare(session, data)
        if "als" not in sys.argv:
            print_table([auto_beside_local(session, data) for data in ("beer", "ratebeer", "movies")])
