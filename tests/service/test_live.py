"""Writes, restarts, refits and outages, with the service in this process."""

import asyncio
import logging
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import polars as pl
import pytest
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_info

import multicrit as mc
from multicrit.service.batching import Batcher
from multicrit.service.database import StoreError

MODELS = ["auto", "rough", "hosvd-anfis"]


def put(client, user, item, overall=5, **more):
    review = {"user": user, "item": item, "overall": overall, **more}
    return client.put("/ratings", json={"ratings": [review]}).raise_for_status().json()


def rated(client, user):
    rows = client.get("/ratings", params={"user": user, "n": 1000}).raise_for_status().json()["ratings"]
    return {row["item"]: row["overall"] for row in rows}


def listed(client, user="ann"):
    rows = client.get("/recommend", params={"user": user}).raise_for_status().json()["items"]
    return {row["item"]: row["overall"] for row in rows}


@pytest.fixture
def refit(wait_until):
    def finish(client):
        client.post("/refit").raise_for_status()
        wait_until(lambda: not client.get("/model").json()["refitting"])

    return finish


@pytest.mark.parametrize("name", MODELS)
def test_the_next_request_reflects_a_write_and_a_retry_changes_nothing(start, name):
    client = start(name)
    best = next(iter(listed(client)))
    assert put(client, "ann", best, 1, criteria={"service": 1}) == {"applied": 1, "superseded": 0}
    after = listed(client)
    assert best not in after
    put(client, "ann", best, 1, criteria={"service": 1})
    assert listed(client) == after
    for _ in range(2):
        client.delete("/ratings", params={"user": "ann", "item": best}).raise_for_status()
        assert best not in rated(client, "ann")


def test_a_late_retry_gives_way(client):
    put(client, "zoe", "hotel-7", 2, time="2024-05-01T12:00:00+02:00")
    client.delete("/ratings", params={"user": "zoe", "item": "hotel-7", "time": "2024-05-01T10:00:01Z"})
    assert put(client, "zoe", "hotel-7", 2, time="2024-05-01T12:00:00+02:00") == {"applied": 0, "superseded": 1}
    assert rated(client, "zoe") == {}


def test_another_server_and_a_restart_see_every_change(start, location):
    first, second = start(location=location), start(location=location)
    before = rated(first, "ann")
    deleted, changed, *_ = before
    first.delete("/ratings", params={"user": "ann", "item": deleted})
    put(second, "ann", changed, 1.5)
    put(first, "ann", "a new hotel")
    del before[deleted]
    for client in (second, first, start(location=location), start("bias", location)):
        assert rated(client, "ann") == before | {changed: 1.5, "a new hotel": 5}


def test_a_source_that_already_holds_the_changes_answers_as_it_was_fitted(start, sample):
    put(start(), "zoe", "hotel-7")
    model = mc.HosvdAnfis().fit(
        pl.concat([sample, pl.DataFrame([{"user": "zoe", "item": "hotel-7", "overall": 5}])], how="diagonal_relaxed")
    )
    wanted = dict(model.recommend("zoe").select("item", "overall").iter_rows())
    assert listed(start(model), "zoe") == wanted


@pytest.mark.parametrize("name", ["auto", "rough"])
def test_a_deleted_user_stays_erased(start, refit, sample, name, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "multicrit")
    user = "ann@private.example"
    model = mc.make_model(name).fit(sample.with_columns(pl.col("user").replace("ann", user)))
    model.save(tmp_path / "source.mcr")
    client = start(model)
    put(client, user, "hotel-7")
    client.delete("/users", params={"user": user}).raise_for_status()
    assert user.encode() not in pickle.dumps(model.fitted.users)
    assert not any(user.encode() in file.read_bytes() for file in tmp_path.glob("store.*"))

    restarted = start(mc.load(tmp_path / "source.mcr"))
    refit(client)
    for server in (client, restarted):
        assert rated(server, user) == {}
        assert server.get("/users", params={"prefix": user}).json()["users"] == []
        assert server.get("/model").json()["reviews"] == len(sample.filter(pl.col("user") != "ann"))
    put(client, user, "hotel-8")  # the user comes back
    assert rated(restarted, user) == rated(start(mc.load(tmp_path / "source.mcr")), user) == {"hotel-8": 5}
    assert user not in caplog.text


def test_a_refit_gives_the_model_of_all_reviews(start, refit, sample):
    client = start("hosvd-anfis")
    put(client, "aaron", "hotel-7")
    refit(client)
    added = pl.DataFrame([{"user": "aaron", "item": "hotel-7", "overall": 5}])
    fresh = mc.HosvdAnfis().fit(pl.concat([sample, added], how="diagonal_relaxed"))
    assert listed(client) == pytest.approx(dict(fresh.recommend("ann").select("item", "overall").iter_rows()))


def test_changes_made_during_a_refit_survive_it(client, monkeypatch, wait_until):
    fitting, may_finish, fit = threading.Event(), threading.Event(), mc.RoughMCCF.fit_method

    def held_fit(model, ratings):
        fitting.set()
        assert may_finish.wait(120)
        return fit(model, ratings)

    monkeypatch.setattr(mc.RoughMCCF, "fit_method", held_fit)
    old = client.live.replica.model
    put(client, "zoe", "hotel-1")
    assert client.post("/refit").status_code == 202
    assert fitting.wait(120)
    put(client, "zoe", "hotel-2")
    client.delete("/ratings?user=zoe&item=hotel-1")
    client.delete("/users?user=ann")
    assert listed(client, "zoe")
    may_finish.set()
    wait_until(lambda: client.get("/model").json()["refits"])
    assert client.live.replica.model is not old
    assert (rated(client, "zoe"), rated(client, "ann")) == ({"hotel-2": 5}, {})


def test_a_slow_question_holds_up_an_update_but_no_other_question(client, wait_until):
    asked, may_finish = threading.Event(), threading.Event()

    def slow(answers):
        asked.set()
        assert may_finish.wait(120)
        return len(answers.model.reviews().filter(user="zoe"))

    with ThreadPoolExecutor(2) as pool:
        question = pool.submit(client.portal.call, client.live.ask, slow)
        assert asked.wait(120)
        assert listed(client)
        write = pool.submit(put, client, "zoe", "hotel-7")
        wait_until(lambda: client.live.store.changes(0).entries)
        assert not wait([write], 0.2).done
        may_finish.set()
    assert (question.result(), write.result()["applied"]) == (0, 1)


def test_a_refit_holds_blas_to_one_thread_though_another_thread_has_fitted_before(client, refit, sample, monkeypatch):
    def blas_threads():
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    mc.make_model("bias").fit(sample)
    seen, before, method = [], blas_threads(), type(client.live.replica.model.method())
    fit = method.fit
    monkeypatch.setattr(method, "fit", lambda *given: (seen.append(blas_threads()), fit(*given)))
    refit(client)
    assert (seen, blas_threads()) == ([{1}], before)


def test_a_failed_refit_leaves_the_model(client, refit, monkeypatch):
    before = listed(client)
    monkeypatch.setattr(mc.RoughMCCF, "fit_method", lambda *_: 1 / 0)
    refit(client)
    assert listed(client) == before
    assert 'multicrit_refits_total{outcome="failed"} 1' in client.get("/metrics").text


def test_a_change_is_followed_by_a_refit(start, wait_until):
    client = start(refit_seconds=0.01)
    put(client, "zoe", "hotel-7")
    wait_until(lambda: client.live.replica.fitted_at == 1)
    assert client.get("/model").json()["refits"] == 1


def test_a_read_only_server_follows_the_store_and_takes_nothing(start):
    writer, reader, storeless = start(), start(read_only=True), start(location=None)
    writer.delete("/users?user=ann")
    assert rated(reader, "ann") == {}
    for client in (reader, storeless):
        assert client.delete("/users?user=ann").status_code == client.post("/refit").status_code == 409
        assert client.get("/model").json()["read_only"]


def test_an_older_server_survives_reviews_of_a_criterion_that_it_lacks(start, sample):
    older = start(mc.RoughMCCF().fit(sample.drop("location")))
    put(start(), "zoe", "hotel-7", None, criteria={"location": 3})
    assert (rated(older, "zoe"), older.get("/readyz").status_code) == ({}, 200)


def test_without_the_store_lists_go_on_and_writes_are_refused(client, monkeypatch, wait_until):
    def unreachable(*_):
        raise StoreError("The store is gone.")

    before = listed(client)
    with monkeypatch.context() as broken:
        for method in ("head", "commit"):
            broken.setattr(client.live.store, method, unreachable)
        assert listed(client) == before
        assert client.delete("/users?user=ann").status_code == client.get("/readyz").status_code == 503
        assert client.get("/healthz").status_code == 200
    wait_until(lambda: client.get("/readyz").is_success)
    assert rated(client, "ann")


def test_jobs_that_wait_form_one_batch_and_a_full_queue_refuses():
    batches = []

    async def work(jobs):
        batches.append(jobs)
        return [ValueError() if job == 2 else -job for job in jobs]

    async def run():
        batcher = Batcher(work, largest=3, longest_queue=4)
        futures = [batcher.submit(job) for job in (1, 2, 3, 4)]
        with pytest.raises(HTTPException, match="503"):
            batcher.submit(5)
        futures[0].cancel()
        return await asyncio.gather(*futures[1:], return_exceptions=True)

    failed, *results = asyncio.run(run())
    assert (type(failed), results, batches) == (ValueError, [-3, -4], [[1, 2, 3], [4]])
