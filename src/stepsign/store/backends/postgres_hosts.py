"""Connections to PostgreSQL: to the primary among a URL's hosts, and with a limit on each wait."""

import logging
import math
import re
import threading
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import Context
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.waiting import Wait

from stepsign.core.errors import StepsignError
from stepsign.store.backends.pipeline import PipelinedConnection
from stepsign.store.backends.time_limit import deadline

T = TypeVar("T")

ANSWER_SECONDS = 5.0  # what a statement gets once its call is past its deadline
CANCEL_SECONDS = 1
TRUST_SECONDS = 0.5  # after a check, for a connection that shows no sign of having been closed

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
# Each promotion starts a higher one. It is the first part of a write-ahead log file's name.
TIMELINE = """
SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END
"""

log = logging.getLogger(__name__)


class LimitedConnection(PipelinedConnection):
    """A frozen server's kernel still answers keepalives, so only the client can end the wait."""

    address: str
    hosts: "Hosts"
    checked_at = -math.inf

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **options: Any) -> T:
        try:
            return super().wait(self._limited(gen), *args, **options)
        except TimeoutError:
            # A read has no lock timeout, and would wait on. A commit is never cancelled: that
            # would show its rows before the standby has them.
            if self.autocommit and psycopg.capabilities.has_cancel_safe():
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=CANCEL_SECONDS)
            self.close()
            raise psycopg.errors.ConnectionFailure("PostgreSQL did not answer in time") from None

    def ask(self, sql: str) -> Any:
        """The value of a quick query, outside any transaction and whatever the deadline."""

        def run() -> Any:
            deadline.set(0)
            return self.execute(sql).fetchall()[0][0]

        autocommit, self.autocommit = self.autocommit, True
        value = Context().run(run)
        self.autocommit = autocommit
        return value

    def is_pooled(self) -> bool:
        """A pooler makes up the process id that it greets with."""
        return bool(self.ask("SELECT pg_backend_pid()") != self.info.backend_pid)

    def is_silent(self) -> bool:
        """A server that ends a session says so, or closes the socket."""

        def readable() -> Generator[Any, Any, Any]:
            return (yield Wait.R)

        return not super().wait(readable(), interval=0)

    def _limited(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """The driver resumes this ten times a second, also while the socket is silent."""
        earliest = time.monotonic() + ANSWER_SECONDS
        try:
            awaited = next(steps)
            while True:
                ready = yield awaited
                if not ready and time.monotonic() > earliest and self._is_hopeless():
                    raise TimeoutError
                awaited = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result

    def _is_hopeless(self) -> bool:
        left = self.hosts.closed.is_set() or self.address != self.hosts.primary
        return left or time.monotonic() > deadline.get()


class Hosts:
    """A single host is taken as it is: it may be a standby that an auditor reads."""

    def __init__(self, url: str) -> None:
        self._addresses = _addresses(url)
        self._timeline = ""
        self._choosing = threading.Lock()
        self.several = len(self._addresses) > 1
        self.primary = None if self.several else self._addresses[0]
        self.closed = threading.Event()

    def connect(self) -> LimitedConnection:
        if not self.several:
            return self._open(self._addresses[0])
        if known := self.primary:
            with suppress(psycopg.OperationalError):
                connection = self._open(known)
                if self.is_current(connection):
                    return connection
                connection.close()
        return self._open(self.find_primary())

    def is_current(self, connection: LimitedConnection) -> bool:
        """Whether it answers, and leads to the primary."""
        try:
            if not self.several:
                return bool(connection.ask("SELECT true"))
            return connection.address == self.primary and connection.ask(TIMELINE) == self._timeline
        except psycopg.Error:
            return False

    def is_usable(self, connection: LimitedConnection) -> bool:
        """As `is_current`, but a busy connection is spared most of the round trips.

        Its session cannot move to another timeline, unless a pooler is in between.
        """
        recent = time.monotonic() < connection.checked_at + TRUST_SECONDS
        if recent and connection.own_session and connection.address == self.primary:
            with suppress(psycopg.Error):
                if connection.is_silent():
                    return True
        connection.checked_at = time.monotonic()
        return self.is_current(connection)

    def find_primary(self) -> str:
        """An old primary that was not shut down still takes writes, but on a lower timeline."""
        with ThreadPoolExecutor(len(self._addresses)) as threads:
            asked = {a: threads.submit(self._timeline_at, a) for a in self._addresses}
        writable = {
            a: t for a, answer in asked.items() if not answer.exception() and (t := answer.result())
        }
        with self._choosing:
            newest = max(writable, key=lambda a: (writable[a], a == self.primary), default=None)
            if newest is None or writable[newest] < self._timeline:
                failures = (reason(e) for answer in asked.values() if (e := answer.exception()))
                raise psycopg.OperationalError("; ".join(["no host is the primary", *failures]))
            if self.primary not in (None, newest):
                log.warning("Another of the database's hosts is the primary. Following it.")
            self.primary, self._timeline = newest, writable[newest]
            return newest

    def _timeline_at(self, address: str) -> Any:
        with closing(self._open(address)) as connection:
            return connection.ask(TIMELINE)

    def _open(self, address: str) -> LimitedConnection:
        # Behind a pooler, the next transaction's session would lack a prepared statement.
        connection = LimitedConnection.connect(address, prepare_threshold=None)
        connection.address, connection.hosts = address, self
        return connection


def reason(error: BaseException) -> str:
    return " ".join(str(error).partition("\n")[0].removeprefix("connection failed: ").split())


def _addresses(url: str) -> list[str]:
    """One for each host, unless the URL has its own rule for choosing among them."""
    given = _parameters(url)
    shared = DEFAULTS | given | {"client_encoding": "UTF8"}
    lists = {
        n: given[n].split(",") for n in ("host", "hostaddr", "port") if "," in given.get(n, "")
    }
    counts = {len(values) for values in lists.values()}
    rule = given.get("target_session_attrs", "primary")
    if len(counts) != 1 or rule not in ("primary", "read-write"):
        return [make_conninfo("", **shared)]
    each = (dict(zip(lists, host, strict=True)) for host in zip(*lists.values(), strict=True))
    return [make_conninfo("", **(shared | host)) for host in each]


def _parameters(url: str) -> dict[str, str]:
    # Errors about a misread URL quote its parts, and one of those may be the password.
    malformed = StepsignError(
        "db: write the URL as postgresql://USER:PASSWORD@HOST:PORT/NAME, with only PostgreSQL's "
        "own parameters. In the password, write @ as %40, / as %2F and % as %25."
    )
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.ProgrammingError, UnicodeError):
        raise malformed from None
    host, port, name = (given.get(part, "") for part in ("host", "port", "dbname"))
    if "@" in host + name or not re.fullmatch(r"[\d,]*", port):
        raise malformed
    return given
