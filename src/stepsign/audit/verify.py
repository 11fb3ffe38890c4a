"""Verifying a database, a case at a time, while its server goes on writing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, exists, func, inspect, select

from stepsign.audit.chain import Broken, events_of
from stepsign.audit.passkeys import Act, Check, Pin, pin_of, recorded_check, sound_enrolments
from stepsign.audit.replay import replay
from stepsign.audit.rows import case_problems
from stepsign.store import definitions
from stepsign.store.backends.dialect import freeze
from stepsign.store.database import Store
from stepsign.store.identity import ledger
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables

BATCH = 200  # cases to a snapshot: a long one would keep the database from tidying its log

Finding = tuple[str, list[str]]  # a case, and its problems if any


@contextmanager
def snapshot(database: Store) -> Iterator[tuple[Connection, dict[str, StepTables]]]:
    """One moment of the database, and the step tables that it had then, by process."""
    with database.reading() as connection:
        freeze(connection)
        try:
            layouts = definitions.installed(connection)
        except ValueError:
            raise Broken("The table definitions holds a layout that cannot be read.") from None
        tables = {process: StepTables(process, steps) for process, steps in layouts.items()}
        _check_columns(connection, tables)
        yield connection, tables


def verify_case(database: Store, case_id: str, pin: Pin | None = None) -> Finding:
    with snapshot(database) as (connection, tables):
        return case_id, case_problems(connection, case_id, tables, *_checks(connection, pin))


def count_cases(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(system.cases)) or 0


def verify_all(database: Store, pin: Pin | None = None) -> Iterator[Finding]:
    first = select(system.cases.c.id).order_by(system.cases.c.id).limit(BATCH)
    query = first
    while True:
        with snapshot(database) as (connection, tables):
            ids, checks = connection.scalars(query).all(), _checks(connection, pin)
            for case_id in ids:
                yield case_id, case_problems(connection, case_id, tables, *checks)
            if len(ids) < BATCH:
                yield from _strays(connection, tables)
                return
        query = first.where(system.cases.c.id > ids[-1])


def export_pin(database: Store) -> Pin:
    """An act that has a fault is left out, so that it keeps its fault."""
    with snapshot(database) as (connection, _):
        known, check = sound_enrolments(connection), recorded_check(connection)
        seq, head = ledger.head(connection)
        sound = (each for each in _acts(connection) if not check(each))
        return pin_of(known, sound, known.counting, known.signed_steps, head if seq else None)


def links_of(connection: Connection, case_id: str) -> list[tuple[str, str]]:
    """Each payload of a case's ledger and its hash, oldest first."""
    entries = system.ledger
    query = select(entries.c.payload, entries.c.hash).filter_by(case_id=case_id)
    return [(row.payload, row.hash) for row in connection.execute(query.order_by(entries.c.seq))]


def _acts(connection: Connection) -> Iterator[Act]:
    for case_id in connection.scalars(select(system.cases.c.id).order_by(system.cases.c.id)).all():
        with suppress(Broken):
            case = replay(events_of(case_id, links_of(connection, case_id)))
            yield from case.approvals
            yield from case.passages


def _checks(connection: Connection, pin: Pin | None) -> list[Check]:
    return [*([pin.check] if pin else []), recorded_check(connection)]


def _strays(connection: Connection, installed: dict[str, StepTables]) -> Iterator[Finding]:
    """Rows whose case has vanished, or is one of another process."""
    found: dict[str, list[str]] = {}
    groups = {"": system.metadata} | {name: t.metadata for name, t in installed.items()}
    for process, metadata in groups.items():
        for table in metadata.tables.values():
            if "case_id" not in table.c:
                continue
            owner = exists().where(system.cases.c.id == table.c.case_id)
            if process:
                owner = owner.where(system.cases.c.process == process)
            for case_id in connection.scalars(select(table.c.case_id).where(~owner).distinct()):
                found.setdefault(case_id, []).append(table.name)
    for case_id, names in found.items():
        yield case_id, [f"rows remain without their case, in: {', '.join(names)}"]


def _check_columns(connection: Connection, installed: dict[str, StepTables]) -> None:
    present = {
        name: {column["name"] for column in columns}
        for (_, name), columns in inspect(connection).get_multi_columns().items()
    }
    for metadata in (system.metadata, *(tables.metadata for tables in installed.values())):
        for name, table in metadata.tables.items():
            if name not in present:
                raise Broken(f"The table {name} is missing.")
            if lost := set(table.c.keys()) - present[name]:
                raise Broken(f"The table {name} has lost its column {min(lost)}.")
