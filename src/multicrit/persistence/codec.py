"""Values as JSON and a list of arrays. Every JSON object says by its first key what it stands for.

{"array": 3}                                  the entry 3.npy
{"dict": {...}}, {"list": [...]}, {"tuple": [...]}
{"series": name, "type": "String", "json": {"array": 4}}    a Polars column, as the UTF-8 bytes of a JSON list
{"frame": [series, ...]}
{"part": tag, "version": 1, "settings": {...}, "state": {...} or "unfitted"}
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from multicrit.compute import Array
from multicrit.errors import MulticritError
from multicrit.parts import CUSTOM, Part, Settings, Stored

UNFITTED = "unfitted"
_COLUMN_TYPES: dict[str, Any] = {
    **{name: getattr(pl, name) for name in ("String", "Boolean", "Float32", "Float64")},
    **{name: getattr(pl, name) for bits in (8, 16, 32, 64) for name in (f"Int{bits}", f"UInt{bits}")},
    "List(String)": pl.List(pl.String),
}
_TYPE_NAMES = {dtype: name for name, dtype in _COLUMN_TYPES.items()}
_UNDECLARED = Stored("")


class Encoder:
    """Turns values into JSON, and collects their `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self.encode(value.item())
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if not value.dtype.hasobject:
                self.arrays.append(value)
                return {"array": len(self.arrays) - 1}
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": self.each(value)}
            case list() | tuple() if type(value) in (list, tuple):
                return {type(value).__name__: [self.encode(one) for one in value]}
            case pl.Series() if value.dtype in _TYPE_NAMES:
                text = np.frombuffer(json.dumps(value.to_list(), ensure_ascii=False).encode(), np.uint8)
                return {"series": value.name, "type": _TYPE_NAMES[value.dtype], "json": self.encode(text)}
            case pl.DataFrame():
                return {"frame": [self.encode(column) for column in value]}
            case Settings():
                return self._part(value)
        raise MulticritError(
            f"A model file cannot hold a {type(value).__name__}. Keep what a part learns in arrays and JSON values."
        )

    def _part(self, part: Settings) -> dict[str, Any]:
        stored, learnt = part.stored or _UNDECLARED, part.learnt() if isinstance(part, Part) else {}
        if part.is_declared() and learnt and (odd := learnt.keys() ^ stored.learnt.values()):
            raise MulticritError(
                f"{type(part).__name__} cannot be saved: it must set just the attributes that its `stored` declares, "
                f"which is not so for {', '.join(sorted(odd))}."
            )
        name_of = {attribute: name for name, attribute in stored.state.items()}
        return {
            "part": part.saved_name(),
            "version": stored.version,
            "settings": self.each(_renamed(part.settings, name_of)),
            "state": self.each(_renamed(learnt, name_of)) if learnt else UNFITTED,
        }


class Decoder:
    """The reverse. An array is read only once, or a small file could fill the memory by naming one many times."""

    def __init__(self, unread: dict[str, partial[Array]], import_tag: Callable[[str], None]) -> None:
        self.unread, self.import_tag = unread, import_tag

    def each(self, saved: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in saved.items()}

    def decode(self, saved: Any) -> Any:
        match saved:
            case {"array": number}:
                return self.unread.pop(f"{number}.npy")()
            case {"dict": entries}:
                return self.each(entries)
            case {"list": entries}:
                return [self.decode(one) for one in entries]
            case {"tuple": entries}:
                return tuple(self.decode(one) for one in entries)
            case {"series": name, "type": kind, "json": text}:
                return pl.Series(name, list(json.loads(self.decode(text).tobytes())), _COLUMN_TYPES[kind])
            case {"frame": columns}:
                return pl.DataFrame([self.decode(column) for column in columns])
            case {"part": str(tag), "version": int(version), "settings": settings, "state": state}:
                return self._part(tag, version, settings, state)
            case dict() | list():
                raise ValueError("it holds a value of no known kind")
        return saved

    def _part(self, tag: str, version: int, settings: dict[str, Any], state: Any) -> Settings:
        cls = self._class(tag)
        stored = cls.stored or _UNDECLARED
        if not 1 <= version <= stored.version:
            raise MulticritError(
                f"The model file holds version {version} of {tag.removeprefix(CUSTOM)!r}, and this installation knows "
                f"up to {stored.version}. Upgrade {'its code' if tag.startswith(CUSTOM) else 'multicrit'} to open it."
            )
        part = cls(**_renamed(self.each(settings), stored.settings))
        if state == UNFITTED:
            return part
        state = self.each(state)
        for old in range(version, stored.version):
            state = part.migrate(old, state)
        if cls.is_declared() and (odd := state.keys() ^ stored.learnt.keys()):
            raise ValueError(f"{tag!r} lacks, or should not have, {', '.join(sorted(odd))}")
        vars(part).update({name: one for name, one in _renamed(state, stored.learnt).items() if name.endswith("_")})
        return part

    def _class(self, tag: str) -> type[Settings]:
        if tag not in Settings.classes:
            self.import_tag(tag)
        if tag not in Settings.classes:
            cure = "Define or import that class before loading." if tag.startswith(CUSTOM) else "Upgrade multicrit."
            raise MulticritError(f"The model file needs the class {tag.removeprefix(CUSTOM)!r}. {cure}")
        return Settings.classes[tag]


def _renamed(values: dict[str, Any], new_names: dict[str, str]) -> dict[str, Any]:
    return {new_names.get(name, name): value for name, value in values.items()}
