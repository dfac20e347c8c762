"""The latest word on a review wins, in `update`, `forget` and `refit`, and outlives the model file."""

import itertools
from datetime import UTC, datetime

import polars as pl
import pytest

import multicrit as mc

COLUMNS = ["user", "item", "overall", "time"]


def rows(*reviews):
    dated = [(*review[:3], review[3] and f"{review[3]}-01-01") for review in reviews]
    return [dict(zip(COLUMNS, review, strict=True)) for review in dated]


def fitted(*reviews, **options):
    return mc.make_model("bias").fit(rows(("cy", "inn", 1, 2019), ("cy", "pub", 5, 2019), *reviews), **options)


def held(model, user="ann"):
    return dict(model.reviews().filter(user=user).select("item", "overall").iter_rows())


def reopened(model, tmp_path):
    model.save(tmp_path / "m.mcr")
    return mc.load(tmp_path / "m.mcr")


def test_the_order_of_arrival_changes_nothing():
    steps = [
        lambda model: model.update(rows(("ann", "inn", 2, 2020), ("ann", "spa", 2, 2020))),
        lambda model: model.forget("ann", time="2021-01-01"),
        lambda model: model.update(rows(("ann", "inn", 3, 2022), ("ann", "pub", 3, 2022))),
        lambda model: model.update(delete=[{"user": "ann", "item": "pub", "time": "2023-01-01"}]),
    ]
    for order in itertools.permutations(steps):
        model = fitted()
        for step in (*order, *order):
            step(model)
        assert held(model) == {"inn": 3}


def test_an_old_row_gives_way_with_a_warning_and_a_tie_goes_to_the_newcomer(caplog):
    model = fitted(("ann", "inn", 4, 2026))
    assert held(model.update(rows(("ann", "inn", 2, 2020)))) == {"inn": 4}
    assert "1 row(s) changed nothing" in caplog.text
    assert held(model.update(rows(("ann", "inn", 3, 2026)))) == {"inn": 3}


def test_a_deletion_spares_a_later_review(tmp_path):
    deletions = [{"user": "ann", "item": item, "time": "2024-01-01"} for item in ("inn", "pub")]
    pl.DataFrame(deletions).write_csv(tmp_path / "gone.csv")
    for delete in (deletions, pl.DataFrame(deletions), tmp_path / "gone.csv"):
        assert held(fitted(("ann", "inn", 4, 2026), ("ann", "pub", 4, 2024)).update(delete=delete)) == {"inn": 4}


def test_a_write_with_no_time_beats_even_a_review_with_a_wrong_date():
    export = ("ann", "inn", 4, 2099), ("ann", "pub", 4, None), ("bo", "inn", 4, 2099)
    model = fitted(*export).update(rows(("ann", "inn", 2, None), ("ann", "pub", 2, 1990))).forget("bo")
    for one in (model, model.refit(rows(("cy", "inn", 1, 2019), ("cy", "pub", 5, 2019), *export))):
        assert (held(one), held(one, "bo")) == ({"inn": 2, "pub": 2}, {})


def test_a_new_export_keeps_what_was_written_and_only_that(tmp_path):
    base = ("cy", "inn", 1, 2019), ("cy", "pub", 5, 2019), ("private", "inn", 3, None), ("ann", "spa", 3, 2020)
    model = fitted(*base[2:], ("ann", "gone", 3, 2020)).forget("private", time="2024-01-01")
    model.update(rows(("ann", "inn", 2, 2024), ("ann", "pub", 2, 2024)), delete=[{"user": "ann", "item": "spa"}])
    model.update(delete=[{"user": "private", "item": "spa"}])
    model = reopened(reopened(model, tmp_path).refit(), tmp_path)
    assert b"private" not in (tmp_path / "m.mcr").read_bytes()
    model.refit(rows(*base, ("ann", "pub", 5, 2026), ("private", "pub", 4, 2026)))
    assert (held(model), held(model, "private")) == ({"inn": 2, "pub": 5}, {"pub": 4})
    assert held(model.fit(rows(*base)), "private") == {"inn": 3}


def test_a_refit_is_the_fit_of_what_the_model_holds(sample):
    numbered = sample.with_columns(pl.col("user").rank("dense").cast(pl.Int64))
    model = mc.make_model("bias").fit(numbered[3000:]).update(numbered[:3000]).forget(7).refit()
    fresh = mc.make_model("bias").fit(model.reviews())
    assert (
        model.reviews()
        .drop("time")
        .sort("user", "item")
        .equals(numbered.filter(pl.col("user") != 7).sort("user", "item"))
    )
    assert model.recommend().equals(fresh.recommend())


def test_reviews_have_their_times_in_utc():
    assert fitted().reviews().row(0) == ("cy", "inn", 1, datetime(2019, 1, 1, tzinfo=UTC))


def test_the_catalogues_writes_stand_over_a_new_table_field_by_field(tmp_path):
    def table(price):
        return [{"item": item, "city": "Oslo", "price": price} for item in ("inn", "pub", "spa")]

    model = fitted(items=table(10))
    model.update(items=[{"item": "inn", "city": "Rome"}, {"item": "new", "tags": ["a", "b"]}], delete_items=["pub"])
    model = reopened(model, tmp_path).refit(model.reviews(), items=table(20))
    for one in (model, model.refit()):
        wanted = [("inn", "Rome", 20, None), ("new", None, None, ["a", "b"]), ("spa", "Oslo", 20, None)]
        assert (
            one.items().filter(~pl.col("hidden")).select("item", "city", "price", "tags").sort("item").rows() == wanted
        )
        assert "pub" not in one.recommend("ann")["item"]


@pytest.mark.parametrize("time", ["2999-01-01", "soon", ""])
def test_an_erasure_needs_a_past_time(time):
    with pytest.raises(mc.MulticritError, match="must be a past one"):
        fitted().forget("cy", time=time)
