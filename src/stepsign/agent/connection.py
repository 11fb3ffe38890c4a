"""Calls to a stepsign server's MCP tools. It keeps no session, so each is one POST."""

import asyncio
import math
from collections.abc import Callable

import httpx

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json

PATIENCE_SECONDS = 60
MAX_PAUSE_SECONDS = 10


class CallFailed(StepsignError):
    """The server took the call, and could not carry it out."""


class Connection:
    def __init__(
        self, http: httpx.AsyncClient, url: httpx.URL, say: Callable[[str], None], forever: bool
    ) -> None:
        self._http, self._url, self._say = http, url, say
        self._patience = math.inf if forever else 0.0  # a wrong address shows at once

    async def call(self, tool: str, **arguments: object) -> Json:
        """It is sent again while the server is away, so give an answer a `key`."""
        clock = asyncio.get_running_loop().time
        start, pause = clock(), 0.0
        while (result := await self._post(tool, arguments)) is None:
            if clock() - start >= self._patience:
                raise StepsignError(f"No reply from {self._url}. Is stepsign serving there?")
            if not pause:
                self._say(f"No reply from {self._url}. Trying again.")
            await asyncio.sleep(pause := min(2 * pause or 0.25, MAX_PAUSE_SECONDS))
        self._patience = max(self._patience, PATIENCE_SECONDS)
        if result.get("isError"):
            raise CallFailed(result["content"][0]["text"])
        data: Json = result["structuredContent"]
        return data

    async def _post(self, tool: str, arguments: Json) -> Json | None:
        params = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        try:
            reply = await self._http.post(self._url, json=request, headers=accept)
        except httpx.TransportError:
            return None
        if reply.status_code == 429 or reply.is_server_error:
            return None
        if reply.status_code == 401:
            raise StepsignError("Set STEPSIGN_TOKEN to a valid token: stepsign agent add NAME")
        if reply.status_code in (400, 413):
            raise CallFailed(f"The server could not read the call (HTTP {reply.status_code}).")
        try:
            result: Json = reply.json()["result"]
        except (ValueError, KeyError, TypeError):
            fix = f"{self._url} gave HTTP {reply.status_code}, and no stepsign server's reply."
            raise StepsignError(fix) from None
        return result
