"""Google ADK finishes an expense claim through its form. It needs no model and no key.

pip install 'google-adk[a2a]'
stepsign serve expense --open
python examples/adk_client.py http://127.0.0.1:10002
"""

import asyncio
import sys

from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, FunctionResponse, Part


async def main(url):
    agent = RemoteA2aAgent(name="expense", agent_card=f"{url}/.well-known/agent-card.json")
    runner = InMemoryRunner(agent)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="me")

    async def send(part):
        """Prints the reply. ADK hands a form over as a function call, which this returns."""
        form, message = None, Content(role="user", parts=[part])
        async for event in runner.run_async(
            user_id="me", session_id=session.id, new_message=message
        ):
            for said in event.content.parts if event.content else ():
                form = said.function_call or form
                if text := said.text or (said.function_call and form.args["input_required"]):
                    print(text)
        return form

    form = await send(Part(text="Please reimburse $18 for dinner"))
    answer = FunctionResponse(id=form.id, name=form.name, response={"date": "2024-02-12"})
    await send(Part(function_response=answer))
    await agent.cleanup()


asyncio.run(main(sys.argv[1]))
