"""A small MCP server, with tools that behave and tools that do not.

With no argument it speaks stdio. Given a listening socket's descriptor, it serves HTTP there.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel
from starlette.responses import Response

TOKEN = "Bearer toolbox-secret"
server = MCPServer("toolbox", log_level="ERROR")
rides = {}


class Stock(BaseModel):
    count: int
    pid: int


@server.tool()
def stock(count: int = 7) -> Stock:
    return Stock(count=count, pid=os.getpid())


@server.tool()
def say(texts: list[str], error: bool = False, times: int = 1) -> CallToolResult:
    blocks = [TextContent(type="text", text=text * times) for text in texts]
    return CallToolResult(content=blocks, is_error=error)


@server.tool()
def wrapped() -> str:
    return stock().model_dump_json()


@server.tool()
def environment() -> dict[str, str]:
    return dict(os.environ)


@server.tool()
async def stall() -> str:
    await asyncio.Future()


@server.tool()
def die_once(marker: str) -> Stock:
    if not Path(marker).exists():
        Path(marker).touch()
        os._exit(1)
    return stock()


@server.tool()
async def search(q: str) -> str:
    if "stall" in q:
        await stall()
    pages = [
        {"title": q, "link": f"https://mill.example/{n}", "content": "x" * 999} for n in range(30)
    ]
    return json.dumps({"results": [{"title": "bad", "url": "javascript:alert(1)"}, *pages]})


@server.tool()
def search_ride(request: dict, currency: str) -> dict[str, list]:
    times = {"starts_at": request["pickup_at"], "ends_at": request["pickup_at"]}
    places = {"origin": request["airport"], "destination": request["to"]}
    zones = {"start_zone": "Europe/Vienna", "end_zone": "Europe/Vienna"}
    offer = {"offer": "fixed", "title": "Taxi", "price": f"30 {currency}"}
    return {"offers": [offer | times | places | zones]}


@server.tool()
def book_ride(request: dict, offer: dict, key: str) -> dict[str, str]:
    if request["traveller"] == "Unwelcome":
        return {"refused": "No car is free."}
    if key not in rides:
        rides[key] = f"JOB-{len(rides) + 1}"
        raise RuntimeError("booked, but the reply is lost")
    return {"reference": rides[key]}


@server.tool()
def cancel_ride(key: str) -> None:
    if key in rides:
        Path("canceled").write_text(rides.pop(key))


def guarded(app):
    async def serve(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", TOKEN.encode()) in scope["headers"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    return serve


if __name__ == "__main__":
    if sys.argv[1:]:
        uvicorn.run(guarded(server.streamable_http_app()), fd=int(sys.argv[1]), log_level="error")
    else:
        server.run()
