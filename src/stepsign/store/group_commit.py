"""SQLite's one writer. Jobs that queue up during a commit share the next one, and its fsync."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine

T = TypeVar("T")
Job = tuple[Callable[[Connection], Any], Future[Any]]

MAX_BATCH = 64


class GroupCommit:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="stepsign-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Connection], T]) -> Future[T]:
        """The future is resolved after the commit. A job that raises leaves nothing behind."""
        future: Future[T] = Future()
        self._queue.put((work, future))
        return future

    def shutdown(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            batch = [self._queue.get()]
            while len(batch) < MAX_BATCH and not self._queue.empty():
                batch.append(self._queue.get())
            self._commit([job for job in batch if job and job[1].set_running_or_notify_cancel()])
            if None in batch:
                return

    def _commit(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        try:
            with self._engine.begin() as connection:
                outcomes = [_in_savepoint(connection, work) for work, _ in jobs]
        except Exception as error:
            outcomes = [(None, error)] * len(jobs)
        for (_, future), (value, failure) in zip(jobs, outcomes, strict=True):
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(value)


def _in_savepoint(
    connection: Connection, work: Callable[[Connection], Any]
) -> tuple[Any, Exception | None]:
    connection.exec_driver_sql("SAVEPOINT job")
    try:
        outcome: tuple[Any, Exception | None] = work(connection), None
    except Exception as error:
        # On a full disk SQLite has dropped the whole transaction; this then raises and fails all.
        connection.exec_driver_sql("ROLLBACK TO job")
        outcome = None, error
    connection.exec_driver_sql("RELEASE job")
    return outcome
