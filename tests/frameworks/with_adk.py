"""An ADK coordinator that talks of amounts before it hands the user over."""

import asyncio
import json
import sys

from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        parts = [Part(text="Claims up to $100 are approved at once.")]
        if len(llm_request.contents) > 1:
            hand_over = {"name": "transfer_to_agent", "args": {"agent_name": "expense"}}
            parts.append(Part(function_call=hand_over))
        yield LlmResponse(content=Content(role="model", parts=parts))


async def main(url):
    remote = RemoteA2aAgent(name="expense", agent_card=f"{url}/.well-known/agent-card.json")
    runner = InMemoryRunner(LlmAgent(name="desk", model=Scripted(model="x"), sub_agents=[remote]))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="me")

    async def say(text):
        message = Content(role="user", parts=[Part(text=text)])
        events = runner.run_async(user_id="me", session_id=session.id, new_message=message)
        parts = [part async for event in events if event.content for part in event.content.parts]
        return "\n".join(part.text or str(part.function_call) for part in parts)

    turns = ["Would $80 need a signature?", "reimburse my dinner yesterday", "$21"]
    print(json.dumps([await say(turn) for turn in turns]))
    await remote.cleanup()


asyncio.run(main(sys.argv[1]))
