"""SQLite's one writer. Jobs that queue up during a commit share the next one, and its fsync."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

from stepsign.store.backends.prepared import driver

T = TypeVar("T")
Work = Callable[[Connection], Any]
Outcome = tuple[Any, Exception | None]

MAX_BATCH = 64
STAND_BY_SECONDS = 0.02


class GroupCommit:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "stepsign-writer")
        self._queues: dict[asyncio.AbstractEventLoop, list[tuple[Work, asyncio.Future[Any]]]] = {}
        self._flushing: set[asyncio.Task[None]] = set()

    def submit(self, work: Callable[[Connection], T]) -> asyncio.Future[T]:
        """The future is resolved after the commit. A job that raises leaves nothing behind."""
        loop = asyncio.get_running_loop()
        if loop not in self._queues:
            self._queues[loop] = []
            self._flushing.add(task := loop.create_task(self._flush(loop)))
            task.add_done_callback(self._flushing.discard)
        future: asyncio.Future[T] = loop.create_future()
        self._queues[loop].append((work, future))
        return future

    def shutdown(self) -> None:
        self._thread.shutdown()

    async def _flush(self, loop: asyncio.AbstractEventLoop) -> None:
        queue = self._queues[loop]
        try:
            while queue:
                batch = [job for job in queue[:MAX_BATCH] if not job[1].cancelled()]
                del queue[:MAX_BATCH]
                written = threading.Event()
                committed = self._thread.submit(self._commit, [job[0] for job in batch], written)
                # Each statement hands the interpreter's lock to a busy loop, and must win it back.
                # That costs more than the statements do, so the loop stands by, if not for long.
                written.wait(STAND_BY_SECONDS)
                outcomes = await asyncio.wrap_future(committed)
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    _resolve(future, *outcome)
        finally:
            del self._queues[loop]

    def _commit(self, jobs: list[Work], written: threading.Event) -> list[Outcome]:
        try:
            with self._engine.begin() as connection:
                outcomes = [_in_savepoint(connection, work) for work in jobs]
                written.set()
        except Exception as error:
            outcomes = [(None, error)] * len(jobs)
            written.set()
        return outcomes


def _in_savepoint(connection: Connection, work: Work) -> Outcome:
    driver(connection).execute("SAVEPOINT job")
    try:
        outcome: Outcome = work(connection), None
    except Exception as error:
        if not driver(connection).in_transaction:
            raise  # on a full disk SQLite has dropped the whole transaction, so all fail
        driver(connection).execute("ROLLBACK TO job")
        outcome = None, error
    driver(connection).execute("RELEASE job")
    return outcome


def _resolve(future: asyncio.Future[Any], value: Any, failure: Exception | None) -> None:
    if future.cancelled():
        return
    if failure:
        future.set_exception(failure)
    else:
        future.set_result(value)
