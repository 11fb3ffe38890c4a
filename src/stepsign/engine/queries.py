"""What callers read. Each query gives only what its caller may see."""

from asyncio import Semaphore
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.audit.bundle import export
from stepsign.core import permissions, visibility
from stepsign.core.actors import Caller
from stepsign.core.case.records import Version
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Database
from stepsign.core.definition.documents import Chart
from stepsign.core.definition.register import Register
from stepsign.core.definition.summaries import Summary
from stepsign.core.errors import NotFound, StepsignError, Unavailable
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import as_model
from stepsign.engine.messages import Outcome, outcome_of
from stepsign.engine.reader import DatabaseReader, DirectReads
from stepsign.engine.search import inbox, paging
from stepsign.engine.search.lists import Asked, CaseList, Lists
from stepsign.engine.size import build_reply, compute
from stepsign.engine.views import case_json, reports
from stepsign.store import case_search, cases, files, ledger, records, statistics
from stepsign.store.case_cache import CaseCache
from stepsign.store.case_search import Filter, Scope
from stepsign.store.database import READERS, Store
from stepsign.store.query_reader import QueryReader

__all__ = ["Filter", "Queries"]

T = TypeVar("T")


@dataclass(frozen=True)
class Queries:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]
    _cache: CaseCache
    _reporting: Semaphore = field(default_factory=lambda: Semaphore(READERS // 2))

    async def get(self, caller: Caller, case_id: str) -> Outcome:
        def read(db: Connection) -> Outcome:
            case = self._cache.load(db, case_id)
            process = case and self._processes.get(case.process)
            if not case or not process or not permissions.sees(process, caller, case):
                raise NotFound
            return outcome_of(db, process, case).seen_by(caller)

        return await self._store.read(read)

    async def page(self, caller: Caller, wanted: Filter, size: int, token: str) -> paging.Page:
        scope = self._scope(caller)
        found = await self._store.read(lambda db: paging.page(db, scope, wanted, size, token))
        seen = [visibility.seen_by(self._processes[c.process], caller, c) for c in found.cases]
        return replace(found, cases=seen)

    async def whole(self, caller: Caller, page: paging.Page) -> list[Outcome]:
        """A page's cases with their results."""

        def read(db: Connection) -> list[Outcome]:
            found = (cases.with_entries(db, case.whole or case) for case in page.cases)
            return [
                outcome_of(db, self._processes[case.process], case).seen_by(caller)
                for case in found
            ]

        return await self._store.read(read)

    async def summaries(self, caller: Caller, wanted: Filter, size: int, token: str) -> Json:
        scope = self._scope(caller)
        return await self._store.read(
            lambda db: case_json.summaries(db, scope, wanted, size, token)
        )

    async def count(self, caller: Caller, wanted: Filter) -> int:
        return await self._store.read(
            lambda db: case_search.count(db, self._scope(caller), wanted, self._store.counts)
        )

    async def listed(self, caller: Caller, asked: Asked, size: int, token: str) -> CaseList:
        return await self._store.read(lambda db: self._lists(db, caller).page(asked, size, token))

    async def view_counts(self, caller: Caller, asked: Asked) -> dict[str, inbox.Count]:
        kept = self._store.counts
        return await self._store.read(lambda db: self._lists(db, caller).counts(asked, kept))

    async def inbox(
        self, caller: Caller, tokens: Mapping[str, str], sort: str = "", size: int | None = None
    ) -> dict[str, inbox.Section]:
        return await self._store.read(
            lambda db: inbox.sections(db, self._processes, caller, tokens, sort, size)
        )

    async def waiting(self, caller: Caller, limit: int) -> int:
        return await self._store.read(lambda db: inbox.count(db, self._processes, caller, limit))

    async def overview(
        self, caller: Caller, limit: int
    ) -> tuple[statistics.Backlogs, statistics.Durations]:
        return await self._store.read(
            lambda db: statistics.overview(db, self._scope(caller), limit, self._store.counts)
        )

    async def charts(self, caller: Caller, process: ConfiguredProcess) -> Sequence[Chart]:
        if not permissions.sees_reports(process, caller):
            raise NotFound

        def read(db: Connection) -> list[Chart]:
            given = (
                QueryReader(db, process.definition, process.served),
                process.catalogue.text,
                process.timezone,
            )
            return [chart for make in process.charts for chart in make(*given)]

        return await self._report(read)

    async def report_page(
        self, asked: reports.Asked, skip: int, size: int
    ) -> tuple[list[BaseModel], reports.Tally]:
        """Of a report that `reports.named` found for the caller."""
        return await self._report(lambda db: asked.page(db, skip, size))

    async def report_file(self, asked: reports.Asked, format: str) -> IO[bytes]:
        """As `report_page`. A large file is on disk, so that a slow reader holds no connection."""
        with ExitStack() as failing:
            file = failing.enter_context(SpooledTemporaryFile(1 << 20))
            await self._report(lambda db: asked.write(db, format, file))
            failing.pop_all()
        return file

    async def _report(self, read: Callable[[Connection], T]) -> T:
        """Reports are long reads, and must leave connections for the rest."""
        async with self._reporting:
            return await self._store.read(read)

    async def for_case(self, seen: Outcome, run: Callable[[Database], T]) -> T:
        """Gives a process's own code the database, for a case that the caller has been shown."""
        process = self._processes[seen.case.process]
        return await self._store.read(
            lambda db: run(QueryReader(db, process.definition, process.served))
        )

    async def background(
        self,
        caller: Caller,
        process: ConfiguredProcess,
        case: CaseState,
        step: str,
        values: Json,
        now: datetime,
    ) -> Summary:
        """Of a result or a plan that the caller sees. A register's is for its readers alone."""
        spec, is_register = process.step(step), isinstance(process.definition, Register)
        make = spec.background
        if not make or (is_register and not permissions.sees_all(process, caller)):
            return Summary()
        result = as_model(spec.proposed, values)
        held = (open_step := case.position.open.get(step)) and open_step.proposal
        context = StepContext(held.submission.by if held else None, spec=spec)

        def read(db: Connection) -> Summary:
            view = Case(process, case, now, context, DatabaseReader(DirectReads(db), process))
            return make(QueryReader(db, process.definition, process.served), view, result)

        return await self._store.read(read)

    async def record(self, seen: Outcome, base_url: str) -> bytes:
        """As JSON."""
        payloads = await self._store.read(lambda db: ledger.payloads(db, seen.case.id))
        return await build_reply(case_json.whole, seen, payloads, base_url)

    async def ledger(self, seen: Outcome, after: int) -> list[Json]:
        """Newest first."""
        case = seen.case
        found = await self._store.read(
            lambda db: statistics.events_between(db, case.id, after, case.seq)
        )
        return [visibility.ledger_entry(case, entry) for entry in found]

    async def file(self, seen: Outcome, sha256: str) -> tuple[File, bytes]:
        case = seen.case
        found = await self._store.read(lambda db: files.read(db, case.id, sha256))
        if found and (not case.sight or visibility.shows_file(await self.ledger(seen, 0), sha256)):
            return found
        raise NotFound

    async def bundle(self, seen: Outcome, now: datetime) -> bytes | None:
        """For one who `may_export`. None if the case's record has faults."""
        try:
            return await compute(lambda: export(self._store, seen.case.id, now).as_file().encode())
        except Unavailable:
            raise
        except StepsignError:
            return None

    def registers(self, caller: Caller) -> dict[str, Register[Any]]:
        return {
            name: process.definition
            for name, process in self._processes.items()
            if isinstance(process.definition, Register) and permissions.sees_all(process, caller)
        }

    async def records(
        self, caller: Caller, register: str, after: str, size: int, search: str = ""
    ) -> list[Version]:
        self._register(caller, register)
        return await self._store.read(lambda db: records.page(db, register, after, size, search))

    async def version(self, caller: Caller, register: str, key: str) -> Version | None:
        """A record's current one."""
        self._register(caller, register)
        return await self._store.read(lambda db: records.read(db, register, key))

    async def history(
        self, caller: Caller, register: str, key: str
    ) -> tuple[list[CaseState], list[CaseState]]:
        """The cases of a record's versions, and those of its changes that wait."""
        found = self._register(caller, register)
        return await self._store.read(
            lambda db: (records.versions(db, found, key), records.pending(db, found, key))
        )

    def _register(self, caller: Caller, name: str) -> Register[Any]:
        if not (register := self.registers(caller).get(name)):
            raise NotFound
        return register

    def _lists(self, db: Connection, caller: Caller) -> Lists:
        scope = self._scope(caller)
        others = {name: p for name, p in self._processes.items() if name not in scope.whole}
        scope = replace(scope, ids=inbox.by_name(db, others, caller))
        return Lists(db, self._processes, caller, scope)

    def _scope(self, caller: Caller) -> Scope:
        whole = [name for name, p in self._processes.items() if permissions.sees_all(p, caller)]
        steps = [
            (name, step)
            for name, process in self._processes.items()
            for step in process.hidden_steps
            if permissions.sees_step(process, caller, step)
        ]
        return Scope(caller.actor.name, list(self._processes), whole, steps)
