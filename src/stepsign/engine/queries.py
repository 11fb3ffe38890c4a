"""What callers read. Each query gives only what its caller may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from stepsign.core import permissions, visibility
from stepsign.core.actors import Caller
from stepsign.core.case.records import Version
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Chart
from stepsign.core.definition.register import Register
from stepsign.core.errors import NotFound
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.engine import inbox, paging
from stepsign.engine.messages import Outcome, outcome_of
from stepsign.engine.views import case_json
from stepsign.store import case_search, cases, files, records, statistics
from stepsign.store.case_cache import CaseCache
from stepsign.store.case_search import Filter, Scope
from stepsign.store.database import Store
from stepsign.store.query_reader import QueryReader

__all__ = ["Filter", "Queries"]


@dataclass(frozen=True)
class Queries:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]
    _cache: CaseCache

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

    async def inbox(self, caller: Caller, tokens: Mapping[str, str]) -> dict[str, inbox.Section]:
        return await self._store.read(
            lambda db: inbox.sections(db, self._processes, caller, tokens)
        )

    async def overview(
        self, caller: Caller, limit: int
    ) -> tuple[statistics.Backlogs, statistics.Durations]:
        return await self._store.read(
            lambda db: statistics.overview(db, self._scope(caller), limit, self._store.counts)
        )

    async def report(self, caller: Caller, process: ConfiguredProcess) -> Sequence[Chart]:
        if not (process.definition._reports and permissions.sees_reports(process, caller)):
            raise NotFound

        def read(db: Connection) -> list[Chart]:
            given = QueryReader(db, process.definition), process.catalogue.text, process.timezone
            return [chart for make in process.definition._reports for chart in make(*given)]

        return await self._store.read(read)

    async def record(self, seen: Outcome) -> Json:
        return await self._store.read(lambda db: case_json.record(db, seen.case))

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

    def _scope(self, caller: Caller) -> Scope:
        whole = [name for name, p in self._processes.items() if permissions.sees_all(p, caller)]
        return Scope(caller.actor.name, list(self._processes), whole)
