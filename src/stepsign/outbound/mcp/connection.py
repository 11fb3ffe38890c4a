"""One connection to an MCP server, on the official SDK."""

import asyncio
import sys
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import CallToolResult, Tool
from pydantic import ValidationError

from stepsign.i18n.text import Text
from stepsign.outbound.errors import ToolError
from stepsign.settings.mcp import McpServer

START_SECONDS = 120  # npx and uvx may have to download the server first


class Connection:
    """A task of its own holds it, since the SDK must be left by the task that entered it.

    The text of a `ToolError` from here continues a sentence that names the tool.
    """

    def __init__(self, server: McpServer) -> None:
        self.usable = True
        self._server = server
        self._calls = 0
        self._status = 0  # of the latest POST
        self._client: Client | None = None
        self._failure: str = Text("it was closed")
        self._settled = asyncio.Event()  # connected, or failed to
        self._closing = False
        self.task = asyncio.create_task(self._hold())
        self.task.add_done_callback(self._ended)

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult | None:
        """None if the tool surely did not run, and a new connection may do better."""
        await self._settled.wait()
        if self._client is None:
            why = self._failure
            if self._server.command:
                raise ToolError(
                    Text("was not run. The server could not be started: {why}", why=why)
                )
            raise ToolError(Text("was not run. The server could not be reached: {why}", why=why))
        self._calls += 1
        try:
            # The SDK has no public sign that the server went away between calls.
            if getattr(self._client.session._dispatcher, "_closed", False):
                self.usable = False
                return None
            return await self._client.call_tool(tool, arguments)
        except SessionNotFoundError:
            self.usable = False
            return None
        except ConnectionClosedError:
            self.usable = False
            raise ToolError(
                Text("gave no answer: the server stopped or the connection broke")
            ) from None
        except asyncio.CancelledError:
            self.usable = False  # the server may be stuck for good
            raise
        except ValidationError:
            raise ToolError(Text("returned the wrong shape: it is no MCP tool result")) from None
        except Exception as error:
            self.usable = self.usable and isinstance(error, MCPError) and self._status < 400
            raise ToolError(Text("failed: {why}", why=self._why(error))) from None
        finally:
            self._calls -= 1
            if not (self.usable or self._calls):
                self.close()

    async def listed(self) -> list[Tool]:
        await self._settled.wait()
        if self._client is None:
            raise ToolError(self._failure)
        try:
            page = await self._client.list_tools()
            tools = list(page.tools)
            while page.next_cursor:
                page = await self._client.list_tools(cursor=page.next_cursor)
                tools += page.tools
        except Exception as error:
            raise ToolError(self._why(error)) from None
        return tools

    def close(self) -> None:
        self.usable = False
        if not self._closing:  # a second cancel would cut short the ending of the program
            self._closing = True
            self.task.cancel()

    def _ended(self, _: object) -> None:
        self.usable = False
        self._settled.set()

    async def _hold(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_SECONDS):
                    client = await stack.enter_async_context(await self._made(stack))
                self._client = client
                self._settled.set()
                try:
                    await asyncio.Future()
                except asyncio.CancelledError:
                    if not self._closing:
                        raise
        except Exception as error:
            self._failure = self._why(error)

    async def _made(self, stack: AsyncExitStack) -> Client:
        server = self._server
        if server.url is None:
            # Of our own environment, the SDK passes on only such as PATH and HOME.
            env = {name: value.get_secret_value() for name, value in server.env.items()}
            program = StdioServerParameters(
                command=server.command or "", args=server.args, env=env, cwd=server.cwd
            )
            transport = stdio_client(program, sys.__stderr__ or sys.stderr)
        else:
            http = httpx2.AsyncClient(
                headers={name: value.get_secret_value() for name, value in server.headers.items()},
                timeout=httpx2.Timeout(10, read=None),  # each call has a limit of its own
                trust_env=False,
                event_hooks={"response": [self._note_status]},
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(str(server.url.get_secret_value()), http_client=http)
        # The caller's model judges a result, not a schema that the server supplies.
        return Client(transport, validate_tool_results=False)

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    def _why(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError | httpx2.TransportError):
            return Text("it exited; see the log") if self._server.command else Text("check its url")
        if isinstance(error, MCPError):
            return f"HTTP {self._status}, {error}" if self._status >= 400 else str(error)
        if isinstance(error, TimeoutError):
            return Text("it said nothing for {seconds} s", seconds=START_SECONDS)
        if isinstance(error, OSError):
            return Text("{cause}; check its command and cwd", cause=error.strerror)
        return type(error).__name__  # its text may quote a header
