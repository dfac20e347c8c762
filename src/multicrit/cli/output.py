"""Writing results: to standard output or a file, as a table, CSV, JSON, Parquet or Excel."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import typer
lazy import polars as pl
lazy import xlsxwriter

from multicrit.cli.common import notice, printable
from multicrit.errors import MulticritError
from multicrit.files import check_writable, replacing
lazy from multicrit.reading.sources.formulas import escaped

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "table",
}
_EXCEL_ROWS = 1_048_575
_IDS = "^(user|item)$"


@dataclass
class Output:
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=f"Write to a file: {', '.join(_FORMATS)}.")
    ] = None
    format: Annotated[
        Literal["table", "csv", "json"] | None, typer.Option(help="Default: a table on a terminal, else CSV.")
    ] = None

    def __post_init__(self) -> None:
        if self.output and not self.format and self.output.suffix.lower() not in _FORMATS:
            raise MulticritError(f"End {self.output} in one of {', '.join(_FORMATS)}, or pass --format.")

    def spare(self, *inputs: str | Path | None) -> None:
        """Refuse, before any work, to write where there is no folder or over one of the command's own inputs."""
        if self.output is None:
            return
        target = self.output.expanduser()
        check_writable(target)
        if target.is_file() and any(path and os.path.isfile(path) and target.samefile(path) for path in inputs):
            raise MulticritError(f"The results would replace {self.output}, which is an input. Choose another name.")

    @property
    def kind(self) -> str:
        if self.format or not self.output:
            return self.format or ("table" if sys.stdout.isatty() else "csv")
        return _FORMATS[self.output.suffix.lower()]

    @contextmanager
    def stream(self) -> Iterator[BinaryIO]:
        if self.output:
            with replacing(self.output) as stream:
                yield stream
        else:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()

    def write_text(self, text: str) -> None:
        with self.stream() as stream:
            stream.write(f"{text}\n".encode())

    def write(self, frames: pl.DataFrame | Iterable[pl.DataFrame], criteria: Sequence[str] = ()) -> bool:
        """Write a frame, or one or more batches as they come, and return whether there were rows.

        A table that is too wide puts `criteria` on a line of their own.
        """
        batches = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
        first = next(batches)  # a mistake in the query must show before anything is written
        batches = itertools.chain([first], batches)
        if self.kind != "table" and not self.output and sys.stdout.isatty():
            batches = map(_for_terminal, batches)
        with self.stream() as stream:
            match self.kind:
                case "table":
                    from multicrit.cli.tables import render

                    stream.writelines(f"{render(batch, criteria)}\n".encode() for batch in batches)
                case "csv" | "tsv":
                    _write_delimited(batches, stream, "," if self.kind == "csv" else "\t")
                case "json":
                    stream.write(b"[")
                    for number, batch in enumerate(batch for batch in batches if len(batch)):
                        stream.write(f"{',' if number else ''}{batch.write_json()[1:-1]}".encode())
                    stream.write(b"]\n")
                case "jsonl":
                    stream.writelines(batch.write_ndjson().encode() for batch in batches)
                case "parquet":
                    from polars.io.plugins import register_io_source

                    register_io_source(lambda *_: batches, schema=first.schema).sink_parquet(stream)
                case "xlsx":
                    _write_excel(batches, stream)
        return not first.is_empty()


def _for_terminal(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.with_columns(pl.selectors.string().map_elements(printable, pl.String)).rename(printable)


def _write_delimited(batches: Iterator[pl.DataFrame], stream: BinaryIO, separator: str) -> None:
    escapes = 0
    for number, batch in enumerate(batches):
        batch, count = escaped(batch)
        escapes += count
        stream.write(batch.write_csv(include_header=not number, separator=separator).encode())
    if escapes:
        notice(
            f"{escapes:,} id(s) that a spreadsheet would run got a ' in front. multicrit reads them back without it."
        )


def _write_excel(batches: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    """Ids are text too, since a spreadsheet's numbers have only 15 digits."""
    as_text = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "constant_memory": True,
    }
    with xlsxwriter.Workbook(stream, as_text) as workbook:
        sheet, written = workbook.add_worksheet(), 0
        # Without this, text in the form {=...} would still become an array formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        for number, batch in enumerate(batches):
            if written + len(batch) > _EXCEL_ROWS:
                raise MulticritError(f"A sheet holds at most {_EXCEL_ROWS:,} rows. Write to .csv or .parquet instead.")
            batch = batch.with_columns(pl.selectors.matches(_IDS).cast(pl.String))
            for row in itertools.chain([] if number else [batch.columns], batch.iter_rows()):
                sheet.write_row(written, 0, row)
                written += 1
