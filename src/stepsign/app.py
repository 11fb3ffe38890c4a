"""The ASGI application."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsign.core.definition.process import Process
from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.engine.configure import configure
from stepsign.engine.engine import Engine
from stepsign.first_run import welcome
from stepsign.http import errors
from stepsign.http.base_url import MOUNT_PATH, is_loopback
from stepsign.http.rate_limit import RateLimit
from stepsign.ops import logs
from stepsign.ops.health import Health
from stepsign.ops.metrics import Metrics
from stepsign.ops.middleware import RequestMiddleware
from stepsign.protocols.a2a.routes import a2a_routes
from stepsign.protocols.anp.routes import anp_routes
from stepsign.protocols.did import did_routes
from stepsign.protocols.mcp.routes import mcp_routes
from stepsign.settings.model import Settings, load_settings
from stepsign.web.routes import web_routes


def create_app(*processes: Process, **settings: Any) -> "App":
    """An app that serves these processes, on its own or mounted in another.

    Keyword arguments are settings. The database is opened when the app starts. To mount it,
    give it `public_url`, and give the outer app its `lifespan`.
    """
    if not processes:
        raise DefinitionError("Give create_app at least one process.")
    return App(processes, load_settings(processes, settings))


class App:
    def __init__(self, processes: Sequence[Process], settings: Settings) -> None:
        if settings.open and not is_loopback(settings.host):
            raise StepsignError("--open lets anyone in, so it needs --host 127.0.0.1.")
        configure(processes, settings)  # so that a mistake shows at import
        self._processes = processes
        self._settings = settings
        self._running: tuple[Engine, ASGIApp] | None = None
        self._serving: AsyncExitStack | None = None
        self._starting = asyncio.Lock()
        self._lifespan = Router(lifespan=self.lifespan)

    def open(self, url: str | None = None) -> tuple[Engine, ASGIApp]:
        if self._running is None:
            engine = Engine(self._processes, self._settings)
            engine.services += engine.network.services(self._processes, engine.key)
            self._running = engine, _routed(engine)
            welcome(engine, url or self._settings.url)
        return self._running

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
            return
        # Where the outer app does not run our lifespan, the first request starts it.
        running = self._running if self._serving else None
        _, routes = running or await self._start(self._reached_at(scope))
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            routes = errors.NUL_IN_URL
        await routes({**scope, MOUNT_PATH: scope.get("root_path", "")}, receive, send)

    async def _start(self, url: str | None = None) -> tuple[Engine, ASGIApp]:
        async with self._starting:
            engine, routes = await asyncio.to_thread(self.open, url)
            if self._serving is None:
                self._serving = AsyncExitStack()
                await self._serving.enter_async_context(engine.serving())
            return engine, routes

    def _reached_at(self, scope: Scope) -> str | None:
        """From the socket: a login link must not go to whatever host a stranger's header names."""
        host, port = scope.get("server") or ("", None)
        if self._settings.public_url or port is None:
            return None
        host = f"[{host}]" if ":" in host else host
        return f"{scope['scheme']}://{host}:{port}{scope.get('root_path', '')}"

    @asynccontextmanager
    async def lifespan(self, outer: object = None) -> AsyncIterator[None]:
        """Opens the database and runs effects and deadlines; at the end, lets effects finish."""
        if isinstance(outer, Starlette) and not self._settings.public_url:
            raise StepsignError(
                "A mounted app needs its address for the links that it prints and sends. Give "
                'create_app one with the prefix, such as public_url="http://127.0.0.1:8000/work".'
            )
        engine, _ = await self._start()
        try:
            yield
        finally:
            if self._serving:
                await self._serving.aclose()
            self._running = self._serving = None
            engine.database.close()


def _routed(engine: Engine) -> ASGIApp:
    metrics = Metrics(engine)
    engine.followers += [metrics.count, logs.trace]
    probes = [
        Route("/healthz", Health(engine.database).endpoint),
        Route("/metrics", metrics.endpoint),
    ]
    watched = Middleware(RequestMiddleware, RateLimit(engine.settings.rate_limit), metrics)
    routes = [
        *a2a_routes(engine),
        *mcp_routes(engine),
        *anp_routes(engine),
        *did_routes(engine),
        *web_routes(engine),
        *probes,
    ]
    handlers = dict.fromkeys(errors.STATUSES, errors.as_json)
    return Starlette(routes=routes, middleware=[watched], exception_handlers=handlers)
