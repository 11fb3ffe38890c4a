"""The current version of each record. Its values are the result of that version's case."""

import json
from typing import Any

from sqlalchemy import Connection, Row, bindparam, column, select, table

from stepsign.core.case.change import Change
from stepsign.core.case.records import Version, record_key
from stepsign.core.case.state import CaseState
from stepsign.core.definition.register import STEP, Register
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.schema.fields import as_model
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.prepared import Statement
from stepsign.store.cases import SUBMISSION, from_row, with_entries
from stepsign.store.jobs.outbox import Job
from stepsign.store.tables.system import (
    cases,
    entries,
    record_aliases,
    records,
    waiting,
)

_current = select(records, entries.c.submission).join(
    entries, (entries.c.case_id == records.c.case_id) & entries.c.superseded_by.is_(None)
)
_in_register = _current.where(records.c.register == bindparam("name"))
_named = select(record_aliases.c.key).filter_by(
    register=bindparam("name"), sha256=bindparam("alias")
)
_by_key = Statement(_in_register.where(records.c.key == bindparam("key")))
_by_alias = Statement(_in_register.where(records.c.key == _named.scalar_subquery()))


def read(db: Connection, register: str, key: str) -> Version | None:
    rows = _by_key.read(db, {"name": register, "key": record_key(key)})
    return _version(rows[0]) if rows else None


def hold(db: Connection, register: str, key: str, to_change: bool) -> None:
    """No other version commits until this transaction has."""
    lock(db, f"record {register} {record_key(key)}", shared=not to_change, with_next=True)


def by_alias(db: Connection, register: str, alias: str) -> Version | None:
    rows = _by_alias.read(db, {"name": register, "alias": fingerprint(alias)})
    return _version(rows[0]) if rows else None


def hold_aliases(db: Connection, register: str, to_change: bool) -> None:
    lock(db, f"aliases {register}", shared=not to_change, with_next=True)


def page(db: Connection, register: str, after: str, size: int, search: str = "") -> list[Version]:
    """In the order of their keys. `search` is a part of a key, or of a headline."""
    query = _current.where(records.c.register == register, records.c.key > record_key(after))
    if search := search.strip():
        query = query.join(cases, cases.c.id == records.c.case_id).where(
            records.c.key.contains(record_key(search), autoescape=True)
            | cases.c.headline.icontains(search, autoescape=True)
        )
    return [_version(row) for row in db.execute(query.order_by(records.c.key).limit(size))]


def versions(db: Connection, register: Register[Any], key: str) -> list[CaseState]:
    """The cases that made a record's versions, newest first."""
    if not (current := read(db, register.name, key)):
        return []
    query = select(cases).where(cases.c.id == current.case_id)
    if current.number > 1:
        # Each version holds the key as it was first spelt.
        plan = register._key_index()
        rows = table(plan.table, column("case_id"), *map(column, plan.columns))
        same = (rows.c[name] == current.values[name] for name in plan.columns)
        ids = select(rows.c.case_id).where(*same)
        query = select(cases).where(cases.c.id.in_(ids), cases.c.state == "completed")
    found = (with_entries(db, from_row(row)) for row in db.execute(query).all())
    own = (case for case in found if _key_of(register, case.results[STEP]) == current.key)
    return sorted(own, key=lambda case: -case.results[STEP]["version"])


def pending(db: Connection, register: Register[Any], key: str) -> list[CaseState]:
    """The cases whose change to a record waits for signatures, oldest first."""
    ids = select(waiting.c.case_id).where(
        waiting.c.step == STEP, waiting.c.awaits == "signature", waiting.c.process == register.name
    )
    query = select(cases).where(
        cases.c.id.in_(ids), cases.c.position.contains(_quoted(key), autoescape=True)
    )
    return [
        case
        for case in map(from_row, db.execute(query.order_by(cases.c.updated_at)))
        if (proposal := case.position.open[STEP].proposal)
        and _key_of(register, proposal.submission.result) == record_key(key)
    ]


def keep_version(db: Connection, change: Change) -> list[Job]:
    register, case = change.process.definition, change.case
    if isinstance(register, Register) and change.added and case.position.ending == "completed":
        record = case.results[STEP]
        key = {"register": register.name, "key": _key_of(register, record)}
        row = {"version": record["version"], "retired": record["retired"], "case_id": case.id}
        db.execute(records.delete().filter_by(**key))
        db.execute(records.insert(), key | row | {"updated_at": change.now})
        if register._aliases:
            _keep_aliases(db, register, key, record)
    return []


def _keep_aliases(db: Connection, register: Register[Any], key: Json, record: Json) -> None:
    aliases = [] if record["retired"] else register._aliases_of(as_model(register._record, record))
    db.execute(record_aliases.delete().filter_by(**key))
    for sha256 in map(fingerprint, aliases):
        db.execute(record_aliases.delete().filter_by(register=register.name, sha256=sha256))
        db.execute(record_aliases.insert(), key | {"sha256": sha256})


def _key_of(register: Register[Any], values: Json) -> str:
    return record_key(register._key_in(values))


def _quoted(key: str) -> str:
    """As it stands among the reads of each change to its record."""
    return json.dumps(record_key(key), ensure_ascii=False)


def _version(row: Row[*tuple[Any, ...]]) -> Version:
    values = SUBMISSION.validate_json(row.submission).result
    return Version(row.key, row.version, row.retired, row.case_id, row.updated_at, values)
