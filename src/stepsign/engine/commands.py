"""The ways in which a caller changes a case."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from stepsign.core.actors import Caller
from stepsign.core.case.change import Change
from stepsign.core.commands.answer import DraftConflict
from stepsign.core.commands.base import Command
from stepsign.core.commands.cancel import Cancel
from stepsign.core.commands.letters import Withdraw
from stepsign.core.commands.sign import Sign
from stepsign.core.errors import Ended
from stepsign.core.hashing import Json
from stepsign.engine.intake import follow_ups
from stepsign.engine.intake.links import with_linked_files
from stepsign.engine.intake.prepare import prepare
from stepsign.engine.intake.routing import Target, ids_of, needs_search, route
from stepsign.engine.live_case import LiveServices
from stepsign.engine.messages import Message, Outcome, outcome_of
from stepsign.engine.queries import Queries
from stepsign.engine.transaction import Transactions
from stepsign.i18n.text import Text

WAIT_SECONDS = 600  # for an effect, by a blocking send; it then gives the case as working
BRIEF_WAIT_SECONDS = 10  # by a signature or a cancel
POLL_SECONDS = 2


@dataclass(frozen=True)
class Commands:
    _transactions: Transactions
    _queries: Queries
    _live_services: LiveServices
    _salt: bytes  # of case ids

    async def send(self, caller: Caller, message: Message, wait: float = WAIT_SECONDS) -> Outcome:
        """One message, one step. Raises `Refused` only where there is no case to refuse it in."""
        own = self._transactions
        process, store = own.processes[message.process], own.store
        # A case that is not at hand may be large.
        unknown = message.case_id is not None and message.case_id not in own.cache
        read = store.read if unknown or needs_search(process, message) else store.look_up
        found = await read(
            lambda db: route(db, own.cache, process, caller, message, self._salt, own.clock())
        )
        asks = found.case.position.state == "input-required"
        if message.untold and message.case_id and not (asks or found.repeated):
            return await self.send(caller, replace(message, case_id=None), wait)
        message, found = await self._placed(caller, message, found)
        if repeated := found.repeated:
            outcome = await store.read(lambda db: outcome_of(db, process, repeated))
        elif ending := found.case.position.ending:
            if found.opens:
                return Outcome(process, found.case).seen_by(caller)
            fix = Text(
                "The case is {state} and takes no more messages. Open a new one.", state=ending
            )
            raise Ended(process.catalogue.translate(fix))
        else:
            outcome = await self._take(caller, message, found)
        return await self.settled(caller, outcome.seen_by(caller), wait)

    async def sign(
        self, caller: Caller, case_id: str, command: Sign, wait: float = BRIEF_WAIT_SECONDS
    ) -> Outcome:
        sent = command.model_dump(exclude_defaults=True)
        return await self._run(caller, case_id, command, sent, wait)

    async def cancel(
        self, caller: Caller, case_id: str, reason: str = "", wait: float = BRIEF_WAIT_SECONDS
    ) -> Outcome:
        return await self._run(caller, case_id, Cancel(reason), {"cancel": True}, wait)

    async def withdraw(self, caller: Caller, case_id: str, command: Withdraw) -> Outcome:
        return await self._run(caller, case_id, command, {}, 0)

    async def dry_run(self, caller: Caller, seen: Outcome, command: Command) -> Change:
        """The change holds hidden steps too. Show only what `seen` does."""
        return await self._transactions.dry_run(seen.case.whole or seen.case, command, caller)

    def case_id(self, caller: Caller, opening: Message) -> str:
        return ids_of(self._salt, caller, opening)[0]

    async def settled(self, caller: Caller, outcome: Outcome, seconds: float) -> Outcome:
        """The case once the effects and undos that a command set off have stopped."""
        if seconds and outcome.unsettled:
            with self._transactions.feed.watch(outcome.case.id) as changed, suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while outcome.unsettled:
                        changed.clear()
                        now = await self._queries.get(caller, outcome.case.id)
                        outcome = replace(now, since=outcome.since)
                        if outcome.unsettled:
                            # On SQLite, nothing announces the work of a `stepsign mcp` beside us.
                            with suppress(TimeoutError):
                                async with asyncio.timeout(POLL_SECONDS):
                                    await changed.wait()
        return outcome

    async def _placed(
        self, caller: Caller, message: Message, found: Target
    ) -> tuple[Message, Target]:
        """The message with its linked files, and the case that it follows up on, if any."""
        own, live = self._transactions, self._live_services
        process, waiting = own.processes[message.process], []
        if found.opens and follow_ups.may_follow(caller, message, found):
            waiting = await own.store.read(
                lambda db: follow_ups.candidates(db, process, caller, message, found.key)
            )
        first = waiting[0] if waiting else found
        if first.repeated or first.case.position.ending:
            return message, first
        whole = await with_linked_files(message, live.outbound.http)
        if not waiting:
            return whole, found
        as_opening = partial(prepare, process, caller, whole, found, live, own.clock())
        return await follow_ups.choose(process, whole, found, waiting, as_opening)

    async def _take(self, caller: Caller, message: Message, found: Target) -> Outcome:
        own = self._transactions
        process = own.processes[message.process]
        while True:
            command = await prepare(
                process, caller, message, found, self._live_services, own.clock()
            )
            try:
                outcome = await own.run(
                    found.case,
                    command,
                    caller,
                    message.data,
                    found.key,
                    only_if_taken=message.only_if_taken,
                )
            except DraftConflict as conflict:
                found = replace(found, case=conflict.case)
            else:
                return replace(outcome, sent=message.data) if outcome.problems else outcome

    async def _run(
        self, caller: Caller, case_id: str, command: Command, sent: Json, wait: float
    ) -> Outcome:
        seen = await self._queries.get(caller, case_id)
        outcome = await self._transactions.run(seen.case.whole or seen.case, command, caller, sent)
        return await self.settled(caller, outcome.seen_by(caller), wait)
