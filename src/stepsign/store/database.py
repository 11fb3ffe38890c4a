"""Connections and transactions. The work is synchronous and runs off the event loop."""

import asyncio
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from stepsign.core.errors import StepsignError
from stepsign.store.group_commit import GroupCommit

T = TypeVar("T")

READERS = 4
BUSY_SECONDS = 30


class Unavailable(StepsignError):
    """The database is full, locked or out of reach. The same call can be made again."""

    def __init__(self) -> None:
        super().__init__("The database is not available just now. Send the same message again.")


class Database:
    def __init__(self, address: str) -> None:
        self.path = Path(address.removeprefix("sqlite:///")).expanduser()
        if "://" in address.removeprefix("sqlite://"):
            raise StepsignError("db: give the path of a SQLite file.")
        _create_private(self.path)
        url = URL.create("sqlite", database=str(self.path))
        # The driver's own transactions would take the write lock too late, and leave DDL out.
        arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
        self._reader = create_engine(url, connect_args=arguments, hide_parameters=True)
        self._writer = create_engine(url, connect_args=arguments, hide_parameters=True)
        event.listen(self._writer, "connect", _make_durable)
        event.listen(self._writer, "begin", lambda c: c.exec_driver_sql("BEGIN IMMEDIATE"))
        self._readers = ThreadPoolExecutor(READERS, "stepsign-reader")
        self._commits = GroupCommit(self._writer)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        with _retryable(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with _retryable(), self._writer.begin() as connection:
            yield connection

    async def read(self, work: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self.reading() as connection:
                return work(connection)

        return await asyncio.wrap_future(self._readers.submit(run))

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, and return once that is on disk."""
        with _retryable():
            return await asyncio.wrap_future(self._commits.submit(work))

    def close(self) -> None:
        self._readers.shutdown()
        self._commits.shutdown()
        self._reader.dispose()
        self._writer.dispose()


@contextmanager
def _retryable() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
            raise Unavailable from error
        raise


def _create_private(path: Path) -> None:
    # Closing any handle on an open SQLite file drops its locks, so an existing one is left alone.
    if path.is_file():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StepsignError(f"db: cannot create the database {path}: {error.strerror}.") from None


def _make_durable(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
