"""Who may talk to the server: the checks on Host, Origin and the API key, and the headers that bind a browser."""

import ipaddress
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import SplitResult, urlsplit

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from multicrit.errors import MulticritError
from multicrit.service.messages import MAX_BODY_BYTES

KEY_VARIABLE = "MULTICRIT_API_KEY"
OPEN_PATHS = ("/", "/healthz", "/readyz", "/docs", "/openapi.json")  # these and the static files hold no ratings

_OPEN_FOLDERS = ("/page/", "/docs-files/")
_KEY = re.compile(r"[!-~]{16,}")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d+)?")
_PUBLIC_URL = re.compile(rf"(?i)https?://{_AUTHORITY.pattern}(/[\w~-][\w.~-]*)*/?", re.ASCII)
_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_DOCS_POLICY = _POLICY + b"; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Every error has this one form. It is ASCII, since the text may quote half a surrogate pair."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def too_large() -> Response:
    return problem(413, f"A body may have {MAX_BODY_BYTES:,} bytes at most. Send it in several requests.")


@dataclass(frozen=True)
class Access:
    """The address to listen on, the key that requests must carry, further names that the server goes by, and the URL
    under which a proxy offers it."""

    host: str = "127.0.0.1"
    key: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    public_url: str | None = None

    @cached_property
    def public(self) -> SplitResult:
        return urlsplit((self.public_url or "").rstrip("/"))

    @cached_property
    def all_names(self) -> tuple[str, ...]:
        return (*self.names, *filter(None, [self.public.hostname]))

    def __post_init__(self) -> None:
        if self.public_url is not None and not _PUBLIC_URL.fullmatch(self.public_url):
            raise MulticritError("--public-url takes what browsers open, such as https://example.com:8443/recs.")
        if self.key is not None and not _KEY.fullmatch(self.key):
            raise MulticritError(
                "The API key needs 16 or more ASCII characters and no space. Make one with `openssl rand -hex 24`."
            )
        if self.key is None and (self.all_names or not _is_loopback(self.host)):
            raise MulticritError(
                f"Other machines could reach a server at {(*self.all_names, self.host)[0]!r}, so it needs an API key. "
                f"Set {KEY_VARIABLE}, for example to the output of `openssl rand -hex 24`."
            )
        for name in self.names:
            if _host_of(name.lower()) != name.lower():
                raise MulticritError(f"--allow-host takes a bare name, such as recs.example.com, not {name!r}.")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _host_of(authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2]) if match else ""


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._own_names = {name.lower() for name in ("localhost", access.host, *access.all_names)} - {""}
        self._origins = {name.lower() for name in (*access.all_names, access.public.netloc)} - {""}
        self._root = access.public.path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        if self._root:  # a proxy may pass that part of the path on, or take it off
            path = path.removeprefix(self._root) if f"{path}/".startswith(f"{self._root}/") else path
            scope["root_path"], scope["path"] = self._root, self._root + path
        policy = (b"content-security-policy", _DOCS_POLICY if path == "/docs" else _POLICY)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [_without_origin(*header) for header in message["headers"]]
                message["headers"] = [*headers, *_HEADERS, policy]
            await send(message)

        return await (self._refusal(scope, path or "/") or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, path: str) -> Response | None:
        headers = dict(scope["headers"])
        authority = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._is_own(_host_of(authority)):
            return problem(403, "The server does not go by the name in the Host header. Add it with --allow-host.")
        if path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            return None
        if self._is_from_elsewhere(headers, authority):
            return problem(403, "Requests from web pages on other sites are refused. Call the API from a server.")
        if self._access.key:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(key.strip(), self._access.key.encode()):
                advice = "Send the API key in the header `Authorization: Bearer KEY`."
                return problem(401, advice, {"WWW-Authenticate": "Bearer"})
        return too_large() if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES else None

    def _is_own(self, host: str) -> bool:
        """Another site can point a name of its own at this server (DNS rebinding), but not an address."""
        return host in self._own_names or (bool(_address(host)) if self._access.key else _is_loopback(host))

    def _is_from_elsewhere(self, headers: dict[bytes, bytes], authority: str) -> bool:
        # An image or a script tag sends no Origin, but it does send Sec-Fetch-Site, which no proxy makes untrue.
        if b"sec-fetch-site" in headers:
            return headers[b"sec-fetch-site"] not in (b"none", b"same-origin")
        if b"origin" not in headers:
            return False
        origin = headers[b"origin"].decode("latin-1").lower().partition("://")[2]
        return origin != authority and origin not in self._origins  # a proxy may have rewritten the Host


def _without_origin(name: bytes, value: bytes) -> tuple[bytes, bytes]:
    """Only the client knows the scheme and the port that it came by, so a redirect names neither."""
    return name, re.sub(rb"^https?://[^/]*/+", b"/", value) if name == b"location" else value
