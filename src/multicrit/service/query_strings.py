"""How a route reads its query."""

from collections.abc import Callable, Coroutine
from typing import Any, cast

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from multicrit.errors import MulticritError, unknown
from multicrit.service.guards import OPEN_PATHS

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class StrictRoute(APIRoute):
    """Refuses the query parameters that FastAPI would drop: `DELETE /users?user=a&b` must not erase the user "a"."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        if self.path in OPEN_PATHS:
            return handle
        known = [parameter.alias for parameter in self.dependant.query_params]
        repeatable = {one.alias for one in self.dependant.query_params if one.default == ()}
        if known and self.methods == {"GET"}:
            handle = self._direct(handle)

        async def check_and_handle(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    raise unknown("query parameter", name, known)
                if name not in repeatable and len(request.query_params.getlist(name)) > 1:
                    raise MulticritError(f"Give the query parameter {name!r} once.")
            return await handle(request)

        return check_and_handle

    def _direct(self, usual: Handler) -> Handler:
        """Have Pydantic call an endpoint that takes a query and returns a Response, which is quicker than FastAPI.

        FastAPI inspects each parameter's type again on every request. It still reads the queries that Pydantic
        cannot: those with a mistake, or with a parameter that may be repeated.
        """
        call = TypeAdapter[Any](cast(Any, self.endpoint)).validate_python

        async def handle(request: Request) -> Response:
            try:
                answer = call(dict(request.query_params.items()))
            except ValidationError:
                answer = usual(request)
            return await answer

        return handle
