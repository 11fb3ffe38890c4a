"""MCP on stdio, straight on a database."""

import json
from typing import TextIO

import anyio
from mcp.server.stdio import stdio_server

from stepsign.core.actors import Caller
from stepsign.core.errors import BadRequest, StepsignError
from stepsign.engine.engine import Engine
from stepsign.http.body import MAX_BODY, TooLarge, parse_json
from stepsign.protocols.mcp.server import mcp_server
from stepsign.protocols.mcp.tools import Call, Context

_NO_TOKEN = "STEPSIGN_TOKEN is not a token of this database. Make one: stepsign agent add NAME"


async def serve(engine: Engine, token: str | None, stdout: TextIO, brief: bool = False) -> None:
    """Until the client closes stdin."""

    async def identify() -> Caller | None:
        return await engine.auth.identify(token) if token else engine.auth.anonymous

    async def admit(context: Context) -> Call:
        source = json.dumps(context.params, ensure_ascii=False).encode(errors="surrogatepass")
        if len(source) > MAX_BODY:
            raise TooLarge
        parse_json(source)
        if (caller := await identify()) is None:  # it may have been revoked since the start
            raise BadRequest(_NO_TOKEN)
        return Call(engine, caller, engine.settings.url, brief)

    if await identify() is None:
        raise StepsignError(_NO_TOKEN)
    server = mcp_server(engine, admit, brief)
    async with stdio_server(stdout=anyio.wrap_file(stdout)) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
