"""Settings are checked, and parts stand in model files under tags and names that outlive the code's."""

import importlib
import json
import pkgutil
import zipfile
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import multicrit as mc
from multicrit.models.registry import MODELS, import_tag
from multicrit.parts import Part, Settings, Stored
from multicrit.persistence.file import read_file, write_file

type Percent = Annotated[int, 0, 100]
type Optional = Percent | None


@pytest.fixture
def reopened(tmp_path):
    """Save a value, unless it is left out, and open the file."""

    def run(*value):
        if value:
            write_file(tmp_path / "file.mcr", {"value": value[0]})
        return read_file(tmp_path / "file.mcr", import_tag, lambda sections: sections["value"])

    return run


def test_a_type_alias_does_not_switch_off_the_check():
    @dataclass
    class Dial(Part):
        level: Optional = None

    assert Dial(100).level == 100
    for wrong in (101, 0.5, "1"):
        with pytest.raises(mc.MulticritError, match="level must be a whole number from 0 to 100 or none"):
            Dial(wrong)


def test_renaming_a_class_a_setting_and_an_attribute_leaves_files_alone(reopened):
    @dataclass
    class Before(Part):
        size: int = 0
        stored = Stored("counter", 1, total="sum_")

    part = Before(3)
    part.sum_ = 7
    reopened(part)

    @dataclass
    class After(Part):
        length: int = 0
        stored = Stored("counter", 1, size="length", total="total_")

    assert vars(reopened()) == {"length": 3, "total_": 7}


def test_an_old_version_is_migrated_and_any_other_mismatch_is_refused(reopened):
    def define(stored, **methods):
        return type("Gauge", (Part,), {"stored": stored, **methods})

    part = define(Stored("gauge", 2, days="days_"))()
    part.days_ = 2
    reopened(part)
    define(Stored("gauge", 3, hours="hours_"), migrate=lambda self, version, state: {"hours": 24 * state["days"]})
    assert reopened().hours_ == 48
    for stored, message in (
        (Stored("gauge", 1, days="days_"), "version 2 of 'gauge'.*Upgrade"),
        (Stored("gauge", 3, days="days_"), "cannot open what its version 2 saved"),
        (Stored("gauge", 2, days="days_", hours="hours_"), "damaged.*hours"),
        (Stored("gauge", 2), "damaged.*days"),
    ):
        define(stored)
        with pytest.raises(mc.MulticritError, match=message):
            reopened()


def test_a_built_in_part_saves_just_what_it_declares(tmp_path):
    model = mc.make_model("bias").fit(mc.synthetic_ratings(120, 15, 12, 2))
    model.save(tmp_path / "model.mcr")
    header = zipfile.ZipFile(tmp_path / "model.mcr").read("multicrit.json").decode()
    assert "Biases" not in header
    assert '_"' not in header
    assert json.loads(header)["sections"]["model"]["part"] == "model/bias"
    biases = model.fitted.method.predictor
    biases.centre_ = vars(biases).pop("mean_")
    with pytest.raises(mc.MulticritError, match=r"Biases cannot be saved.*centre_, mean_"):
        model.save(tmp_path / "model.mcr")
    assert mc.load(tmp_path / "model.mcr").name == "bias"


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.just("array"), inner),
    )
)
def test_plain_values_come_back_as_they_were(reopened, value):
    assert repr(reopened(value)) == repr(value)


def test_frames_and_arrays_come_back_as_they_were(reopened):
    frame = pl.DataFrame(
        {"title": ["é\0\n", None, ""], "price": [0.1, None, np.inf], "tags": [["a", "b"], [], None], "on": [True] * 3}
    )
    for one in (frame, frame.clear(), frame.clear(2), pl.DataFrame()):
        assert (back := reopened(one)).equals(one)
        assert back.schema == one.schema
    array = np.arange(12, dtype=np.float32).reshape(3, 4).T[::2]
    np.testing.assert_array_equal(reopened(array), array, strict=True)
    with pytest.raises(mc.MulticritError, match="cannot hold a set"):
        reopened({1})


def test_no_two_built_in_parts_share_a_tag():
    for module in pkgutil.walk_packages(mc.__path__, "multicrit.", onerror=lambda _: None):
        if module.name.split(".")[1] not in ("__main__", "spark"):
            importlib.import_module(module.name)

    def descendants(cls):
        return {one for child in cls.__subclasses__() for one in (child, *descendants(child))}

    built_in = {cls for cls in descendants(Settings) if cls.__module__.startswith("multicrit.")}
    assert [tag for tag, count in Counter(cls.saved_name() for cls in built_in).items() if count > 1] == []
    assert [mc.make_model(name).name for name in MODELS] == list(MODELS)
