"""Each case's hash chain. An entry's hash covers the one before it and its own payload."""

import hashlib
import json
from collections.abc import Iterable

from sqlalchemy import Connection, select

from stepsign.core.case.change import Event
from stepsign.core.hashing import Json, canonical
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import ledger

FORMAT = 1
GENESIS = "0" * 64

_insert = Statement(ledger.insert())


def link(previous: str, payload: str) -> str:
    return hashlib.sha256((previous + payload).encode()).hexdigest()


def chain(case_id: str, head: str, events: Iterable[Event]) -> list[Json]:
    """The rows that continue a chain from `head`."""
    rows = []
    for event in events:
        shared = {"case_id": case_id, "seq": event.seq, "kind": event.kind, "step": event.step}
        actor = vars(event.actor) if event.actor else None
        payload = canonical(
            shared
            | {"format": FORMAT, "at": event.at.isoformat(), "actor": actor, "data": event.data}
        )
        head = link(head, payload)
        name = event.actor.name if event.actor else None
        rows.append(shared | {"at": event.at, "actor": name, "payload": payload, "hash": head})
    return rows


def append(connection: Connection, rows: list[Json]) -> None:
    _insert.write(connection, *rows)


def read(connection: Connection, case_id: str) -> list[Json]:
    """A case's payloads, oldest first."""
    query = select(ledger.c.payload).where(ledger.c.case_id == case_id).order_by(ledger.c.seq)
    return [json.loads(payload) for payload in connection.scalars(query)]
