"""Files that a release wrote must give the same answers in every later one. Never write `format-*` again.

A release that brings a new format freezes it once, with `pytest tests/models/test_frozen_files.py --freeze`.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import multicrit as mc
from multicrit.models.registry import MODELS
from multicrit.persistence.file import FORMAT_VERSION

HERE = Path(__file__).parent
OLD_AUTO = HERE / "format-1" / "auto.mcr"
FILES = sorted(set(HERE.glob("format-*/*.mcr")) - {OLD_AUTO})
REVIEWS = [{"user": user, "item": item, "service": 4, "noise": 2} for user, item in ((0, 3), (7, 11), (99, 3), (7, 99))]
DAY = 86_400


@dataclass(eq=False)
class LiftedBiases(mc.Biases):
    """A custom part with a built-in parent."""

    lift: float = 0.0

    def fit(self, table, seed):
        super().fit(table, seed)
        self.spread_ = np.nanstd(table.reviews()[2], axis=0)

    def predict(self, table, pairs):
        estimate = super().predict(table, pairs)
        return estimate._replace(values=estimate.values + self.lift * self.spread_)


class WorstCriterion(mc.Aggregator):
    """A custom part with nested state."""

    def fit(self, table, seed):
        ratings = table.reviews()[2]
        self.learnt_ = {"gaps": [ratings[:, 0] - np.fmin.reduce(ratings[:, 1:], axis=1)], "shares": (0.5, None)}

    def combine(self, table, pairs, criteria):
        return np.nanmin(criteria, axis=1) + self.learnt_["shares"][0] * np.nanmean(self.learnt_["gaps"][0])


def custom_model():
    return mc.Pipeline(LiftedBiases(user_damping=3.0, lift=0.1), WorstCriterion())


def answers(model):
    return {
        "predict": model.predict(REVIEWS),
        "complete": model.complete(REVIEWS),
        "recommend": model.recommend(7, n=2),
    }


def assert_answers(model, expected):
    if model.name == "popular":  # release 0.1.0 called its answers personal
        expected = json.loads(json.dumps(expected).replace('"personal"', '"non-personal"'))
    for call, frame in answers(model).items():
        assert_frame_equal(frame, pl.DataFrame(expected[call]), check_dtypes=False, abs_tol=1e-4)


def frozen_reviews():
    """The reviews of every frozen file, in which a lower `noise` is better."""
    fitted = mc.load(HERE / "format-1" / "bias.mcr").fitted
    user, item, values = fitted.table.reviews()
    ratings = {"overall": values[:, 0], "service": values[:, 1], "noise": 6 - values[:, 2]}
    return pl.DataFrame({"user": fitted.users.series(user), "item": fitted.items.series(item), **ratings})


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_opens_whole_and_can_be_saved_and_updated(path, tmp_path, caplog):
    model, expected = mc.load(path), json.loads(path.with_suffix(".json").read_text())
    table = model.fitted.table
    assert table.user_count.sum() == 240
    assert not caplog.records
    assert (np.isnan(table.times()) == (path.parent.name == "format-1")).all()
    assert_answers(model, expected)
    model.save(tmp_path / "again.mcr")
    assert_answers(mc.load(tmp_path / "again.mcr"), expected)
    assert table.holds_reviews != path.stem.startswith("spark")
    if table.holds_reviews:
        assert model.update(REVIEWS).forget(0).predict(REVIEWS)["basis"][0] == "new-user"
        assert model.explain(99, 5).basis != "new-user"


def test_the_auto_of_format_1_is_fitted_again_and_asks_once_to_be_saved(tmp_path, caplog):
    model = mc.load(OLD_AUTO)
    (notice,) = caplog.messages
    assert "Save it" in notice
    assert model.settings.items() >= {"seed": 0, "like": None, "rank": 8, "sweeps": None}.items()
    expected = answers(mc.Auto(**model.settings).fit(frozen_reviews(), lower_is_better=["noise"]))
    assert_answers(model, expected)
    model.save(tmp_path / "again.mcr")
    assert_answers(mc.load(tmp_path / "again.mcr"), expected)
    assert len(caplog.messages) == 1


def test_the_current_format_is_frozen_for_every_model(request):
    folder = HERE / f"format-{FORMAT_VERSION}"
    if request.config.getoption("--freeze"):
        freeze(folder)
    assert {path.stem for path in folder.glob("*.mcr")} >= MODELS.keys()


def freeze(folder):
    """Every model, on dated reviews, and the cluster's fits of format 1. No file is written over."""
    folder.mkdir(exist_ok=True)
    reviews = frozen_reviews().with_columns(time=1_700_000_000 + DAY * (pl.int_range(pl.len()) * 97 % 240))
    models = {name: mc.make_model(name) for name in (*MODELS, "factors+rough")} | {"custom": custom_model()}
    for model in models.values():
        model.fit(reviews, lower_is_better=["noise"])
    items = pl.DataFrame({"item": range(12), "city": ["Paris", "Rome"] * 6, "price": np.arange(12) * 10.0 + 50})
    models["auto-items"] = mc.Auto().fit(reviews, items=items, lower_is_better=["noise"])
    models |= {path.stem: mc.load(path) for path in HERE.glob("format-1/spark*.mcr")}
    for name, model in models.items():
        if not (path := folder / f"{name}.mcr").exists():
            model.save(path)
            rounded = pl.selectors.float().cast(pl.Float64).round(6)
            expected = {
                call: one.with_columns(rounded).to_dict(as_series=False) for call, one in answers(model).items()
            }
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
