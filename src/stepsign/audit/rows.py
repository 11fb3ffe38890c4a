"""Holding the stored rows of one case against its ledger. Each check yields problems as text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, select

from stepsign.audit.chain import GARBLED, Broken, events_of
from stepsign.audit.passkeys import Check, approval_problems
from stepsign.audit.replay import Replay, replay
from stepsign.core.case import postings
from stepsign.core.case.records import record_key
from stepsign.core.case.signatures import missing_roles
from stepsign.core.case.state import PreparedNotes, step_of
from stepsign.core.definition.register import STEP
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.keys import key_in
from stepsign.core.storable import storable
from stepsign.store import books, definitions
from stepsign.store.cases import POSITION, SIGNATURES, SUBMISSION
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables
from stepsign.store.tables.types import in_utc

MAX_SHOWN = 60  # characters of a value


def case_problems(
    connection: Connection, case_id: str, tables: Mapping[str, StepTables], *of_approvals: Check
) -> list[str]:
    """The connection must see a single moment."""
    try:
        links = sorted(_stored(connection, system.ledger, case_id), key=lambda row: row["seq"])
        events = events_of(case_id, ((row["payload"], row["hash"]) for row in links))
        case = replay(events)
        last = {"seq": len(links), "head": links[-1]["hash"]}
        checks = {
            "ledger": _compared(system.ledger, map(_repeated, events), links),
            "cases": _case(connection, case_id, case, last),
            "entries": _entries(connection, case_id, case),
            "signatures": _table(connection, system.signatures, case_id, case.signatures),
            "approvals": approval_problems(case, *of_approvals),
            "step tables": _typed(connection, case_id, case, tables),
            "records": _records(connection, case_id, case),
            "books": _books(connection, case_id, case),
            "files": _files(connection, case_id, case),
            "documents": _documents(connection, case_id),
        }
    except Broken as broken:
        return [str(broken)]
    except GARBLED:
        return ["ledger: a value cannot be read"]
    problems: list[str] = []
    for name, check in checks.items():
        try:
            problems.extend(check)  # what it found before a failure is kept
        except Broken as broken:
            problems.append(str(broken))
        except GARBLED:
            problems.append(f"{name}: a value cannot be read")
    return problems


def _repeated(event: Json) -> Json:
    return {name: event[name] for name in ("seq", "kind", "step")} | {
        "at": datetime.fromisoformat(event["at"]),
        "actor": event["actor"] and event["actor"]["name"],
    }


def _case(connection: Connection, case_id: str, case: Replay, last: Json) -> Iterator[str]:
    query = select(system.cases).where(system.cases.c.id == case_id)
    row = dict(connection.execute(query).mappings().one())
    yield from _differences("cases", case.opening | last, row)
    position = POSITION.validate_json(row["position"])
    yield from _differences("cases", {"state": case.ending or position.state}, row)
    ended = {"ending": case.ending, "reason": case.reason}
    yield from _differences("cases.position", ended, vars(position))
    replies = {
        (s.number, name): r.result for s in position.letters for name, r in s.replies.items()
    }
    if replies != case.replies:
        yield "cases.position: the replies to its letters are not the ledger's"
    open_steps = {(step_of(key), step.round): step for key, step in position.open.items()}
    for entry in case.entries:
        if (entry.step, entry.round) in open_steps:
            yield f"cases.position: {entry.step} is open in a round that is over"
    held = {
        key: replace(s.proposal, prepared={}, escalated=(), early=PreparedNotes(), version="")
        for key, s in open_steps.items()
        if s.proposal
    }
    # One that has all its signatures waits for no one, so the case need not hold it.
    pending = {key for key, proposal in case.proposals.items() if missing_roles(proposal)}
    for key in sorted(held.keys() | pending):
        if held.get(key) != case.proposals.get(key):
            yield f"cases.position: the proposal at {key[0]} is not the ledger's"


def _entries(connection: Connection, case_id: str, case: Replay) -> Iterator[str]:
    stored = _stored(connection, system.entries, case_id)
    for row in stored:
        if row["submission"] is not None:
            row["submission"] = SUBMISSION.validate_json(row["submission"])
        row["signatures"] = SIGNATURES.validate_json(row["signatures"])
    expected = (
        vars(entry) | {"process": case.opening["process"], "on_behalf_of": entry.on_behalf_of}
        for entry in case.entries
    )
    yield from _compared(system.entries, expected, stored)


def _typed(
    connection: Connection, case_id: str, case: Replay, installed: Mapping[str, StepTables]
) -> Iterator[str]:
    process = case.opening["process"]
    tables = installed.get(process, StepTables(process, {}))
    expected: dict[str, list[Json]] = defaultdict(list)
    for entry in case.entries:
        if entry.submission and entry.step not in tables.layouts:
            yield f"definitions: {process} has no layout for {entry.step}"
            continue
        for name, rows in tables.rows(case_id, entry).items():
            expected[name] += rows
    for name, table in tables.metadata.tables.items():
        yield from _table(connection, table, case_id, expected[name])


def _records(connection: Connection, case_id: str, case: Replay) -> Iterator[str]:
    """A version is its record's current one, or else an older one than that."""
    register, done = case.opening["process"], case.entries[-1] if case.entries else None
    name = definitions.record_key_field(connection, register) if done and done.step == STEP else ""
    expected = []
    if name and done and done.submission and case.ending == "completed":
        record = done.submission.result
        key = {"register": register, "key": record_key(key_in(record, name))}
        query = select(system.records.c.version).filter_by(**key)
        later = connection.scalar(query.where(system.records.c.case_id != case_id))
        if (later or 0) <= record["version"]:
            kept = {"version": record["version"], "retired": record["retired"]}
            expected.append(key | kept | {"updated_at": done.finished_at})
    yield from _table(connection, system.records, case_id, expected)


def _books(connection: Connection, case_id: str, case: Replay) -> Iterator[str]:
    """What an upgrade entered for an older case has no digest, and only needs its step."""
    stored: dict[tuple[str, int], list[Json]] = defaultdict(list)
    for table in books.installed(connection):
        for row in sorted(_stored(connection, table, case_id), key=lambda row: row["no"]):
            stored[table.name, row["seq"]].append(row)
    done = {entry.seq: entry for entry in case.entries if entry.submission}
    last = {entry.step: entry.seq for entry in case.entries}
    lasts = case.ending in (None, "completed")
    for book, seq in sorted(stored.keys() | case.posted.keys()):
        rows, entry, where = stored[book, seq], done.get(seq), f"{book} (seq {seq})"
        if entry is None:
            yield f"{where}: these rows are not in the ledger"
        elif case.posted.get((book, seq)) not in (None, postings.digest(rows)):
            yield f"{where}: these rows differ from the ledger"
        elif entry.superseded_by and last[entry.step] > entry.superseded_by:
            if not all(row["voided_on"] for row in rows):
                yield f"{where}: these rows are void, but not marked so"
        elif lasts and not entry.superseded_by and any(row["voided_on"] for row in rows):
            yield f"{where}: these rows are marked void, but stand"


def _files(connection: Connection, case_id: str, case: Replay) -> Iterator[str]:
    held = {row["sha256"]: row for row in _stored(connection, system.case_files, case_id)}
    named = {file.sha256 for file in case.files}
    for sha256 in sorted(named | held.keys()):
        if sha256 not in held:
            yield f"case_files: the file {sha256} is missing"
        elif sha256 in named and File.model_validate(held[sha256]) not in case.files:
            yield f"case_files: the name, type or size of {sha256} is not the ledger's"
        query = select(system.files.c.content).where(system.files.c.sha256 == sha256)
        content = connection.scalar(query)
        if content is None or hashlib.sha256(content).hexdigest() != sha256:
            yield f"files: the content of {sha256} is missing or altered"


def _documents(connection: Connection, case_id: str) -> Iterator[str]:
    for row in _stored(connection, system.documents, case_id):
        if hashlib.sha256(row["content"]).hexdigest() != row["sha256"]:
            yield f"documents: the content of {row['name']} is altered"


def _stored(connection: Connection, table: Table, case_id: str) -> list[Json]:
    try:
        found = connection.execute(select(table).where(table.c.case_id == case_id))
        return [dict(row) for row in found.mappings()]
    except GARBLED:
        raise Broken(f"{table.name}: a value cannot be read") from None


def _table(
    connection: Connection, table: Table, case_id: str, expected: Iterable[Json]
) -> Iterator[str]:
    yield from _compared(table, expected, _stored(connection, table, case_id))


def _compared(table: Table, expected: Iterable[Json], stored: list[Json]) -> Iterator[str]:
    names = [column.name for column in table.primary_key if column.name != "case_id"]

    def place(row: Json) -> str:
        return f"{table.name} ({', '.join(f'{name} {row[name]}' for name in names)})"

    wanted = {place(row): row for row in expected}
    for row in stored:
        if (match := wanted.pop(place(row), None)) is None:
            yield f"{place(row)}: this row is not in the ledger"
        else:
            yield from _differences(place(row), match, row)
    yield from (f"{where}: this row is missing" for where in wanted)


def _differences(where: str, expected: Json, stored: Json) -> Iterator[str]:
    for name, value in expected.items():
        due = in_utc(value) if isinstance(value, datetime) else value
        # A column that was copied to PostgreSQL cannot hold the ledger's NUL.
        if stored[name] != due and not (isinstance(due, str) and stored[name] == storable(due)):
            yield f"{where}: {name} {_contrast(stored[name], value)}"


def _contrast(stored: Any, expected: Any) -> str:
    found, wanted = ("null" if value is None else str(value) for value in (stored, expected))
    if max(len(found), len(wanted)) > MAX_SHOWN:
        return "differs from the ledger"
    return f"is {found}, but the ledger says {wanted}"
