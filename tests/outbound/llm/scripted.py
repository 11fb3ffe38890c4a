"""A chat model that says what a test tells it to.

    Scripted("some text", {"date": "gestern"}, call("book", city="PEK"), OSError("down"), HANG)

It gives one reply for each request and then repeats the last. A dict is sent as JSON, an
exception is raised, and a function is given the messages and returns any of these.
"""

import asyncio
import json
import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

HANG = object()


def call(tool, /, **arguments):
    """A reply that calls a tool."""
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": uuid.uuid4().hex}])


class Scripted(BaseChatModel):
    replies: list[Any]
    asked: list[Any] = []  # the messages of each request  # noqa: RUF012
    bound: list[Any] = []  # the tools of each bind_tools  # noqa: RUF012

    def __init__(self, *replies):
        super().__init__(replies=list(replies))

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        self.bound.append(list(tools))
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        reply = self._next(messages)
        # Nothing can cancel a blocking call, so it ends as a client's own timeout would end it.
        return _result(TimeoutError() if reply is HANG else reply)

    async def _agenerate(self, messages, stop=None, run_manager=None, **_):
        reply = self._next(messages)
        if reply is HANG:
            await asyncio.Event().wait()
        return _result(reply)

    def _next(self, messages):
        reply = self.replies[min(len(self.asked), len(self.replies) - 1)]
        self.asked.append(messages)
        return reply(messages) if callable(reply) else reply


def _result(reply):
    if isinstance(reply, BaseException):
        raise reply
    if isinstance(reply, dict):
        reply = json.dumps(reply, ensure_ascii=False)
    message = AIMessage(reply) if isinstance(reply, str) else reply
    return ChatResult(generations=[ChatGeneration(message=message)])
