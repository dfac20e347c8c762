"""Running the application on a socket."""

import gc
import logging
import os
import signal
import socket
from contextlib import suppress

import uvicorn

from multicrit.errors import MulticritError
from multicrit.service.app import make_app
from multicrit.service.guards import Access
from multicrit.service.live import LiveModel


def listen(host: str, port: int) -> socket.socket:
    """Take the port. Doing so before a long fit lets a clash show at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name is unknown"
        raise MulticritError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(live: LiveModel, access: Access) -> uvicorn.Server:
    # There is no access log, because queries hold users' ids.
    config = uvicorn.Config(
        make_app(live, access),
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def start_log() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("multicrit").setLevel(logging.INFO)


def run(live: LiveModel, access: Access, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM, finish the requests under way, and return."""
    server = make_server(live, access)
    gc.freeze()  # or each full collection walks every object of Numba and SQLAlchemy, while requests wait
    # Uvicorn raises the signal again when it has stopped; by default SIGTERM would then skip the caller's clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run([listener])
