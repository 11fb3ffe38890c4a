"""The commands and reads that every protocol and page goes through."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection

from stepsign.core import decide, signoff
from stepsign.core.callers import Caller
from stepsign.core.case import Worksheet
from stepsign.core.errors import Refused
from stepsign.core.process import Process
from stepsign.core.state import CaseState
from stepsign.engine import decisions
from stepsign.engine.decisions import Decision
from stepsign.engine.feed import Feed
from stepsign.engine.live import LiveCase
from stepsign.engine.messages import Ended, Message, NotFound, Outcome
from stepsign.engine.routing import route
from stepsign.engine.setups import set_up
from stepsign.settings import Settings
from stepsign.store import callers, cases, claims, files, listing
from stepsign.store.database import Database
from stepsign.store.install import install
from stepsign.store.secrets import secret
from stepsign.store.step_tables import StepTables

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


class Engine:
    def __init__(
        self, processes: Sequence[Process], settings: Settings, clock: Clock = system_clock
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.setups = set_up(processes, settings)
        self.feed = Feed()
        self.tables = {name: StepTables(name, s.layouts) for name, s in self.setups.items()}
        self.database = Database(settings.db)
        try:
            install(self.database, self.setups.values(), clock())
            with self.database.writing() as connection:
                self._salt = secret(connection, "case ids")
        except BaseException:
            self.database.close()
            raise

    async def identify(self, token: str, kind: callers.TokenKind = "bearer") -> Caller | None:
        return await self.database.read(lambda db: callers.by_token(db, token, kind, self.clock()))

    def scope(self, caller: Caller) -> listing.Scope:
        whole = [name for name, setup in self.setups.items() if setup.sees_all(caller)]
        return listing.Scope(caller.actor.name, list(self.setups), whole)

    async def get(self, caller: Caller, case_id: str) -> Outcome:
        def read(connection: Connection) -> Outcome:
            case = cases.load(connection, case_id)
            setup = case and self.setups.get(case.process)
            if not case or not setup or not setup.sees(caller, case):
                raise NotFound
            return self.outcome(connection, case)

        return await self.database.read(read)

    async def send(self, caller: Caller, message: Message) -> Outcome:
        """One message, one step. Raises `Refused` only where there is no case to refuse it in."""
        setup = self.setups[message.process]
        found = await self.database.read(
            lambda db: route(db, setup, caller, message, self._salt, self.clock())
        )
        if repeated := found.repeated:
            return await self.database.read(lambda db: self.outcome(db, repeated))
        if ending := found.case.position.ending:
            if found.opens:
                return Outcome(setup, found.case)
            raise Ended(f"The case is {ending} and takes no more messages. Open a new one.")
        decision = await decisions.on_message(
            setup, caller, message, found, self._live, self.clock()
        )
        return await self.commit(found.case, caller, decision, message.data, found.key)

    async def sign(self, caller: Caller, case_id: str, verdict: decide.Verdict) -> Outcome:
        seen = await self.get(caller, case_id)
        sent = verdict.model_dump(exclude_defaults=True)
        return replace(
            await self.commit(seen.case, caller, decisions.on_verdict(caller, verdict), sent),
            sent=None,
        )

    async def cancel(self, caller: Caller, case_id: str, reason: str = "") -> Outcome:
        seen = await self.get(caller, case_id)
        outcome = await self.commit(
            seen.case,
            caller,
            lambda _, change: decide.cancel(change, caller, reason),
            {"cancel": True},
        )
        return replace(outcome, sent=None)

    async def commit(
        self,
        seen: CaseState,
        caller: Caller | None,
        decision: Decision,
        sent: dict[str, Any] | None = None,
        key: str | None = None,
    ) -> Outcome:
        """Decide on the case as it is now, and write the change or the refusal."""
        setup = self.setups[seen.process]

        def transaction(connection: Connection) -> Outcome:
            case, head = cases.take(connection, seen)
            if (
                key
                and case.seq != seen.seq
                and (first := cases.after_message(connection, case, key))
            ):
                return self.outcome(connection, first)
            now = self.clock()
            change = decide.begin(setup, case, caller, now)
            try:
                decision(connection, change)
                claims.settle(connection, change)
            except Refused as refused:
                change = decide.begin(setup, case, caller, now)
                decide.refuse(change, refused.problems, sent)
            if change.events:
                accepted = None if change.problems else key
                cases.save(connection, self.tables[setup.name], change, head, accepted)
                files.keep(connection, case.id, change.contents)
            outcome = self.outcome(connection, change.case)
            kept = sent if change.problems else None
            return replace(outcome, problems=change.problems, sent=kept, since=case.seq)

        outcome = await self.database.write(transaction)
        self.feed.publish(seen.id)
        return outcome

    def outcome(self, connection: Connection, case: CaseState) -> Outcome:
        unsignable = {}
        for step, slot in case.position.open.items():
            if slot.proposal:
                unsignable[step] = signoff.unsignable(case, slot.proposal, callers.able(connection))
        return Outcome(self.setups[case.process], case, unsignable=unsignable)

    def _live(self, case: CaseState, sheet: Worksheet) -> LiveCase:
        return LiveCase(self.setups[case.process], case, self.clock(), sheet, self.database)
