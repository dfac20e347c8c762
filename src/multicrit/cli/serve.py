"""The command that runs the HTTP API and the web page."""

import os
import sys
import tempfile
from contextlib import ExitStack, closing
from typing import Annotated

import typer

from multicrit.cli.common import notice
from multicrit.cli.first_store import first_store, note_store
from multicrit.cli.reading import Reading
from multicrit.cli.source import Fitting, Source
from multicrit.cli.stores import StoreOption, find_store, store_beside
from multicrit.errors import MulticritError, require
lazy from multicrit.models.model import Model
lazy from multicrit.service.guards import Access
lazy from multicrit.service.live import LiveModel
lazy from multicrit.service.source import WatchedSource
lazy from multicrit.service.store import Store


def serve(
    source: Source,
    *,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")] = 8000,
    store: StoreOption = None,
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
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where a proxy offers the server: https://example.com:8443/recs.")
    ] = None,
    refit_every: Annotated[
        float, typer.Option(min=0, metavar="MINUTES", help="How often to refit, if ratings have changed; 0 is never.")
    ] = 60,
    read_only: Annotated[bool, typer.Option("--read-only", help="Take no changes, but follow the store.")] = False,
    fitting: Fitting,
    reading: Reading,
) -> None:
    """Serve recommendations and take new ratings over HTTP, with a web page."""
    server = require("multicrit.service.server", "serve")
    access = Access(host, api_key, tuple(allow_host or ()), public_url)
    with server.listen(host, port) as listener, ExitStack() as stack:
        if source == "-" and not (store or read_only):
            raise MulticritError("Standard input has no place beside it for new ratings. Name one with --store.")
        server.start_log()
        files = [os.path.expanduser(path) for path in (source, fitting.items) if path]
        watched = WatchedSource(files, lambda: fitting.open(source, reading))
        model, location = watched.open(), find_store(store, source)
        if not model.fitted.table.holds_reviews:
            if location:
                raise MulticritError("A model fitted on a cluster holds no reviews and takes none. Use --store none.")
        elif not (location or store or source == "-"):
            location = str(store_beside(source)) if read_only else first_store(source, has_key=bool(api_key))
        opened = stack.enter_context(closing(Store(location, model.fitted.schema, read_only))) if location else None
        live = LiveModel(model, opened, 60 * refit_every, watched if all(map(os.path.isfile, files)) else None)
        mode = ", read-only" if live.read_only else ""
        kept = f" The store is {opened.name}" if opened else ""
        if opened and live.in_step:
            note_store(opened.name)
            kept += "" if live.replica.sequence else " (empty so far)"
        notice(f"Serving {model.name} at {server.url_of(listener)}{mode}.{kept}")
        del model  # a refit replaces it
        server.run(live, access, listener)
    _leave(live)


def _leave(live: LiveModel) -> None:
    """Python would wait for the threads of a fit that nobody needs any more."""
    if live.left_a_fit:
        os._exit(0)


def serve_demo(model: Model, user: str, port: int) -> None:
    """Serve on loopback, with a store that is removed at the end, and open the page on `user`."""
    server = require("multicrit.service.server", "serve")
    server.start_log()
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
    _leave(live)
