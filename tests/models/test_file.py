"""The model loader gives a model or a MulticritError, whatever has become of the file."""

import io
import json
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import multicrit as mc
from multicrit.persistence import file as model_file

HEADER = "multicrit.json"
JUNK = [None, True, -1, 2**70, 1e308, float("nan"), "", "os.system", [], {}, {"array": 0}, {"list": []}, {"dict": {}}]


@pytest.fixture(scope="module", params=["bias", "rough"])
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.mcr"
    mc.make_model(request.param).fit(mc.synthetic_ratings(120, 15, 12, 2)).save(path)
    return path.read_bytes()


@pytest.fixture
def load(tmp_path):
    def run(content):
        (tmp_path / "model.mcr").write_bytes(content)
        return mc.load(tmp_path / "model.mcr")

    return run


def entries_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(content, changes, method=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, entry in (entries_of(content) | changes).items():
            archive.writestr(name, entry)
    return stream.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_damaged_bytes_never_change_an_answer(saved, load):
    expected, rng = load(saved).recommend(n=2), random.Random(0)
    for _ in range(300):
        content, at = bytearray(saved), rng.randrange(len(saved))
        content[at : at + rng.choice([0, 1, 1, 1, 8, len(saved)])] = rng.randbytes(rng.choice([0, 1, 1, 1, 8]))
        try:
            model = load(content)
        except mc.MulticritError:
            continue
        assert model.recommend(n=2).equals(expected)


def test_a_header_with_any_value_changed(saved, load):
    rng, text = random.Random(0), entries_of(saved)[HEADER]
    refused = 0
    for _ in range(400):
        header = json.loads(text)
        container, key = rng.choice(list(places(header)))
        container[key] = rng.choice(JUNK)
        try:
            assert isinstance(load(repacked(saved, {HEADER: json.dumps(header)})), mc.Model)
        except mc.MulticritError:
            refused += 1
    assert 200 < refused < 400


def test_any_array_changed(saved, load):
    for name, entry in list(entries_of(saved).items())[1:]:
        array = np.load(io.BytesIO(entry))
        shapes = array[1:], array[None], np.zeros(0), np.array(1)
        for changed in (
            *shapes,
            array.astype("f2"),
            array.astype("U3"),
            np.full_like(array, 255),
            array.astype(object),
        ):
            with suppress(mc.MulticritError):
                table = load(repacked(saved, {name: npy(changed)})).fitted.table
                assert table.by_user.other.max() < table.n_items
                assert table.user_count.sum() == table.item_count.sum() == 120


def test_what_is_refused_says_why(saved, load):
    header = json.loads(entries_of(saved)[HEADER])
    twice = {"version": 2, "sections": {"seen": {"list": [{"array": 0}] * 2}}}
    huge = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")
    for content, message in (
        (saved[:-30], "damaged or cut short"),
        (b"user,item,overall\n", "not a multicrit model file"),
        (repacked(saved, {HEADER: json.dumps(header | {"version": 99})}), "Upgrade multicrit"),
        (repacked(saved, {HEADER: "[" * 100_000}), "damaged"),
        (repacked(saved, {HEADER: json.dumps(twice)}), r"damaged.*0\.npy"),
        (repacked(saved, {"0.npy": huge}), "not the size that it declares"),
        (repacked(saved, {"0.npy": bytes(10_000_000)}, zipfile.ZIP_DEFLATED), "past the limit"),
        (repacked(saved, {}, zipfile.ZIP_BZIP2), "unusual"),
    ):
        with pytest.raises(mc.MulticritError, match=message):
            load(content)


def test_the_limit_on_unpacked_size(saved, load, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(mc.MulticritError, match="past the limit of 1,000"):
        load(saved)
