"""Runs in an old a2a-sdk's environment: python relay.py URL TOKEN.

Each line of input is a message to send, or the id of a task to get, as JSON. Each line of output
is the task, as that SDK understood it.
"""

import asyncio
import json
import sys
from importlib.metadata import version

import httpx
from a2a import client as sdk
from a2a import types


class Client02:
    def __init__(self, http, card):
        self._client = sdk.A2AClient(http, card)

    async def send(self, message):
        params = types.MessageSendParams(message=message)
        response = await self._client.send_message(types.SendMessageRequest(id=1, params=params))
        return response.root.result

    async def get(self, query):
        response = await self._client.get_task(types.GetTaskRequest(id=1, params=query))
        return response.root.result


class Client03:
    """Streams, as this SDK does by default."""

    def __init__(self, http, card):
        self._client = sdk.ClientFactory(sdk.ClientConfig(httpx_client=http)).create(card)

    async def send(self, message):
        events = [event async for event in self._client.send_message(message)]
        task, last_update = events[-1]
        assert last_update.final
        return task

    async def get(self, query):
        return await self._client.get_task(query)


async def relay(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        card = await sdk.A2ACardResolver(http, url).get_agent_card()
        client = (Client02 if version("a2a-sdk").startswith("0.2.") else Client03)(http, card)
        for request in map(json.loads, sys.stdin):
            if isinstance(request, str):
                task = await client.get(types.TaskQueryParams(id=request))
            else:
                task = await client.send(types.Message.model_validate(request))
            print(json.dumps(task.model_dump(mode="json", exclude_none=True)), flush=True)


if __name__ == "__main__":
    asyncio.run(relay(*sys.argv[1:]))
