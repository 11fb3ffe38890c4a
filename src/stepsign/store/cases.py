"""Loading a case, and writing a change to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, bindparam, exists, func, select

from stepsign.core import pieces
from stepsign.core.actors import Actor
from stepsign.core.case import events
from stepsign.core.case.as_json import as_json
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Position, Signature, StepRecord, Submission
from stepsign.core.case.worklist import NEXT_PASS, NEXT_PREFIX, waits
from stepsign.core.commands.next_pass import with_next_pass
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json
from stepsign.store import books, definitions, ledger
from stepsign.store.backends.dialect import lock, will_write
from stepsign.store.backends.prepared import Statement
from stepsign.store.search import listings
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables
from stepsign.store.tables.system import cases, entries, messages, signatures, waiting

POSITION = TypeAdapter(Position)
SUBMISSION = TypeAdapter(Submission)
SIGNATURES = TypeAdapter(tuple[Signature, ...])
LONG_JSON = 200_000  # characters, from which it is read in pieces

Entries = tuple[StepRecord, ...]

_this_case = cases.c.id == bindparam("case")
_select_case = Statement(select(cases).where(_this_case))
_select_head = Statement(select(cases.c.seq, cases.c.head).where(_this_case))
_select_answered = Statement(
    select(
        cases,
        exists()
        .where(messages.c.case_id == cases.c.id, messages.c.key == bindparam("key"))
        .label("answered"),
    ).where(_this_case)
)
_select_taken = Statement(
    select(
        cases.c.seq,
        cases.c.head,
        select(func.max(system.definitions.c.number))
        .filter_by(process=cases.c.process)
        .scalar_subquery()
        .label("definition"),
        select(system.listings.c.listing)
        .filter_by(case_id=cases.c.id)
        .scalar_subquery()
        .label("listing"),
        exists().where(system.webhooks.c.case_id == cases.c.id).label("has_webhooks"),
    ).where(_this_case)
)
_update_case = Statement(cases.update().where(_this_case))
_select_entries = Statement(
    select(*(column for column in entries.c if column.name not in ("case_id", "process")))
    .where(entries.c.case_id == bindparam("case"), entries.c.seq <= bindparam("seq"))
    .order_by(entries.c.seq)
)
_select_message = Statement(
    select(messages).where(
        messages.c.case_id == bindparam("case"), messages.c.key == bindparam("key")
    )
)
_delete_message = Statement(
    messages.delete().where(
        messages.c.case_id == bindparam("case"), messages.c.key == bindparam("key")
    )
)
_clear_waiting = Statement(waiting.delete().where(waiting.c.case_id == bindparam("case")))
_insert_case, _insert_waiting, _insert_entry, _insert_message, _insert_signature = (
    Statement(table.insert()) for table in (cases, waiting, entries, messages, signatures)
)


def load(connection: Connection, case_id: str) -> CaseState | None:
    rows = _select_case.read(connection, {"case": case_id})
    return with_entries(connection, from_row(rows[0])) if rows else None


def row_of(connection: Connection, case_id: str, key: str) -> Any:
    """A case's row, or None. Its `answered` is whether it had accepted this message by then."""
    return next(iter(_select_answered.read(connection, {"case": case_id, "key": key})), None)


def head(connection: Connection, case_id: str) -> str | None:
    rows = _select_head.read(connection, {"case": case_id})
    return rows[0].head if rows else None


def from_row(row: Row[*tuple[Any, ...]]) -> CaseState:
    """A case without its entries."""
    return CaseState(
        row.id,
        row.process,
        row.version,
        row.context_id,
        Actor(row.opener, row.opener_kind, row.opener_acts_for),
        row.opened_at,
        row.updated_at,
        row.seq,
        row.headline,
        POSITION.validate_json(row.position),
    )


def with_entries(connection: Connection, case: CaseState) -> CaseState:
    """The entries as they stood at `case.seq`, whatever has been committed since."""
    found = (
        StepRecord(
            row.seq,
            row.step,
            row.round,
            row.opened_at,
            row.finished_at,
            _submission(row.submission) if row.submission else None,
            SIGNATURES.validate_json(row.signatures),
            row.superseded_by if (row.superseded_by or 0) <= case.seq else None,
        )
        for row in _select_entries.read(connection, {"case": case.id, "seq": case.seq})
    )
    return replace(case, entries=tuple(found))


def after_message(connection: Connection, case: CaseState, key: str) -> CaseState | None:
    """The case as this message left it, if it was accepted before."""
    rows = _select_message.read(connection, {"case": case.id, "key": key})
    if not rows:
        return None
    (row,) = rows
    position = POSITION.validate_json(row.position)
    return with_entries(
        connection, replace(case, seq=row.seq, updated_at=row.at, position=position)
    )


@dataclass(frozen=True)
class Taken:
    """A case under its lock, with all that a write must know of what is stored."""

    case: CaseState
    head: str  # of its chain
    definition: int  # how many shapes its process has had
    listing: str | None
    has_webhooks: bool


def take(connection: Connection, seen: CaseState) -> Taken:
    """Lock a case for this transaction, and give it as it is now."""
    return ask_to_take(connection, seen)()


def ask_to_take(connection: Connection, seen: CaseState) -> Callable[[], Taken]:
    """As `take`, but it shares its round trip with the next read."""
    will_write(connection, cases)  # waits for an upgrade under way, and keeps out the next
    lock(connection, f"case {seen.id}", with_next=True)
    stored = _select_taken.ask(connection, {"case": seen.id})

    def taken() -> Taken:
        if not (rows := stored()):
            number = definitions.number(connection, seen.process)
            return Taken(seen, ledger.GENESIS, number, None, False)
        ((seq, head, number, listing, has_webhooks),) = rows
        case = seen if seq == seen.seq else load(connection, seen.id) or seen
        return Taken(case, head, number, listing, has_webhooks)

    return taken


@dataclass(frozen=True)
class Rows:
    """The part of a change that takes long to build if its results are large."""

    ledger: list[Json]
    position: str
    entries: list[Json]
    typed: list[dict[str, list[Json]]]  # for each entry, by table
    listed: listings.Parts


def rows_of(tables: StepTables, change: Change, head: str) -> Rows:
    case = change.case
    return Rows(
        ledger.chain(case.id, head, change.ledger),
        POSITION.dump_json(case.position).decode(),
        [_entry_row(case, entry) for entry in change.added],
        [tables.rows(case.id, entry, sparse=True) for entry in change.added],
        listings.parts_of(change),
    )


def save(connection: Connection, tables: StepTables, change: Change, taken: Taken) -> str:
    return write(connection, tables, change, taken, rows_of(tables, change, taken.head))


def write(
    connection: Connection,
    tables: StepTables,
    change: Change,
    taken: Taken,
    built: Rows,
    key: str | None = None,
) -> str:
    """Write a change to a case that was taken, and give its chain's new head.

    `key` is that of the message, if it was accepted.
    """
    case, chained, position = change.case, built.ledger, built.position
    if tables.number:
        definitions.check_current(case.process, taken.definition, tables.number)
    moving = {
        "headline": case.headline,
        "state": case.position.state,
        "updated_at": case.updated_at,
        "seq": case.seq,
        "head": chained[-1]["hash"],
        "position": position,
        "successor": None if case.owner in case.opener.parties else case.owner,
    }
    if change.before.seq:
        _update_case.write(connection, {"case": case.id, **moving})
    else:
        _insert_case.write(connection, {**_fixed_columns(case), **moving})
    ledger.append(connection, chained)
    _save_entries(connection, tables, change, built)
    _save_signatures(connection, change)
    listings.save(connection, change, built.listed, taken.listing)
    books.save(connection, change)
    if case.position != change.before.position:
        save_waits(connection, change.process, case)
    if change.concluded:  # a repeat of the message that released an effect gets its outcome
        released = messages.update().filter_by(case_id=case.id, seq=change.concluded)
        connection.execute(released.values(seq=case.seq, at=case.updated_at, position=position))
    if key:
        # A signature that was voided may be given again.
        if any(step.proposal for step in change.before.position.open.values()):
            _delete_message.write(connection, {"case": case.id, "key": key})
        row = {"case_id": case.id, "key": key, "seq": case.seq, "at": case.updated_at}
        _insert_message.write(connection, {**row, "position": position})
    return str(chained[-1]["hash"])


def save_waits(connection: Connection, process: ConfiguredProcess, case: CaseState) -> None:
    _clear_waiting.write(connection, {"case": case.id})
    whose = {"case_id": case.id, "process": case.process}
    rows = [vars(wait) | whose for wait in waits(process, case)]
    for key, step in case.position.open.items():
        if awaits := step.awaits:  # in no one's inbox, but found and counted at its step
            no_one = {"role": "", "person": None, "since": step.opened_at}
            rows.append({"step": key, "awaits": awaits} | no_one | whose)
    if following := with_next_pass(process, case):
        name, begun = following
        early = whose | {"step": NEXT_PREFIX + name, "awaits": NEXT_PASS}
        rows += [vars(wait) | early for wait in waits(process, begun) if wait.step == name]
    if rows:
        _insert_waiting.write(connection, *rows)


def signature_row(seq: int, at: datetime, event: events.Signed) -> dict[str, Any]:
    return {
        "seq": seq,
        "step": event.step,
        "round": event.round,
        "digest": event.digest,
        "signer": event.signature.by,
        "signed_at": at,
        "comment": event.signature.comment,
        "void": False,
        "on_behalf_of": ",".join(event.signature.on_behalf_of) or None,
    }


def _fixed_columns(case: CaseState) -> dict[str, Any]:
    return {
        "id": case.id,
        "process": case.process,
        "version": case.version,
        "context_id": case.context_id,
        "opener": case.opener.name,
        "opener_kind": case.opener.kind,
        "opener_acts_for": case.opener.acts_for,
        "opened_at": case.opened_at,
    }


def _submission(stored: str) -> Submission:
    if len(stored) < LONG_JSON:
        return SUBMISSION.validate_json(stored)
    return SUBMISSION.validate_python(pieces.loads(stored))


def _entry_row(case: CaseState, entry: StepRecord) -> Json:
    return vars(entry) | {
        "case_id": case.id,
        "process": case.process,
        "submission": entry.submission and pieces.dumps(as_json(entry.submission)).decode(),
        "signatures": SIGNATURES.dump_json(entry.signatures).decode(),
        "on_behalf_of": entry.on_behalf_of,
    }


def _save_entries(connection: Connection, tables: StepTables, change: Change, built: Rows) -> None:
    case = change.case
    for entry in change.superseded:
        same = (entries.c.case_id == case.id) & (entries.c.seq == entry.seq)
        connection.execute(entries.update().where(same).values(superseded_by=entry.superseded_by))
        tables.supersede(connection, case.id, entry)
    for row, typed in zip(built.entries, built.typed, strict=True):
        _insert_entry.write(connection, row)
        tables.insert(connection, typed)


def _save_signatures(connection: Connection, change: Change) -> None:
    for entry in change.ledger:
        if isinstance(event := entry.event, events.Signed):
            row = signature_row(entry.seq, entry.at, event) | {"case_id": change.case.id}
            _insert_signature.write(connection, row)
        elif isinstance(event, events.SignatureVoided):
            given = {"case_id": change.case.id, "digest": event.digest, "signer": event.by}
            connection.execute(signatures.update().filter_by(**given).values(void=True))
    for step, round in change.voided:
        same = signatures.update().filter_by(case_id=change.case.id, step=step, round=round)
        connection.execute(same.values(void=True))
