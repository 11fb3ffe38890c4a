"""The tools with which the model looks things up. None of them changes anything."""

import re
from collections.abc import Collection
from typing import Self

from mcp.types import Tool
from pydantic import JsonValue, RootModel

from stepsign.agent import pages
from stepsign.agent.sources import Sources
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.engine.isolation.pool import Isolation
from stepsign.outbound.errors import ToolError
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.mcp.client import SECONDS, Tools

PAGE_CHARACTERS = 8_000  # shown at a time
READING_SECONDS = 10

READ_PAGE: Json = {
    "name": "read_page",
    "description": "Read a web page or PDF whose URL you were shown.",
    "parameters": {
        "type": "object",
        "properties": {
            "url": {"type": "string"},
            "start": {"type": "integer", "description": "The `next` of a long page."},
        },
        "required": ["url"],
    },
}
_LOOKS_UP = re.compile(r"(^|[_.-])(web)?(search|find|lookup|fetch)($|[_.-])|[a-z]Search$")


class Research:
    def __init__(self, http: SafeHttpClient, tools: Tools) -> None:
        self._http, self._tools, self._isolation = http, tools, Isolation()
        self._places: dict[str, tuple[str, str]] = {}  # by the name that the model calls
        self.offered = [READ_PAGE]

    async def connect(self, servers: Collection[str], chosen: Collection[str]) -> Self:
        """With none `chosen`, it offers the tools that only look things up."""
        found = {
            f"{server}.{tool.name}": (server, tool)
            for server in servers
            if not chosen or any(name.startswith(f"{server}.") for name in chosen)
            for tool in await self._tools.listed(server)
        }
        if lacking := [name for name in chosen if name not in found]:
            known = ", ".join(found) or f"none; mcp_servers names: {', '.join(servers) or 'none'}"
            raise StepsignError(f"--tool: there is no {lacking[0]}. There are: {known}.")
        for full_name, (server, tool) in found.items():
            if full_name in chosen if chosen else _only_reads(tool):
                self._offer(server, tool)
        return self

    async def run(self, name: str, arguments: Json, sources: Sources) -> object:
        """Raises `StepsignError`, with a text for the model."""
        if name == READ_PAGE["name"]:
            return await self._read(str(arguments.get("url")), arguments.get("start"), sources)
        if name not in self._places:
            raise ToolError(f"There is no tool {name}.")
        if unknown := sources.unknown_urls(arguments):
            raise ToolError(unknown[0])
        found = await self._tools.call(
            *self._places[name], arguments, RootModel[JsonValue], SECONDS
        )
        return found.root

    def _offer(self, server: str, tool: Tool) -> None:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:60]
        if name in (*self._places, READ_PAGE["name"], "answer", "give_up"):
            name = f"{name}_{len(self.offered)}"
        self._places[name] = server, tool.name
        described = {"description": tool.description or tool.name, "parameters": tool.input_schema}
        self.offered.append({"name": name, **described})

    async def _read(self, url: str, start: object, sources: Sources) -> Json:
        if not sources.has(url):
            raise ToolError("That URL is in no search result, page or case that you were shown.")
        got = await self._http.request("GET", url.strip())
        if not 200 <= got.status < 300:
            raise ToolError(f"The page gave HTTP {got.status}.")
        call = pages.read, [got.content, got.headers.get("content-type", ""), got.url], None
        result, error, _ = await self._isolation.run("", "", call, READING_SECONDS)
        if error or not result[0]:
            raise ToolError("The page has no text that can be read.")
        (text, links), first = result, int(str(start)) if str(start).isdecimal() else 0
        last = first + PAGE_CHARACTERS
        page: Json = {"url": got.url, "text": text[first:last]}
        if links and not first:
            page["links"] = [f"{target} {label}" for target, label in links.items()]
        return page | ({"next": last} if last < len(text) else {})


def _only_reads(tool: Tool) -> bool:
    """Its server's word, or else its name."""
    said = tool.annotations.read_only_hint if tool.annotations else None
    return bool(_LOOKS_UP.search(tool.name)) if said is None else said
