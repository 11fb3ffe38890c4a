"""The few statements that differ between SQLite and PostgreSQL."""

import hashlib

from sqlalchemy import BigInteger, Connection, Insert, Table, Text, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

from stepsign.store.backends.prepared import Statement, driver

CHANNEL = "stepsign_cases"

_notify = Statement(
    select(
        func.pg_notify(bindparam("channel", type_=Text), bindparam("case", type_=Text)).label(
            "sent"
        )
    )
)
_lock, _lock_shared = (
    Statement(select(take(bindparam("number", type_=BigInteger)).label("taken")))
    for take in (func.pg_advisory_xact_lock, func.pg_advisory_xact_lock_shared)
)


def lock(
    connection: Connection, name: str, *, shared: bool = False, with_next: bool = False
) -> None:
    """Wait until no other transaction holds this name, and hold it until this one ends.

    Several may hold it `shared`. SQLite has one writer at a time, which holds everything.
    `with_next` saves a round trip: the wait is then part of the next statement.
    """
    if connection.dialect.name == "postgresql":
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        take = _lock_shared if shared else _lock
        (take.write if with_next else take.read)(connection, {"number": number})


def will_write(connection: Connection, table: Table) -> None:
    """Take the lock that a write to this table would. The wait is part of the next statement."""
    if connection.dialect.name == "postgresql":
        driver(connection).queue(f"LOCK TABLE {table.name} IN ROW EXCLUSIVE MODE")


def announce(connection: Connection, case_id: str) -> None:
    """Tell every replica of a change to this case, if and when the transaction commits."""
    if connection.dialect.name == "postgresql":
        _notify.write(connection, {"channel": CHANNEL, "case": case_id})


def insert_if_absent(connection: Connection, table: Table) -> Insert:
    if connection.dialect.name == "postgresql":
        return postgresql.insert(table).on_conflict_do_nothing()
    return sqlite.insert(table).on_conflict_do_nothing()


def add_if_absent(table: Table) -> Statement:
    on_postgres = postgresql.insert(table).on_conflict_do_nothing()
    return Statement(sqlite.insert(table).on_conflict_do_nothing(), on_postgres=on_postgres)


def upsert(table: Table) -> Statement:
    """Adds a row, or replaces the one with its primary key."""

    def clause(insert: sqlite.Insert | postgresql.Insert) -> Insert:
        rest = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=rest)

    return Statement(clause(sqlite.insert(table)), on_postgres=clause(postgresql.insert(table)))


def freeze(connection: Connection) -> None:
    """Make a fresh reading connection see one moment until it closes. Writers do not wait."""
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="REPEATABLE READ")
    else:
        connection.exec_driver_sql("BEGIN")
