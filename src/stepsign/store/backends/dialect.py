"""The few statements that differ between SQLite and PostgreSQL."""

import hashlib

from sqlalchemy import Connection, Insert, Table, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

CHANNEL = "stepsign_cases"

_notify = select(func.pg_notify(CHANNEL, bindparam("case")))


def lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Wait until no other transaction holds this name, and hold it until this one ends.

    Several may hold it `shared`. SQLite has one writer at a time, which holds everything.
    """
    if connection.dialect.name == "postgresql":
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(take(number)))


def announce(connection: Connection, case_id: str) -> None:
    """Tell every replica of a change to this case, if and when the transaction commits."""
    if connection.dialect.name == "postgresql":
        connection.execute(_notify, {"case": case_id})


def insert_if_absent(connection: Connection, table: Table) -> Insert:
    if connection.dialect.name == "postgresql":
        return postgresql.insert(table).on_conflict_do_nothing()
    return sqlite.insert(table).on_conflict_do_nothing()


def freeze(connection: Connection) -> None:
    """Make a fresh reading connection see one moment until it closes. Writers do not wait."""
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="REPEATABLE READ")
    else:
        connection.exec_driver_sql("BEGIN")
