"""The official client, on either transport."""

import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.scenario import Reply


@asynccontextmanager
async def over_http(url, token, app=None, **options):
    transport = app and httpx2.ASGITransport(app)
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(
            headers=headers, transport=transport, timeout=60, trust_env=False
        ) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(*args, env=None, **options):
    command = ["-m", "stepsign", "mcp", *map(str, args)]
    return Client(StdioServerParameters(command=sys.executable, args=command, env=env), **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


class Buyer:
    """A client for the steel-plate order, from a function that calls a tool."""

    def __init__(self, call):
        self._call = call

    def send(self, case_id, answer):
        if case_id:
            return self._reply("answer_step", case_id=case_id, answer=answer)
        return self._reply("start_case", process="procurement", answer=answer)

    def get(self, case_id):
        return self._reply("get_case", case_id=case_id)

    def _reply(self, tool, **arguments):
        case = self._call(tool, arguments)
        return Reply.of(case["case_id"], case["state"], case["open"], case["results"])


@contextmanager
def buyer(connection):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as client:
        yield Buyer(lambda tool, arguments: portal.call(lambda: call(client, tool, **arguments)))
