"""The model file: a zip of one JSON header and plain `.npy` arrays, never a pickle.

The header holds the format's version and named sections. `codec` says how a section's value is written.
"""

import json
import math
import os
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from multicrit.compute import Array
from multicrit.errors import MulticritError
from multicrit.files import replacing
from multicrit.persistence import format1
from multicrit.persistence.codec import Decoder, Encoder

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 32 << 30
_HEADER = "multicrit.json"
_ZIP_MAGIC = b"PK\x03\x04"
_NAME_OFFSET = 30  # where a zip's first entry has its name

type Sections = dict[str, Any]


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a model file does, whatever has become of the rest."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as stream:
        start = stream.read(_NAME_OFFSET + len(_HEADER))
    return start.startswith(_ZIP_MAGIC) and start[_NAME_OFFSET:] == _HEADER.encode()


def write_file(path: str | os.PathLike[str], sections: Sections) -> None:
    encoder = Encoder()
    header = json.dumps({"version": FORMAT_VERSION, "sections": encoder.each(sections)})
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for number, array in enumerate(encoder.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


def read_file[T](path: str | os.PathLike[str], import_tag: Callable[[str], None], build: Callable[[Sections], T]) -> T:
    """What `build` makes of the sections, in today's format. Whatever it raises is reported as damage.

    `import_tag` is asked to import the class of a tag that is not known yet.
    """
    path = Path(path).expanduser()
    try:
        with path.open("rb") as stream:
            if not is_model_file(path):
                raise MulticritError(f"{path} is not a multicrit model file. Make one with `multicrit fit` or save().")
            with zipfile.ZipFile(stream) as archive:
                _check_size(archive, path)
                unread = {entry.filename: partial(_read_array, archive, entry) for entry in archive.infolist()}
                sections = Decoder(unread, import_tag).each(_saved_sections(archive, path))
        return build(sections)
    except MulticritError, ImportError, MemoryError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise MulticritError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # zipfile, json and NumPy each have several ways to object
        raise MulticritError(f"{path} is damaged or cut short ({error}). Copy it again, or fit again.") from error


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    unpacked = sum(entry.file_size for entry in archive.infolist())
    # Entries are stored uncompressed, so a file that unpacks to far more than its size was not written by us.
    limit = min(MAX_UNPACKED_BYTES, 50 * path.stat().st_size)
    if unpacked > limit:
        raise MulticritError(f"{path} would unpack to {unpacked:,} bytes, past the limit of {limit:,} for this file.")
    # zipfile stops at an entry's declared size only for these two methods.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.infolist()):
        raise ValueError("it is compressed in an unusual way")


def _saved_sections(archive: zipfile.ZipFile, path: Path) -> Sections:
    header = json.loads(archive.read(_HEADER))
    if header["version"] > FORMAT_VERSION:
        raise MulticritError(
            f"{path} has format version {header['version']}, and this multicrit reads up to {FORMAT_VERSION}. "
            "Upgrade multicrit to open it."
        )
    return format1.migrate(header["content"]) if header["version"] == 1 else header["sections"]


def _read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Array:
    with archive.open(info) as entry:
        np.lib.format.read_magic(entry)
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        if math.prod(shape) * dtype.itemsize != info.file_size - entry.tell():
            raise ValueError(f"{info.filename} is not the size that it declares")
    with archive.open(info) as entry:
        return np.lib.format.read_array(entry, allow_pickle=False)
