"""The model file: a zip of one JSON header and plain `.npy` arrays, never a pickle."""

import json
import math
import os
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.data.frames import LIBRARIES
from multicrit.data.ids import Ids
from multicrit.data.ratings import Schema
from multicrit.data.table import Table, packed_rows
from multicrit.errors import MulticritError
from multicrit.files import replacing
from multicrit.models.fitted import Fitted
from multicrit.models.method import Method
from multicrit.models.registry import import_class
from multicrit.parts import Part, Settings

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 32 << 30
_HEADER = "multicrit.json"
_ZIP_MAGIC = b"PK\x03\x04"
_NAME_OFFSET = 30  # where a zip's first entry has its name

M = TypeVar("M", bound=Settings)


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a model file does, whatever has become of the rest."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        start = stream.read(_NAME_OFFSET + len(_HEADER))
    return start.startswith(_ZIP_MAGIC) and start[_NAME_OFFSET:] == _HEADER.encode()


def write_model(path: str | os.PathLike[str], model: Settings, fitted: Fitted) -> None:
    table = fitted.table
    _, item, values = table.reviews()
    content = {
        "model": model,
        "method": fitted.method,
        "schema": fitted.schema.to_json(),
        "library": fitted.library,
        "users": _pack_ids(fitted.users),
        "items": _pack_ids(fitted.items),
        "user_count": table.user_count,
        "item_count": table.item_count,
        "reviews": {"item": item, "values": values} if table.holds_reviews else None,
        "seen": None if table.seen is None else table.seen.other[table.seen.entries()[1]],
    }
    arrays: list[Array] = []
    header = json.dumps({"version": FORMAT_VERSION, "content": _encode(content, arrays)})
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


def _pack_ids(ids: Ids) -> dict[str, Any]:
    text = json.dumps(ids.labels.to_list(), ensure_ascii=False)
    return {"kind": ids.kind, "json": np.frombuffer(text.encode(), np.uint8)}


def _encode(value: Any, arrays: list[Array]) -> Any:
    """JSON for a value. Arrays go on the list; every JSON object is a tag that says what it stands for."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, Settings):
        settings = _encode(value.settings, arrays)
        learnt = _encode(value.learnt() if isinstance(value, Part) else {}, arrays)
        return {"class": value.saved_name(), "settings": settings, "learnt": learnt}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(one, arrays) for key, one in value.items()}}
    if type(value) in (list, tuple):
        return {type(value).__name__: [_encode(one, arrays) for one in value]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise MulticritError(
        f"A model file cannot hold a {type(value).__name__}. Keep what a part learns in arrays and JSON values."
    )


def read_model[M: Settings](path: str | os.PathLike[str], base: type[M]) -> tuple[M, Fitted]:
    """The model's settings, which must be a `base`, and what it has learnt."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as stream:
            if not is_model_file(path):
                raise MulticritError(f"{path} is not a multicrit model file. Make one with `multicrit fit` or save().")
            with zipfile.ZipFile(stream) as archive:
                content = _unpack(archive, path)
        if not isinstance(content["model"], base):
            raise TypeError("it holds no model")
        return content["model"], _assemble(content)
    except MulticritError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise MulticritError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # zipfile, json and NumPy each have several ways to object
        raise MulticritError(f"{path} is damaged or cut short ({error}). Copy it again, or fit again.") from error


def _unpack(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    # Entries are stored uncompressed, so a file that unpacks to far more than its size was not written by us.
    limit = min(MAX_UNPACKED_BYTES, 50 * path.stat().st_size)
    if unpacked > limit:
        raise MulticritError(f"{path} would unpack to {unpacked:,} bytes, past the limit of {limit:,} for this file.")
    # zipfile stops at an entry's declared size only for these two methods.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.infolist()):
        raise ValueError("it is compressed in an unusual way")
    header = json.loads(archive.read(_HEADER))
    if header["version"] > FORMAT_VERSION:
        raise MulticritError(
            f"{path} has format version {header['version']}, and this multicrit reads up to {FORMAT_VERSION}. "
            "Upgrade multicrit to open it."
        )
    return _decode(
        header["content"], {entry.filename: partial(_read_array, archive, entry) for entry in archive.infolist()}
    )


def _decode(saved: Any, unread: dict[str, Callable[[], Array]]) -> Any:
    """Each array is read only once, or a small file could fill the memory by naming one many times."""
    match saved:
        case {"array": number}:
            return unread.pop(f"{number}.npy")()
        case {"dict": entries}:
            return {key: _decode(one, unread) for key, one in entries.items()}
        case {"list": entries}:
            return [_decode(one, unread) for one in entries]
        case {"tuple": entries}:
            return tuple(_decode(one, unread) for one in entries)
        case {"class": name, "settings": settings, "learnt": learnt}:
            built = _saved_class(name)(**_decode(settings, unread))
            vars(built).update({key: one for key, one in _decode(learnt, unread).items() if key.endswith("_")})
            return built
    return saved


def _saved_class(name: str) -> type[Settings]:
    import_class(name)
    if name not in Settings.classes:
        cure = "Define or import that class before loading." if name.startswith("custom:") else "Upgrade multicrit."
        raise MulticritError(f"The model file needs the class {name.removeprefix('custom:')!r}. {cure}")
    return Settings.classes[name]


def _read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Array:
    with archive.open(info) as entry:
        np.lib.format.read_magic(entry)
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        if math.prod(shape) * dtype.itemsize != info.file_size - entry.tell():
            raise ValueError(f"{info.filename} is not the size that it declares")
    with archive.open(info) as entry:
        return np.lib.format.read_array(entry, allow_pickle=False)


def _assemble(content: dict[str, Any]) -> Fitted:
    schema = Schema.from_json(content["schema"])
    users, items = (
        Ids(pl.Series(json.loads(ids["json"].tobytes()), dtype=pl.String), ids["kind"])
        for ids in (content["users"], content["items"])
    )
    # Kernels do not check bounds, so sizes and codes are checked before any of them runs.
    if not all(_consistent(content, schema, users, items)):
        raise ValueError("its parts do not fit together")
    if reviews := content["reviews"]:
        table = Table(packed_rows(content["user_count"], reviews["item"], reviews["values"]), len(items), schema.scales)
    else:
        table = Table.of_counts(content["user_count"], content["item_count"], schema.scales, content["seen"])
    return Fitted(schema, users, items, table, content["method"], content["library"])


def _consistent(content: dict[str, Any], schema: Schema, users: Ids, items: Ids) -> Iterator[bool]:
    n_users, n_items = len(users), len(items)
    user_count, reviews = content["user_count"], content["reviews"]
    yield isinstance(content["method"], Method) and len(schema.scales) == len(schema.columns)
    yield (
        schema.is_sound()
        and content["library"] in LIBRARIES
        and not users.labels.null_count() + items.labels.null_count()
    )
    for counts, length in ((user_count, n_users), (content["item_count"], n_items)):
        yield counts.shape == (length,) and counts.dtype == np.int64 and 0 <= counts.min() <= counts.max() < 2**31
    item = reviews["item"] if reviews else content["seen"]
    if item is not None:
        yield item.shape == (user_count.sum(),) and item.dtype == np.int32
        yield 0 <= item.min(initial=0) <= item.max(initial=0) < n_items
        yield not reviews or reviews["values"].shape == (len(item), len(schema.scales))
    for part in content["method"].family():
        yield all(len(array) == n_users for _, array in part.arrays(part.per_user))
        yield all(len(array) == n_items for _, array in part.arrays(part.per_item))
