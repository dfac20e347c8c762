"""Any source as a sheet. A file's format is told by its content, so standard input can bring any of them."""

import io
import os
import re
from typing import Any

import polars as pl

from multicrit.errors import MulticritError
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.delimited import read_delimited
from multicrit.reading.sources.frames import read_frame, sheet_of
from multicrit.reading.sources.records import read_json
from multicrit.reading.sources.sheet import Sheet
from multicrit.reading.sources.text import check_lines, to_utf8
from multicrit.reading.sources.unpack import read_bytes

_COLUMNAR: dict[bytes, Any] = {b"PAR1": pl.read_parquet, b"ARROW1": pl.read_ipc}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_ARRAY = re.compile(rb"\s*\[\s*[{\]\[]")
_JSON_OBJECT = re.compile(rb"\s*{\s*[\"'}]")


def open_sheet(source: Any, options: Options, typed: bool = False) -> Sheet:
    """`typed` lets a text file's likely rating columns be parsed as numbers at once."""
    if not isinstance(source, str | os.PathLike | io.IOBase):
        return read_frame(source)
    name, data = read_bytes(source)
    head = data[:8]
    if re.fullmatch(rb"\s*", data):
        raise MulticritError(f"{name} is empty.")
    for magic, read in _COLUMNAR.items():
        if head.startswith(magic):
            try:
                return sheet_of(name, read(data[:]), None)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise MulticritError(f"{name} is damaged or cut short ({error}). Copy it again.") from error
    if head.startswith(_WORKBOOKS):
        from multicrit.reading.sources.workbook import read_workbook

        return read_workbook(name, data[:], options)
    data, encoding = to_utf8(name, data, options.encoding)
    if not _JSON_ARRAY.match(data):
        check_lines(name, data)
    is_json = _JSON_ARRAY.match(data) or _JSON_OBJECT.match(data)
    sheet = read_json(name, data[:]) if is_json else read_delimited(name, data, options, typed)
    if options.encoding is None and encoding == "cp1252":
        sheet.notes.append(f"Read as Windows-1252. If names look wrong, pass {flag('encoding')}.")
    return sheet
