import datetime
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc

pytestmark = pytest.mark.system
PAIR = ["user", "item"]


@pytest.fixture(scope="module")
def on_spark():
    import multicrit.spark

    return multicrit.spark


def to_spark(spark, frame):
    return spark.createDataFrame(frame.to_arrow())


def same(result, expected, tolerance=1e-5):
    ours = pl.DataFrame(result.toArrow()) if hasattr(result, "toArrow") else result
    assert_frame_equal(ours.sort(PAIR), expected.sort(PAIR), rel_tol=tolerance, abs_tol=tolerance)


@pytest.mark.parametrize("name", ["auto", "rough", "hosvd-anfis"])
def test_scoring_equals_the_local_result(spark, on_spark, sample, name):
    model = mc.make_model(name).fit(sample[500:])
    rows = pl.concat([sample[:500], sample[:2].with_columns(user=pl.lit("nobody"))])
    same(on_spark.predict(model, to_spark(spark, rows.select(PAIR))), model.predict(rows))
    same(on_spark.complete(model, to_spark(spark, rows.drop("overall"))), model.complete(rows))
    wishes = {"weights": {"service": 3}, "minimum": {"value": 3}, "exclude": ["hotel-1"]}
    expected = model.recommend(rows["user"].unique(), 3, **wishes)
    same(on_spark.recommend(model, to_spark(spark, rows), 3, **wishes), expected)


def test_lists_for_everyone_keep_integer_ids_and_the_sources_names(spark, on_spark):
    frame = mc.synthetic_ratings(2000).to_polars().rename({"user": "by.whom"})
    model = mc.make_model("bias").fit(frame.to_pandas(), user="by.whom")
    same(on_spark.recommend(model, n=2), pl.DataFrame(model.recommend(n=2)))
    same(on_spark.predict(model, to_spark(spark, frame)), model.predict(frame))


def test_a_fit_takes_a_catalogue_and_each_user_has_their_own_where(spark, on_spark, sample):
    hotels = pl.concat([mc.sample_items().frame, pl.DataFrame({"item": ["new"], "city": ["Bern"]})], how="diagonal")
    model = on_spark.fit(to_spark(spark, sample), quick_model(), items=to_spark(spark, hotels))
    users = pl.DataFrame({"user": ["ann", "bo", "cy"], "city": ["Paris", None, "Bern"], "price_max": [200, 150, None]})
    options = {"cap": {"chain": 1}, "include_seen": True}
    expected = model.recommend(users, 4, **options)
    assert expected.filter(user="cy")["item"].to_list() == ["new"]
    same(on_spark.recommend(model, to_spark(spark, users), 4, **options), expected)
    with pytest.raises(mc.MulticritError, match="Did you mean 'city'"):
        on_spark.recommend(model, to_spark(spark, users.rename({"city": "citty"})))


def test_the_fit_is_as_accurate_as_the_local_one(spark, on_spark, clean_split):
    (train, test), name = clean_split("tripadvisor"), "factors+regression"
    local, distributed = (
        ((model.predict(test.select(PAIR))["overall"] - test["overall"]) ** 2).mean() ** 0.5
        for model in (mc.make_model(name).fit(train), on_spark.fit(to_spark(spark, train), name))
    )
    assert distributed == pytest.approx(local, rel=0.005)


def test_auto_is_fitted_with_times_and_attributes_and_serves_like_any_other(spark, on_spark, tmp_path, monkeypatch):
    from multicrit.spark.dataset import ClusterDataset

    ratings = mc.synthetic_ratings(40_000, 2000, 300, attributes=True, times=True, seed=2)
    frame, items = ratings.to_polars().sort("time"), ratings.catalogue.frame
    train, test, collected = frame[:36_000], frame[36_000:], set()

    def held_out(data, holdout, collect=ClusterDataset.held_out):
        held = collect(data, holdout)
        collected.update(zip(held.user, held.item, strict=True))
        return held

    monkeypatch.setattr(ClusterDataset, "held_out", held_out)
    means = train.group_by("item").agg(x=pl.mean("overall"))
    on_spark.fit(to_spark(spark, train), items=items.join(means, on="item", how="left")).save(tmp_path / "model.mcr")
    assert len(collected) < 0.6 * len(train)
    model, local = mc.load(tmp_path / "model.mcr"), mc.Auto().fit(train, items=items)
    assert [one.name for one in model.fitted.catalogue.attributes if not one.learnt] == ["x"]

    ours, theirs = (one.predict(test.select(PAIR)) for one in (model, local))
    errors = [((one["overall"] - test["overall"]) ** 2).mean() ** 0.5 for one in (ours, theirs)]
    assert errors[0] < 1.01 * errors[1]
    assert test["overall"].is_between(ours["low"], ours["high"]).mean() > 0.78
    lists = [one.recommend(test["user"].unique().sort()) for one in (model, local)]
    found = [len(one.join(test.filter(pl.col("overall") >= 4), on=PAIR)) for one in lists]
    assert found[0] > 0.9 * found[1]
    assert lists[0].join(train, on=PAIR).is_empty()

    user, item = lists[0].select(PAIR).row(0)
    assert model.explain(user, item).average == pytest.approx(train["overall"].mean())
    assert set(model.similar_items(item)["item"]) & set(local.similar_items(item)["item"])
    tastes, code = model.fitted.method.ratings.extractor_.tastes_, model.fitted.users.codes([user])
    assert tastes.of(code)[0].any()
    model.update(items=[{"item": 999, "city": "Paris"}]).forget(user)
    assert not any(map(np.any, tastes.of(code)))
    assert model.recommend(user, only=[999], history=[{"item": item, "overall": 5}])["item"].to_list() == [999]


def test_an_array_is_broadcast_once_unless_it_changes(spark):
    from multicrit.spark.broadcasts import Broadcasts, received

    def total(sent):
        return spark.sparkContext.parallelize([0], 1).map(lambda _: received(sent).sum()).first()

    with ExitStack() as cleanup:
        broadcasts, array = Broadcasts(spark.sparkContext, cleanup), np.ones(100_000)
        first = broadcasts.of(array)
        assert broadcasts.of(array) is first
        array[0] = 2
        assert total(broadcasts.of(array)) == 100_001
        assert total(broadcasts.of(array[:3])) == 4
        del array
        last = broadcasts.of(np.zeros(100_000))
        assert (first._jbroadcast.isValid(), last._jbroadcast.isValid()) == (False, True)
    assert not last._jbroadcast.isValid()


def quick_model():
    return mc.make_model("factors+rough", relative=True, sweeps=3)


@pytest.fixture(scope="module")
def export(sample):
    """An export with its own column names, a text column, older repeats after the newer reviews, and unrated rows."""
    day = datetime.datetime(2024, 1, 1)
    older = sample[:300].with_columns(pl.exclude(PAIR).reverse(), date=day - datetime.timedelta(1))
    unrated = sample[:5].select(PAIR).with_columns(date=day + datetime.timedelta(1))
    frame = pl.concat([sample.with_columns(date=day), older, unrated], how="diagonal")
    return frame.with_columns(text=pl.lit("fine")).rename({"user": "reviewer", "overall": "stars"})


@pytest.fixture(scope="module")
def fitted(spark, on_spark, export):
    return on_spark.fit(to_spark(spark, export).repartition(3, "item"), quick_model())


def test_the_fit_reads_as_one_machine_does_and_saves_an_ordinary_file(fitted, export, sample, tmp_path, cli):
    local, path = quick_model().fit(export), tmp_path / "model.mcr"
    fitted.save(path)
    loaded = mc.load(path)
    assert loaded.fitted.schema == local.fitted.schema
    same(loaded.predict(sample), local.predict(sample), 1e-3)
    same(loaded.complete(sample), local.complete(sample))
    same(loaded.recommend("ann", n=200).drop("rank"), local.recommend("ann", n=200).drop("rank"), 1e-3)
    assert loaded.importance(item="hotel-7")["weight"].to_list() == pytest.approx(
        local.importance(item="hotel-7", source="model")["weight"]
    )
    assert loaded.similar_items("hotel-7", 3)["similarity"].min() > 0
    assert cli("explain", path, "--user", "ann", "--item", "hotel-7").status == 0
    with pytest.raises(mc.MulticritError, match="fitted on a cluster"):
        loaded.update(sample[:1])
    loaded.forget("ann").save(path)
    assert b'"ann"' not in path.read_bytes()
    assert len(mc.load(path).recommend("ann", n=200)) == 120


def test_a_task_that_fails_once_changes_nothing(spark, on_spark, fitted, export, sample, tmp_path, monkeypatch):
    from pyspark import TaskContext

    from multicrit.spark.blocks import Blocks

    def fail_once(mark):
        if TaskContext.get().partitionId() % 2 and not (tmp_path / mark).exists():
            (tmp_path / mark).touch()
            raise OSError("a lost disk")

    def flaky_source(batches):
        yield from batches
        fail_once(f"stage-{TaskContext.get().stageId()}")

    def flaky_run(blocks, side, step, own, other, run=Blocks.run):
        def flaky_step(*arguments):
            result = step(*arguments)
            fail_once(f"pass-{side}-{len(own)}")
            return result

        return run(blocks, side, flaky_step, own, other)

    monkeypatch.setattr(Blocks, "run", flaky_run)
    source = to_spark(spark, export).repartition(3, "item")
    again = on_spark.fit(source.mapInArrow(flaky_source, source.schema), quick_model())
    assert len(list(tmp_path.glob("pass-*"))) >= 2
    assert list(tmp_path.glob("stage-*"))
    assert_frame_equal(again.predict(sample), fitted.predict(sample), check_exact=True)


def test_a_rating_that_only_the_last_row_has_is_on_the_scale(spark, on_spark):
    frame = mc.synthetic_ratings(60_000, levels=9).to_polars().with_columns(pl.col("c1").clip(1, 8))
    frame[-1, "c1"] = 9
    model = on_spark.fit(to_spark(spark, frame), mc.make_model("factors+regression", sweeps=1), seen=False)
    assert model.fitted.schema.scales[1].high == 9
    np.testing.assert_array_equal(model.fitted.table.user_count.sum(), 60_000)


def test_mistakes_are_plain_errors(spark, on_spark, sample):
    rows = to_spark(spark, sample)
    with pytest.raises(mc.MulticritError, match="rough cannot be fitted on a cluster"):
        on_spark.fit(rows, "rough")
    with pytest.raises(mc.MulticritError, match="takes a Spark DataFrame"):
        on_spark.fit(sample)
    with pytest.raises(mc.MulticritError, match="no ratings"):
        on_spark.fit(rows.limit(0))
    with pytest.raises(mc.MulticritError, match="'rooms' is '55', off the scale"):
        on_spark.fit(to_spark(spark, pl.concat([sample, sample[:1].with_columns(rooms=pl.lit(55, pl.Float32))])))
    with pytest.raises(mc.MulticritError, match="no clear item column"):
        on_spark.predict(mc.make_model("bias").fit(sample), rows.drop("item"))


def test_the_example_in_the_docs_runs(spark, sample, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "spark.md").read_text()
    (example,) = re.findall(r"^```python spark\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    sample.write_parquet(tmp_path / "reviews.parquet")
    mc.sample_items().frame.write_parquet(tmp_path / "hotels.parquet")
    monkeypatch.chdir(tmp_path)
    exec(example.replace("/data/", f"{tmp_path}/"), {})
    assert len(pl.read_parquet(tmp_path / "lists" / "*.parquet")) == 10 * sample["user"].n_unique()
