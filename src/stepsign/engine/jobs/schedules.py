"""Opening cases by the clock. Of the runs that were missed, only the latest is made."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from stepsign.core.actors import SERVER
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import Schedule, as_answer
from stepsign.core.errors import Unavailable
from stepsign.engine.commands import Commands
from stepsign.engine.messages import Message
from stepsign.store.database import Store
from stepsign.store.jobs import schedules

log = logging.getLogger(__name__)

POLL_SECONDS = 1  # of the clock alone: the database is asked only when a run is due
RETRY = timedelta(minutes=5)  # after a schedule's own code failed
CLOCK_CHANGE = timedelta(hours=3)  # more than daylight saving moves a clock


class Schedules:
    def __init__(
        self,
        store: Store,
        processes: Collection[ConfiguredProcess],
        commands: Commands,
        clock: Callable[[], datetime],
    ) -> None:
        self._store = store
        self._commands = commands
        self._clock = clock
        self._due = {(p, each): clock() for p in processes for each in p.definition._schedules}
        with store.writing() as db:
            for process in processes:
                crons = [each.cron for each in process.definition._schedules]
                schedules.declare(db, process.name, crons, clock())

    async def serve(self) -> None:
        while self._due:
            try:
                await self.run_due()
            except Unavailable:
                log.warning("the schedules wait for the database")
            except Exception:
                log.exception("a schedule failed")
            await asyncio.sleep(POLL_SECONDS)

    async def run_due(self) -> None:
        now = self._clock()
        for (process, schedule), due in self._due.items():
            if due <= now:
                self._due[process, schedule] = now + RETRY
                try:
                    await self._run(process, schedule, now)
                except Unavailable:
                    self._due[process, schedule] = due
                    raise
                self._due[process, schedule] = next(_runs(process, schedule.cron, now, back=False))

    async def _run(self, process: ConfiguredProcess, schedule: Schedule, now: datetime) -> None:
        name, cron = process.name, schedule.cron
        latest = next(_runs(process, cron, now, back=True))
        if latest <= await self._store.write(lambda db: schedules.ran_until(db, name, cron, now)):
            return
        day = latest.astimezone(process.timezone).date()
        answer = as_answer(schedule.answer(day)) if schedule.answer else None
        if answer is None and process.first.trigger == "auto":
            answer = {"proceed": True}
        # The case's id follows from the key, so replicas that race open one case.
        key = f"{cron} {latest.isoformat()}"
        await self._commands.send(SERVER, Message(name, key, data=answer, opening_key=key), wait=0)
        await self._store.write(lambda db: schedules.advance(db, name, cron, latest))


def _runs(process: ConfiguredProcess, cron: str, now: datetime, back: bool) -> Iterator[datetime]:
    """Those after `now`, or else those up to it, latest first."""
    # From a little way off, as an hour that comes twice leaves a local time ambiguous.
    local = (now + CLOCK_CHANGE if back else now - CLOCK_CHANGE).astimezone(process.timezone)
    start = local if process.timezone else local.replace(tzinfo=None)  # naive: the machine's zone
    runs = (run.astimezone(UTC) for run in CronSim(cron, start, reverse=back))
    return (run for run in runs if (run <= now) == back)
