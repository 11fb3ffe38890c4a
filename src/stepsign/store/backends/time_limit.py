"""How long a call waits for the database. The time that its own work takes is not limited."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from sqlalchemy import Connection

from stepsign.core.errors import Unavailable

T = TypeVar("T")
Work = Callable[[Connection], T]

CALL_SECONDS = 22.0

# Of the call that this thread runs. An upgrade or a command has none: its statements may be slow.
deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def limited() -> Iterator[None]:
    """Gives a deadline to a call that runs in a thread of its own."""
    before = deadline.set(time.monotonic() + CALL_SECONDS)
    try:
        yield
    finally:
        deadline.reset(before)


class Threads:
    """Each job gets a connection of its own."""

    def __init__(
        self, size: int, name: str, connect: Callable[[], AbstractContextManager[Connection]]
    ) -> None:
        self._threads = ThreadPoolExecutor(size, name)
        self._connect = connect

    def submit(self, work: Work[T]) -> asyncio.Future[T]:
        until = time.monotonic() + CALL_SECONDS

        def run() -> T:
            deadline.set(until)
            with self._connect() as connection:
                return work(connection)

        return asyncio.wrap_future(self._threads.submit(run))

    def shutdown(self) -> None:
        self._threads.shutdown()


async def in_time(submit: Callable[[Work[T]], asyncio.Future[T]], work: Work[T]) -> T:
    """Work that has not begun in time raises `Unavailable`, and never begins."""
    undecided = threading.Lock()

    def begin(connection: Connection) -> T:
        if not undecided.acquire(blocking=False):
            raise Unavailable
        return work(connection)

    def give_up() -> None:
        if undecided.acquire(blocking=False):
            limit.reschedule(0)

    limit = asyncio.timeout(None)
    timer = asyncio.get_running_loop().call_later(CALL_SECONDS, give_up)
    try:
        async with limit:
            try:
                return await submit(begin)
            finally:
                timer.cancel()
    except TimeoutError:
        if limit.expired():
            raise Unavailable from None
        raise
