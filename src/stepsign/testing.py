"""Test a process on the real engine and a real database, with no server."""

import asyncio
import sqlite3
import tempfile
import uuid
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from sys import maxsize
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from pydantic_core import from_json, to_json
from sqlalchemy import event, text

from stepsign.app import wire
from stepsign.auth.accounts import add_caller
from stepsign.core.actors import Caller, Kind
from stepsign.core.commands.sign import Sign
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.process import Process
from stepsign.core.definition.steps import Step
from stepsign.core.errors import Ended, NotFound, Problem
from stepsign.core.files import file_of
from stepsign.engine.configure import configure
from stepsign.engine.messages import Message, Outcome
from stepsign.engine.views import reports
from stepsign.engine.views.data_parts import open_parts
from stepsign.engine.views.documents import offered
from stepsign.engine.views.text import narrate
from stepsign.settings.model import Settings, load_settings
from stepsign.store.database import Store, sqlite_path
from stepsign.store.identity.accounts import as_deputy
from stepsign.store.upgrade.diff import outline_of
from stepsign.store.upgrade.install import install

__all__ = ["Client", "Ended", "Harness", "NotFound", "Reply"]

T = TypeVar("T")

# SQLite files with tables and nothing else, not even keys. A copy is quicker than an install.
_installed: dict[str, bytes] = {}


@dataclass(frozen=True)
class Reply:
    """A case as a caller sees it after a call."""

    case_id: str
    state: str
    open: list[dict[str, Any]] = field(repr=False)  # a form or a sign-off for each open step
    results: dict[str, Any] = field(repr=False)  # as JSON, by step
    errors: tuple[Problem, ...]
    text: str

    # A test may change its results, so it gets a copy. Few read them, so that is made on demand.
    def __post_init__(self) -> None:
        vars(self)["_stored"] = vars(self).pop("results")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "results":
                return object.__getattribute__(self, name)
            return vars(self).setdefault(name, from_json(to_json(self._stored)))

    @property
    def step(self) -> str | None:
        """The first open step."""
        return self.open[0]["step"]["name"] if self.open else None

    @property
    def steps(self) -> list[str]:
        """All open steps."""
        return [part["step"]["name"] for part in self.open]

    def accepted(self) -> Self:
        """This reply, unless it has errors: then the test fails here, and says why."""
        __tracebackhide__ = True
        if self.errors:
            lines = (f"  {e.field or 'answer'} ({e.code}): {e.message}" for e in self.errors)
            raise AssertionError("\n".join([f"Refused. {_whereabouts(self)}", *lines]))
        return self


class Harness:
    """Processes on a temporary database. Keyword arguments are settings; no others apply.

    With `start`, the clock stands at that moment, and only `advance` moves it.
    """

    def __init__(
        self, process: Process, *others: Process, start: datetime | None = None, **settings: Any
    ) -> None:
        for each in (process, *others):
            if not isinstance(each, Process):
                raise TypeError(f"Give Harness a Process, not a {type(each).__name__}.")
        if start is not None and not (isinstance(start, datetime) and start.tzinfo):
            raise ValueError("Give start a time zone: datetime(2030, 1, 7, 9, tzinfo=UTC).")
        self._start = start and start.astimezone(UTC)
        self._folder = tempfile.TemporaryDirectory()
        self._process = process
        self._processes = [process, *others]
        self._runner = asyncio.Runner()
        self._ahead = timedelta()
        given = {"db": Path(self._folder.name) / "test.db", **settings}
        loaded = load_settings(self._processes, given, ambient=False)
        if (path := sqlite_path(loaded.db)) and path.parent.is_dir() and not path.exists():
            self._create_database(path, loaded)
        self._engine = wire(self._processes, loaded, lambda: self.now)
        if "db" not in settings:
            with self._engine.store.writing() as connection:
                event.listen(connection.engine, "checkout", _never_sync)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._engine.outbound.tools.close())
        self._runner.close()
        self._engine.store.close()
        self._folder.cleanup()

    @property
    def now(self) -> datetime:
        return (self._start or datetime.now(UTC)) + self._ahead

    def advance(self, by: timedelta) -> None:
        """Move the clock on, and run all that is then due: schedules, waits, deadlines, retries."""
        if not isinstance(by, timedelta) or by < timedelta():
            raise ValueError("The clock moves forward by a timedelta, such as timedelta(days=3).")
        self._ahead += by
        self._run(self._engine.schedules.run_due())
        self._run(self._engine.worker.drain())

    def person(self, name: str, *roles: str) -> "Client":
        return self._add(name, "person", roles, None)

    def agent(self, name: str, *roles: str, acts_for: str | None = None) -> "Client":
        return self._add(name, "agent", roles, acts_for)

    def sql(self, query: str, **parameters: object) -> list[dict[str, Any]]:
        """Read the tables as an auditor would."""
        with self._engine.store.reading() as connection:
            return [dict(row) for row in connection.execute(text(query), parameters).mappings()]

    def _create_database(self, path: Path, settings: Settings) -> None:
        served = configure(self._processes, settings).values()

        def books(process: ConfiguredProcess) -> object:
            return [(p.step, p.book.name, p.book._columns) for p in process.definition._postings]

        key = repr(([(s.name, outline_of(s), books(s)) for s in served], self._start))
        if key in _installed:
            path.touch(0o600)
            path.write_bytes(_installed[key])
            return
        with closing(Store(str(path))) as store:
            install(store, served, self.now)
        _installed[key] = path.read_bytes()

    def _add(self, name: str, kind: Kind, roles: Sequence[str], acts_for: str | None) -> "Client":
        with self._engine.store.writing() as connection:
            token = add_caller(connection, name, kind, roles, self.now, acts_for)
        caller = self._run(self._engine.auth.identify(token))
        assert caller
        return Client(self, caller)

    def _run(self, work: Awaitable[T]) -> T:
        __tracebackhide__ = True
        return self._runner.get_loop().run_until_complete(work)


class Client:
    """A person or an agent. A refusal comes back in `Reply.errors`.

    A case that the caller may not see raises `NotFound`, and a message to a closed one `Ended`.
    """

    def __init__(self, harness: Harness, caller: Caller) -> None:
        self._harness = harness
        self._engine = harness._engine
        self._account = caller

    @property
    def _caller(self) -> Caller:
        with self._engine.store.reading() as connection:
            return as_deputy(connection, self._account, self._harness.now)

    def open(
        self,
        answer: dict[str, Any] | str,
        *,
        files: Mapping[str, bytes] | None = None,
        process: Process | None = None,
    ) -> Reply:
        """A case of the harness's first process, unless another is named."""
        return self._send((process or self._harness._process).name, None, answer, files)

    def send(
        self,
        case_id: str,
        answer: dict[str, Any] | str,
        *,
        files: Mapping[str, bytes] | None = None,
    ) -> Reply:
        seen = self._harness._run(self._engine.queries.get(self._caller, case_id))
        return self._send(seen.case.process, case_id, answer, files)

    def event(
        self,
        step: Step[Any],
        key: str,
        body: dict[str, Any],
        *,
        process: Process | None = None,
    ) -> bool:
        """Whether a case took it. If not, it is kept. A refusal raises `Refused`.

        Name the `process` where it is derived from the step's own.
        """
        name = process.name if process else step.process
        sent = self._engine.events.receive(self._caller, name, step.name, key, body)
        taken = self._harness._run(sent)
        self._harness._run(self._engine.worker.drain())
        return taken is not None

    def get(self, case_id: str) -> Reply:
        return self._reply(self._engine.queries.get(self._caller, case_id))

    def documents(self, case_id: str, step: str, *, earlier: bool = False) -> dict[str, bytes]:
        """The content of a step's documents, by name. With `earlier`, also all that it kept."""
        seen = self._harness._run(self._engine.queries.get(self._caller, case_id))
        content = self._engine.documents.content
        return {
            offer.document.name: self._harness._run(content(case_id, offer))
            for offer in offered(seen.process, seen.case, step)
            if earlier or offer.current
        }

    def report(self, name: str, as_of: date | str = "", since: date | str = "") -> dict[str, Any]:
        """A `Report` as the JSON API gives it, with all its `rows` and its `totals`."""
        harness = self._harness
        found = reports.named(harness._engine.processes, self._caller, "", name)
        asked = reports.Asked.of(*found, harness.now, str(as_of), str(since))
        return asked.as_json(*harness._run(harness._engine.queries.report_page(asked, 0, maxsize)))

    def cancel(self, case_id: str, reason: str = "") -> Reply:
        return self._reply(self._engine.commands.cancel(self._caller, case_id, reason, wait=0))

    def name_deputy(self, deputy: str, *, until: date, first: date | None = None) -> str | None:
        """Gives a warning if the deputy lacks a role. A refusal raises `Refused`."""
        people = self._engine.people
        self._harness._run(people.name_deputy(self._caller, deputy, first, until))
        named = self._harness._run(people.deputies(self._caller)).mine
        return named.warning if named else None

    def end_deputy(self) -> None:
        self._harness._run(self._engine.people.end_deputy(self._caller))

    def hand_over(self, leaver: str, successor: str, case_id: str | None = None) -> dict[str, str]:
        """Gives why any case was left, by its id. A refusal raises `Refused`."""
        people = self._engine.people
        report = self._harness._run(people.hand_over(self._caller, leaver, successor, case_id))
        self._harness._run(self._engine.worker.drain())
        return report.left

    def sign(
        self,
        case_id: str,
        decision: Literal["approve", "reject", "send_back"] = "approve",
        *,
        step: str | None = None,
        round: int | None = None,
        comment: str = "",
        to: str | None = None,
        acknowledge: Sequence[str] = (),
    ) -> Reply:
        """Decide on what waits now. Name the `step`, or the item's `round`, where several do."""
        __tracebackhide__ = True
        seen = self.get(case_id)
        parts = [part for part in seen.open if part["type"] == "signoff"]
        waiting = [
            part
            for part in parts
            if step in (None, part["step"]["name"]) and round in (None, part["step"]["round"])
        ]
        if len(waiting) != 1:
            nothing = f"{step or 'The case'} waits for no signature."
            several = "Several wait for a signature: name one with round= or step=."
            raise AssertionError(f"{several if waiting else nothing} {_whereabouts(seen)}")
        verdict = _NewDecision(
            step=waiting[0]["step"]["name"],
            digest=waiting[0]["digest"],
            decision=decision,
            comment=comment,
            to=to,
            acknowledge=list(acknowledge),
        )
        return self._reply(self._engine.commands.sign(self._caller, case_id, verdict, wait=0))

    def _send(
        self,
        process: str,
        case_id: str | None,
        answer: dict[str, Any] | str,
        files: Mapping[str, bytes] | None,
    ) -> Reply:
        if not isinstance(answer, dict | str):
            raise TypeError('Answer with a dict or text. For a model: .model_dump(mode="json")')
        message = Message(
            process,
            str(uuid.uuid4()),
            case_id,
            data=None if isinstance(answer, str) else answer,
            text=answer if isinstance(answer, str) else "",
            files={file_of(name, "", body): body for name, body in (files or {}).items()},
        )
        return self._reply(self._engine.commands.send(self._caller, message, wait=0))

    def _reply(self, command: Awaitable[Outcome]) -> Reply:
        outcome = self._harness._run(command)
        self._harness._run(self._engine.worker.drain())
        if outcome.unsettled:
            outcome = self._harness._run(self._engine.queries.get(self._caller, outcome.case.id))
        case, parts = outcome.case, open_parts(outcome, self._engine.settings.url)
        words = narrate(outcome, parts)
        errors = outcome.problems or tuple(Problem(**e) for p in parts for e in p.get("errors", ()))
        return Reply(case.id, case.position.state, parts, case.results, errors, words)


class _NewDecision(Sign):
    """Each call of `sign` is a new act and no resend, as each `send` is a new message."""

    @property
    def identity(self) -> object:
        return None


def _never_sync(connection: sqlite3.Connection, *_: object) -> None:
    """A temporary database need not survive a power cut."""
    connection.execute("PRAGMA synchronous=OFF")


def _whereabouts(reply: Reply) -> str:
    at = f" at {', '.join(reply.steps)}" if reply.open else ""
    return f"The case is {reply.state}{at}."
