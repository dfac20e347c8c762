"""Any source as a sheet. A file's format is told by its content, so standard input can bring any of them."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from multicrit.errors import MulticritError
from multicrit.forks import refuse_broken_fork
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.delimited import read_delimited
from multicrit.reading.sources.frames import read_frame, sheet_of
from multicrit.reading.sources.records import read_json
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.sources.text import to_utf8
from multicrit.reading.sources.unpack import read_bytes

_COLUMNAR: dict[bytes, Any] = {
    b"PAR1": pl.read_parquet,
    b"ARROW1": pl.read_ipc,
    b"\xff\xff\xff\xff": pl.read_ipc_stream,
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb"\s*(\[\s*[{\]\[]|{\s*[\"'}])")


def open_sheet(source: Any, options: Options, typed: bool = False) -> Sheet:
    """`typed` lets a text file's likely rating columns be parsed as numbers at once."""
    refuse_broken_fork()
    if not isinstance(source, str | os.PathLike | io.IOBase):
        return read_frame(source)
    if isinstance(source, str | os.PathLike) and source and os.path.isdir(folder := os.path.expanduser(source)):
        return _columnar(os.fsdecode(source), _read_parts, Path(folder))
    name, data = read_bytes(source)
    head = data[:8]
    if re.fullmatch(rb"\s*", data):
        raise MulticritError(f"{name} is empty.")
    for magic, read in _COLUMNAR.items():
        if head.startswith(magic):
            return _columnar(name, read, data[:])
    if head.startswith(_WORKBOOKS):
        from multicrit.reading.sources.workbook import read_workbook

        return read_workbook(name, data[:], options)
    data, encoding = to_utf8(name, data, options.encoding)
    sheet = read_json(name, data[:]) if _JSON.match(data) else read_delimited(name, data, options, typed)
    if options.encoding is None and encoding == "cp1252":
        sheet.notes.append(f"Read as Windows-1252. If names look wrong, pass {flag('encoding')}.")
    return sheet


def _columnar(name: str, read: Callable[[Any], pl.DataFrame], content: bytes | Path) -> Sheet:
    try:
        return sheet_of(name, read(content), None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise MulticritError(f"{name} is damaged or cut short ({error}). Copy it again.") from error


def _read_parts(folder: Path) -> pl.DataFrame:
    """Parquet parts as Spark writes them: folders such as city=Paris give columns, and _temporary is no part."""
    found = (path for path in sorted(folder.rglob("*.parquet")) if path.is_file())
    parts = [path for path in found if not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)]
    if not parts:
        raise MulticritError(f"{folder} is a folder with no Parquet parts in it. Give the file that has the table.")
    return pl.read_parquet(parts, glob=False, hive_partitioning=True)
