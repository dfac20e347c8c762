"""Commands that write a model file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer
lazy import filelock

from multicrit.cli.common import notice
from multicrit.cli.reading import Reading, notice_unknown
from multicrit.cli.source import Fitting, ItemsFile, is_model, items_for_fit, items_for_update
from multicrit.cli.stores import StoreOption, find_store, pass_on_ties, take_in_store
from multicrit.errors import MulticritError
from multicrit.files import check_writable
lazy from multicrit.data.ids import id_text, id_texts
lazy from multicrit.data.ratings import Reviews
lazy from multicrit.models import updates
lazy from multicrit.models.fitted import Fitted
lazy from multicrit.models.holdings import carry_over, copy_holdings, gather
lazy from multicrit.models.ledger import EVERY_ITEM
lazy from multicrit.models.loading import load
lazy from multicrit.models.model import Model
lazy from multicrit.persistence.file import is_model_file
lazy from multicrit.service.replica import take_in
lazy from multicrit.service.store import Store
lazy from multicrit.service.writes import Forget, Known

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="The model file, which is changed in place.")]


def fit(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A ratings file, or a model file to fit again.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write (.mcr).")],
    *,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Drop the updates and erasures of the model that is replaced.")
    ] = False,
    store: StoreOption = None,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Fit a model and save it. The updates and erasures of a model that it replaces are carried over."""
    output = output.expanduser()
    if output.is_file() and output.stat().st_size and output.suffix != ".mcr" and not is_model_file(output):
        raise MulticritError(f"{output} exists and is not a model file. Choose another name, or remove it first.")
    check_writable(output)
    with _locked(output):
        if is_model(file):
            earlier = Fitting(fitting.items).open(file, reading)
            model, holdings = fitting.make(like=earlier), copy_holdings(earlier.fitted)()
        else:
            model, ratings = fitting.make(), reading.read(file)
            holdings = gather(ratings, items_for_fit(fitting.items, ratings))
        location = find_store(store, output, file)
        if not fresh:
            if output.is_file() and output.stat().st_size and output.resolve() != Path(file).expanduser().resolve():
                _carry_over(output, holdings)
            take_in_store(holdings, location, needed=False)
        elif location:
            notice("A server will still apply what its store holds. To start clean there too, name a new --store.")
        is_changed = holdings.ledger.folded or holdings.ledger.items
        model.fit_holdings(copy_holdings(holdings)() if is_changed else holdings).save(output)
    notice(f"Saved {_summary(model)} to {output}.")


def _carry_over(path: Path, holdings: Fitted) -> None:
    try:
        earlier = load(path).fitted
    except MulticritError as error:
        raise MulticritError(f"{error} To replace it and lose its updates and erasures, pass --fresh.") from error
    carry_over(earlier, holdings)
    ledger = earlier.ledger
    erasures = [one.item == EVERY_ITEM for one in ledger.tombstones()]
    if ledger.written or erasures or ledger.items:
        notice(
            f"Carried over from {path}, wherever they are the latest: {len(ledger.written):,} updated review(s), "
            f"{erasures.count(False):,} deletion(s), {sum(erasures):,} erasure(s) and {len(ledger.items):,} changed "
            "item(s). --fresh starts clean."
        )


def _reviews(model: Model) -> int:
    return int(model.fitted.table.user_count.sum())


def _summary(model: Model) -> str:
    table = model.fitted.table
    users, items = (table.user_count > 0).sum(), (table.item_count > 0).sum()
    return f"{model.name} ({_reviews(model):,} reviews, {users:,} users, {items:,} items)"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """So that two commands at once cannot lose each other's changes. Anyone may take a lock that root has made."""
    if path.exists() and not path.is_file():
        yield
        return
    try:
        with filelock.FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), mode=0o666):
            yield
    except OSError as error:
        raise MulticritError(f"Cannot change {path}: {error.strerror}.") from error


@contextmanager
def _editing(path: Path) -> Iterator[Model]:
    if not is_model_file(path):
        load(path)  # says what is wrong with it, before a lock is left beside it
    with _locked(path):
        model = load(path)
        yield model
        model.save(path)
    notice(f"Saved {_summary(model)} to {path}.")


def update(
    model: ModelFile,
    rows: Annotated[str | None, typer.Argument(metavar="[ROWS]", help="New or changed reviews only.")] = None,
    *,
    delete: Annotated[str | None, typer.Option(metavar="PAIRS", help="A file of the reviews to delete.")] = None,
    items: ItemsFile = None,
    store: StoreOption = None,
    reading: Reading,
) -> None:
    """Add, change or delete reviews, or add and change items, without a refit. The latest time wins."""
    if rows is None and delete is None and items is None:
        raise MulticritError("Give a file of new reviews, --delete with a file of users and items, or --items.")
    with _editing(model) as opened:
        fitted = opened.fitted
        reviews = None if rows is None else reading.rows(rows, fitted.schema, "update")
        deletions = None if delete is None else reading.rows(delete, fitted.schema, "delete")
        updated, location = list(filter(None, (reviews, deletions))), find_store(store, model)
        users = {user for one in updated if one.user is not None for user in id_texts(one.user)}
        stored = take_in_store(fitted, location, users, needed=False)
        if items is not None:
            opened.update(items=items_for_update(items, opened))
        if deletions is not None:
            added, superseded = _apply(opened, None, deletions)
            notice(f"{delete}: deleted {-added:,} review(s) for its {len(deletions.item):,} row(s).{_late(superseded)}")
        if rows is not None and reviews is not None:
            notice_unknown(rows, reviews, opened)
            added, superseded = _apply(opened, reviews, None)
            replaced = len(reviews.item) - added - superseded
            notice(f"{rows}: added {added:,} review(s); {replaced:,} row(s) replaced one, whole.{_late(superseded)}")
        if location and stored:
            pass_on_ties(fitted, updated, location, stored)


def _apply(model: Model, reviews: Reviews | None, deletions: Reviews | None) -> tuple[int, int]:
    before = _reviews(model)
    superseded = updates.apply_reviews(model.fitted, reviews, deletions)
    return _reviews(model) - before, superseded


def _late(count: int) -> str:
    return f" {count:,} row(s) changed nothing, since there is a later review, deletion or erasure." if count else ""


def forget(
    model: ModelFile,
    user: Annotated[list[str], typer.Option(metavar="ID", help="Whom to erase; may be repeated.")],
    time: Annotated[
        str | None, typer.Option(metavar="WHEN", help="When they asked, such as 2025-05-01T12:00Z. Later reviews stay.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Erase a user's id and reviews from a model file and its store. No later export brings them back."""
    users, when = list(map(id_text, user)), None if time is None else updates.erasure_time(time)
    with _editing(model) as opened:
        fitted = opened.fitted
        location = find_store(store, model) if fitted.table.holds_reviews else None
        take_in_store(fitted, location, users)
        for one in users:
            if when is None and fitted.users.codes([one])[0] < 0 and not fitted.ledger.removals(one):
                cure = "Nothing was changed. To erase an id that only the next export will hold, add --time."
                raise fitted.users.unknown("user", one, cure)
        if location is None:
            updates.forget_users(fitted, users, when)
            return
        with closing(Store(location, fitted.schema)) as writable:
            writes = [Forget(one, when) for one in users]
            writable.commit(writes, Known.of(fitted, writes))
            take_in(fitted, writable.changes(0)._replace(entries=[]))
        notice(f"Erased from the store {writable.name}.")
