"""From bytes to UTF-8 text in lines."""

import codecs
import re

from multicrit.errors import MulticritError
from multicrit.reading.options import flag
from multicrit.reading.sources.unpack import Content

MAX_LINE_BYTES = 1 << 20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_LONE_CR = re.compile(rb"\r(?!\n)")
_HEAD_BYTES = 1 << 16


def to_utf8(source: str, data: Content, encoding: str | None) -> tuple[Content, str]:
    """Text as UTF-8 with LF or CRLF and no byte-order mark, and the encoding that it had."""
    if encoding is None and _needs_no_decoding(data):
        encoding = "utf-8"
    else:
        text, encoding = _decode(source, data[:], encoding)
        data = text.removeprefix("\ufeff").encode(errors="backslashreplace")
    return _LONE_CR.sub(b"\n", data) if _LONE_CR.search(data[:_HEAD_BYTES].rstrip()) else data, encoding


def _needs_no_decoding(data: Content) -> bool:
    if b"\0" in data[:4] or data[:3] == codecs.BOM_UTF8:
        return False
    pieces = (data[first : first + _HEAD_BYTES] for first in range(0, len(data), _HEAD_BYTES))
    try:
        return sum(map(len, codecs.iterdecode(pieces, "utf-8"))) > 0
    except UnicodeDecodeError:
        return False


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


def check_lines(source: str, data: Content) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = data[:start].count(b"\n") + 1
            raise MulticritError(
                f"{source}, line {line:,}: it is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                "Check that this is a table, with a line for each review."
            )
        start = end + 1
