"""MCP on stdio, passed on to a running server.

That server keeps no session and answers in plain JSON, so each request is one POST. The proxy
therefore outlives a restart of the server.
"""

from typing import TextIO

import anyio
import httpx
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared import inbound
from mcp.shared.message import SessionMessage

from stepsign.core.errors import StepsignError
from stepsign.http.base_url import is_loopback

TIMEOUT_SECONDS = 120

Reply = types.JSONRPCResponse | types.JSONRPCError


def endpoint(url: str, brief: bool = False) -> httpx.URL:
    """From the server's address, with or without `/mcp`."""
    base, mark, query = url.strip().partition("?")
    try:
        address = httpx.URL(base.rstrip("/").removesuffix("/mcp") + "/mcp" + mark + query)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise StepsignError("--url: give the server's address, such as http://127.0.0.1:10002.")
    return address.copy_set_param("detail", "brief") if brief else address


async def proxy(url: httpx.URL, token: str | None, stdout: TextIO) -> None:
    if token and not (token.isascii() and token.isprintable()):
        raise StepsignError("STEPSIGN_TOKEN is not a token. Make one: stepsign agent add NAME")
    http = httpx.AsyncClient(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=TIMEOUT_SECONDS,
        trust_env=not is_loopback(url.host),
    )
    server = _Server(http, url)
    async with http, stdio_server(stdout=anyio.wrap_file(stdout)) as (reading, writing):

        async def pass_on(request: types.JSONRPCRequest) -> None:
            await writing.send(SessionMessage(await server.ask(request)))

        async with writing, anyio.create_task_group() as calls:
            async for item in reading:
                match item:
                    case SessionMessage(message=types.JSONRPCRequest() as request):
                        calls.start_soon(pass_on, request)


class _Server:
    def __init__(self, http: httpx.AsyncClient, url: httpx.URL) -> None:
        self._http = http
        self._url = url
        self._agreed: str | None = None  # the version, for a client that names it only once

    async def ask(self, request: types.JSONRPCRequest) -> Reply:
        body = request.model_dump(mode="json", by_alias=True, exclude_unset=True)
        try:
            response = await self._http.post(self._url, json=body, headers=self._headers(request))
            reply = types.jsonrpc_message_adapter.validate_json(response.content)
        except httpx.HTTPError as error:
            why = f"No reply from {self._url} ({type(error).__name__}). Is stepsign serving?"
            return _failure(request, f"{why} To retry a call safely, give it the same key.")
        except ValueError:
            reply = None
        if not isinstance(reply, Reply):
            return _failure(request, f"{self._url} gave HTTP {response.status_code}, not MCP.")
        if isinstance(reply, types.JSONRPCResponse) and request.method == "initialize":
            self._agreed = reply.result.get("protocolVersion")
        elif response.status_code == 401:
            return _failure(request, "Set STEPSIGN_TOKEN to a valid token: stepsign agent add NAME")
        return reply.model_copy(update={"id": request.id})

    def _headers(self, request: types.JSONRPCRequest) -> dict[str, str]:
        params = request.params or {}
        meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
        mirrored = {
            "accept": "application/json, text/event-stream",
            inbound.MCP_PROTOCOL_VERSION_HEADER: meta.get(
                types.PROTOCOL_VERSION_META_KEY, self._agreed
            ),
            inbound.MCP_METHOD_HEADER: request.method,
            inbound.MCP_NAME_HEADER: params.get(
                inbound.NAME_BEARING_METHODS.get(request.method, "")
            ),
        }
        return {
            k: inbound.encode_header_value(v) for k, v in mirrored.items() if isinstance(v, str)
        }


def _failure(request: types.JSONRPCRequest, message: str) -> Reply:
    error = types.ErrorData(code=types.INTERNAL_ERROR, message=message)
    return types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error)
