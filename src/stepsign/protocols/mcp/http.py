"""Streamable HTTP with no sessions, so that any replica can take any request."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsign.engine.engine import Engine
from stepsign.http.body import MAX_BODY
from stepsign.protocols.mcp.server import mcp_server
from stepsign.protocols.mcp.tools import Call, Context


def http_app(engine: Engine, call_key: str) -> ASGIApp:
    async def admitted(context: Context) -> Call:
        assert context.request is not None
        return Call(engine, *context.request.scope[call_key])

    server = mcp_server(engine, admitted)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # A manager for each request: it keeps nothing, and a mounted app has no lifespan for one.
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return app
