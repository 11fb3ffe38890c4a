"""What a decision reads from the database, and whether that still holds."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.core.actors import Actor, Caller
from stepsign.core.case.records import Version
from stepsign.core.case.state import step_of
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.book import Book, E
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter, Database, Query, Row
from stepsign.core.definition.register import Register
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import DefinitionError
from stepsign.core.keys import Key
from stepsign.core.passkeys.enrolments import Enrolments
from stepsign.core.passkeys.rule import Rule
from stepsign.store import books, cases, claims, definitions, records
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.time_limit import limited
from stepsign.store.database import Store
from stepsign.store.identity import accounts, passkeys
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
    """A decision's `Reader`. It has no connection but `read`."""

    read: Reads
    process: ConfiguredProcess

    def fill(self, case: Case, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        queries = [need for need in spec.needs if isinstance(need, Query)]
        if queries:
            # Answers to this step take turns, so that each query sees the one before it.
            self.read(lock, f"queries {self.process.leader} {spec.name}")
        counters = (need for need in spec.needs if isinstance(need, Counter))
        for counter in sorted(counters, key=lambda counter: counter.name):
            context.counters[counter] = self.read(
                claims.last_number, self.process.leader, counter.name
            )
        for query in queries:
            context.facts[query] = query._run(_Database(self, case), case, answer)

    def query(self, run: Callable[[Database, Case], T], case: Case) -> T:
        return run(_Database(self, case), case)

    def account(self, name: str) -> Caller | None:
        return self.read(accounts.by_name, name)

    def active_accounts(self) -> list[Caller]:
        return self.read(accounts.active)

    def signing_rule(self) -> Rule:
        return self.read(passkeys.rule)

    def enrolments(self) -> Enrolments:
        return self.read(passkeys.enrolments)

    def nonce_used(self, case_id: str, nonce: str) -> bool:
        return self.read(passkeys.is_used, case_id, nonce)

    def record(self, register: Register[Any], key: str) -> Version | None:
        self.read(records.hold, register.name, key, register.name == self.process.name)
        return self._checked(register, self.read(records.read, register.name, key))

    def aliased(self, register: Register[Any], alias: str) -> Version | None:
        self.read(records.hold_aliases, register.name, register.name == self.process.name)
        return self._checked(register, self.read(records.by_alias, register.name, alias))

    def _checked(self, register: Register[Any], found: Version | None) -> Version | None:
        """A process can do without a register that is beside it."""
        optional = register._leader.name == self.process.leader
        if not (found or optional or self.read(definitions.number, register.name)):
            raise DefinitionError(
                f"{self.process.name} reads the register {register.name}. Serve it too."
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


@dataclass(frozen=True)
class _Database:
    """What the queries of a step are given."""

    _reader: DatabaseReader
    _case: Case

    def select(self, row: type[Row], sql: str, **parameters: object) -> list[Row]:
        return self._read(lambda db, given: db.select(row, sql, **given), parameters)

    def entries(
        self,
        book: Book[E],
        where: str = "",
        /,
        *,
        as_of: date | None = None,
        voided: bool = False,
        **parameters: object,
    ) -> list[E]:
        self._reader.read(books.hold, True)
        return self._read(
            lambda db, given: db.entries(book, where, as_of=as_of, voided=voided, **given),
            parameters,
        )

    def record(self, register: Register[Row], key: Key) -> Row | None:
        return self._case.record(register, key)

    def find(self, register: Register[Row], alias: str) -> Row | None:
        return self._case.find(register, alias)

    def pending(self, register: Register[Row], key: Key) -> list[Row]:
        return self._read(lambda db, _: db.pending(register, key), {})

    def claimed(self, keys: Sequence[str]) -> dict[str, str]:
        return self._read(lambda db, given: db.claimed(**given), {"keys": list(keys)})

    def case(self, case_id: str) -> Case | None:
        state = self._reader.read(cases.load, case_id)
        if state and (process := self._reader.process.served.get(state.process)):
            return Case(process, state, self._case._now, None, self._reader)
        return None

    def holders(self, role: str | None) -> list[Actor]:
        return self._read(lambda db, _: db.holders(role), {})

    def _read(self, run: Callable[[QueryReader, dict[str, Any]], T], given: dict[str, Any]) -> T:
        process = self._reader.process.definition
        return self._reader.read(lambda db, own: run(QueryReader(db, process), own), given)
