"""Each case's hash chain. An entry's hash covers the one before it and its own payload."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection, select

from stepsign.core import pieces
from stepsign.core.case.events import LedgerEntry
from stepsign.core.hashing import Json, canonical
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import ledger

FORMAT = 1
GENESIS = "0" * 64

_insert = Statement(ledger.insert())


def link(previous: str, payload: str) -> str:
    return hashlib.sha256((previous + payload).encode()).hexdigest()


def chain(case_id: str, head: str, entries: Iterable[LedgerEntry]) -> list[Json]:
    """The rows that continue a chain from `head`."""
    rows = []
    for entry in entries:
        event, actor = entry.event, vars(entry.actor) if entry.actor else None
        shared = {"case_id": case_id, "seq": entry.seq, "kind": event.kind, "step": event.step}
        payload = canonical(
            shared
            | {"format": FORMAT, "at": entry.at.isoformat(), "actor": actor, "data": entry.data}
        )
        head = link(head, payload)
        name = entry.actor.name if entry.actor else None
        rows.append(shared | {"at": entry.at, "actor": name, "payload": payload, "hash": head})
    return rows


def append(connection: Connection, rows: list[Json]) -> None:
    _insert.write(connection, *rows)


def read(connection: Connection, case_id: str) -> list[Json]:
    return [pieces.loads(payload) for payload in payloads(connection, case_id)]


def payloads(connection: Connection, case_id: str) -> list[str]:
    """A case's, oldest first."""
    query = select(ledger.c.payload).where(ledger.c.case_id == case_id).order_by(ledger.c.seq)
    return list(connection.scalars(query))
