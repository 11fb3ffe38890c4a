"""Each process as an agent of its own; the first also answers for the root."""

from functools import lru_cache

from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url, is_own_address
from stepsign.protocols.a2a import middleware
from stepsign.protocols.a2a.card import agent_card
from stepsign.protocols.a2a.handler import Handler

# Private, since the card may be built from the address that its caller used.
CARD_CACHING = "private, max-age=60"


def a2a_routes(engine: Engine) -> list[Route]:
    first = next(iter(engine.processes.values()))
    routes = _card_routes(engine, first, "")
    for process in engine.processes.values():
        root, handler = f"/agents/{process.name}", Handler(engine, process)
        (rpc,) = create_jsonrpc_routes(
            handler, "/", middleware.CallBuilder(), enable_v0_3_compat=True
        )
        for path in (f"{root}/a2a", f"{root}/a2a/", *(["/"] if process is first else [])):
            routes.append(
                Route(path, middleware.jsonrpc(engine, handler, rpc.endpoint), methods=["POST"])
            )
        routes += [
            Route(route.path, middleware.rest(engine, route.endpoint), methods=route.methods)
            for route in create_rest_routes(
                handler, middleware.CallBuilder(), path_prefix=f"{root}/rest"
            )
            if isinstance(route, Route)  # not the SDK's catch-all for tenants
        ]
        routes += _card_routes(engine, process, root)
    return routes


def _card_routes(engine: Engine, process: ConfiguredProcess, root: str) -> list[Route]:
    @lru_cache(maxsize=16)
    def card_at(url: str, signed: bool) -> tuple[Json, str]:
        key = engine.key if signed else None
        built = agent_card(process, url, needs_token=not engine.settings.open, key=key)
        return built, f'"{fingerprint(built)[:32]}"'

    async def card(request: Request) -> Response:
        # Or anyone could have a card signed that leads to a host of their choice.
        signed = is_own_address(request, engine.settings)
        built, tag = card_at(base_url(request, engine.settings), signed)
        headers = {"Cache-Control": CARD_CACHING, "ETag": tag}
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return JSONResponse(built, headers=headers)

    return [Route(f"{root}/.well-known/{name}", card) for name in ("agent-card.json", "agent.json")]
