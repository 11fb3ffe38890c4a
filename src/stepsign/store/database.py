"""Connections and transactions. The work is synchronous and runs off the event loop."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from stepsign.core.errors import StepsignError, Unavailable
from stepsign.extras import require
from stepsign.settings.cipher import Cipher
from stepsign.store.backends.errors import retryable
from stepsign.store.backends.sqlite import Sqlite
from stepsign.store.backends.time_limit import Threads, in_time
from stepsign.store.count_cache import CountCache

if TYPE_CHECKING:
    from stepsign.store.backends.postgres import Postgres

T = TypeVar("T")

READERS = 4

_POSTGRES = re.compile(r"\s*postgres(ql)?(\+psycopg)?://", re.IGNORECASE)
# Another database's address, or a mistyped one, must not become the name of a new file.
_NO_PATH = re.compile(r"://|^\w{2,}:/|\b(host|dbname|password)=")


def sqlite_path(address: str) -> Path | None:
    """The file that an address names, or None if it is PostgreSQL's."""
    if _POSTGRES.match(address):
        return None
    path = address.removeprefix("sqlite:///")
    if _NO_PATH.search(path):
        raise StepsignError("db: give the path of a SQLite file, or a postgresql:// URL.")
    return Path(path).expanduser()


class Store:
    def __init__(self, address: str, cipher: Cipher | None = None) -> None:
        self.cipher = cipher or Cipher()
        self.path = sqlite_path(address)
        self._backend = Sqlite(self.path) if self.path else _postgres(address)
        self._readers = Threads(READERS, "stepsign-reader", self.reading)
        self.counts = CountCache()
        self.on_failed_write: Callable[[], None] = lambda: None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        with retryable(), self._backend.reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with retryable(), self._backend.writer.begin() as connection:
            yield connection

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await in_time(self._readers.submit, work)

    async def look_up(self, work: Callable[[Connection], T]) -> T:
        """A `read` of a few rows by their keys.

        SQLite's readers wait for no writer, and answer sooner than a thread could be woken.
        """
        if not isinstance(self._backend, Sqlite):
            return await self.read(work)
        with retryable(), self._backend.at_hand() as connection:
            return work(connection)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, and return once that is on disk.

        After `Unavailable` it may have been committed all the same, but only under the locks
        that it took. A repeat that takes the same locks sees whether it was.
        """
        try:
            with retryable():
                return await in_time(self._backend.commits.submit, work)
        except Unavailable:
            self.on_failed_write()
            raise

    async def listen(self, changed: Callable[[str], None], missed: Callable[[], None]) -> None:
        """Pass on each case that a replica announces, until cancelled. SQLite has no replicas.

        `missed` is called when any case may have changed: on each new connection, and behind a
        pooler after commits.
        """
        if isinstance(self._backend, Sqlite):
            await asyncio.Event().wait()
        else:
            await self._backend.listen(changed, missed)

    def close(self) -> None:
        if not isinstance(self._backend, Sqlite):
            self._backend.hosts.closed.set()
        self._readers.shutdown()
        self._backend.close()


def _postgres(address: str) -> "Postgres":
    require("psycopg", "postgres")
    from stepsign.store.backends.postgres import Postgres

    return Postgres(_POSTGRES.sub("postgresql://", address.strip(), count=1), READERS)
