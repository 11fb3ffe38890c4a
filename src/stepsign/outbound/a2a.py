"""Calls to another A2A agent. Nothing that it sends is trusted."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import httpx
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.types import a2a_pb2 as pb
from a2a.utils import errors

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json, fingerprint
from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text
from stepsign.outbound.a2a_parts import Content, content_of, is_tool_use, printable
from stepsign.outbound.http.address_policy import parse_url
from stepsign.outbound.http.client import SafeHttpClient

CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
MAX_BYTES = 2_000_000
MAX_ID = 256
HISTORY = 20

_NAMES_CONTEXT = re.compile(r"context|HTTP Error:? 4(00|04|22)", re.IGNORECASE)
_NOT_TAKEN = (errors.InvalidParamsError, errors.InvalidRequestError, errors.TaskNotFoundError)
_STATES = {
    pb.TASK_STATE_SUBMITTED: "working",
    pb.TASK_STATE_WORKING: "working",
    pb.TASK_STATE_INPUT_REQUIRED: "input-required",
    pb.TASK_STATE_AUTH_REQUIRED: "auth-required",
    pb.TASK_STATE_COMPLETED: "completed",
    pb.TASK_STATE_REJECTED: "rejected",
    pb.TASK_STATE_CANCELED: "canceled",
    pb.TASK_STATE_FAILED: "failed",
}


class AgentError(StepsignError):
    """A call brought no usable reply. It may still have taken effect."""


class Declined(AgentError):
    """The agent replied that it will not do this."""


class _UnknownContext(AgentError):
    """The agent may have refused an opening for its context id alone."""


@dataclass(frozen=True)
class Peer:
    name: str
    url: str
    auth: httpx.Auth | None
    seconds: float  # for each request


@dataclass(frozen=True)
class Task:
    """A bare message is a completed task with no id."""

    id: str
    state: str
    said: Content
    context_id: str = ""
    stamp: str = ""  # changes with each new status, even if that reads the same
    artifacts: tuple[tuple[str, Content], ...] = ()
    received: frozenset[str] = frozenset()  # message ids, if the agent keeps a history

    @property
    def ended(self) -> bool:
        return self.state in ("completed", "rejected", "canceled", "failed")


class Bearer(httpx.Auth):
    def __init__(self, token: str) -> None:
        self._token = token

    def auth_flow(self, request: httpx.Request) -> Any:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


class Agent:
    def __init__(self, name: str, client: Client) -> None:
        self._name = name
        self._client = client

    async def open(
        self, content: Json | str, id: str, note: Callable[[], Awaitable[None]] | None = None
    ) -> Task:
        """`id` is the context's too, by which `find` gets the task if its reply is lost.

        An agent may take only contexts that it made. Then `note` is called, and none is sent.
        """
        with suppress(_UnknownContext):
            task = await self.send(content, id, id)
            if task.state != "rejected" or not re.search("context.?id", task.said.text, re.I):
                return task
        if note:
            await note()
        return await self.send(content, id, "")

    async def send(
        self, content: Json | str, message_id: str, context_id: str, task_id: str = ""
    ) -> Task:
        """Does not wait for the work, so that a long task's id is known at once."""
        message = pb.Message(
            message_id=message_id, role=pb.ROLE_USER, context_id=context_id, task_id=task_id
        )
        if isinstance(content, str):
            message.parts.add(text=content)
        else:
            data = message.parts.add().data.struct_value
            data.SetInParent()
            data.update(content)
        if not task_id:
            message.metadata["idempotencyKey"] = message_id
        request = pb.SendMessageRequest(message=message)
        request.configuration.return_immediately = True
        request.configuration.history_length = HISTORY
        with _explained(self._name):
            try:
                [reply] = [each async for each in self._client.send_message(request)]
            except errors.A2AError as error:
                refused = isinstance(error, _NOT_TAKEN) or _NAMES_CONTEXT.search(str(error))
                if refused and context_id and not task_id:
                    raise _UnknownContext from None
                raise
            if reply.HasField("task"):
                return _task(reply.task, task_id)
            if not (task_id := task_id or reply.message.task_id):
                return Task("", "completed", content_of(reply.message.parts))
        return await self.get(task_id)

    async def get(self, task_id: str) -> Task:
        request = pb.GetTaskRequest(id=task_id, history_length=HISTORY)
        with _explained(self._name):
            return _task(await self._client.get_task(request), task_id)

    async def find(self, context_id: str) -> list[Task] | None:
        """The tasks of a context. None if the agent cannot list tasks, as none of 0.3 can."""
        with _explained(self._name):
            try:
                found = await self._client.list_tasks(pb.ListTasksRequest(context_id=context_id))
            except (
                NotImplementedError,
                errors.MethodNotFoundError,
                errors.UnsupportedOperationError,
            ):
                return None
            return [_task(task) for task in found.tasks if task.context_id == context_id]

    async def cancel(self, task_id: str) -> str:
        """Gives the state in which the task has ended. Raises if it goes on."""
        with _explained(self._name):
            try:
                task = _task(await self._client.cancel_task(pb.CancelTaskRequest(id=task_id)))
            except errors.TaskNotFoundError:
                return "canceled"
            except errors.A2AError:  # agents differ in the error for a task that has ended
                task = await self.get(task_id)
        if not task.ended:
            raise AgentError(
                Text(
                    "The agent {name} has not cancelled its task {task} yet.",
                    name=self._name,
                    task=task_id,
                )
            )
        return task.state


@asynccontextmanager
async def connect(peer: Peer, guard: SafeHttpClient) -> AsyncIterator[Agent]:
    """Every request goes to the origin of `peer.url`: no redirect or card leads elsewhere."""
    url = parse_url(peer.url)

    async def same_origin(request: httpx.Request) -> None:
        if _origin(request.url) != _origin(url):
            raise AgentError(
                Text("The agent {name} named a URL at another origin.", name=peer.name)
            )

    def plain_status(reply: httpx.Response) -> None:
        said = Text(
            "The agent {name} replied HTTP {status}.", name=peer.name, status=reply.status_code
        )
        if reply.status_code in (401, 403):
            signs = peer.auth is not None and not isinstance(peer.auth, Bearer)
            fix = Text("Check agents.{name}.token.", name=peer.name)
            if signs:
                fix = Text("Its admin must let in the DID that `stepsign did show` prints.")
            raise AgentError(sentences(said, fix))
        if reply.is_redirect:
            fix = Text("No redirect is followed: check agents.{name}.url.", name=peer.name)
            raise AgentError(sentences(said, fix))
        if reply.status_code in (429, 502, 503, 504):
            raise AgentError(said)

    class Checked(httpx.AsyncClient):
        async def send(self, *arguments: Any, **options: Any) -> httpx.Response:
            """A response hook would come before `auth` has answered a challenge."""
            plain_status(reply := await super().send(*arguments, **options))
            return reply

    async with Checked(
        transport=guard.transport(max_bytes=MAX_BYTES, timeout=peer.seconds),
        auth=peer.auth,
        timeout=None,
        trust_env=False,
        event_hooks={"request": [same_origin]},
    ) as http:
        config = ClientConfig(
            streaming=False,
            httpx_client=http,
            supported_protocol_bindings=["JSONRPC", "HTTP+JSON"],
        )
        with _explained(peer.name, Text("card")):
            client = ClientFactory(config).create(await _card(http, peer.name, url))
        yield Agent(peer.name, client)


async def _card(http: httpx.AsyncClient, name: str, url: httpx.URL) -> pb.AgentCard:
    base = url.path.rstrip("/")
    for path in [base] if base.endswith(".json") else [base + path for path in CARD_PATHS]:
        if (reply := await http.get(url.copy_with(path=path))).is_success:
            break
    else:
        raise AgentError(
            Text(
                "The agent {name} has no card (HTTP {status}). Check agents.{name}.url.",
                name=name,
                status=reply.status_code,
            )
        )
    card = parse_agent_card(reply.json())
    offered = list(card.supported_interfaces)
    near = [each for each in offered if _origin(httpx.URL(each.url)) == _origin(url)]
    if offered and not near:
        raise AgentError(
            Text(
                "The card of the agent {name} names another origin, so nothing was sent. "
                "agents.{name}.url must have the scheme, host and port that its card gives.",
                name=name,
            )
        )
    return pb.AgentCard(name=name, supported_interfaces=near)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


@contextmanager
def _explained(name: str, what: str = Text("reply")) -> Iterator[None]:
    try:
        yield
    except AgentError:
        raise
    except StepsignError as error:
        raise AgentError(
            Text("The agent {name} gave no {what}. {cause}", name=name, what=what, cause=str(error))
        ) from None
    except (errors.InvalidParamsError, errors.ContentTypeNotSupportedError) as error:
        raise Declined(
            Text("The agent {name} refused: {said}", name=name, said=printable(error.message))
        ) from None
    except errors.TaskNotFoundError:
        raise AgentError(Text("The agent {name} no longer knows the task.", name=name)) from None
    except Exception as error:  # the SDK lets a parser's errors through, and quotes URLs
        kind = type(error).__name__
        raise AgentError(
            Text(
                "The agent {name} gave no valid A2A {what} ({kind}).",
                name=name,
                what=what,
                kind=kind,
            )
        ) from None


def _task(task: pb.Task, expected: str = "") -> Task:
    ids = task.id + task.context_id
    if not task.id or len(ids) > 2 * MAX_ID or not ids.isprintable():
        raise ValueError("bad id")
    if expected not in ("", task.id):
        raise ValueError("another task")
    status = task.status
    return Task(
        task.id,
        _STATES[status.state],
        _said(task),
        task.context_id,
        fingerprint([status.message.message_id, str(status.timestamp.ToNanoseconds())]),
        tuple(_artifacts(task)),
        frozenset(message.message_id for message in task.history),
    )


def _said(task: pb.Task) -> Content:
    """Some agents give their result while they work, and complete without a word."""
    said = [task.status.message]
    if task.status.state == pb.TASK_STATE_COMPLETED:
        said += takewhile(lambda message: message.role == pb.ROLE_AGENT, reversed(task.history))
    contents = (content_of(message.parts) for message in said)
    return next((each for each in contents if each.text or each.data), Content("", []))


def _artifacts(task: pb.Task) -> Iterator[tuple[str, Content]]:
    for artifact in task.artifacts:
        content = content_of(artifact.parts, "")  # a streamed text has a part for each chunk
        asides = artifact.parts and all(part.text or is_tool_use(part) for part in artifact.parts)
        if "superseded" not in artifact.metadata and (content.text or content.data or not asides):
            yield artifact.name, content
