"""CSV and its kin. Polars parses the cells. The `csv` module only finds the header, lines and ragged rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from multicrit.errors import MulticritError
from multicrit.reading import names
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.formulas import unescaped
from multicrit.reading.sources.header import HEAD_ROWS, Start, find_start
from multicrit.reading.sources.sheet import Sheet, check_width, without_empty_rows
from multicrit.reading.sources.text import MAX_LINE_BYTES, check_lines
from multicrit.reading.sources.unpack import Content, Mapped

_SEPARATORS = ",;\t|"
_SNIFFED_BYTES = 1 << 14
_UNIT_SEPARATOR = "\x1f"  # stands in for a separator of several characters
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SHORT_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,2})(\.\d{1,3})?)?")

# The `csv` module refuses cells past 128 KB, and its limit is for the whole process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

Record = tuple[int, list[str]]  # the line that it starts on, from 1, and its cells


@dataclass(frozen=True)
class _Text:
    source: str
    data: Content
    separator: str
    quoted: bool = True

    def records(self) -> Iterator[Record]:
        reader = csv.reader(
            (line[0].decode() for line in _LINE.finditer(self.data)),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise _BadQuotes(
                f"{self.source}, line {line:,}: a cell cannot be read ({error}). A cell that starts with a quote mark "
                'must end with one, and a quote mark inside it must be doubled ("").'
            ) from error


class _BadQuotes(MulticritError):
    pass


def read_delimited(source: str, data: Content, options: Options, typed: bool) -> Sheet:
    """`data` is UTF-8 with LF or CRLF. With `typed`, columns that can only be ratings are parsed as numbers at once."""
    check_lines(source, data)
    separator = _separator(data, options)
    if len(separator.encode()) > 1:
        data, separator = data[:].replace(separator.encode(), _UNIT_SEPARATOR.encode()), _UNIT_SEPARATOR
    text = _Text(source, data, separator)
    try:
        sheet = _read(text, options, typed)
        if not _swallows_rows(text, sheet):
            return sheet
    except _BadQuotes:
        if text.separator != "\t":
            raise
    # Files with tabs are often written with no quoting, so that a quote mark is just a character.
    return _read(replace(text, quoted=False), options, typed)


def _swallows_rows(text: _Text, sheet: Sheet) -> bool:
    """Whether two stray quote marks have made one cell of the rows between them. No text has a row's worth of tabs."""
    if text.separator != "\t" or text.data.find(b'"', 0) < 0:
        return False
    cells = (column for column in sheet.columns if column.dtype == pl.String)
    tabs = max(len(sheet.columns) - 1, 1)
    return any((one.str.contains("\n") & (one.str.count_matches("\t") >= tabs)).any() for one in cells)


def _separator(data: Content, options: Options) -> str:
    if options.separator is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
        if not given or set(given) & set('"\r\n\0'):
            raise MulticritError(f"{flag('separator')} takes the characters between cells, 'tab' or 'space'.")
        return given
    sample = data[: data.rfind(b"\n", 0, _SNIFFED_BYTES) + 1 or _SNIFFED_BYTES].decode(errors="ignore")
    if all("::" in line for line in sample.splitlines() if line.strip()):  # as MovieLens has
        return "::"
    present = [separator for separator in _SEPARATORS if separator in sample] or [" "]
    if len(present) == 1:
        return present[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=present, method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else present[0]


def _read(text: _Text, options: Options, typed: bool) -> Sheet:
    head = list(itertools.islice(text.records(), HEAD_ROWS))
    check_width(text.source, max((cells for _, cells in head), key=len, default=[]))
    start = find_start([cells for _, cells in head], options.named())
    notes = [f"Skipped {start.above} line(s) above the table."] if start.above else []
    body = head[start.body :]
    columns = None
    # Polars would keep the quote marks of a cell that has a space before it.
    padded = f'{text.separator} "'.encode()
    if body and not (text.data.find(b'"', 0) >= 0 and re.search(re.escape(padded) + b'(?!")', text.data)):
        numbers = _number_columns(start, [cells for _, cells in body], options) if typed else {}
        # Every column is read, needed or not: only then does Polars notice a row whose cells have shifted.
        for types in (numbers, {}) if numbers else (numbers,):
            with suppress(pl.exceptions.PolarsError):
                columns = columns or _parse(text, body[0][0] - 1, len(start.names), types)

    def line_of(row: int, column: int) -> str:
        records = itertools.islice(text.records(), start.body + row, None)
        return f"line {next(records)[0]:,}"

    if columns is None:
        tidy, skipped = _tidied(text, start, options.skip_bad_rows)
        columns = [one.replace("", None) for one in _parse(tidy, 0, len(start.names), {})]
        notes += [f"Skipped {skipped:,} row(s) with too many cells."] if skipped else []
    if text.data.find(b"'", 0) >= 0:
        columns = [unescaped(one) if one.dtype == pl.String else one for one in columns]
    return without_empty_rows(Sheet(text.source, start.names, columns, line_of, None, start.has_header, notes))


def _number_columns(start: Start, rows: list[list[str]], options: Options) -> dict[int, Any]:
    """The narrowest type that the first rows suggest, for each column that can only be ratings."""
    keys = [str(one) for one in options.text_columns()]
    kept = {at for one in keys for at in names.find(one, start.names)}
    for role in ("user", "item", "time", "criterion"):
        kept |= {at for at, rank in enumerate(names.ranks(role, start.names)) if rank is not None}
    return {
        at: pl.Float32 if any("." in row[at] for row in rows if at < len(row)) else pl.Int16
        for at in range(len(start.names))
        if at not in kept
        and str(at + 1) not in keys
        and all(_SHORT_NUMBER.fullmatch(row[at]) for row in rows if at < len(row))
    }


def _parse(text: _Text, lines_above: int, width: int, types: dict[int, Any]) -> list[pl.Series]:
    return pl.read_csv(
        text.data.path if isinstance(text.data, Mapped) else text.data,
        glob=False,
        has_header=False,
        raise_if_empty=False,
        skip_lines=lines_above,
        separator=text.separator,
        quote_char='"' if text.quoted else None,
        schema={f"column_{at}": types.get(at, pl.String) for at in range(width)},
    ).get_columns()


def _tidied(text: _Text, start: Start, skip_bad_rows: bool) -> tuple[_Text, int]:
    """The body as plain CSV with rows of one width, and how many rows were left empty for having too many cells."""
    width, skipped, tidy = len(start.names), 0, io.StringIO()
    writer = csv.writer(tidy, quoting=csv.QUOTE_ALL)
    for line, cells in itertools.islice(text.records(), start.body, None):
        if any(cell.strip() for cell in cells[width:]):
            if not skip_bad_rows:
                raise MulticritError(
                    f"{text.source}, line {line:,}: there are {len(cells)} cells, and only {width} columns. Put quote "
                    f"marks around a cell that holds the separator, or pass {flag('skip_bad_rows')}. If the separator "
                    f"is not {text.separator!r}, pass {flag('separator')}."
                )
            cells, skipped = [], skipped + 1
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return _Text(text.source, tidy.getvalue().encode(), ","), skipped
