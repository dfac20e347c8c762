"""Commands that write a model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.reading import RatingsFile, Reading, notice_unknown
from multicrit.cli.source import Fitting
from multicrit.errors import MulticritError
from multicrit.files import check_writable

if TYPE_CHECKING:
    from multicrit.models.model import Model

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="The model file, which is changed in place.")]


def fit(
    file: RatingsFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write (.mcr).")],
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Fit a model and save it."""
    from multicrit.persistence.file import is_model_file

    if output.is_file() and output.stat().st_size and output.suffix != ".mcr" and not is_model_file(output):
        raise MulticritError(f"{output} exists and is not a model file. Choose another name, or remove it first.")
    check_writable(output)
    model = fitting.fit(file, reading)
    model.save(output)
    notice(f"Saved {_summary(model)} to {output}.")


def _reviews(model: Model) -> int:
    return int(model.fitted.table.user_count.sum())


def _summary(model: Model) -> str:
    table = model.fitted.table
    users, items = (table.user_count > 0).sum(), (table.item_count > 0).sum()
    return f"{model.name} ({_reviews(model):,} reviews, {users:,} users, {items:,} items)"


@contextmanager
def _editing(path: Path) -> Iterator[Model]:
    """Load, change and save under a lock, so that two commands at once cannot lose each other's changes."""
    from filelock import FileLock

    from multicrit.models.loading import load
    from multicrit.persistence.file import is_model_file

    if not is_model_file(path):
        load(path)  # says what is wrong with it, before a lock is left beside it
    try:
        with FileLock(path.resolve().with_name(f".{path.resolve().name}.lock")):
            model = load(path)
            yield model
            model.save(path)
    except OSError as error:
        raise MulticritError(f"Cannot change {path}: {error.strerror}.") from error
    notice(f"Saved {_summary(model)} to {path}.")


def update(
    model: ModelFile,
    rows: Annotated[str | None, typer.Argument(metavar="[ROWS]", help="New or changed reviews only.")] = None,
    *,
    delete: Annotated[str | None, typer.Option(metavar="PAIRS", help="A file of the reviews to delete.")] = None,
    reading: Reading,
) -> None:
    """Add, change or delete reviews, without a refit."""
    if rows is None and delete is None:
        raise MulticritError("Give a file of new reviews, or --delete with a file of users and items.")
    with _editing(model) as opened:
        schema = opened.fitted.schema
        reviews = None if rows is None else reading.rows(rows, schema, "update")
        deletions = None if delete is None else reading.rows(delete, schema, "pairs")
        if deletions is not None:
            before = _reviews(opened)
            deleted = before - _reviews(opened.update(delete=deletions))
            notice(f"{delete}: deleted {deleted:,} review(s) for its {len(deletions.item):,} row(s).")
        if rows is not None and reviews is not None:
            notice_unknown(rows, reviews, opened)
            before = _reviews(opened)
            added = _reviews(opened.update(reviews)) - before
            notice(f"{rows}: added {added:,} review(s); {len(reviews.item) - added:,} row(s) replaced one, whole.")


def forget(
    model: ModelFile, user: Annotated[list[str], typer.Option(metavar="ID", help="Whom to erase; may be repeated.")]
) -> None:
    """Erase a user's id and reviews from a model file."""
    with _editing(model) as opened:
        for one in user:
            if opened.fitted.users.codes([one])[0] < 0:
                raise opened.fitted.users.unknown("user", one, "Nothing was changed.")
        opened.forget(user)
