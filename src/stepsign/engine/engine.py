"""The commands and reads that every protocol and page goes through."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection

from stepsign.auth.did.resolver import Resolver
from stepsign.core.actors import Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState
from stepsign.core.commands import decide
from stepsign.core.definition.process import Process
from stepsign.core.errors import Refused, StepsignError
from stepsign.engine import prepare
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.configure import configure
from stepsign.engine.jobs import notifications, scheduling
from stepsign.engine.jobs.effects import Effects
from stepsign.engine.jobs.worker import POLL_SECONDS, Worker
from stepsign.engine.live_case import LiveCase
from stepsign.engine.messages import Ended, Message, NotFound, Outcome
from stepsign.engine.prepare import Decision
from stepsign.engine.routing import Target, needs_search, route
from stepsign.engine.views.case_json import outcome_of
from stepsign.extras import require
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.llm.providers import chat_model
from stepsign.outbound.llm.spans import LanguageModel
from stepsign.outbound.mcp.client import Tools
from stepsign.protocols.anp.dht.service import DhtService
from stepsign.settings.model import Settings
from stepsign.store import accounts, case_search, cases, claims, files, keys, outbox
from stepsign.store.backends.dialect import announce
from stepsign.store.case_cache import CaseCache
from stepsign.store.database import Store
from stepsign.store.secrets import secret
from stepsign.store.upgrade.install import install

Clock = Callable[[], datetime]
Follower = Callable[[Connection, Change], Iterable[outbox.Job]]

WAIT_SECONDS = 600  # for an effect, by a blocking send; it then gives the case as working
BRIEF_WAIT_SECONDS = 10  # by a signature or a cancel


def system_clock() -> datetime:
    return datetime.now(UTC)


def language_model(settings: Settings) -> LanguageModel | None:
    chat, url = settings.model, str(settings.model_url) if settings.model_url else None
    if chat is None:
        if url:
            raise StepsignError("STEPSIGN_MODEL_URL needs STEPSIGN_MODEL, the model's name there.")
        return None
    if isinstance(chat, str):
        chat = chat_model(chat, url, settings.model_key, settings.model_timeout)
    return LanguageModel(chat, settings.model_timeout)


class Engine:
    def __init__(
        self, processes: Sequence[Process], settings: Settings, clock: Clock = system_clock
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.http = SafeHttpClient(settings.allow_hosts)
        self.tools = Tools(settings.mcp_servers)
        self.network = DhtService(settings)
        self.model = language_model(settings)
        self.processes = configure(processes, settings)
        notifications.check_urls(settings)
        if any(agent.sign for agent in settings.agents.values()):
            require("http_message_signatures", "anp")
        self.feed = ChangeFeed()
        self._recent = CaseCache()
        self.database = Store(settings.db)
        try:
            self.tables = install(self.database, self.processes.values(), clock())
            with self.database.writing() as connection:
                self._salt = secret(connection, "case ids")
                self.key = keys.signing_key(connection)
        except BaseException:
            self.database.close()
            raise
        lease = timedelta(seconds=settings.lease_seconds)
        self.worker = Worker(self.database, self.processes, clock, lease)
        self.followers: list[Follower] = [scheduling.follow]  # called in each change's transaction
        self.services: list[Callable[[], Coroutine[None, None, None]]] = [self.worker.serve]
        self.services.append(partial(self.database.listen, self.feed.publish, self.feed.wake_all))
        self.resolver = Resolver(self.database, self.http, lambda: self.clock())
        self.services.append(self.resolver.serve)
        Effects(self)
        notifications.install(self)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """The services run for as long as this lasts."""
        tasks = [asyncio.create_task(service()) for service in self.services]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.tools.close()

    async def identify(self, token: str, kind: accounts.TokenKind = "bearer") -> Caller | None:
        return await self.database.look_up(
            lambda db: accounts.by_token(db, token, kind, self.clock())
        )

    def scope(self, caller: Caller) -> case_search.Scope:
        whole = [name for name, process in self.processes.items() if process.sees_all(caller)]
        return case_search.Scope(caller.actor.name, list(self.processes), whole)

    async def get(self, caller: Caller, case_id: str) -> Outcome:
        def read(connection: Connection) -> Outcome:
            case = self._recent.load(connection, case_id)
            process = case and self.processes.get(case.process)
            if not case or not process or not process.sees(caller, case):
                raise NotFound
            return self.outcome(connection, case)

        return await self.database.read(read)

    async def send(self, caller: Caller, message: Message, wait: float = WAIT_SECONDS) -> Outcome:
        """One message, one step. Raises `Refused` only where there is no case to refuse it in."""
        process = self.processes[message.process]
        read = self.database.read if needs_search(process, message) else self.database.look_up
        found = await read(
            lambda db: route(db, self._recent, process, caller, message, self._salt, self.clock())
        )
        if repeated := found.repeated:
            outcome = await self.database.read(lambda db: self.outcome(db, repeated))
        elif ending := found.case.position.ending:
            if found.opens:
                return Outcome(process, found.case)
            raise Ended(f"The case is {ending} and takes no more messages. Open a new one.")
        else:
            outcome = await self._take(caller, message, found)
        return await self.settled(caller, outcome, wait)

    async def _take(self, caller: Caller, message: Message, found: Target) -> Outcome:
        process = self.processes[message.process]
        while True:
            decision = await prepare.on_message(
                process, caller, message, found, partial(LiveCase, self), self.clock()
            )
            try:
                return await self.commit(found.case, caller, decision, message.data, found.key)
            except prepare.DraftConflict as overtaken:
                found = replace(found, case=overtaken.case)

    async def sign(
        self,
        caller: Caller,
        case_id: str,
        verdict: decide.Verdict,
        wait: float = BRIEF_WAIT_SECONDS,
    ) -> Outcome:
        seen = await self.get(caller, case_id)
        sent = verdict.model_dump(exclude_defaults=True)
        outcome = await self.commit(seen.case, caller, prepare.on_verdict(caller, verdict), sent)
        return await self.settled(caller, replace(outcome, sent=None), wait)

    async def cancel(
        self, caller: Caller, case_id: str, reason: str = "", wait: float = BRIEF_WAIT_SECONDS
    ) -> Outcome:
        seen = await self.get(caller, case_id)
        outcome = await self.commit(
            seen.case,
            caller,
            lambda _, change: decide.cancel(change, caller, reason),
            {"cancel": True},
        )
        return await self.settled(caller, replace(outcome, sent=None), wait)

    async def settled(self, caller: Caller, outcome: Outcome, seconds: float) -> Outcome:
        """The case once the effects and undos that a command set off have stopped."""
        if seconds and outcome.unsettled:
            with self.feed.watch(outcome.case.id) as changed, suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while outcome.unsettled:
                        changed.clear()
                        now = await self.get(caller, outcome.case.id)
                        outcome = replace(now, since=outcome.since)
                        if outcome.unsettled:
                            # On SQLite, nothing announces the work of a `stepsign mcp` beside us.
                            with suppress(TimeoutError):
                                async with asyncio.timeout(POLL_SECONDS):
                                    await changed.wait()
        return outcome

    async def commit(
        self,
        seen: CaseState,
        caller: Caller | None,
        decision: Decision,
        sent: dict[str, Any] | None = None,
        key: str | None = None,
    ) -> Outcome:
        """Decide on the case as it is now, and write the change or the refusal."""
        process = self.processes[seen.process]
        queued: list[outbox.Job] = []
        written = ""  # the new head of the chain

        def transaction(connection: Connection) -> Outcome:
            nonlocal written
            case, head = cases.take(connection, seen)
            if (
                key
                and case.seq != seen.seq
                and (first := cases.after_message(connection, case, key))
            ):
                return self.outcome(connection, first)
            now = self.clock()
            change = decide.begin(process, case, caller, now)
            try:
                decision(connection, change)
                claims.settle(connection, change)
            except Refused as refused:
                change = decide.begin(process, case, caller, now)
                decide.refuse(change, refused.problems, sent)
            if change.events:
                accepted = None if change.problems else key
                written = cases.save(connection, self.tables[process.name], change, head, accepted)
                files.keep(connection, case.id, change.contents)
                queued.extend(self._queue(connection, change))
                announce(connection, case.id)
            outcome = self.outcome(connection, change.case)
            kept = sent if change.problems else None
            return replace(outcome, problems=change.problems, sent=kept, since=case.seq)

        outcome = await self.database.write(transaction)
        if written:
            self._recent.keep(outcome.case, written)
        self.feed.publish(seen.id)
        if queued:
            self.worker.wake()
        return outcome

    def outcome(self, connection: Connection, case: CaseState) -> Outcome:
        return outcome_of(connection, self.processes[case.process], case)

    def _queue(self, connection: Connection, change: Change) -> list[outbox.Job]:
        added = [job for follower in self.followers for job in follower(connection, change)]
        outbox.add(connection, change.case.process, added)
        return added
