"""Processes whose cases wait for a time or an event. Serving this also logs SQLite's statements."""

import os
import sqlite3
from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import Pool, event

from stepsign import Deadline, Process

MONTH = timedelta(days=30)


class Note(BaseModel):
    text: str


timers = Process("timers")
timers.ask("note", Note)
timers.wait("due", until=lambda case: case.now + MONTH)
timers.schedule("0 0 29 2 *")

hooks = Process("hooks")
hooks.ask("note", Note)
hooks.event("paid", Note, role="bank", key=lambda case: case.id, deadlines=[Deadline(MONTH)])


def _log(statement: str) -> None:
    with Path(os.environ["STATEMENT_LOG"]).open("a") as log:
        print("statement:", statement.split()[0], file=log)


@event.listens_for(Pool, "connect")
def _trace(connection: object, _: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.set_trace_callback(_log)
