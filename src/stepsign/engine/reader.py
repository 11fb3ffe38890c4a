"""What a decision reads from the database, and whether that still holds."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.core.actors import Actor, Caller
from stepsign.core.case.records import Version
from stepsign.core.case.state import step_of
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter, Query, Row
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import DefinitionError
from stepsign.store import cases, claims, definitions, records
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.time_limit import limited
from stepsign.store.database import Store
from stepsign.store.identity import accounts
from stepsign.store.query_reader import QueryReader

T = TypeVar("T")


class Reads(Protocol):
    def __call__(self, function: Callable[..., T], /, *arguments: object) -> T:
        """Give `function(connection, *arguments)`."""


@dataclass(frozen=True)
class DirectReads:
    db: Connection

    def __call__(self, function: Callable[..., T], /, *arguments: object) -> T:
        return function(self.db, *arguments)


@dataclass(frozen=True)
class RecordedReads:
    """Outside a transaction. A connection, and any lock, is held for one read only."""

    store: Store
    _calls: list[tuple[Callable[..., Any], tuple[object, ...], Any]] = field(default_factory=list)

    def __call__(self, function: Callable[..., T], /, *arguments: object) -> T:
        with limited(), self.store.reading() as db:
            value = function(db, *arguments)
        self._calls.append((function, deepcopy(arguments), deepcopy(value)))
        return value

    def still_hold(self, db: Connection) -> bool:
        """Read all again, which takes the same locks in the same order."""
        return all(function(db, *arguments) == value for function, arguments, value in self._calls)


@dataclass(frozen=True)
class DatabaseReader:
    """A decision's `Reader`, and its queries' `Database`. It has no connection but `read`."""

    read: Reads
    process: ConfiguredProcess

    def fill(self, case: Case, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        queries = [need for need in spec.needs if isinstance(need, Query)]
        if queries:
            # Answers to this step take turns, so that each query sees the one before it.
            self.read(lock, f"queries {self.process.family[-1]} {spec.name}")
        counters = (need for need in spec.needs if isinstance(need, Counter))
        for counter in sorted(counters, key=lambda counter: counter.name):
            context.counters[counter] = self.read(
                claims.last_number, self.process.family[-1], counter.name
            )
        for query in queries:
            context.facts[query] = query._run(self, case, answer)

    def account(self, name: str) -> Caller | None:
        return self.read(accounts.by_name, name)

    def active_accounts(self) -> list[Caller]:
        return self.read(accounts.active)

    def record(self, register: str, key: str) -> Version | None:
        self.read(records.hold, register, key, register == self.process.name)
        found = self.read(records.read, register, key)
        if found is None and not self.read(definitions.number, register):
            raise DefinitionError(
                f"{self.process.name} reads the register {register}. Serve it too."
            )
        return found

    def child_stands(self, case_id: str, call: StepSpec) -> bool:
        child, specs = self.read(cases.load, case_id), call.child._specs if call.child else {}
        if child is None or child.position.ending:
            return child is not None and child.position.ending == "completed"
        done = {entry.step for entry in child.standing if entry.submission}
        return any(spec.final and name in done for name, spec in specs.items()) or any(
            step.run and step.run.child and self.child_stands(step.run.child, specs[step_of(key)])
            for key, step in child.position.open.items()
        )

    def select(self, row: type[Row], sql: str, **parameters: object) -> list[Row]:
        def run(db: Connection, given: dict[str, object]) -> list[Row]:
            return QueryReader(db, self.process.definition).select(row, sql, **given)

        return self.read(run, parameters)

    def holders(self, role: str) -> list[Actor]:
        return self.read(lambda db: QueryReader(db, self.process.definition).holders(role))
