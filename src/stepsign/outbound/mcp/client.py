"""Calls to tools on the MCP servers that the settings name."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from stepsign.i18n.text import Text
from stepsign.outbound.errors import ToolError
from stepsign.settings.mcp import McpServer

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

    from stepsign.outbound.mcp.connection import Connection

SECONDS = 30
MAX_BYTES = 1_000_000
MAX_MESSAGE = 500

Result = TypeVar("Result", bound=BaseModel)


class Tools:
    """One connection to each server, made on first use and again when it is lost."""

    def __init__(self, servers: Mapping[str, McpServer]) -> None:
        self._servers = servers
        self._current: dict[str, Connection] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # also of those that are still closing
        self._imported = False

    async def call(
        self,
        server: str,
        tool: str,
        arguments: Mapping[str, Any],
        result: type[Result],
        seconds: float,
    ) -> Result:
        if server not in self._servers:
            known = [*self._servers] or Text("none")
            raise ToolError(
                Text(
                    "There is no MCP server {server}. mcp_servers names: {known}.",
                    server=server,
                    known=known,
                )
            )
        sent = to_jsonable_python(dict(arguments))
        if not self._imported:  # the SDK is slow to import, and other requests must go on
            await asyncio.to_thread(import_module, "stepsign.outbound.mcp.connection")
            self._imported = True
        try:
            async with asyncio.timeout(seconds):
                reply = await self._connection(server).call(tool, sent)
                if reply is None:
                    reply = await self._connection(server).call(tool, sent)
            if reply is None:
                raise ToolError(Text("was not run: the server keeps dropping the connection"))
            return _typed(reply, result)
        except TimeoutError:
            why: str = Text("gave no answer within {seconds:g} s", seconds=seconds)
        except ToolError as error:
            why = str(error)
        why = _redacted(why, self._servers[server].secrets)
        raise ToolError(
            Text(
                "The tool {tool} of the MCP server {server} {why}.",
                tool=tool,
                server=server,
                why=why,
            )
        )

    async def listed(self, server: str) -> "list[Tool]":
        from stepsign.outbound.mcp.connection import START_SECONDS

        try:
            async with asyncio.timeout(START_SECONDS + SECONDS):
                return await self._connection(server).listed()
        except (ToolError, TimeoutError) as error:
            why = _redacted(str(error) or "it gave no answer", self._servers[server].secrets)
            raise ToolError(f"The MCP server {server} did not list its tools: {why}.") from None

    async def close(self) -> None:
        """Ends the programs that were started."""
        for connection in self._current.values():
            connection.close()
        self._current.clear()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _connection(self, server: str) -> "Connection":
        from stepsign.outbound.mcp.connection import Connection

        if server not in self._current or not self._current[server].usable:
            self._current[server] = made = Connection(self._servers[server])
            self._tasks.add(made.task)
            made.task.add_done_callback(self._tasks.discard)
        return self._current[server]


def _redacted(why: str, secrets: Iterable[str]) -> str:
    """A text that needs any change loses its source, whose arguments would still hold a secret."""
    safe = why
    for secret in secrets:
        safe = safe.replace(secret, "***")
    safe = " ".join(safe.replace("\0", "").split())[:MAX_MESSAGE].rstrip(".")
    return why if safe == why else safe


def _typed(reply: "CallToolResult", model: type[Result]) -> Result:
    texts = [block.text for block in reply.content if block.type == "text"]
    value = reply.structured_content
    if len(to_json(texts if value is None or reply.is_error else value)) > MAX_BYTES:
        raise ToolError(Text("returned over {most:,} bytes", most=MAX_BYTES))
    if reply.is_error:
        said = " ".join(texts).rstrip(".") or Text("no details")
        raise ToolError(Text("reported an error: {said}", said=said))
    if value is None:
        value = _parsed(texts[0]) if len(texts) == 1 else [_parsed(text) for text in texts]
    elif (
        isinstance(value, dict) and set(value) == {"result"} and "result" not in model.model_fields
    ):
        value = value["result"]  # how the Python SDK wraps whatever is not an object
        value = _parsed(value) if isinstance(value, str) else value
    try:
        return model.model_validate_json(json.dumps(value))
    except ValidationError as error:
        wrong = (f"{'.'.join(map(str, e['loc'])) or 'result'}: {e['msg']}" for e in error.errors())
        raise ToolError(Text("returned the wrong shape: {cause}", cause="; ".join(wrong))) from None


def _parsed(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return text
