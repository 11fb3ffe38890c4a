"""The one transaction in which a command is decided and all that follows from it is written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.commands.base import Command, Refuse, begin, decide
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import NotFound, Refused, Unauthenticated
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.storable import storable
from stepsign.engine import webhooks
from stepsign.engine.ahead import Decision, decide_ahead
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.messages import Outcome, outcome_of
from stepsign.engine.reader import DatabaseReader, DirectReads, RecordedReads
from stepsign.engine.size import compute, is_large
from stepsign.store import cases, claims, files
from stepsign.store.backends.dialect import announce, lock
from stepsign.store.case_cache import CaseCache
from stepsign.store.database import Store
from stepsign.store.identity import accounts
from stepsign.store.jobs import outbox
from stepsign.store.tables.steps import StepTables

# Called in each change's transaction. It gives the jobs to add to the outbox.
CommitHook = Callable[[Connection, Change], Iterable[outbox.Job]]

# Decisions ahead that others may outdate. The next is made in the transaction, where none can.
MAX_AHEAD = 3


class _Outdated(Exception):
    """A decision that was made ahead no longer holds. Nothing is written."""

    def __init__(self, case: CaseState, caller: Caller | None) -> None:
        self.case, self.caller = case, caller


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
        reserve: Callable[[Connection], None] | None = None,
        only_if_taken: bool = False,
    ) -> Outcome:
        """Decide on the case as it is now. `key` is the message's, and a refusal records `sent`.

        `reserve` runs if the command is taken, and can undo all by raising. With
        `only_if_taken`, a refusal stores no case that is not on record yet.
        """
        if caller is None:  # what an effect reports has happened, and cannot be refused
            command = storable(command)
        commit = partial(
            self._commit,
            command=command,
            sent=sent,
            key=key,
            reserve=reserve,
            only_if_taken=only_if_taken,
        )
        if is_large(seen, command, sent):
            process, tables = self.processes[seen.process], self.tables[seen.process]
            ahead = partial(decide_ahead, self.store, process, tables, command, sent)
            for _ in range(MAX_AHEAD):
                decision = await compute(ahead, seen, caller, self.clock())
                try:
                    return await commit(seen, caller, decision)
                except _Outdated as outdated:
                    seen, caller = outdated.case, outdated.caller
        return await commit(seen, caller, None)

    async def dry_run(self, seen: CaseState, command: Command, caller: Caller) -> Change:
        """What the command would do, short of taking claims. Nothing is written."""
        process = self.processes[seen.process]
        reader = DatabaseReader(RecordedReads(self.store), process)
        start = partial(begin, process, seen, caller, self.clock(), reader)
        return await compute(decide, command, start, None, lambda _: None)

    def jobs_for(self, db: Connection, change: Change, taken: cases.Taken) -> list[outbox.Job]:
        hooks = [*self.hooks, webhooks.jobs_for] if taken.has_webhooks else self.hooks
        return [job for hook in hooks for job in hook(db, change)]

    async def _commit(
        self,
        seen: CaseState,
        caller: Caller | None,
        ahead: Decision | None,
        command: Command,
        sent: Json | None,
        key: str | None,
        reserve: Callable[[Connection], None] | None,
        only_if_taken: bool,
    ) -> Outcome:
        process, tables = self.processes[seen.process], self.tables[seen.process]
        queued: list[outbox.Job] = []
        written = ""  # the new head of the chain
        named = caller and command.identity
        own_key = fingerprint([caller.actor.name, named]) if caller and named else None

        def transaction(db: Connection) -> Outcome:
            nonlocal written
            sender, taken = self._take(db, seen, caller)
            case = taken.case
            if sender and not (
                permissions.sees(process, sender, case)
                or permissions.takes_part(process, sender, case)
            ):
                raise NotFound
            if key and case.seq != seen.seq and (first := cases.after_message(db, case, key)):
                return outcome_of(db, process, first)
            if ahead and not ahead.holds(db, case, sender):
                raise _Outdated(case, sender)
            reader = DatabaseReader(DirectReads(db), process)
            start = partial(begin, process, case, sender, self.clock(), reader)
            settle = partial(claims.settle, db)
            if ahead:
                try:
                    settle(change := ahead.change)
                except Refused as refused:
                    change = decide(Refuse(refused.problems), start, sent, settle)
            else:
                change = decide(command, start, sent, settle)
            # Only if it is refused: a signature that was voided may be given again.
            if own_key and change.problems and (first := cases.after_message(db, case, own_key)):
                return outcome_of(db, process, first)
            if reserve and not change.problems:
                reserve(db)
            if change.ledger and not (only_if_taken and change.problems and not case.seq):
                accepted = None if change.problems else key or own_key
                built = ahead.rows if ahead and change is ahead.change else None
                rows = built or cases.rows_of(tables, change, taken.head)
                written = cases.write(db, tables, change, taken, rows, accepted)
                files.keep(db, case.id, change.contents)
                queued.extend(self.jobs_for(db, change, taken))
                outbox.add(db, process.name, queued)
                announce(db, case.id)
            outcome = outcome_of(db, process, change.case)
            large = bool(ahead) or is_large([entry.data for entry in change.ledger])
            return replace(outcome, problems=change.problems, since=case.seq, large=large)

        outcome = await self.store.write(transaction)
        if written:
            (self.cache.keep_large if outcome.large else self.cache.keep)(outcome.case, written)
        self.feed.publish(seen.id)
        if queued:
            self.wake_worker()
        return outcome

    def _take(
        self, db: Connection, seen: CaseState, caller: Caller | None
    ) -> tuple[Caller | None, cases.Taken]:
        """The caller and the case as they are now, in one round trip.

        A request can outlast its sender's access. No revocation commits until this one has.
        """
        if caller is None or caller.by_server or caller.actor.name == ANONYMOUS:
            return caller, cases.take(db, seen)
        lock(db, "callers", shared=True, with_next=True)
        taken = cases.ask_to_take(db, seen)
        if current := accounts.as_now(db, caller, self.clock()):
            return current, taken()
        raise Unauthenticated
