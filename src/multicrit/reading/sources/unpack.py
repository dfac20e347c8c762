"""From a path to its bytes, unpacked."""

import bz2
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import zipfile
import zlib
from compression import zstd
from pathlib import Path
from typing import Any

from multicrit.errors import MulticritError

MAX_UNPACKED_BYTES = 8 << 30
# Ratings shrink by a factor of 5 to 50. Past this one, a file is made to fill the memory.
_MAX_SHRINKAGE = 500
_MAX_CELLS = 200_000_000
_CHUNK_BYTES = _MAPPED_BYTES = 1 << 24
_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


class Mapped(mmap.mmap):
    """A large file, which Polars reads by its path with no copy."""

    path: Path


Content = bytes | Mapped


def read_bytes(file: Any) -> tuple[str, Content]:
    """What to call a path, an open file or standard input ("-"), and its unpacked content."""
    source = "The file" if isinstance(file, io.IOBase) else "Standard input" if file == "-" else os.fsdecode(file)
    try:
        if isinstance(file, io.IOBase) or file == "-":
            data = (sys.stdin.buffer if file == "-" else file).read()
        else:
            data = _load(Path(source).expanduser())
    except (OSError, ValueError, RuntimeError) as error:
        cure = " Download it first." if re.match(r"\w+://", source) else ""
        raise MulticritError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.{cure}") from error
    return source, _unpack(source, data.encode(errors="backslashreplace") if isinstance(data, str) else data)


def _load(path: Path) -> Content:
    with path.open("rb") as stream:
        if os.fstat(stream.fileno()).st_size < _MAPPED_BYTES:  # as a pipe's size is too
            return stream.read()
        mapped = Mapped(stream.fileno(), 0, access=mmap.ACCESS_READ)
    mapped.path = path.resolve()
    return mapped


def _unpack(source: str, data: Content) -> Content:
    limit = min(MAX_UNPACKED_BYTES, max(_CHUNK_BYTES, _MAX_SHRINKAGE * len(data)))
    try:
        if data[:4] == b"PK\x03\x04":
            return _unzip(source, data[:], limit)
        opener = next((opener for magic, opener in _OPENERS.items() if data[: len(magic)] == magic), None)
        return _drain(source, opener(io.BytesIO(data)), limit) if opener else data
    except MulticritError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        zipfile.BadZipFile,
    ) as error:
        raise MulticritError(f"{source} cannot be unpacked ({error}). Copy it again, or unpack it first.") from error


def _unzip(source: str, data: bytes, limit: int) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if "multicrit.json" in files:
        raise MulticritError(f"{source} is a model file, and a file of ratings is needed here.")
    if "mimetype" in files or any(name.startswith("xl/") for name in files):
        _check_size(source, sum(entry.file_size for entry in archive.infolist()), limit)
        for name in files:
            if name.startswith("xl/worksheets/"):
                _check_extent(source, archive.open(name).read(4096))
        return data
    if len(files) != 1:
        raise MulticritError(f"{source} holds {len(files)} files. Unpack it, and give the one with the ratings.")
    return _drain(source, archive.open(files[0]), limit)


def _check_extent(source: str, start_of_sheet: bytes) -> None:
    """A sheet is loaded as a full grid, so one far cell could take all the memory."""
    if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', start_of_sheet):
        columns = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(corner[1])))
        if columns * int(corner[2]) > _MAX_CELLS:
            raise MulticritError(
                f"{source} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, past the limit of "
                f"{_MAX_CELLS:,} cells. Delete its far rows and columns, or save the table as CSV."
            )


def _drain(source: str, stream: Any, limit: int) -> bytes:
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(_CHUNK_BYTES)):
        _check_size(source, unpacked.tell(), limit)
    return unpacked.getvalue()


def _check_size(source: str, size: int, limit: int) -> None:
    if size > limit:
        raise MulticritError(f"{source} unpacks past the limit of {limit:,} bytes for its size. Unpack it first.")
