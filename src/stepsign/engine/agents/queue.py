"""The steps that wait for a caller, and who among several workers has taken one."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import Connection

from stepsign.core.actors import Caller
from stepsign.core.case.state import step_of
from stepsign.core.commands.addressing import effective_step, resolve_step
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import Refused
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.messages import Outcome
from stepsign.engine.search import inbox
from stepsign.engine.views.case_json import summary
from stepsign.store.database import Store
from stepsign.store.inbox import Item
from stepsign.store.jobs import outbox
from stepsign.store.jobs.outbox import Job

RESERVATION = "reservation"  # a job that does nothing, and is due when the reservation ends
POLL_SECONDS = 2  # on SQLite, nothing announces the work of another program
PAUSE_SECONDS = 0.25  # so that a busy server is not read anew at each change


@dataclass(frozen=True)
class Wanted:
    process: str = ""
    state: str = ""
    step: str = ""
    triggers: Collection[str] = ()


@dataclass(frozen=True)
class Queue:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]
    _clock: Callable[[], datetime]
    _feed: ChangeFeed

    async def waiting(
        self, caller: Caller, wanted: Wanted, size: int, token: str, seconds: float, seen: str
    ) -> Json:
        """A page of steps, by case. It waits for one that is not empty and not the one `seen`."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        with self._feed.watch(None) as changed:
            while True:
                changed.clear()
                page = await self._store.read(
                    lambda db: self._page(db, caller, wanted, size, token)
                )
                if (page["cases"] and page["mark"] != seen) or loop.time() >= deadline:
                    return page
                await asyncio.sleep(PAUSE_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, loop.time() + POLL_SECONDS)):
                        await changed.wait()

    async def reserve(
        self, caller: Caller, seen: Outcome, address: Json, worker: str, seconds: int
    ) -> bool:
        """Whether this worker has the step for so long. It bars other reservations, no answer."""
        case, name = seen.case.whole or seen.case, f"{address['step']} {address['round']}"
        if seconds:
            try:
                spec = resolve_step(seen.process, case, caller, address)
            except Refused:
                return False
            if case.position.open[spec.key].proposal:
                return False
        now, holder = self._clock(), {"by": caller.actor.name, "worker": worker}
        until = now + timedelta(seconds=seconds)
        job = Job(case.id, RESERVATION, f"{RESERVATION} {name}", until, payload=holder)
        return await self._store.write(lambda db: outbox.reserve(db, case.process, job, now))

    def _page(self, db: Connection, caller: Caller, wanted: Wanted, size: int, token: str) -> Json:
        served = {n: p for n, p in self._processes.items() if wanted.process in ("", n)}
        mine = inbox.for_caller(db, served, caller, token)
        found = list(islice((item for item in mine if self._fits(item, wanted)), size + 1))
        cases: dict[str, Json] = {}
        for item in found[:size]:
            if (case := item.case).id not in cases:
                about = summary(case)
                cases[case.id] = {"case_id": about.pop("id"), **about, "waiting": []}
            cases[case.id]["waiting"].append(self._step(item))
        stamps = [[i.case.id, i.step, i.case.position.open[i.step].stamp] for i in found]
        return {
            "cases": list(cases.values()),
            "next_page": inbox.token_of(found[size - 1]) if found[size:] else None,
            "caller": {"name": caller.actor.name, "kind": caller.actor.kind},
            "mark": fingerprint(stamps)[:16],
        }

    def _fits(self, item: Item, wanted: Wanted) -> bool:
        return (
            wanted.step in ("", step_of(item.step))
            and wanted.state in ("", item.case.position.state)
            and (not wanted.triggers or self._step(item).get("trigger") in wanted.triggers)
        )

    def _step(self, item: Item) -> Json:
        step, process = item.case.position.open[item.step], self._processes[item.case.process]
        found: Json = {"step": step_of(item.step), "round": step.round}
        found["since"] = item.since.isoformat()
        if step.proposal or (step.run and step.run.status == "in_doubt"):
            return found | {"awaits": "signature" if step.proposal else "resolution"}
        spec = effective_step(process, item.case, item.step)
        return found | {"awaits": "answer", "trigger": spec.trigger}


async def expire(job: Job) -> None:
    """The outbox drops the job, and with it the reservation."""
