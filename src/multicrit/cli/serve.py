"""The command that runs the HTTP API and the web page."""

import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.reading import Reading
from multicrit.cli.source import Fitting, Source
from multicrit.errors import MulticritError, require

if TYPE_CHECKING:
    from multicrit.models.model import Model


def serve(
    source: Source,
    *,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")] = 8000,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="MULTICRIT_STORE",
            help="Where new ratings are kept: a SQLite file or a postgresql:// URL. Default: SOURCE.sqlite.",
        ),
    ] = None,
    api_key: Annotated[
        str | None,
        typer.Option(
            metavar="KEY",
            envvar="MULTICRIT_API_KEY",
            help="What requests must send as a bearer token. Prefer the variable: `ps` shows options.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients call the server by; may be repeated.")
    ] = None,
    refit_every: Annotated[
        float, typer.Option(min=0, metavar="MINUTES", help="How often to refit, if ratings have changed; 0 is never.")
    ] = 60,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Take no changes, but follow the store if there is one.")
    ] = False,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Serve recommendations and take new ratings over HTTP, with a web page."""
    server = require("multicrit.service.server", "serve")
    from multicrit.service.guards import Access
    from multicrit.service.live import LiveModel
    from multicrit.service.store import Store

    access = Access(host, api_key, tuple(allow_host or ()))
    if source == "-" and not (store or read_only):
        raise MulticritError("Standard input has no place beside it for new ratings. Name one with --store.")
    with server.listen(host, port) as listener, ExitStack() as stack:
        model = fitting.open(source, reading)
        if model.fitted.table.holds_reviews:
            store = store or _store_beside(source, read_only)
        elif store:
            raise MulticritError("A model fitted on a cluster holds no reviews and cannot take any. Drop --store.")
        opened = stack.enter_context(closing(Store(store, model.fitted.schema))) if store else None
        live = LiveModel(model, opened, {}, 60 * refit_every, read_only)
        mode = ", read-only" if live.read_only else ""
        kept = f" The store is {opened.name}" if opened else ""
        notice(f"Serving {model.name} at {server.url_of(listener)}{mode}.{kept}")
        server.run(live, access, listener)


def _store_beside(source: str, read_only: bool) -> str | None:
    path = Path(f"{source}.sqlite").absolute()
    if not path.exists():
        if others := sorted(other.name for other in path.parent.glob("*.*.sqlite")):
            notice(f"{source} has no store yet. To go on with the ratings in {' or '.join(others)}, use --store.")
        if read_only:
            return None
    return str(path)


def serve_demo(model: Model, user: str, port: int) -> None:
    """Serve on loopback, with a store that is removed at the end, and open the page on `user`."""
    server = require("multicrit.service.server", "serve")
    from multicrit.service.guards import Access
    from multicrit.service.live import LiveModel
    from multicrit.service.store import Store

    access = Access()
    with (
        server.listen(access.host, port) as listener,
        tempfile.TemporaryDirectory(prefix="multicrit-demo-") as folder,
        closing(Store(f"{folder}/ratings.sqlite", model.fitted.schema)) as store,
    ):
        live, url = LiveModel(model, store), f"{server.url_of(listener)}/#user={user}"
        notice(f"Serving the sample at {url} until Ctrl-C. Ratings that you give there last until then.")
        if sys.stdout.isatty():
            typer.launch(url)
        server.run(live, access, listener)
