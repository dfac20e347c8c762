"""From a path to its bytes, unpacked, and from bytes to UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

from multicrit.data.options import flag
from multicrit.errors import MulticritError

MAX_LINE_BYTES = 1 << 20
MAX_UNPACKED_BYTES = 8 << 30
# Ratings shrink by a factor of 5 to 50. Past this one, a file is made to fill the memory.
_MAX_SHRINKAGE = 500
_CHUNK_BYTES = 1 << 24
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_LONE_CR = re.compile(rb"\r(?!\n)")


def read_bytes(file: Any) -> tuple[str, bytes]:
    """What to call a path, an open file or standard input ("-"), and its unpacked content."""
    source = "The file" if isinstance(file, io.IOBase) else "Standard input" if file == "-" else os.fsdecode(file)
    try:
        if isinstance(file, io.IOBase) or file == "-":
            data = (sys.stdin.buffer if file == "-" else file).read()
        else:
            data = Path(source).expanduser().read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        cure = " Download it first." if re.match(r"\w+://", source) else ""
        raise MulticritError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.{cure}") from error
    return source, _unpack(source, data.encode(errors="backslashreplace") if isinstance(data, str) else data)


def _unpack(source: str, data: bytes) -> bytes:
    limit = min(MAX_UNPACKED_BYTES, max(_CHUNK_BYTES, _MAX_SHRINKAGE * len(data)))
    try:
        if data.startswith(b"PK\x03\x04"):
            return _unzip(source, data, limit)
        opener = next((opener for magic, opener in _OPENERS.items() if data.startswith(magic)), None)
        return _drain(source, opener(io.BytesIO(data)), limit) if opener else data
    except MulticritError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise MulticritError(f"{source} cannot be unpacked ({error}). Copy it again, or unpack it first.") from error


def _unzip(source: str, data: bytes, limit: int) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if "multicrit.json" in files:
        raise MulticritError(f"{source} is a model file, and a file of ratings is needed here.")
    if "mimetype" in files or any(name.startswith("xl/") for name in files):
        _check_size(source, sum(entry.file_size for entry in archive.infolist()), limit)
        return data
    if len(files) != 1:
        raise MulticritError(f"{source} holds {len(files)} files. Unpack it, and give the one with the ratings.")
    return _drain(source, archive.open(files[0]), limit)


def _drain(source: str, stream: Any, limit: int) -> bytes:
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(_CHUNK_BYTES)):
        _check_size(source, unpacked.tell(), limit)
    return unpacked.getvalue()


def _check_size(source: str, size: int, limit: int) -> None:
    if size > limit:
        raise MulticritError(f"{source} unpacks past the limit of {limit:,} bytes for its size. Unpack it first.")


def to_utf8(source: str, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Text as UTF-8 with LF or CRLF and no byte-order mark, and the encoding that it had."""
    if encoding is None and data.isascii() and b"\0" not in data[:4]:
        encoding = "utf-8"
    else:
        text, encoding = _decode(source, data, encoding)
        data = text.removeprefix("\ufeff").encode(errors="backslashreplace")
    return _LONE_CR.sub(b"\n", data) if b"\r" in data and data.count(b"\r") != data.count(b"\r\n") else data, encoding


def _decode(source: str, data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        import chardet

        # A few names among numbers are too little to tell code pages apart, so only Windows' Western one is tried.
        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    try:
        return data.decode(encoding), codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise MulticritError(
            f"{source} cannot be read as {encoding} text ({error}). If it is text, pass {flag('encoding')}."
        ) from error


def check_lines(source: str, data: bytes) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = data.count(b"\n", 0, start) + 1
            raise MulticritError(
                f"{source}, line {line:,}: it is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                "Check that this is a table, with a line for each review."
            )
        start = end + 1
