"""A task handed to another agent, followed from an effect's memory across attempts."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any, Never, Protocol, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from stepsign.core.errors import Refused, StepsignError, describe_errors, refusal
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.agents.discovery import find
from stepsign.engine.outbound import Outbound
from stepsign.freetext.model_text import objects_in
from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text
from stepsign.outbound import a2a
from stepsign.outbound.a2a import Agent, AgentError, Declined, Peer, Task
from stepsign.outbound.a2a_parts import Content, printable
from stepsign.outbound.http.address_policy import parse_url
from stepsign.outbound.http.client import SafeHttpClient

M = TypeVar("M", bound=BaseModel)
Answerer = Callable[[Json], Json | str | None]

QUICK_POLLS = [0.05, 0.1, 0.25, 0.6]  # seconds: after a message, before the attempt pauses
MAX_PAUSE = 60
CONSULT_POLL = 0.25


class RunningEffect(Protocol):
    @property
    def now(self) -> datetime: ...
    def recall(self, name: str) -> Any: ...
    async def remember(self, name: str, value: Any) -> None: ...
    async def progress(self, text: str) -> None: ...
    def ask(self, question: str, *, name: str) -> str: ...
    def pause(self, seconds: float) -> Never: ...


def locate(outbound: Outbound, name: str) -> Peer:
    """Where the agent of this name is, and how we prove who we are."""
    if not (known := outbound.agents.get(name)):
        raise StepsignError(
            Text("There is no agent {name} in the settings. Set agents.{name}.url.", name=name)
        )
    auth = a2a.Bearer(known.token.get_secret_value()) if known.token else None
    return Peer(
        name, str(known.url or ""), outbound.signing() if known.sign else auth, known.timeout
    )


@asynccontextmanager
async def reach(
    outbound: Outbound, name: str, chosen: Json | None = None
) -> AsyncIterator[tuple[Agent, Json | None]]:
    """With an agent that had to be found comes the choice, to give as `chosen` next time."""
    peer = locate(outbound, name)
    if not peer.url:
        async with AsyncExitStack() as stack:
            yield await find(outbound, peer, chosen, stack)
        return
    # An admin named this host, so it may be a private one.
    async with a2a.connect(peer, SafeHttpClient([parse_url(peer.url).raw_host.decode()])) as agent:
        yield agent, None


class Delegation:
    """One call of `delegate`. Each thing is remembered before it is sent."""

    def __init__(self, case: RunningEffect, outbound: Outbound, key: str, name: str) -> None:
        self._case = case
        self._outbound = outbound
        self._name = name
        self._id = fingerprint([key, name])[:32]
        self._kept: Json = case.recall(name) or {}

    @property
    def agent(self) -> str:
        return str(self._kept["agent"])

    async def run(
        self, name: str, message: Json | str, answer: Answerer | None, enough: str | None
    ) -> Task:
        """Follows the task to its end, or until it rests with the artifact `enough`."""
        if "reply" in self._kept:
            return Task("", "completed", Content(**self._kept["reply"]))
        async with self._reach(name) as agent:
            if "task_id" in self._kept:
                task, polls = await agent.get(self._kept["task_id"]), iter(QUICK_POLLS[:0])
            else:
                task, polls = await self._open(agent, name, message), iter(QUICK_POLLS)
            while not task.ended:
                if task.state == "input-required" and task.stamp != self._kept.get("answered"):
                    if enough in dict(task.artifacts):
                        return task
                    task, polls = await self._reply(agent, task, answer), iter(QUICK_POLLS)
                elif task.state != "auth-required" and (seconds := next(polls, None)):
                    await asyncio.sleep(seconds)
                    task = await agent.get(task.id)
                else:
                    await self._wait(task)
        _check_ending(name, task)
        return task

    async def cancel(self) -> bool:
        """False if it had completed."""
        if "reply" in self._kept or self._kept.get("declined"):
            return "reply" not in self._kept
        async with self._reach(self.agent) as agent:
            if task_id := self._kept.get("task_id"):
                return await agent.cancel(task_id) != "completed"
            # The opening's reply was lost. Sending it again is the last resort: it may start work.
            tasks = None if self._kept.get("own_context") else await agent.find(self._id)
            if tasks is None:
                try:
                    tasks = [await self._open(agent, self.agent, self._kept["message"])]
                except Refused:
                    return True
            ends = [task.state if task.ended else await agent.cancel(task.id) for task in tasks]
        return "completed" not in ends

    @asynccontextmanager
    async def _reach(self, name: str) -> AsyncIterator[Agent]:
        async with reach(self._outbound, name, self._kept.get("chosen")) as (agent, chosen):
            if "agent" not in self._kept:  # it is remembered with the opening
                self._kept = {"chosen": chosen} if chosen else {}
            elif chosen != self._kept.get("chosen"):
                await self._keep(chosen=chosen)
            yield agent

    async def _open(self, agent: Agent, name: str, message: Json | str) -> Task:
        if "agent" not in self._kept:
            await self._keep(agent=name, message=message, since=int(self._case.now.timestamp()))
        try:
            if self._kept.get("own_context"):
                task = await agent.send(self._kept["message"], self._id, "")
            else:
                note = partial(self._keep, own_context=True)
                task = await agent.open(self._kept["message"], self._id, note)
        except Declined as declined:
            await self._keep(declined=True)
            raise refusal("", "failed", str(declined)) from None
        if task.id:
            await self._keep(task_id=task.id, message=None)
        else:
            _check_ending(name, task)
            await self._keep(reply={"text": task.said.words, "data": task.said.data}, message=None)
        return task

    async def _reply(self, agent: Agent, task: Task, answer: Answerer | None) -> Task:
        """Takes a question one move on, and gives the task as it then is."""
        turn, asked = self._kept.get("turn", 0), self._kept.get("asked")
        message_id = f"{self._id}-{turn}"
        if not asked:
            # A reply may say more than the task does when it is read, such as why it was refused.
            standing = await agent.get(task.id)
            if standing.state != task.state:
                return standing
            if standing.stamp != task.stamp and not _errors(task.said):
                task = standing
            asked = {"text": task.said.words, "gist": _gist(standing), "stamp": standing.stamp}
            await self._keep(asked=asked, answered=None)
        elif _gist(task) != asked["gist"] or (
            asked.get("sent") and (message_id in task.received or task.stamp != asked["stamp"])
        ):
            # Our answer arrived though its reply did not, or someone else has answered.
            taken = asked["stamp"] if message_id in task.received else None
            await self._keep(turn=turn + 1, asked=None, answered=taken)
            return task
        try:
            content = answer(next(iter(task.said.data), {})) if answer else None
        except StepsignError as error:
            if isinstance(error, Refused):  # it promises that nothing happened
                await agent.cancel(task.id)
            raise
        if content is None:
            question = Text(
                "The agent {name} asks what follows. Give your reply to it in answer, as "
                "text or as a JSON object.\n\n{said}",
                name=self.agent,
                said=asked["text"],
            )
            content = _object_in(text := self._case.ask(question, name=f"{self._name} {turn}"))
            content = text if content is None else content
        await self._keep(asked=asked | {"sent": True, "stamp": task.stamp})
        try:
            after = await agent.send(content, message_id, task.context_id, task.id)
        except Declined as declined:
            again = asked | {"text": printable(f"{declined}\n{asked['text']}"), "sent": False}
            await self._keep(turn=turn + 1, asked=again)
            return task
        await self._keep(turn=turn + 1, asked=None, answered=task.stamp)
        return after

    async def _wait(self, task: Task) -> Never:
        doing = Text("The agent {name} is working.", name=self.agent)
        if task.state == "auth-required":
            doing = Text("The agent {name} waits for a person.", name=self.agent)
        await self._case.progress(sentences(doing, task.said.words))
        self._case.pause(pause_for(self._kept, self._case.now))

    async def _keep(self, **values: Any) -> None:
        self._kept = self._kept | values
        await self._case.remember(self._name, self._kept)


def pause_for(kept: Json, now: datetime) -> float:
    """The seconds until a task is read again. The older it is, the longer."""
    age: float = now.timestamp() - kept["since"]
    return min(max(1, age / 10), MAX_PAUSE)


async def still_asks(outbound: Outbound, kept: Json) -> bool:
    """Whether a task still waits with the question that was passed up."""
    async with reach(outbound, kept["agent"], kept.get("chosen")) as (agent, _):
        task = await agent.get(kept["task_id"])
    return task.state == "input-required" and _gist(task) == kept["asked"]["gist"]


async def consult(outbound: Outbound, name: str, message: Json | str) -> Task:
    async with reach(outbound, name) as (agent, _):
        task = await agent.open(message, uuid.uuid4().hex)
        try:
            while task.state == "working":
                await asyncio.sleep(CONSULT_POLL)
                task = await agent.get(task.id)
        finally:
            if not task.ended:
                with suppress(AgentError):  # nothing was agreed to, and the reply still holds
                    await agent.cancel(task.id)
    check_answered(name, task)
    return task


def check_answered(name: str, task: Task) -> None:
    _check_ending(name, task)
    if errors := _errors(task.said):
        raise refusal(
            "", "failed", Text("The agent {name} refused: {said}", name=name, said=errors)
        )


def result_of(name: str, task: Task, model: type[M], artifact: str | None) -> M:
    found = [content for title, content in task.artifacts if artifact in (None, title)]
    if artifact and task.id and not found:
        raise AgentError(
            Text(
                "The task {task} of the agent {name} has no artifact {artifact}.",
                task=task.id,
                name=name,
                artifact=artifact,
            )
        )
    return read(name, found[-1] if found else task.said, model)


def read(name: str, content: Content, model: type[M]) -> M:
    values = content.data[0] if content.data else _object_in(content.text)
    if values is None and len(blocks := objects_in(content.text)) == 1:
        fenced = _object_in(blocks[0])
        # A model that takes the words gets them all, with their code block.
        values = fenced if "text" not in model.model_fields or "text" in (fenced or ()) else None
    try:
        return model.model_validate({"text": content.words} if values is None else values)
    except ValidationError as error:
        said = printable(describe_errors(error, 5))
        raise AgentError(
            Text(
                "The agent {name} gave no valid {model}. {said}",
                name=name,
                model=model.__name__,
                said=said,
            )
        ) from None


def _check_ending(name: str, task: Task) -> None:
    if task.state in ("failed", "rejected", "canceled"):
        ended = Text(
            "The agent {name} ended its task {task} as {state}.",
            name=name,
            task=task.id,
            state=task.state,
        )
        raise refusal("", "failed", sentences(ended, task.said.words))
    if not task.id and _errors(task.said):
        raise refusal(
            "", "failed", Text("The agent {name} refused: {said}", name=name, said=task.said.words)
        )


def _errors(content: Content) -> str:
    """Those of a stepsign agent's refusal."""
    lists = (part["errors"] for part in content.data if isinstance(part.get("errors"), list))
    errors = (error for each in lists for error in each if isinstance(error, dict))
    return printable(" ".join(f"{e.get('field', '')} {e.get('message', '')}" for e in errors))


def _gist(task: Task) -> str:
    return fingerprint([task.said.words, json.dumps(task.said.data, sort_keys=True)])


def _object_in(text: str) -> Json | None:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
