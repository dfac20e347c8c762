"""Excel and OpenDocument spreadsheets."""

import fastexcel
import polars as pl

from multicrit.errors import MulticritError, unknown
from multicrit.reading.options import Options, flag
from multicrit.reading.sources.header import HEAD_ROWS, find_start, roles_named
from multicrit.reading.sources.sheet import Sheet, check_width, without_empty_rows


def read_workbook(source: str, data: bytes, options: Options) -> Sheet:
    """The sheet that the user named, or else the one whose header names the most roles."""
    try:
        book = fastexcel.read_excel(data)
        titles = book.sheet_names
        if options.sheet is not None:
            by_position = {str(at): title for at, title in enumerate(titles, 1)}
            wanted = (by_position | {title: title for title in titles}).get(str(options.sheet))
            if wanted is None:
                raise unknown("sheet", options.sheet, titles)
            titles = [wanted]
        cells = {title: _cells(book, title) for title in titles}
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise MulticritError(f"{source} cannot be read as a spreadsheet ({reason}). Save it again.") from error
    sheets = {title: _table(source, title, frame, options) for title, frame in cells.items()}
    merits = {title: (min(roles_named(one.names, options.named()), 2), len(one) > 0) for title, one in sheets.items()}
    best = [title for title in sheets if merits[title] == max(merits.values())]
    if len(best) != 1:
        raise MulticritError(f"{source} has the sheets {', '.join(best)}. Choose one with {flag('sheet')}.")
    if len(sheets) > 1:
        sheets[best[0]].notes.append(f"Read the sheet {best[0]!r}.")
    return sheets[best[0]]


def _cells(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    """As text. A number too long to be exact is written as Excel shows it, so that it cannot pass for an id."""
    texts = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    if long := [one.name for one in texts if one.str.contains(r"^\d{16,}$").any()]:
        truths = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="boolean").to_polars()  # null for text
        for name in long:
            numbers = texts[name].cast(pl.Float64, strict=False)
            rows = (truths[name].is_not_null() & (numbers >= 2**53)).arg_true()
            texts = texts.with_columns(
                texts[name].scatter(rows, pl.Series([f"{one:.14E}" for one in numbers[rows]], dtype=pl.String))
            )
    return texts


def _table(source: str, title: str, frame: pl.DataFrame, options: Options) -> Sheet:
    check_width(source, frame.columns)
    start = find_start([[cell or "" for cell in row] for row in frame.head(HEAD_ROWS).iter_rows()], options.named())
    columns = frame[start.body :].get_columns()[: len(start.names)]

    def place(row: int, column: int) -> str:
        return f"sheet {title!r}, row {start.body + row + 1:,}"

    return without_empty_rows(Sheet(source, start.names, columns, place, None, start.has_header))
