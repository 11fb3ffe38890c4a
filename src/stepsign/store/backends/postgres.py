"""The shared database: replicas write side by side, and hear of each other's changes.

Behind a pooler no transaction counts on its session, which may go to someone else.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from stepsign.core.errors import StepsignError, Unavailable
from stepsign.store.backends.dialect import CHANNEL
from stepsign.store.backends.postgres_hosts import Hosts, LimitedConnection, reason
from stepsign.store.backends.prepared import driver
from stepsign.store.backends.time_limit import Threads, deadline

WRITERS = 8
SPARE_CONNECTIONS = 2  # for work that is done outside the threads, such as the start
POOL_SECONDS = 10
RECONNECT_SECONDS = 0.5
POLL_SECONDS = 1.0
FIND_PRIMARY_SECONDS = 3.0

LOCK_TIMEOUT = "30s"
# Shorter than a call's wait, so that a frozen replica's cases are freed for the others.
IDLE_WRITER_TIMEOUT = "20s"
_TIMEOUTS = """
SELECT set_config('lock_timeout', $1, true),
set_config('idle_in_transaction_session_timeout', $2, true)
"""

log = logging.getLogger(__name__)


class Postgres:
    def __init__(self, url: str, readers: int) -> None:
        self.hosts = Hosts(url)
        _check(self.hosts)
        self.reader = self._engine(readers, "AUTOCOMMIT")
        # Whatever the server's default: a transaction must see what it waited for at a lock.
        self.writer = self._engine(WRITERS, "READ COMMITTED")
        event.listen(self.writer, "begin", _set_timeouts)
        event.listen(self.writer, "handle_error", _explain)
        # Each job is a transaction of its own. The server shares fsyncs among them.
        self.commits = Threads(WRITERS, "stepsign-writer", self.writer.begin)

    def close(self) -> None:
        self.commits.shutdown()
        self.reader.dispose()
        self.writer.dispose()

    async def listen(self, changed: Callable[[str], None], missed: Callable[[], None]) -> None:
        loop, ended = asyncio.get_running_loop(), threading.Event()

        def in_loop(callback: Callable[..., None], *args: str) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(callback, *args)

        def listen() -> None:
            with closing(self.hosts.connect()) as connection:
                self._listen(
                    connection, lambda c: in_loop(changed, c), lambda: in_loop(missed), ended
                )

        _repeat(listen, RECONNECT_SECONDS, ended)
        if self.hosts.several:
            _repeat(self.hosts.find_primary, FIND_PRIMARY_SECONDS, ended)
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    def _listen(
        self,
        connection: LimitedConnection,
        changed: Callable[[str], None],
        missed: Callable[[], None],
        ended: threading.Event,
    ) -> None:
        if connection.is_pooled():  # it would lose notifications
            seen = None
            while not ended.wait(POLL_SECONDS) and self.hosts.is_current(connection):
                if (commits := connection.ask("SELECT txid_current_snapshot()::text")) != seen:
                    seen = commits
                    missed()
            return
        connection.autocommit = True
        connection.execute(f"LISTEN {CHANNEL}")
        missed()
        while not ended.is_set() and self.hosts.is_current(connection):
            for notice in connection.notifies(timeout=POLL_SECONDS):
                changed(notice.payload)

    def _engine(self, size: int, isolation: str) -> Engine:
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level=isolation,
            pool_size=size,
            max_overflow=SPARE_CONNECTIONS,
            pool_timeout=POOL_SECONDS,
            hide_parameters=True,
        )
        event.listen(engine, "checkout", self._check_out)
        return engine

    def _connect(self) -> LimitedConnection:
        try:
            connection = self.hosts.connect()
            connection.own_session = not connection.is_pooled()
        except psycopg.OperationalError as error:
            raise Unavailable from error
        return connection

    def _check_out(self, connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
        if entry.info.get("used") and not self.hosts.is_usable(connection):
            raise DisconnectionError  # the pool then makes a new one
        entry.info["used"] = True


def _repeat(work: Callable[[], object], pause: float, ended: threading.Event) -> None:
    """In a thread that the exit does not wait for."""

    def run() -> None:
        deadline.set(0)
        while not ended.is_set():
            try:
                work()
            except psycopg.Error as error:
                log.debug("Not in touch with the database: %s", reason(error))
            ended.wait(pause)

    threading.Thread(target=run, name="stepsign-listener", daemon=True).start()


def _set_timeouts(connection: Connection) -> None:
    driver(connection).queue(_TIMEOUTS, (LOCK_TIMEOUT, IDLE_WRITER_TIMEOUT))


def _check(hosts: Hosts) -> None:
    try:
        with closing(hosts.connect()) as connection:
            encoding = connection.info.parameter_status("server_encoding")
    except psycopg.Error as error:
        raise StepsignError(f"db: cannot connect to PostgreSQL: {reason(error)}") from None
    if encoding != "UTF8":
        raise StepsignError(
            f"db: the database's encoding is {encoding}. Make one with: "
            "createdb --encoding UTF8 --template template0 NAME"
        )


def _explain(context: ExceptionContext) -> None:
    error = context.original_exception
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        raise StepsignError(f"db: {reason(error)}. Connect as the database's owner.")
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True  # after a failover, the same name may lead to the new primary
