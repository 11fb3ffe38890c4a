"""Runs with mcp 1.x: python old_client.py TOKEN URL, or TOKEN COMMAND ARGUMENT...

Each line of input is a tool's name and arguments, and each line of output its structured result.
"""

import asyncio
import json
import sys

import httpx
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def relay(token, target, *args):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        if args:
            env = {"STEPSIGN_TOKEN": token}
            transport = stdio_client(StdioServerParameters(command=target, args=[*args], env=env))
        else:
            transport = streamable_http_client(target, http_client=http)
        async with transport as streams, ClientSession(*streams[:2]) as session:
            await session.initialize()
            while line := await asyncio.to_thread(sys.stdin.readline):
                result = await session.call_tool(*json.loads(line))
                print(json.dumps(result.structuredContent), flush=True)


if __name__ == "__main__":
    asyncio.run(relay(*sys.argv[1:]))
