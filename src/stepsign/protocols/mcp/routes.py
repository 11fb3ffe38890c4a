"""`/mcp`: the token, the origin and the limits, and behind them the SDK, loaded on first use."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsign.auth.bearer import caller_and_body
from stepsign.auth.oauth.addresses import challenge
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url, is_own_host
from stepsign.http.body import Malformed, parse_json, replayed
from stepsign.http.errors import STATUSES

CALL = "stepsign.mcp_call"
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603


def mcp_routes(engine: Engine) -> list[Route]:
    return [Route("/mcp", _Endpoint(engine), methods=["POST"])]


class _Endpoint:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sdk: dict[bool, ASGIApp] = {}  # by whether it is brief
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            app, request = await self._admit(request)
        except tuple(STATUSES) as error:
            status, _ = STATUSES[type(error)]
            code = INTERNAL_ERROR if status in (429, 503) else INVALID_REQUEST
            app = _error(status, PARSE_ERROR if isinstance(error, Malformed) else code, str(error))
            if status == 401:
                base = base_url(request, self._engine.settings)
                app.headers["WWW-Authenticate"] = challenge(base, "/mcp")
        await app(scope, request.receive, send)

    async def _admit(self, request: Request) -> tuple[ASGIApp, Request]:
        if self._is_foreign(request):
            fix = "Pages of other sites may not call this server. Leave out the Origin header."
            return _error(403, INVALID_REQUEST, fix), request
        caller, body = await caller_and_body(request, self._engine.auth)
        parse_json(body)
        if (detail := request.query_params.get("detail", "full")) not in ("full", "brief"):
            return _error(400, INVALID_REQUEST, "detail: choose from full, brief."), request
        brief = detail == "brief"
        request.scope[CALL] = caller, base_url(request, self._engine.settings)
        async with self._loading:
            if brief not in self._sdk:
                self._sdk[brief] = await asyncio.to_thread(self._load, brief)
        return self._sdk[brief], _read_once_more(request, body)

    def _is_foreign(self, request: Request) -> bool:
        settings, origin = self._engine.settings, request.headers.get("origin", "").lower()
        public = urlsplit(settings.url)
        if not origin or origin == f"{public.scheme}://{public.netloc}":
            return False
        same = origin.partition("://")[2] == request.headers.get("host", "").lower()
        return not (same and is_own_host(request, settings))

    def _load(self, brief: bool) -> ASGIApp:
        from stepsign.protocols.mcp.server import http_app

        return http_app(self._engine, CALL, brief)


def _read_once_more(request: Request, body: bytes) -> Request:
    """After the body, the SDK listens for the client to hang up."""
    sources = iter([replayed(request, body).receive])

    async def receive() -> Any:
        return await next(sources, request.receive)()

    return Request(request.scope, receive)


def _error(status: int, code: int, message: str) -> Response:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
    return JSONResponse(body, status)
