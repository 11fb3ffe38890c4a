"""The official A2A client, as a client of the scenario."""

import uuid
from contextlib import contextmanager

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import a2a_pb2 as pb
from anyio.from_thread import start_blocking_portal
from google.protobuf.json_format import MessageToDict

from tests.scenario import Reply


@contextmanager
def connect(server, token, binding="JSONRPC", streaming=False):
    """Finds the agent through its card."""
    # On a thread of its own, since Playwright keeps a loop running on this one.
    with start_blocking_portal() as portal:

        def run(work):
            return portal.call(lambda: work)

        headers = {"Authorization": f"Bearer {token}"}
        http = httpx.AsyncClient(headers=headers, timeout=60, trust_env=False)
        config = ClientConfig(
            streaming=streaming, httpx_client=http, supported_protocol_bindings=[binding]
        )
        try:
            yield CurrentClient(run, run(create_client(server.url, config)), http)
        finally:
            run(http.aclose())


class CurrentClient:
    def __init__(self, run, client, http):
        self._run = run
        self._client = client
        self._task = pb.Task()
        self.just_sent = None  # the last call's message, if it was a send
        self.posts = []  # the path and the media type of each answer to a POST
        http.event_hooks["response"].append(self._note)

    def send(self, case_id, answer):
        message = pb.Message(message_id=str(uuid.uuid4()), role=pb.ROLE_USER, task_id=case_id)
        if isinstance(answer, str):
            message.parts.add(text=answer)
        else:
            message.parts.add().data.struct_value.update(answer)
        return self.send_message(message)

    def send_message(self, message):
        self.just_sent = message
        self._run(self._receive(pb.SendMessageRequest(message=message)))
        return _reply(self._task)

    def get(self, case_id):
        self.just_sent = None
        self._task = self._run(self._client.get_task(pb.GetTaskRequest(id=case_id)))
        return _reply(self._task)

    async def _receive(self, request):
        async for event in self._client.send_message(request):
            match event.WhichOneof("payload"):
                case "task" if event.task.status.state == pb.TASK_STATE_WORKING:
                    # A stream begins. Its artifacts count only if they also come as updates.
                    self._task.id = event.task.id
                case "task":
                    self._task = event.task
                case "artifact_update":
                    self._task.artifacts.append(event.artifact_update.artifact)
                case "status_update":
                    self._task.status.CopyFrom(event.status_update.status)
                case _:
                    raise AssertionError(f"The reply has no task: {event}")

    async def _note(self, response):
        if response.request.method == "POST":
            self.posts.append((response.url.path, response.headers["content-type"].split(";")[0]))


def _reply(task):
    state = pb.TaskState.Name(task.status.state).removeprefix("TASK_STATE_")
    parts = [MessageToDict(p.data) for p in task.status.message.parts if p.HasField("data")]
    results = {artifact.name: MessageToDict(artifact.parts[0].data) for artifact in task.artifacts}
    return Reply.of(task.id, state.lower().replace("_", "-"), parts, results)
