"""One case, through the official A2A client."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_part, new_message, new_text_part
from a2a.types import a2a_pb2 as pb

from stepsign.core.hashing import Json


@dataclass(frozen=True)
class Reply:
    case_id: str
    state: pb.TaskState
    part: Json  # the open step's form or sign-off; empty once the case has ended
    results: Json

    @classmethod
    def of(cls, task: pb.Task) -> "Reply":
        parts = get_data_parts(task.status.message.parts)
        results = {artifact.name: get_data_parts(artifact.parts)[0] for artifact in task.artifacts}
        return cls(task.id, task.status.state, parts[0] if parts else {}, results)


class Conversation:
    """Blocks on each call, so that Ctrl-C between two calls acts at once."""

    def __init__(self, runner: asyncio.Runner, client: Client) -> None:
        self._runner = runner
        self._client = client
        self._case_id: str | None = None

    def send(self, answer: dict[str, Any] | str) -> Reply:
        part = new_text_part(answer) if isinstance(answer, str) else new_data_part(answer)
        message = new_message([part], task_id=self._case_id, role=pb.ROLE_USER)
        reply = Reply.of(self._runner.run(self._send(message)))
        self._case_id = reply.case_id
        return reply

    def look(self) -> Reply:
        request = pb.GetTaskRequest(id=self._case_id)
        return Reply.of(self._runner.run(self._client.get_task(request)))

    async def _send(self, message: pb.Message) -> pb.Task:
        events = self._client.send_message(pb.SendMessageRequest(message=message))
        return [event.task async for event in events][-1]


def bearing(token: str) -> dict[str, Any]:
    """Options for an HTTP client. A proxy could not reach the demo's server."""
    return {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 60, "trust_env": False}


@contextmanager
def conversation(url: str, token: str) -> Iterator[Conversation]:
    with asyncio.Runner() as runner:
        http = httpx.AsyncClient(**bearing(token))
        try:
            config = ClientConfig(streaming=False, httpx_client=http)
            yield Conversation(runner, runner.run(create_client(url, config)))
        finally:
            runner.run(http.aclose())
