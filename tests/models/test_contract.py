"""What every model must do. `pytest tests/models/test_contract.py -k NAME` runs it for one."""

import copy
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit import compute
from multicrit.data import table
from multicrit.models.registry import MODELS

CRITERIA = ["service", "rooms", "value"]
RATINGS = ["overall", *CRITERIA]
VARIANTS = {
    "rough-relative-both": ("rough", {"relative": True, "per": "both", "z_score": True, "shrinkage": 5}),
    "rough-per-user": ("rough", {"per": "user", "blanks": "drop"}),
}
NAMES = [*MODELS, *VARIANTS, "neighbours+anfis", "hosvd+rough", "factors+rough", "factors+anfis"]


def build(name):
    model, settings = VARIANTS.get(name, (name, {}))
    return mc.make_model(model, **settings)


def known_basis(model):
    """The basis of a user and an item that both have reviews."""
    return "non-personal" if model.name in ("popular", "trending") else "personal"


def same(left, right):
    assert_frame_equal(left, right, rel_tol=1e-5, abs_tol=1e-5)


def pairs(*rows):
    return pl.DataFrame(rows, schema={"user": pl.String, "item": pl.String}, orient="row")


def reviews(*rows):
    schema = {"user": pl.String, "item": pl.String} | dict.fromkeys(RATINGS, pl.Float32)
    return pl.DataFrame(rows, schema=schema, orient="row")


@pytest.fixture(scope="module")
def data():
    """Synthetic reviews with blanks, a user who has seen everything, and one who always gives 3."""
    frame = mc.synthetic_ratings(1500, 100, 50, CRITERIA, blanks=0.05, seed=1).to_polars()
    frame = frame.with_columns(user="u" + pl.col("user").cast(pl.String), item="i" + pl.col("item").cast(pl.String))
    items = frame["item"].unique().sort()
    everything = [("seen-all", item, 1 + at % 5, 1 + at % 4, 2 + at % 3, 1 + at % 5) for at, item in enumerate(items)]
    flat = [("flat", item, 3, 3, 3, 3) for item in items[:8]]
    return pl.concat([frame, reviews(*everything, *flat, ("u1", "no-overall", None, 4, 4, 5))])


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, data):
    return build(name).fit(data)


@pytest.fixture(scope="module")
def grid(data):
    return pl.DataFrame({"user": ["u3", "u40", "flat", "nobody", "u7"]}).join(
        pl.DataFrame({"item": ["i9", "i0", "nothing", "i33", "i21"]}), how="cross"
    )[np.random.default_rng(0).permutation(25)]


def assert_sound(frame, low=1, high=5):
    numbers = frame.select(pl.selectors.float()).to_numpy()
    assert np.isfinite(numbers).all()
    ratings = frame.select(name for name in frame.columns if name in RATINGS).to_numpy()
    assert ((ratings >= low) & (ratings <= high)).all()


def test_predicts_every_column_in_order(model, grid):
    predicted = model.predict(grid)
    assert predicted.columns[:7] == ["user", "item", *RATINGS, "basis"]
    assert_frame_equal(predicted.select("user", "item"), grid)
    assert_sound(predicted)


def test_basis_of_unknown_ids(model):
    predicted = model.predict(pairs(("u3", "i0"), ("nobody", "i0"), ("u3", "nothing"), ("nobody", "nothing")))
    assert predicted["basis"].to_list() == [known_basis(model), "new-user", "new-item", "new-both"]


def test_empty_queries(model, grid, data):
    assert model.predict(grid.clear()).schema == model.predict(grid).schema
    assert model.complete(data.clear()).shape == (0, 3)
    for empty in (model.recommend([]), model.recommend("u3", n=0), model.recommend("u3", only=[])):
        assert empty.is_empty()
        assert empty.schema == model.recommend("u3").schema


def test_lists_are_ranked_unseen_and_agree_with_predict(model, data):
    lists = model.recommend(["u40", "u3"], n=5)
    assert lists.columns[:4] == ["user", "rank", "item", "score"]
    assert lists["user"].to_list() == ["u40"] * 5 + ["u3"] * 5
    assert lists["rank"].to_list() == [1, 2, 3, 4, 5] * 2
    assert lists.select(pl.col("score").diff().over("user").max()).item() <= 1e-6
    assert lists.join(data, on=["user", "item"]).is_empty()
    same(lists.drop("rank", "score"), model.predict(lists.select("user", "item")))


def test_a_user_who_has_seen_everything(model):
    assert model.recommend("seen-all")["item"].to_list() == ["no-overall"]
    assert model.recommend("seen-all", exclude=["no-overall"]).is_empty()


def test_n_beyond_the_catalogue(model, data):
    unseen = set(data["item"]) - set(data.filter(user="u40")["item"])
    assert sorted(model.recommend("u40", n=10**12)["item"]) == sorted(unseen)


def test_a_newcomer_gets_a_list(model):
    listed = model.recommend("nobody", n=4)
    assert listed["basis"].to_list() == ["new-user"] * 4
    assert_sound(listed)


def test_a_user_who_gives_one_value(model):
    assert_sound(listed := model.recommend("flat"))
    assert len(listed) == 10


def test_batch_equals_single(model, grid, data):
    same(model.predict(grid), pl.concat(model.predict(row) for row in grid.iter_slices(1)))
    same(model.complete(data[:12]), pl.concat(model.complete(row) for row in data[:12].iter_slices(1)))
    users = ["u7", "nobody", "u3", "u7"]
    same(model.recommend(users, n=3), pl.concat(model.recommend(user, n=3) for user in users))
    same(model.recommend(n=3).filter(user="u3"), model.recommend("u3", n=3))


def test_row_order_and_thread_count_change_nothing(name, model, data, grid, monkeypatch):
    other_count = 1 if compute.thread_count() > 1 else 3
    monkeypatch.setattr(compute, "thread_count", lambda: other_count)
    again = build(name).fit(data.sample(fraction=1, shuffle=True, seed=3))
    assert_frame_equal(again.predict(grid), model.predict(grid), check_exact=True)
    assert_frame_equal(again.recommend(n=3), model.recommend(n=3), check_exact=True)


def test_filters_work_together(model):
    only = [f"i{number}" for number in range(5, 45)]
    candidates = model.recommend("u40", n=100, only=only, exclude=["i7"], weights={"rooms": 3})
    assert set(candidates["item"]) <= set(only) - {"i7"}
    floor = candidates["value"].median() - 1e-4
    listed = model.recommend("u40", n=4, only=only, exclude=["i7"], weights={"rooms": 3}, minimum={"value": floor})
    same(listed.drop("rank"), candidates.filter(pl.col("value") >= floor).head(4).drop("rank"))


def test_weights_steer_toward_the_criterion(model):
    plain, steered = (model.recommend(n=5, by="rating", weights=weights) for weights in (None, {"value": 20}))
    assert steered["value"].mean() > plain["value"].mean()


def test_by_rating_follows_the_expected_rating(model):
    ranked = model.recommend("u40", n=100, by="rating")
    assert ranked.select(pl.corr("rank", "overall", method="spearman")).item() < -0.9


def test_pareto_keeps_exactly_the_unbeaten(model):
    candidates = model.recommend("u40", n=100)
    values = candidates.select(CRITERIA).to_numpy()
    beaten = [((values >= row).all(axis=1) & (values > row).any(axis=1)).any() for row in values]
    assert model.recommend("u40", n=100, pareto=True)["item"].equals(candidates.filter(~np.array(beaten))["item"])


def test_history_counts_and_is_not_kept(model, data):
    before = model.recommend(["visitor", "u40"])
    history = data.filter(user="u3").drop("user")
    listed = model.recommend("visitor", history=history)
    assert known_basis(model) in listed["basis"]
    assert not set(listed["item"]) & set(history["item"])
    assert_sound(listed)
    assert not set(model.recommend("u40", history=history)["item"]) & set(data.filter(user="u40")["item"])
    assert_frame_equal(model.recommend(["visitor", "u40"]), before, check_exact=True)


def test_complete(model, data):
    rows = pl.concat([data[:30], reviews(("nobody", "nothing", 1, 5, None, 5), ("u3", "i0", 1, None, None, None))])
    completed = model.complete(rows)
    assert completed.columns == ["user", "item", "overall"]
    assert_sound(completed)
    same(completed, model.complete(rows.drop("overall")))
    assert completed["overall"][-1] == pytest.approx(model.predict(rows[-1])["overall"][0])
    assert model.complete().select("user", "item").rows() == [("u1", "no-overall")]


@pytest.mark.parametrize(("user", "item"), [("u3", "i9"), ("nobody", "i9"), ("u3", "nothing"), ("nobody", "nothing")])
def test_explanation_adds_up_to_the_prediction(model, user, item):
    predicted = model.predict(pairs((user, item))).row(0, named=True)
    explanation = model.explain(user, item)
    assert (explanation.overall, explanation.basis) == (pytest.approx(predicted["overall"]), predicted["basis"])
    assert explanation.criteria["value"].to_list() == pytest.approx([predicted[name] for name in CRITERIA])
    visitor = model.predict(pairs(("nobody", item)))["overall"].item()
    amounts, visitors = (
        {term["term"]: term["amount"] for term in one.breakdown} for one in (explanation, model.explain("nobody", item))
    )
    assert explanation.average + amounts["item"] + amounts["item_context"] + visitors["newcomer"] == pytest.approx(
        visitor
    )
    assert explanation.average + sum(amounts.values()) == pytest.approx(predicted["overall"])
    assert item in str(explanation)


@pytest.mark.parametrize("of", [{}, {"user": "u3"}, {"item": "i0"}, {"user": "flat"}])
def test_importance_is_shares(model, of):
    importance = model.importance(**of)
    assert importance["criterion"].to_list() == CRITERIA
    assert importance["weight"].sum() == pytest.approx(1)
    assert importance["weight"].min() >= 0


def test_similar_items(model):
    similar = model.similar_items("i0", n=3)
    assert len(similar) == 3
    assert "i0" not in similar["item"]
    assert similar["similarity"].is_sorted(descending=True)


@pytest.fixture(scope="module")
def with_items(name, data):
    """A model with a catalogue: five cities, a price, tags, a hidden item, and one that nobody has reviewed."""
    ids = [*data["item"].unique().sort(), "opened"]
    rows = [
        {"item": item, "title": item.upper(), "city": f"c{at % 5}", "price": 10 * at, "tags": "a|b" if at % 3 else "a"}
        | {"hidden": item == "i21"}
        for at, item in enumerate(ids)
    ]
    return build(name).fit(data, items=rows)


def test_lists_by_attributes(with_items, data):
    model, items = with_items, with_items.items().filter(~pl.col("hidden"))
    everything = model.recommend("u3", n=100, include_seen=True)
    assert everything.columns[:5] == ["user", "rank", "item", "title", "score"]
    assert sorted(everything["item"]) == items["item"].to_list()
    assert everything.filter(item="opened")["basis"].item() == "new-item"
    assert_sound(everything)
    passing = items.filter(pl.col("city").is_in(["c1", "c2"]), pl.col("price") <= 400)["item"]
    where = {"city": ["c1", "c2"], "price": {"max": 400}}
    listed = model.recommend("u3", n=100, where=where)
    assert set(listed["item"]) == set(passing) - set(data.filter(user="u3")["item"])
    same(model.recommend([{"user": "u3", **where}, {"user": "u7"}], n=100).filter(user="u3"), listed)
    capped = model.recommend("u40", cap={"city": 1}).join(items, on="item")
    assert sorted(capped["city"]) == ["c0", "c1", "c2", "c3", "c4"]
    assert len(model.recommend("seen-all", n=3, include_seen=True)) == 3


def test_an_item_with_no_review_has_similar_items(with_items):
    cities = dict(with_items.items().select("item", "city").rows())
    similar = with_items.similar_items("opened", n=3)
    assert [cities[item] for item in similar["item"]] == [cities["opened"]] * 3
    assert similar["similarity"].min() > 0
    assert "i21" not in with_items.similar_items("i0", n=100)["item"]
    assert {cities[item] for item in with_items.similar_items("i0", where={"city": "c3"})["item"]} == {"c3"}
    assert with_items.explain("u3", "opened").basis == "new-item"


def test_items_change_at_once_and_are_saved(with_items, tmp_path):
    model = copy.deepcopy(with_items)
    first = model.recommend("u40", n=1)["item"][0]
    model.update(items=[{"item": "built", "city": "Oslo"}, {"item": first, "hidden": True}])
    model.update(reviews(("u3", "unlisted", 5, 5, 5, 5)), items=[{"item": "i21", "city": "Oslo", "hidden": False}])
    model.update(items=[{"item": "i0", "city": "c4", "price": 1}], delete_items="opened")
    assert set(model.recommend("nobody", where={"city": "Oslo"})["item"]) == {"built", "i21"}
    listed = model.recommend("u40", n=100)
    assert {first, "opened", "unlisted"} & set(listed["item"]) == {"unlisted"}
    assert_sound(listed)
    model.save(tmp_path / "model.mcr")
    loaded = mc.load(tmp_path / "model.mcr")
    assert_frame_equal(loaded.items(), model.items())
    assert_frame_equal(loaded.recommend("u40", n=100), listed, check_exact=True)
    assert_frame_equal(loaded.similar_items("i0"), model.similar_items("i0"), check_exact=True)


def test_a_failed_update_of_items_changes_nothing(with_items, tmp_path, monkeypatch):
    model = copy.deepcopy(with_items)
    model.save(tmp_path / "before.mcr")
    method, before = type(model.fitted.method), model.similar_items("i0")
    update = method.update

    def update_then_fail(*arguments):
        update(*arguments)
        raise MemoryError

    monkeypatch.setattr(method, "update", update_then_fail)
    with pytest.raises(MemoryError):
        model.update(
            reviews(("u40", "unlisted", 1, 1, 1, 1)),
            items=[{"item": "i0", "city": "c4", "stars": 3}, {"item": "built", "price": 5}],
            delete_items="i9",
        )
    model.save(tmp_path / "after.mcr")
    assert (tmp_path / "after.mcr").read_bytes() == (tmp_path / "before.mcr").read_bytes()
    assert_frame_equal(model.similar_items("i0"), before, check_exact=True)


def test_update_and_forget(model, grid, tmp_path):
    model = copy.deepcopy(model)
    first = model.recommend("u40", n=1)["item"][0]
    newcomer = [("newcomer-x", f"i{at}", 5 - at, 5 - at, 5 - at // 2, 5 - at) for at in range(5)]
    model.update(reviews(("u40", first, 1, 1, 1, 1), ("u3", "new-item", 5, 5, None, 5), *newcomer))
    assert first not in model.recommend("u40", n=100)["item"]
    assert "new-item" in model.recommend("u40", n=100)["item"]
    assert model.predict(pairs(("newcomer-x", "i9")))["basis"][0] == known_basis(model)
    model.update(delete=pairs(("u40", first), ("u3", "new-item"), ("nobody", "i0")))
    assert first in model.recommend("u40", n=100)["item"]
    assert "new-item" not in model.recommend("u40", n=100)["item"]
    model.forget("newcomer-x").save(tmp_path / "model.mcr")
    assert b"newcomer-x" not in (tmp_path / "model.mcr").read_bytes()
    assert model.predict(pairs(("newcomer-x", "i9")))["basis"][0] == "new-user"
    assert_sound(model.recommend(n=2))
    assert_frame_equal(mc.load(tmp_path / "model.mcr").predict(grid), model.predict(grid), check_exact=True)


def test_repeating_an_update_changes_nothing(model, data, grid):
    rows = reviews(("u40", "i9", 1, 2, None, 1), ("newcomer", "i9", 5, 4, 3, 2))
    model = copy.deepcopy(model).update(rows)
    before = model.predict(grid)
    model.update(pl.concat([rows, data.filter(user="u3")]), delete=pairs(("newcomer", "i0")))
    assert_frame_equal(model.predict(grid), before, check_exact=True)


def test_rating_and_unrating_many_times_causes_no_drift(model, data):
    model, rare = copy.deepcopy(model), data["item"].value_counts().sort("count", "item")["item"][1]
    asked = pairs(("u3", rare), ("u40", "i0"))
    predicted = []
    for rounds in (1, 60):  # the first solves the item afresh
        for _ in range(rounds):
            model.update([{"user": "fickle", "item": rare, **dict.fromkeys(RATINGS, 5)}])
            model.update(delete=[{"user": "fickle", "item": rare}])
        predicted.append(model.predict(asked)["overall"].to_list())
    assert predicted[1] == pytest.approx(predicted[0], abs=1e-4)


def test_a_forgotten_users_ratings_leave_the_file(name, data, tmp_path):
    marks = [3.1415927, 2.7182817, 1.4142135, 1.7320508]
    model = build(name).fit(pl.concat([data, reviews(*(("leaver", item, *marks) for item in ("i0", "i9", "theirs")))]))
    traces = [b"leaver", *(np.float32(mark).tobytes() for mark in marks)]
    for is_kept in (True, False):
        model.save(tmp_path / "model.mcr")
        assert [trace in (tmp_path / "model.mcr").read_bytes() for trace in traces] == [is_kept] * 5
        model.forget("leaver")


def test_another_users_history_is_refused(model, data):
    with pytest.raises(mc.MulticritError, match="its first is by 'u3'"):
        model.recommend("u40", history=data.filter(user="u3"))
    assert known_basis(model) in model.recommend("visitor", history=data.filter(user="u3"))["basis"]


@pytest.mark.parametrize("side", [0, 1])
def test_an_update_that_is_interrupted_while_writing_changes_nothing(model, side, tmp_path, monkeypatch):
    model, put, calls = copy.deepcopy(model), table._put, []
    model.save(tmp_path / "before.mcr")

    def interrupted(*arguments):
        calls.append(finished := put(*arguments))
        if finished and sum(calls) == side + 1:
            raise KeyboardInterrupt
        return finished

    monkeypatch.setattr(table, "_put", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.update(reviews(("u40", "i0", 1, 1, 1, 1), ("newcomer", "new-item", 5, 5, 5, 5)))
    model.save(tmp_path / "after.mcr")
    assert (tmp_path / "after.mcr").read_bytes() == (tmp_path / "before.mcr").read_bytes()


def test_a_failed_update_changes_nothing(model, tmp_path, monkeypatch):
    model = copy.deepcopy(model)
    model.save(tmp_path / "before.mcr")
    method = type(model.fitted.method)
    update = method.update

    def update_then_fail(*arguments):
        update(*arguments)
        raise MemoryError

    monkeypatch.setattr(method, "update", update_then_fail)
    with pytest.raises(MemoryError):
        model.update(
            reviews(("u40", "i0", 1, 1, 1, 1), ("newcomer", "new-item", 5, 5, 5, 5)), delete=pairs(("u3", "i0"))
        )
    model.save(tmp_path / "after.mcr")
    assert (tmp_path / "after.mcr").read_bytes() == (tmp_path / "before.mcr").read_bytes()


def test_save_and_load_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model.mcr")
    script = "import multicrit as mc; mc.load('model.mcr').recommend(['u3', 'nobody']).write_parquet('out.parquet')"
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, check=True, env=os.environ | {"NUMBA_NUM_THREADS": "1"}
    )
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), model.recommend(["u3", "nobody"]), check_exact=True)


def exercise(model, frame, low, high):
    user, item = frame.row(0)[:2]
    for result in (model.predict(frame), model.complete(frame), model.recommend([user, "nobody"]), model.importance()):
        assert_sound(result, low, high)
    assert np.isfinite(model.explain(user, item).base)
    assert item not in model.similar_items(item)["item"]


def test_all_ratings_zero_and_ties_are_stable(name):
    frame = reviews(*((user, item, 0, 0, 0, 0) for user in "xyz" for item in "dbca"))
    model = build(name).fit(frame)
    exercise(model, frame, 0, 0)
    assert model.recommend("nobody", n=3)["item"].to_list() == ["a", "b", "c"]


@pytest.mark.parametrize("count", [1, 4])
def test_one_rater(name, count):
    frame = reviews(*(("solo", f"i{at}", 1 + at, 2 + at, 5 - at, 3) for at in range(count)))
    exercise(build(name).fit(frame), frame, 1, 5)


def test_no_criteria(name, data):
    frame = data.select("user", "item", "overall").drop_nulls()
    exercise(build(name).fit(frame), frame[:20], 1, 5)


def test_no_overall(name, data):
    frame = data.drop("overall").filter(pl.any_horizontal(pl.col(CRITERIA).is_not_null()))
    exercise(build(name).fit(frame, overall="none"), frame[:20], 1, 5)


def test_continuous_and_mixed_scales(name, data):
    jitter = np.random.default_rng(0).uniform(0, 0.9, len(data))
    frame = data.with_columns(
        overall=pl.col("overall") * 4 - jitter, rooms=pl.col("rooms") * 2, value=pl.col("value") - 3
    )
    model = build(name).fit(frame)
    predicted = model.predict(frame)
    for column, scale in zip(RATINGS, model.fitted.schema.scales, strict=True):
        assert scale.low <= predicted[column].min() <= predicted[column].max() <= scale.high <= frame[column].max() + 1
        assert predicted[column].mean() == pytest.approx(frame[column].mean(), abs=0.35 * frame[column].std())
