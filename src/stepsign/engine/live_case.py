"""The case as code outside the transaction sees it: with the means to do I/O."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Never, TypeVar, TypeVarTuple, cast

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from stepsign.core.case.state import DELEGATION, CaseState, EffectMemory
from stepsign.core.case.view import Case, StepContext
from stepsign.core.commands.effect_outcomes import NoteProgress
from stepsign.core.definition.dependencies import Database
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File, file_of
from stepsign.core.storable import storable
from stepsign.engine.isolation.case_copy import copy_of, take_notes
from stepsign.engine.isolation.pool import Isolation
from stepsign.engine.outbound import Outbound
from stepsign.engine.transaction import Transactions
from stepsign.outbound.http.client import Fetched
from stepsign.outbound.mcp import client
from stepsign.store import files
from stepsign.store.query_reader import QueryReader

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


Result = TypeVar("Result", bound=BaseModel)
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Delegated(Generic[Result]):
    task_id: str  # empty if the agent replied with a bare message
    result: Result


class RetryLater(BaseException):
    """Raised by a handler that has not failed, to be run again. No `except Exception` stops it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class QuestionAsked(BaseException):
    """Ends an attempt, with a question and the name under which its answer is kept."""


@dataclass(frozen=True)
class LiveServices:
    """What each `LiveCase` works with."""

    transactions: Transactions
    outbound: Outbound
    isolation: Isolation = field(default_factory=Isolation)


class LiveCase(Case):
    """What a `Prepare` function, an effect and an undo are given."""

    def __init__(
        self,
        services: LiveServices,
        state: CaseState,
        context: StepContext,
        trace: EffectMemory | None = None,
        *,
        resumable: bool = False,
    ) -> None:
        own = services.transactions
        super().__init__(own.processes[state.process], state, own.clock(), context)
        self._transactions, self._outbound = own, services.outbound
        self._isolation = services.isolation
        self._key = trace.key if trace else None
        self._memo = deepcopy(trace.memo) if trace else {}
        self._resumable = resumable
        self._delegations = 0

    @property
    def model(self) -> "BaseChatModel | None":
        """The server's LangChain chat model, if it has one. Check whatever it says."""
        return self._outbound.model.chat if self._outbound.model else None

    async def read(self, file: File) -> bytes:
        """The content of a file that came with the answer or is kept in this case."""
        if file in self._context.contents:
            return self._context.contents[file]
        found = await self._transactions.store.read(lambda db: files.read(db, self.id, file.sha256))
        if found is None:
            raise DefinitionError(f"{file.name} is not a file of this case. Use case.keep().")
        return found[1]

    async def query(self, run: Callable[[Database], T]) -> T:
        """Read the database as it is now. Only a `Query` can rely on it staying so."""
        process = self._process
        return await self._transactions.store.read(
            lambda db: run(QueryReader(db, process.definition, process.served))
        )

    async def fetch(self, url: str) -> Fetched:
        """Get a URL that a caller gave. Raises `FetchError` if it is blocked or gives no reply."""
        return await self._outbound.http.request("GET", url)

    async def isolate(
        self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float = 30
    ) -> T:
        """Run a function in a child process. Past its time or memory, this raises `Refused`.

        Arguments and the result are pickled. This case, as an argument, arrives as a `Case`
        without results.
        """
        if seconds <= 0:
            raise DefinitionError("Give case.isolate() more than 0 seconds.")
        copy, caller = copy_of(self), self._context.by or self.opener
        call = function, [copy if each is self else each for each in arguments], copy._context
        result, error, noted = await self._isolation.run(caller.name, self.id, call, seconds)
        if noted:
            take_notes(self, noted)
        if error:
            raise error
        return cast(T, result)

    async def call_tool(
        self,
        server: str,
        tool: str,
        arguments: Mapping[str, Any],
        result: type[client.Result],
        *,
        timeout: float = client.SECONDS,  # noqa: ASYNC109
    ) -> client.Result:
        """Call a tool on one of the `mcp_servers`. Any failure raises `ToolError`."""
        return await self._outbound.tools.call(server, tool, arguments, result, timeout)

    def keep(self, name: str, media_type: str, content: bytes) -> File:
        """Keep a file with the case, once the answer is taken or the effect has a result."""
        file = file_of(name, media_type, content)
        self._context.contents[file] = content
        return file

    async def progress(self, text: str) -> None:
        """Tell streams and the board how an effect is getting on."""
        await self._note(text, {})

    async def remember(self, name: str, value: Any) -> None:
        """Save a JSON value for this effect's later attempts and its undo. Auditors see it."""
        memo = to_jsonable_python(storable({name: value}))
        await self._note(None, memo)
        self._memo |= memo

    def recall(self, name: str) -> Any:
        """What was remembered under this name, or None."""
        return self._memo.get(name)

    def ask(self, question: str, *, name: str) -> str:
        """The caller's answer. Until there is one, the effect ends here; it then runs anew."""
        self._check_resumable("ask")
        if name not in self._memo:
            raise QuestionAsked(question, name)
        return str(self._memo[name])

    def pause(self, seconds: float) -> Never:
        """End this attempt without failing, and run the effect anew after a while."""
        self._check_resumable("pause")
        raise RetryLater(seconds)

    async def delegate(
        self,
        agent: str,
        message: dict[str, Any] | str,
        result: type[Result],
        *,
        artifact: str | None = None,
        answer: Callable[[dict[str, Any]], dict[str, Any] | str | None] | None = None,
        leave_open: bool = False,
    ) -> Delegated[Result]:
        """Have an agent of the setting `agents` do a task. The effect may run anew meanwhile.

        `answer` gets each question's data part, and gives the reply, or None to ask our caller.
        With `leave_open`, a task that has the artifact and waits for input counts as done.
        """
        from stepsign.engine.agents import delegation  # the SDK's client is slow to import

        self._check_resumable("delegate")
        if leave_open and not artifact:
            raise DefinitionError("leave_open needs the name of the artifact to wait for.")
        self._delegations += 1
        name = DELEGATION.format(self._delegations)
        job = delegation.Delegation(self, self._outbound, str(self._key), name)
        enough = artifact if leave_open else None
        task = await job.run(agent, to_jsonable_python(message), answer, enough)
        return Delegated(task.id, delegation.result_of(agent, task, result, artifact))

    async def cancel_delegated(self, agent: str | None = None) -> bool:
        """In an undo: cancel the tasks that the effect delegated. False if one had completed."""
        names = (DELEGATION.format(number) for number in range(len(self._memo), 0, -1))
        cancelled = True
        for name in names:
            if (kept := self.recall(name)) and agent in (None, kept["agent"]):
                from stepsign.engine.agents.delegation import Delegation

                job = Delegation(self, self._outbound, str(self._key), name)
                cancelled &= await job.cancel()
        return cancelled

    async def consult(
        self, agent: str, message: dict[str, Any] | str, result: type[Result]
    ) -> Result:
        """What an agent says first to a message, for a preview. Its task is then cancelled."""
        from stepsign.engine.agents import delegation

        task = await delegation.consult(self._outbound, agent, to_jsonable_python(message))
        if task.ended:
            return delegation.result_of(agent, task, result, None)
        return delegation.read(agent, task.said, result)

    async def _note(self, text: str | None, memo: dict[str, Any]) -> None:
        if (key := self._key) is None:
            raise DefinitionError("Only an effect can report progress or remember.")
        await self._transactions.run(self._state, NoteProgress(key, text, memo))

    def _check_resumable(self, method: str) -> None:
        if not self._resumable:
            raise DefinitionError(f"case.{method}() runs the effect anew: it must be repeatable.")
