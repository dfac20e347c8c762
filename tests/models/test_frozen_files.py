"""Files that a release wrote must give the same answers in every later one. Never write `format-*` again."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc

FILES = sorted(Path(__file__).parent.glob("format-*/*.mcr"))
REVIEWS = [{"user": user, "item": item, "service": 4, "noise": 2} for user, item in ((0, 3), (7, 11), (99, 3), (7, 99))]


def answers(model):
    return {
        "predict": model.predict(REVIEWS),
        "complete": model.complete(REVIEWS),
        "recommend": model.recommend(7, n=2),
    }


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_opens_whole_and_can_be_updated(path):
    model, expected = mc.load(path), json.loads(path.with_suffix(".json").read_text())
    assert model.fitted.table.user_count.sum() == 240
    for call, frame in answers(model).items():
        assert_frame_equal(frame, pl.DataFrame(expected[call]), check_dtypes=False, abs_tol=1e-4)
    assert model.update(REVIEWS).forget(0).predict(REVIEWS)["basis"][0] == "new-user"
    assert model.explain(99, 5).basis != "new-user"
