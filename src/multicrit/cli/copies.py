"""Commands that copy out everything that a SOURCE and its store hold."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.output import Output
from multicrit.cli.reading import Reading
from multicrit.cli.source import Fitting, is_model
from multicrit.cli.stores import StoreOption, find_store, reading_store, store_beside, take_in_store
from multicrit.errors import MulticritError
from multicrit.files import copy_access, replacing
lazy from multicrit.models.holdings import copy_holdings, gather, held_ratings
lazy from multicrit.service.store import Store

Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A model file, or a ratings file that is served.")]


def export(source: Source, *, store: StoreOption = None, output: Output, reading: Reading) -> None:
    """Write every review with its time, the store's included, in a form that `fit` reads."""
    location = find_store(store, source)
    output.spare(source, location)
    fitted = Fitting().open(source, reading).fitted if is_model(source) else gather(reading.read(source))
    holdings = copy_holdings(fitted)()
    take_in_store(holdings, location)
    frame, time = held_ratings(holdings).to_polars(), holdings.schema.time_column
    if time in frame and output.kind != "parquet":
        frame = frame.with_columns(frame[time].dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
    output.write(frame, holdings.schema.criteria)


def backup(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the copies go.")],
    store: StoreOption = None,
) -> None:
    """Copy SOURCE and its store to a folder, from which they can be served. It is safe while a server is writing."""
    original, location = Path(source).expanduser(), find_store(store, source)
    copy = output.expanduser() / original.name
    if not original.is_file():
        raise MulticritError(f"There is no file {source} to back up.")
    if copy.exists() and copy.samefile(original):
        raise MulticritError(f"{source} is in {output} itself. Choose another folder.")
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        if location:
            with reading_store(location, None) as opened:
                told = f"and {_copy_store(opened, store_beside(copy)):,} stored review(s) from {opened.name}"
        elif store_beside(copy).exists():
            raise MulticritError(f"{output} has a store, and {source} has none beside it. Name it with --store.")
        else:
            told = "alone, since it has no store beside it and --store names none,"
        _copy(original, copy)
    except OSError as error:
        raise MulticritError(f"Cannot back up to {output}: {error.strerror}.") from error
    notice(f"Copied {source} {told} to {output}.")


def _copy_store(store: Store, target: Path) -> int:
    if target.exists():
        with reading_store(str(target), None) as earlier:
            if earlier.name == store.name or not store.follows(earlier):
                raise MulticritError(f"{target} is no earlier backup of {store.name}. Choose another folder.")
    with tempfile.TemporaryDirectory(prefix="multicrit-") as folder:
        reviews = store.copy_to(Path(folder, target.name))
        for log in ("-wal", "-shm"):  # SQLite would apply the earlier copy's to this one
            Path(f"{target}{log}").unlink(missing_ok=True)
        _copy(Path(folder, target.name), target)
    return reviews


def _copy(original: Path, target: Path) -> None:
    with original.open("rb") as source, replacing(target) as stream:
        copy_access(original, Path(stream.name))
        shutil.copyfileobj(source, stream)
