"""The shared database: replicas write side by side, and hear of each other's changes."""

import asyncio
import logging
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from stepsign.core.errors import StepsignError
from stepsign.store.backends.dialect import CHANNEL

T = TypeVar("T")

WRITERS = 8
SPARE_CONNECTIONS = 2  # for work that is done outside the threads, such as the start
RECONNECT_SECONDS = 0.5

# The URL may set each of these otherwise.
DEFAULTS = {
    "connect_timeout": "5",
    "fallback_application_name": "stepsign",
    # A server that vanishes closes no socket.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
LOCK_TIMEOUT = "30s"
# Shorter than the wait for a lock, so that a frozen replica's cases are freed for the others.
IDLE_WRITER_TIMEOUT = "20s"

log = logging.getLogger(__name__)


class Postgres:
    def __init__(self, url: str, readers: int) -> None:
        self._conninfo = _conninfo(url)
        _check(self._conninfo)
        self.reader = self._engine(readers, "AUTOCOMMIT", lock_timeout=LOCK_TIMEOUT)
        # Whatever the server's default: a transaction must see what it waited for at a lock.
        self.writer = self._engine(
            WRITERS,
            "READ COMMITTED",
            lock_timeout=LOCK_TIMEOUT,
            idle_in_transaction_session_timeout=IDLE_WRITER_TIMEOUT,
        )
        event.listen(self.writer, "handle_error", _explain)
        self.commits = Commits(self.writer)

    def close(self) -> None:
        self.commits.shutdown()
        self.reader.dispose()
        self.writer.dispose()

    async def listen(self, changed: Callable[[str], None], missed: Callable[[], None]) -> None:
        while True:
            try:
                await self._listen_until_lost(changed, missed)
            except psycopg.Error as error:
                log.debug("Not listening for changes: %s", _reason(error))
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _listen_until_lost(
        self, changed: Callable[[str], None], missed: Callable[[], None]
    ) -> None:
        connection = await psycopg.AsyncConnection.connect(self._conninfo, autocommit=True)
        try:
            await connection.execute(f"LISTEN {CHANNEL}")
            missed()
            async for notice in connection.notifies():
                changed(notice.payload)
        finally:
            await connection.close()

    def _engine(self, size: int, isolation: str, **settings: str) -> Engine:
        def connect() -> psycopg.Connection[Any]:
            connection = psycopg.connect(self._conninfo)
            for setting in settings.items():
                connection.execute("SELECT set_config(%s, %s, false)", setting)
            connection.commit()
            return connection

        return create_engine(
            "postgresql+psycopg://",
            creator=connect,
            isolation_level=isolation,
            pool_size=size,
            max_overflow=SPARE_CONNECTIONS,
            pool_pre_ping=True,
            hide_parameters=True,
        )


class Commits:
    """Each job is a transaction of its own. The server shares fsyncs among them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._threads = ThreadPoolExecutor(WRITERS, "stepsign-writer")

    def submit(self, work: Callable[[Connection], T]) -> asyncio.Future[T]:
        def run() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        return asyncio.wrap_future(self._threads.submit(run))

    def shutdown(self) -> None:
        self._threads.shutdown()


def _conninfo(url: str) -> str:
    # Errors about a misread URL quote its parts, and one of those may be the password.
    malformed = StepsignError(
        "db: write the URL as postgresql://USER:PASSWORD@HOST:PORT/NAME, with only PostgreSQL's "
        "own parameters. In the password, write @ as %40, / as %2F and % as %25."
    )
    try:
        given = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        raise malformed from None
    host, port, name = (str(given.get(part, "")) for part in ("host", "port", "dbname"))
    if "@" in host + name or not re.fullmatch(r"[\d,]*", port):
        raise malformed
    return make_conninfo("", **(DEFAULTS | given | {"client_encoding": "UTF8"}))


def _check(conninfo: str) -> None:
    try:
        with psycopg.connect(conninfo) as connection:
            encoding = connection.info.parameter_status("server_encoding")
    except psycopg.Error as error:
        raise StepsignError(f"db: cannot connect to PostgreSQL: {_reason(error)}") from None
    if encoding != "UTF8":
        raise StepsignError(
            f"db: the database's encoding is {encoding}. Make one with: "
            "createdb --encoding UTF8 --template template0 NAME"
        )


def _explain(context: ExceptionContext) -> None:
    error = context.original_exception
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        raise StepsignError(f"db: {_reason(error)}. Connect as the database's owner.")
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True  # after a failover, a new connection finds the new primary


def _reason(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].removeprefix("connection failed: ").split())
