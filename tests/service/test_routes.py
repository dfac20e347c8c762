import json
from dataclasses import replace

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

import multicrit as mc
from multicrit.service import messages
from multicrit.service.answers import Answers, ListQuestion

MODELS = ["auto", "rough", "bias"]
REVIEW = {"user": "ann", "item": "hotel-7", "overall": 4}


def assert_same(rows, frame):
    """The service's rows hold what the library's frame holds, and nothing else."""
    assert len(rows) == len(frame) > 0
    for row, wanted in zip(rows, frame.to_dicts(), strict=True):
        flat = {name: value for name, value in row.items() if name != "criteria"} | row.get("criteria", {})
        assert flat == pytest.approx(wanted, abs=1e-5)


def answer(response, shape):
    """The body, which must be as the OpenAPI document says."""
    assert response.status_code == 200, response.text
    shape.model_validate_json(response.text, strict=True, extra="forbid")
    return response.json()


@pytest.mark.parametrize("name", MODELS)
def test_answers_are_the_librarys(name, start, model_file):
    client, model = start(name), mc.load(model_file(name))
    listed = answer(client.get("/recommend?user=ann&n=5"), messages.Recommendations)
    assert_same(listed["items"], model.recommend("ann", 5).drop("user"))
    for wishes in (
        {"weights": {"service": 3}, "minimum": {"value": 3.5}, "exclude": [listed["items"][0]["item"]]},
        {"by": "rating", "only": [f"hotel-{at}" for at in range(40)], "pareto": True},
    ):
        found = answer(client.post("/recommend", json={"user": "ann", **wishes}), messages.Recommendations)
        assert_same(found["items"], model.recommend("ann", **wishes).drop("user"))

    pairs = [{"user": user, "item": item} for user in ("stranger", "ann", "NA") for item in ("hotel-7", "new")]
    predicted = answer(client.post("/predict", json={"pairs": pairs}), messages.Predictions)
    assert_same(predicted["predictions"], model.predict(pl.DataFrame(pairs)))
    why = answer(client.get("/explain?user=ann&item=hotel-7"), messages.Explanation)
    assert why == model.explain("ann", "hotel-7").to_dict()
    similar = answer(client.get("/similar?item=hotel-7"), messages.SimilarItems)
    assert_same(similar["items"], model.similar_items("hotel-7"))
    found, wanted = answer(client.get("/importance?user=ann"), messages.Importance), model.importance(user="ann")
    assert found == {"weights": dict(wanted["criterion", "weight"].iter_rows()), "criteria": wanted.to_dicts()}
    assert answer(client.get("/scorecard?item=hotel-7"), messages.Scorecard) == model.scorecard("hotel-7").to_dict()


def test_filters_caps_and_reasons_are_the_librarys_by_get_and_by_post(start):
    model = mc.make_model("bias").fit(mc.sample_ratings(), items=mc.sample_items())
    client, cities = start(model), ["Paris", model.items().filter(pl.col("city") != "Paris")["city"][0]]
    where, conditions = {"city": cities, "price": {"max": 200}}, [*(f"city={city}" for city in cities), "price<=200"]
    switches = {"include_seen": True, "reasons": True}
    wanted = model.recommend("ann", where=where, cap={"chain": 1}, **switches).drop("user")
    assert wanted["item"].to_list() != model.recommend("ann", where=where)["item"].to_list()
    for response in (
        client.get("/recommend", params={"user": "ann", "where": conditions, "cap": "chain=1", **switches}),
        client.post("/recommend", json={"user": "ann", "where": where, "cap": {"chain": 1}, **switches}),
    ):
        assert_same(answer(response, messages.Recommendations)["items"], wanted)
    described = client.get("/recommend?user=ann&where=city=Paris&attributes=1")
    for row in answer(described, messages.Recommendations)["items"]:
        assert row["attributes"] == model.items().filter(item=row["item"])["city", "price", "chain"].row(0, named=True)

    similar = answer(client.get("/similar", params={"item": "hotel-7", "where": conditions}), messages.SimilarItems)
    assert_same(similar["items"], model.similar_items("hotel-7", where=where))
    why = client.post("/explain", json={"user": "ann", "item": wanted["item"][0], "where": where})
    assert answer(why, messages.Explanation) == model.explain("ann", wanted["item"][0], where=where).to_dict()
    for rivals in ("city", ["hotel-1", "hotel-2"], where):
        card = answer(client.post("/scorecard", json={"item": "hotel-7", "rivals": rivals}), messages.Scorecard)
        assert card == model.scorecard("hotel-7", rivals).to_dict()
    for query, words in (("where=city=Pariss", "'Paris'"), ("where=city", "city=Paris"), ("cap=chain", "chain=2")):
        response = client.get(f"/recommend?user=ann&{query}")
        assert (response.status_code, words in response.json()["detail"]) == (422, True)


def test_each_user_of_many_may_have_a_where_of_their_own(start):
    client = start(mc.make_model("bias").fit(mc.sample_ratings(), items=mc.sample_items()))
    common = {"n": 4, "cap": {"chain": 1}, "reasons": True}
    paris, cheap = {"city": "Paris"}, {"price": {"max": 200}}
    users = [("ann", paris), ("guest-1", None), ("stranger", paris), ("ann", {"price": {"max": 0}}), ("ann", None)]
    body = {"users": [{"user": user, "where": where} for user, where in users], "where": cheap, **common}
    found = answer(client.post("/lists", json=body), messages.Lists)["lists"]
    assert [len(one["items"]) > 0 for one in found] == [True, True, True, False, True]
    for one, (user, where) in zip(found, users, strict=True):
        alone = client.post("/recommend", json={"user": user, "where": cheap | (where or {}), **common}).json()
        assert one == alone
    for wrong, words in (
        ({"users": [{"user": "ann", "where": {"city": "Pariss"}}]}, "'Paris'"),
        ({"users": [{"user": "ann"}] * 21, "n": 1000}, "20,000"),
    ):
        response = client.post("/lists", json=wrong)
        assert (response.status_code, words in response.json()["detail"]) == (422, True)


def test_the_chance_of_each_level(start, model_file):
    client, pairs = start("auto"), [{"user": user, "item": "hotel-7"} for user in ("stranger", "ann", "guest-1")]
    wanted = mc.load(model_file("auto")).predict(pl.DataFrame(pairs), chances=True).select(r"^p_\d$").to_dicts()
    found = answer(client.post("/predict", json={"pairs": pairs, "chances": True}), messages.Predictions)
    assert [row["chances"] for row in found["predictions"]] == [pytest.approx(row, abs=1e-6) for row in wanted]
    question = {"item": "hotel-7", "chances": True, "history": [{"item": "hotel-1", "overall": 1}]}
    why = answer(client.post("/explain", json=question), messages.Explanation)
    assert why["chances"]["p_4"] + why["chances"]["p_5"] == pytest.approx(why["details"]["p_like"], abs=1e-5)
    assert "no chances" in start("bias", None).post("/explain", json=question).json()["detail"]


def test_a_history_counts_and_is_not_kept(client, sample, model_file):
    rows, model = sample.filter(user="ann").drop("user"), mc.load(model_file())
    history = [{"item": row.pop("item"), "overall": row.pop("overall"), "criteria": row} for row in rows.to_dicts()]
    found = client.post("/recommend", json={"history": history}).json()
    assert_same(found["items"], model.recommend("visitor", history=rows).drop("user"))
    first = found["items"][0]
    why = client.post("/explain", json={"item": first["item"], "history": history}).json()
    assert (why["user"], why["overall"]) == (None, pytest.approx(first["overall"]))
    assert client.post("/recommend", json={}).json()["items"][0]["basis"] == "new-user"
    assert client.live.store.head() == 0


def test_questions_asked_together_get_their_own_answers(model_file, sample):
    answers = Answers(mc.load(model_file("auto")))
    users = [*sample["user"].unique().sort()[:3], "ann", "ann", "stranger", None]
    questions = [ListQuestion(user, wishes) for user in users for wishes in ({"n": 2}, {"n": 3}, {"only": []})]
    alone = [answers.to_all([question])[0] for question in questions]
    wrong, *together = answers.to_all([ListQuestion("ann", {"weights": {"wifi": 2}}), *questions])
    assert isinstance(wrong, mc.MulticritError)

    def items(lists):
        return [(one["user"], [row["item"] for row in one["items"]]) for one in lists]

    assert items(together) == items(alone)


@pytest.mark.parametrize("odd", ["a/b/../c", "..", "名前 🙂", "50%+&=?#", "<b>", "007", "null", "x" * 300])
def test_any_text_is_an_id(client, odd):
    client.put("/ratings", json={"ratings": [{"user": odd, "item": odd, "overall": 4}]}).raise_for_status()
    both = {"user": odd, "item": odd}
    assert client.get("/ratings", params={"user": odd}).json()["ratings"][0]["item"] == odd
    assert client.get("/users", params={"prefix": odd}).json()["users"] == [odd]
    for found in (
        client.get("/explain", params=both).json(),
        client.post("/predict", json={"pairs": [both]}).json()["predictions"][0],
    ):
        assert (found["user"], found["item"], found["basis"].startswith("new")) == (odd, odd, False)
    client.delete("/ratings", params=both).raise_for_status()
    assert client.get("/ratings", params={"user": odd}).json()["total"] == 0


def test_numeric_ids_are_their_text(start, sample):
    numbered = sample.with_columns(pl.col("user", "item").rank("dense").cast(pl.Int64))
    client = start(mc.RoughMCCF().fit(numbered, items=[{"item": 9, "title": "Nine"}]))
    (row,) = client.post("/predict", json={"pairs": [{"user": 1, "item": "9"}]}).json()["predictions"]
    assert (row["user"], row["item"], row["title"], row["basis"].startswith("new")) == ("1", "9", "Nine", False)
    (row,) = client.post("/predict", json={"pairs": [{"user": 1, "item": "unknown"}]}).json()["predictions"]
    assert (row["title"], row["basis"]) == (None, "new-item")
    assert answer(client.get("/similar?item=9"), messages.SimilarItems)["items"]


def test_a_column_where_lower_is_better_keeps_the_callers_numbers(start):
    ratings = mc.sample_ratings()
    scales = (*ratings.schema.scales[:-1], replace(ratings.schema.scales[-1], lower_is_better=True))
    client = start(mc.RoughMCCF().fit(replace(ratings, schema=replace(ratings.schema, scales=scales))))
    client.put("/ratings", json={"ratings": [{"user": "zoe", "item": "inn", "criteria": {"location": 1.1}}]})
    assert client.get("/ratings?user=zoe").json()["ratings"][0]["criteria"]["location"] == 1.1
    assert client.live.replica.model.fitted.table.reviews()[2][-1, -1] == pytest.approx(4.9)


def test_a_model_without_criteria(start, sample):
    client = start(mc.make_model().fit(sample.select("user", "item", "overall")))
    client.put("/ratings", json={"ratings": [REVIEW]}).raise_for_status()
    assert answer(client.get("/recommend?user=ann"), messages.Recommendations)["items"][0]["criteria"] == {}
    assert client.get("/importance").json() == {"weights": {}, "criteria": []}


def test_the_mean_stands_in_where_the_source_has_no_overall_rating(start, sample):
    client = start(mc.RoughMCCF().fit(sample.drop("overall"), overall="none"))
    client.put("/ratings", json={"ratings": [{"user": "zoe", "item": "inn", "criteria": {"rooms": 2, "value": 5}}]})
    assert client.get("/ratings?user=zoe").json()["ratings"][0]["overall"] == 3.5
    assert client.get("/model").json()["overall_is_mean"]


def test_mistakes_are_named_and_change_nothing(client):
    def put(**changed):
        return "PUT /ratings", {"ratings": [REVIEW, REVIEW | changed]}

    for request, body, status, words in [
        (*put(overall=6), 422, "off the scale of 1 to 5"),
        (*put(overall="4"), 422, "ratings.1.overall"),
        (*put(overall=True), 422, "ratings.1.overall"),
        (*put(overall=float("nan")), 422, "finite"),
        (*put(overall=None), 422, "has no rating"),
        (*put(criteria={"servise": 4}), 422, "Did you mean 'service'"),
        (*put(criteria={"\ud800": 4}), 422, "criteri"),
        (*put(service=4), 422, "ratings.1.service"),
        (*put(user=" "), 422, "ratings.1.user"),
        (*put(user="a\0"), 422, "NUL"),
        (*put(user="\ud800"), 422, "ratings.1.user"),
        (*put(item="x" * 301), 422, "300"),
        (*put(time="2020-01-01T00:00:00"), 422, "timezone"),
        (*put(time="2999-01-01T00:00:00Z"), 422, "future"),
        ("PUT /ratings", {"ratings": [REVIEW] * 1001}, 422, "1000"),
        ("PUT /ratings", {"ratings": [REVIEW], "pad": "x" * 2**20}, 413, "1,048,576 bytes"),
        ("POST /predict", {"pairs": [{"user": "a", "item": "b"}] * 1001}, 422, "1000"),
        ("POST /recommend", {"weights": {"wifi": 2}}, 422, "Unknown criterion 'wifi'"),
        ("POST /recommend", {"weights": {"service": -1}}, 422, "negative"),
        ("POST /recommend", {"only": ["a"] * 20_001}, 422, "20000"),
        ("GET /recommend?user=ann&n=1001", None, 422, "1000"),
        ("GET /recommend?user=ann&weights=2", None, 422, "weights"),
        ("GET /recommend", None, 422, "user"),
        ("GET /similar?item=nowhere", None, 404, "'nowhere'"),
        ("GET /explain?user=ann&item=nowhere", None, 404, "'nowhere'"),
        ("GET /importance?user=nobody", None, 404, "'nobody'"),
        ("DELETE /users", None, 422, "user"),
        ("DELETE /users?user=ann&item=hotel-7", None, 422, "item"),
        ("DELETE /users?user=ann&user=bob", None, 422, "once"),
    ]:
        headers = {"Content-Type": "application/json"}
        response = client.request(*request.split(), content=body and json.dumps(body), headers=headers)
        assert response.status_code == status, (request, response.text)
        assert words in response.json()["detail"]
    assert client.live.store.head() == 0


def test_a_body_must_be_json_and_is_limited_also_in_chunks(client):
    assert client.put("/ratings", content=json.dumps({"ratings": [REVIEW]})).status_code == 415
    headers = {"Content-Type": "application/json"}
    for broken in (b"{", b"\xff\xfe{", b"[" * 100_000):
        assert client.put("/ratings", content=broken, headers=headers).status_code in (400, 422)
    response = client.put("/ratings", content=iter([b" " * 2**19] * 3), headers=headers)
    assert (response.status_code, "bytes" in response.json()["detail"]) == (413, True)


def test_probes_summary_and_metrics(client, sample):
    assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200
    summary = answer(client.get("/model"), messages.ModelSummary)
    assert (summary["name"], summary["reviews"], summary["read_only"]) == ("rough", len(sample), False)
    client.get("/recommend?user=private")
    client.get("/private")
    client.put("/ratings", json={"ratings": [REVIEW]})
    text = client.get("/metrics").text
    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    values = {(one.name, *one.labels.values()): one.value for one in samples}
    assert values["multicrit_request_seconds_count", "GET", "/recommend", "200"] == 1
    assert values[("multicrit_sequence",)] == 1
    assert "private" not in text
