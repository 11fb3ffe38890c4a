"""Every route of the server."""

from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp

from stepsign.engine.engine import Engine
from stepsign.http import errors
from stepsign.http.rate_limit import RateLimit
from stepsign.ops.health import Health
from stepsign.ops.metrics import Metrics
from stepsign.ops.middleware import RequestMiddleware
from stepsign.protocols.a2a.routes import a2a_routes
from stepsign.protocols.anp.routes import anp_routes
from stepsign.protocols.did import did_routes
from stepsign.protocols.events import event_routes
from stepsign.protocols.mcp.routes import mcp_routes
from stepsign.protocols.oauth import oauth_routes
from stepsign.protocols.registers import register_routes
from stepsign.web.routes import not_found, web_routes


def router(engine: Engine, health: Health, metrics: Metrics) -> ASGIApp:
    routes = [
        *a2a_routes(engine),
        *mcp_routes(engine),
        *oauth_routes(engine),
        *anp_routes(engine),
        *did_routes(engine),
        *event_routes(engine),
        *register_routes(engine),
        *web_routes(engine),
        Route("/healthz", health.endpoint),
        Route("/metrics", metrics.endpoint),
    ]
    watched = Middleware(RequestMiddleware, RateLimit(engine.settings.rate_limit), metrics)
    handlers: dict[Any, Any] = dict.fromkeys(errors.STATUSES, errors.as_json)
    handlers[404] = partial(not_found, engine)
    return Starlette(routes=routes, middleware=[watched], exception_handlers=handlers)
