"""The embedded database: one file, with one writer at a time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event

from stepsign.core.errors import StepsignError
from stepsign.store.backends.group_commit import GroupCommit
from stepsign.store.backends.prepared import driver

BUSY_SECONDS = 20
DURABLE = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON")
# Savepoints in memory, 16 MB of pages at hand, and a checkpoint for each 32 MB of the log.
QUICK = ("temp_store=MEMORY", "cache_size=-16000", "wal_autocheckpoint=8000")


class Sqlite:
    def __init__(self, path: Path) -> None:
        _create_private(path)
        url = URL.create("sqlite", database=str(path))
        # The driver's own transactions would take the write lock too late, and leave DDL out.
        arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
        self.reader = create_engine(url, connect_args=arguments, hide_parameters=True)
        self.writer = create_engine(url, connect_args=arguments, hide_parameters=True)
        event.listen(self.writer, "connect", _make_durable)
        event.listen(self.writer, "begin", lambda c: driver(c).execute("BEGIN IMMEDIATE"))
        self.commits = GroupCommit(self.writer)
        self._at_hand: Connection | None = None
        self._turn = threading.Lock()

    @contextmanager
    def at_hand(self) -> Iterator[Connection]:
        """A reading connection that is kept out of the pool."""
        with self._turn:
            self._at_hand = self._at_hand or self.reader.connect()
            yield self._at_hand

    def close(self) -> None:
        self.commits.shutdown()
        if self._at_hand:
            self._at_hand.close()
        self.reader.dispose()
        self.writer.dispose()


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
    for pragma in (*DURABLE, *QUICK):
        connection.execute(f"PRAGMA {pragma}")
