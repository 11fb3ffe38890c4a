"""An agent of the OpenAI Agents SDK, with schemas made strict where they can be."""

import asyncio
import json

from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage
from agents.mcp import MCPServerStreamableHttp
from claimant import REQUEST, URLS, next_call, report
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage


class Scripted(Model):
    async def get_response(self, system_instructions, input, *_, **__):
        outputs = (item for item in input if item.get("type") == "function_call_output")
        self.results = [json.dumps(item["output"]) for item in outputs]
        if call := next_call(self.results):
            said = ResponseFunctionToolCall(
                type="function_call",
                call_id=str(len(self.results)),
                name=call[0],
                arguments=json.dumps(call[1]),
            )
        else:
            text = {"type": "output_text", "text": "Done.", "annotations": []}
            said = ResponseOutputMessage(
                type="message", id="1", role="assistant", status="completed", content=[text]
            )
        return ModelResponse([said], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


async def claim(url):
    async with MCPServerStreamableHttp({"url": url}, client_session_timeout_seconds=60) as server:
        agent = Agent(
            "claimant",
            model=Scripted(),
            mcp_servers=[server],
            mcp_config={"convert_schemas_to_strict": True},
        )
        await Runner.run(agent, REQUEST, run_config=RunConfig(tracing_disabled=True))
    return agent.model.results


report(asyncio.run(claim(url)) for url in URLS)
