"""The current version of each record. Its values are the result of that version's case."""

from typing import Any

from sqlalchemy import Connection, Row, select

from stepsign.core.case.change import Change
from stepsign.core.case.state import Version, record_key
from stepsign.core.definition.register import STEP, Register
from stepsign.store.backends.dialect import lock
from stepsign.store.cases import SUBMISSION
from stepsign.store.outbox import Job
from stepsign.store.tables.system import entries, records

_current = select(records, entries.c.submission).join(
    entries, (entries.c.case_id == records.c.case_id) & entries.c.superseded_by.is_(None)
)


def read(db: Connection, register: str, key: str) -> Version | None:
    query = _current.where(records.c.register == register, records.c.key == record_key(key))
    return _version(row) if (row := db.execute(query).first()) else None


def hold(db: Connection, register: str, key: str, to_change: bool) -> None:
    """No other version commits until this transaction has."""
    lock(db, f"record {register} {record_key(key)}", shared=not to_change)


def page(db: Connection, register: str, after: str, size: int) -> list[Version]:
    """In the order of their keys."""
    query = _current.where(records.c.register == register, records.c.key > record_key(after))
    return [_version(row) for row in db.execute(query.order_by(records.c.key).limit(size))]


def keep_version(db: Connection, change: Change) -> list[Job]:
    register, case = change.process.definition, change.case
    if isinstance(register, Register) and change.added and case.position.ending == "completed":
        record = case.results[STEP]
        key = {"register": register.name, "key": record_key(str(record[register._key]))}
        row = {"version": record["version"], "retired": record["retired"], "case_id": case.id}
        db.execute(records.delete().filter_by(**key))
        db.execute(records.insert(), key | row | {"updated_at": change.now})
    return []


def _version(row: Row[*tuple[Any, ...]]) -> Version:
    values = SUBMISSION.validate_json(row.submission).result
    return Version(row.key, row.version, row.retired, row.case_id, row.updated_at, values)
