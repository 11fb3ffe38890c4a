"""Microsoft Agent Framework's A2AAgent, through several claims in one session."""

import asyncio
import json
import sys

import httpx
from a2a.client import A2ACardResolver
from a2a.types import CancelTaskRequest
from agent_framework_a2a import A2AAgent


async def main(url):
    async with httpx.AsyncClient(timeout=60) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
    async with A2AAgent(agent_card=card) as agent:
        session, saw = agent.create_session(), {}

        async def say(text):
            return (await agent.run(text, session=session)).text

        async def cancel():
            task = session.service_session_id
            await agent.client.cancel_task(CancelTaskRequest(id=task["task_id"]))
            return (await agent.poll_task(task)).text

        saw["asked"] = await say("reimburse my taxi yesterday")
        saw["done"] = await say("$22")
        updates = agent.run("$600 for a flight yesterday", session=session, stream=True)
        saw["streamed"] = "".join([update.text async for update in updates])
        saw["amended"] = await say("Make it $60")
        saw["canceled"] = await cancel()
        await say("reimburse my hotel yesterday")
        saw["waits"] = await say("$500")
        saw["next"] = await say('{"date": "2024-02-12", "amount": "23 USD", "purpose": "bus"}')
        saw["news"] = await say("Any news?")
    print(json.dumps(saw))


asyncio.run(main(sys.argv[1]))
