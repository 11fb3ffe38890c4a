"""Taking steps from the queue, one at a time."""

import asyncio
import math
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial

from stepsign.agent.attempt import Attempt, ModelAway
from stepsign.agent.budget import Budget, Stopped
from stepsign.agent.connection import CallFailed, Connection
from stepsign.agent.research import Research
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.outbound.llm.spans import LanguageModel

RESERVED_SECONDS = 30  # how long a worker that died holds up its step
WAIT_SECONDS = 45
RETRY_SECONDS = 60  # after the model or a call failed
PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Orders:
    budget: int  # calls for each case
    watch: bool = False
    gates: bool = False
    process: str = ""
    leave: Collection[str] = ()  # steps


@dataclass(frozen=True)
class Task:
    case_id: str
    step: str
    round: int
    since: str  # a step that is sent back is a new task

    @property
    def address(self) -> Json:
        return {"step": self.step, "round": self.round}


class Gone(Exception):
    """The step is someone else's by now, or closed."""


@dataclass
class Worker:
    server: Connection
    model: LanguageModel
    research: Research
    secrets: Collection[str]
    orders: Orders
    say: Callable[[str], None]
    budgets: dict[str, Budget] = field(default_factory=dict)  # by case
    done: int = 0
    left: set[Task] = field(default_factory=set)  # those that it began and did not finish
    _not_before: dict[Task, float] = field(default_factory=dict)
    _name: str = field(default_factory=lambda: uuid.uuid4().hex)

    async def run(self) -> None:
        """Until nothing is left that it can do; with `watch`, until it is cancelled."""
        if (await self._page(limit=1))["caller"]["kind"] != "agent":
            raise StepsignError(
                "This is a person's token, so the model's answers would pass for theirs. "
                "Make an agent's: stepsign agent add NAME --role ROLE"
            )
        await self._check_steps_to_leave()
        while True:
            try:
                if not await self._look():
                    return
            except CallFailed as error:
                if not self.orders.watch:
                    raise
                self.say(str(error))
                await asyncio.sleep(PAUSE_SECONDS)

    async def _check_steps_to_leave(self) -> None:
        """With a mistyped name, it would do the very step that it was to leave."""
        if not self.orders.leave:
            return
        served = (await self.server.call("list_processes"))["processes"]
        steps = [step["name"] for process in served for step in process["steps"]]
        for name in self.orders.leave:
            if name not in steps:
                [nearest] = get_close_matches(name, steps, n=1, cutoff=0)
                raise StepsignError(f"--leave: there is no step {name}. The nearest is {nearest}.")

    async def _look(self) -> bool:
        """Does what is due, or else waits. Gives whether to look again."""
        pages = [await self._page()]
        while token := pages[-1]["next_page"]:
            pages.append(await self._page(page=token))
        waiting = [
            Task(case["case_id"], each["step"], each["round"], each["since"])
            for page in pages
            for case in page["cases"]
            for each in case["waiting"]
            if each["step"] not in self.orders.leave
        ]
        self._not_before = {task: self._not_before.get(task, 0) for task in waiting}
        due = [task for task, at in self._not_before.items() if at <= time.monotonic()]
        for task in due:
            seconds = await self._try(task)
            again = self.orders.watch or not seconds
            self._not_before[task] = time.monotonic() + seconds if again else math.inf
        if not due and self.orders.watch:
            left = min(self._not_before.values(), default=math.inf) - time.monotonic()
            await self._page(wait=max(0, min(left, WAIT_SECONDS)), seen=pages[0]["mark"])
        return bool(due) or self.orders.watch

    async def _page(self, **more: object) -> Json:
        triggers = ["search", "agent", *(["auto"] if self.orders.gates else [])]
        wanted = {"mine": True, "triggers": triggers, "process": self.orders.process}
        return await self.server.call("list_cases", **wanted, **more)

    async def _try(self, task: Task) -> float:
        """Gives the seconds after which to try again, if the step still waits then."""

        def say(text: str) -> None:
            self.say(f"{task.case_id[:8]} {task.step}: {text}")

        self.left.discard(task)
        try:
            async with self._reserved(task):
                await self._do(task, say)
        except Gone:
            if not self._not_before[task]:
                say("someone else has it")
            return PAUSE_SECONDS
        except (Stopped, ModelAway, CallFailed) as why:
            self.left.add(task)
            final = isinstance(why, Stopped) or not self.orders.watch
            say(f"stopped, as {why}" if final else f"put off, as {why}")
            return math.inf if final else RETRY_SECONDS
        return 0

    async def _do(self, task: Task, say: Callable[[str], None]) -> None:
        case = await self.server.call("get_case", case_id=task.case_id)
        if (part := _form_of(case, task)) is None or part["trigger"] == "human":
            raise Gone
        budget = self.budgets.setdefault(task.case_id, Budget(self.orders.budget))
        send = partial(self._send, task, budget, say)
        if part["action"] == "answer_question":
            raise Stopped("it asks a question that is a person's to answer")
        if part["trigger"] != "auto":
            attempt = Attempt(self.model, self.research, self.secrets, budget, send, say, part)
            await attempt.run(case)
        elif "sent_back" in part or "errors" in part:
            raise Stopped("it was sent back or has failed, and a release would only repeat that")
        elif errors := await send({"proceed": True}):
            raise Stopped(f"it was refused for {errors[0]}")

    async def _send(
        self, task: Task, budget: Budget, say: Callable[[str], None], answer: Json
    ) -> list[str]:
        if not await self._reserve(task, RESERVED_SECONDS):
            raise Gone
        budget.spend_tool_call()
        sent = {"case_id": task.case_id, "answer": answer | task.address, "key": uuid.uuid4().hex}
        case = await self.server.call("answer_step", **sent, detail="brief")
        errors, part = case.get("errors", []), _form_of(case, task)
        if any(error["code"] == "wrong_step" for error in errors) and not part:
            raise Gone
        if errors := errors or (part or {}).get("missing", []):
            return [
                f"{', '.join([e.get('field') or 'answer', *e.get('also', ())])}: {e['message']}"
                for e in errors
            ]
        self.done += 1
        say("; ".join(["answered", *map(_next, case["open"])] if case["open"] else [case["state"]]))
        return []

    @asynccontextmanager
    async def _reserved(self, task: Task) -> AsyncIterator[None]:
        async def keep() -> None:
            while True:
                await asyncio.sleep(RESERVED_SECONDS / 3)
                with suppress(StepsignError):  # it is checked again before an answer is sent
                    await self._reserve(task, RESERVED_SECONDS)

        if not await self._reserve(task, RESERVED_SECONDS):
            raise Gone
        keeping = asyncio.create_task(keep())
        try:
            yield
        finally:
            keeping.cancel()
            with suppress(StepsignError, TimeoutError):  # else it runs out
                async with asyncio.timeout(PAUSE_SECONDS):
                    await self._reserve(task, 0)

    async def _reserve(self, task: Task, seconds: int) -> bool:
        given = {"case_id": task.case_id, "worker": self._name, "seconds": seconds}
        return bool((await self.server.call("reserve_work", **given, **task.address))["reserved"])


def _form_of(case: Json, task: Task) -> Json | None:
    forms = (part for part in case["open"] if part["type"] == "form")
    wanted = task.step, task.round
    return next((p for p in forms if (p["step"]["name"], p["step"]["round"]) == wanted), None)


def _next(part: Json) -> str:
    step = part["step"]["name"]
    if part["type"] == "signoff":
        return f"{step} waits for a signature at {part['url']}"
    waits = {"human": "waits for a person", "auto": "waits to be released"}
    return f"{step} {waits.get(part.get('trigger', ''), 'is next')}"
