"""The ASGI application: routes, page, docs, guards, and how errors are told."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from multicrit.errors import MulticritError
from multicrit.models.fitted import UnknownIdError
from multicrit.service import routes, write_routes
from multicrit.service.database import StoreError
from multicrit.service.guards import Access, Guard, problem, too_large
from multicrit.service.live import LiveModel, ReadOnlyError
from multicrit.service.messages import MAX_BODY_BYTES, Problem
from multicrit.service.metrics import Metrics, Timing
from multicrit.service.openapi import document_columns, document_key
from multicrit.service.query_strings import StrictRoute
from multicrit.service.writes import StaleError

_PAGE = Path(__file__).with_name("page")
_MISTAKES_SHOWN = 5
_STATUSES: dict[type, int] = {UnknownIdError: 404, ReadOnlyError: 409, StaleError: 409}


def make_app(live: LiveModel, access: Access) -> FastAPI:
    app = FastAPIOffline(
        title="multicrit",
        version=version("multicrit"),
        summary="Recommendations from reviews that rate several aspects.",
        lifespan=lambda _: live.running(),
        static_url="/docs-files",
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "The request is refused; `detail` names the cause and the cure."},
            503: {"model": Problem, "description": "The store is out of reach, or the server is too busy. Try again."},
        },
    )
    app.router.route_class = StrictRoute
    # Routes are tried in order, and liveness and lists are asked for most.
    write_routes.add_operations(app, live)
    routes.add_queries(app, live)
    routes.add_listings(app, live)
    write_routes.add_writes(app, live)
    metrics = Metrics(live)

    @app.get("/metrics", response_class=PlainTextResponse, tags=["Operate"])
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_exception_handler(MulticritError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse_malformed)
    app.add_exception_handler(413, lambda *_: too_large())
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Timing, metrics=metrics)
    document_columns(app.openapi(), live.schema)
    if access.key:
        document_key(app.openapi())
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, StoreError):
        logging.getLogger("multicrit.service").error("A write failed. %s", error)
        advice = "The store is out of reach, so the write may not have been kept. Send it again."
        return problem(503, advice, {"Retry-After": "1"})
    return problem(_STATUSES.get(type(error), 422), str(error))


async def _refuse_malformed(_: Request, error: Any) -> Response:
    if isinstance(error.body, bytes):
        return problem(415, "Send the body as JSON, with the header `Content-Type: application/json`.")
    mistakes = [f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors()[:_MISTAKES_SHOWN]]
    return problem(422, " ".join(mistakes))
