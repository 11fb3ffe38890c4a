"""Runs the outbox: each job under a lease, at least once, and again later if it raises."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection

from stepsign.core.errors import StepsignError, Unavailable
from stepsign.engine.live_case import RetryLater
from stepsign.store.database import Store
from stepsign.store.jobs import outbox
from stepsign.store.jobs.outbox import Job

log = logging.getLogger(__name__)

MAX_RUNNING = 64
POLL_SECONDS = 2.0  # how soon a job that another replica added is noticed
MAX_BACKOFF_SECONDS = 600
DRAIN_SECONDS = 10


class Worker:
    def __init__(
        self,
        database: Store,
        processes: Collection[str],
        clock: Callable[[], datetime],
        lease: timedelta,
    ) -> None:
        self.handlers: dict[str, Callable[[Job], Awaitable[None]]] = {}
        self._database = database
        self._processes = list(processes)
        self._clock = clock
        self._lease = lease
        self._running: dict[asyncio.Task[None], Job | None] = {}  # None while it takes leases
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def serve(self) -> None:
        try:
            while True:
                self._woken.clear()
                pause = POLL_SECONDS
                try:
                    pause = min(pause, await self._start_due())
                except Unavailable:
                    log.warning("the outbox waits for the database")
                except Exception:
                    log.exception("the outbox could not be read")
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._woken.wait()
        finally:
            # Cutting off an effect that is not safe to repeat would leave it in doubt.
            if self._running:
                _, unfinished = await asyncio.wait(self._running, timeout=DRAIN_SECONDS)
                for task in unfinished:
                    task.cancel()
                await asyncio.gather(*unfinished, return_exceptions=True)

    async def drain(self) -> None:
        """Run all that is due, and all that this makes due."""
        while True:
            # A job that ends during the look may free the next one in its lane.
            was_busy = bool(self._running)
            if await self._start_due() > 0 and not (was_busy or self._running):
                return
            await asyncio.gather(*self._running)

    async def _start_due(self) -> float:
        """Gives the seconds until there may be more."""
        kinds, jobs = list(self.handlers), [job for job in self._running.values() if job]
        mine, room = (self._processes, kinds, jobs), MAX_RUNNING - len(self._running)
        due = await self._database.read(lambda db: outbox.next_due(db, *mine)) if room else None
        now = self._clock()
        if due is None or due > now:
            return (due - now).total_seconds() if due else POLL_SECONDS
        # A lease that is committed must be worked, also if the server is stopping.
        starting = asyncio.create_task(self._start(kinds, room, jobs))
        self._track(starting)
        await asyncio.shield(starting)
        return 0

    async def _start(self, kinds: list[str], room: int, running: list[Job]) -> None:
        def lease(db: Connection) -> list[Job]:
            now = self._clock()
            return outbox.lease(db, self._processes, kinds, now, now + self._lease, room, running)

        for job in await self._database.write(lease):
            self._track(asyncio.create_task(self._run(job)), job)

    def _track(self, task: asyncio.Task[None], job: Job | None = None) -> None:
        self._running[task] = job
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        if not task.cancelled() and task.exception() is None:  # else this would spin
            self.wake()

    async def _run(self, job: Job) -> None:
        heartbeat = asyncio.create_task(self._keep_lease(job))
        try:
            again = await self._attempt(job)
        finally:
            heartbeat.cancel()
        # If this cannot be written, the lease runs out and the job comes again.
        with suppress(Unavailable):
            if again is None:
                await self._database.write(lambda db: outbox.finish(db, job))
            else:
                due = self._clock() + timedelta(seconds=again[0])
                await self._database.write(lambda db: outbox.release(db, job, due, again[1]))

    async def _attempt(self, job: Job) -> tuple[float, int] | None:
        """Gives the delay and the attempts to count, if the job is to come again."""
        try:
            await self.handlers[job.kind](job)
        except RetryLater as later:
            return later.seconds, 0
        except Exception as error:
            # Another library's text may hold a URL with a secret in it.
            cause = str(error) if isinstance(error, StepsignError) else type(error).__name__
            what = (job.kind, job.attempts, cause)
            log.warning("%s: attempt %d failed: %s", *what, extra={"case": job.case_id})
            return min(2 ** min(job.attempts - 1, 20), MAX_BACKOFF_SECONDS), job.attempts
        return None

    async def _keep_lease(self, job: Job) -> None:
        while True:
            await asyncio.sleep(self._lease.total_seconds() / 3)
            with suppress(Unavailable):
                await self._database.write(
                    lambda db: outbox.renew(db, job, self._clock() + self._lease)
                )
