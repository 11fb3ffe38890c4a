"""The one transaction in which a command is decided and all that follows from it is written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case, StepContext
from stepsign.core.commands.base import Command, begin, decide
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter, Query
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import NotFound, Unauthenticated
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.messages import Outcome, outcome_of
from stepsign.store import accounts, cases, claims, files, outbox
from stepsign.store.backends.dialect import announce, lock
from stepsign.store.case_cache import CaseCache
from stepsign.store.database import Store
from stepsign.store.query_reader import QueryReader
from stepsign.store.tables.steps import StepTables

# Called in each change's transaction. It gives the jobs to add to the outbox.
CommitHook = Callable[[Connection, Change], Iterable[outbox.Job]]


@dataclass(frozen=True)
class Transactions:
    store: Store
    processes: Mapping[str, ConfiguredProcess]
    tables: Mapping[str, StepTables]
    clock: Callable[[], datetime]
    cache: CaseCache
    feed: ChangeFeed
    hooks: list[CommitHook]
    wake_worker: Callable[[], None]

    async def run(
        self,
        seen: CaseState,
        command: Command,
        caller: Caller | None = None,
        sent: Json | None = None,
        key: str | None = None,
    ) -> Outcome:
        """Decide on the case as it is now. `key` is the message's, and a refusal records `sent`."""
        process = self.processes[seen.process]
        queued: list[outbox.Job] = []
        written = ""  # the new head of the chain
        named = caller and command.identity
        own_key = fingerprint([caller.actor.name, named]) if caller and named else None

        def transaction(db: Connection) -> Outcome:
            nonlocal written
            sender = caller and self._as_now(db, caller)
            case, head = cases.take(db, seen)
            if sender and not permissions.sees(process, sender, case):
                raise NotFound
            if key and case.seq != seen.seq and (first := cases.after_message(db, case, key)):
                return outcome_of(db, process, first)
            start = partial(begin, process, case, sender, self.clock(), _Reader(db, process.name))
            change = decide(command, start, sent, partial(claims.settle, db))
            # Only if it is refused: a signature that was voided may be given again.
            if own_key and change.problems and (first := cases.after_message(db, case, own_key)):
                return outcome_of(db, process, first)
            if change.ledger:
                accepted = None if change.problems else key or own_key
                written = cases.save(db, self.tables[process.name], change, head, accepted)
                files.keep(db, case.id, change.contents)
                queued.extend(job for hook in self.hooks for job in hook(db, change))
                outbox.add(db, process.name, queued)
                announce(db, case.id)
            outcome = outcome_of(db, process, change.case)
            return replace(outcome, problems=change.problems, since=case.seq)

        outcome = await self.store.write(transaction)
        if written:
            self.cache.keep(outcome.case, written)
        self.feed.publish(seen.id)
        if queued:
            self.wake_worker()
        return outcome

    def _as_now(self, db: Connection, caller: Caller) -> Caller:
        """A request can outlast its sender's access. No revocation commits until this one has."""
        if caller.actor.name == ANONYMOUS:
            return caller
        lock(db, "callers", shared=True)
        if current := accounts.as_now(db, caller, self.clock()):
            return current
        raise Unauthenticated


@dataclass(frozen=True)
class _Reader:
    db: Connection
    process: str

    def fill(self, case: Case, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        db, process = self.db, self.process
        queries = [need for need in spec.needs if isinstance(need, Query)]
        if queries:
            # Answers to this step take turns, so that each query sees the one before it.
            lock(db, f"queries {process} {spec.name}")
        counters = (need for need in spec.needs if isinstance(need, Counter))
        for counter in sorted(counters, key=lambda counter: counter.name):
            context.counters[counter] = claims.last_number(db, process, counter.name)
        for query in queries:
            context.facts[query] = query._run(QueryReader(db, process), case, answer)

    def account(self, name: str) -> Caller | None:
        return accounts.by_name(self.db, name)
