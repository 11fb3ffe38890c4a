"""Events from outside, and the open steps that wait for them."""

import json
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from stepsign.core.case.renames import Renaming
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.definition.migrations import Rename
from stepsign.core.hashing import Json, canonical, fingerprint
from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import awaited_events, events

MAX_WAITING = 100  # of the steps that wait at one address, the oldest are tried

_ADDRESSED = (events.c.id, events.c.address)


@dataclass(frozen=True)
class Incoming:
    id: str
    sender: str
    body: Json


def address_of(process: str, step: str, key: str) -> str:
    return f"{process}/{step}/{key}"


def id_of(address: str, identity: object) -> str:
    """It begins with the address, so that it can follow a rename."""
    return f"{address}/{fingerprint(identity)}"


def awaited(case: CaseState) -> dict[str, str]:
    """The address at which each open step waits."""
    return {
        key: address_of(case.process, step_of(key), step.event_key)
        for key, step in case.position.open.items()
        if step.event_key is not None
    }


def keep(db: Connection, address: str, event: Incoming, now: datetime, until: datetime) -> None:
    """A repeat changes nothing. The events whose time is up go."""
    db.execute(events.delete().where(events.c.keep_until < now))
    row = {
        "id": event.id,
        "address": address,
        "sender": event.sender,
        "body": canonical(event.body),
    }
    db.execute(insert_if_absent(db, events), row | {"received_at": now, "keep_until": until})


def kept(db: Connection, address: str, now: datetime) -> list[Incoming]:
    """Oldest first."""
    query = select(events).where(events.c.address == address, events.c.keep_until >= now)
    rows = db.execute(query.order_by(events.c.received_at))
    return [Incoming(row.id, row.sender, json.loads(row.body)) for row in rows]


def taken_by(db: Connection, id: str) -> str | None:
    found: str | None = db.scalar(select(events.c.taken_by).filter_by(id=id))
    return found


def take(db: Connection, id: str, case_id: str) -> bool:
    """False if another step has."""
    free = events.update().where(events.c.id == id, events.c.taken_by.is_(None))
    return bool(db.execute(free.values(taken_by=case_id, keep_until=None)).rowcount)


def drop(db: Connection, id: str) -> None:
    db.execute(events.delete().where(events.c.id == id, events.c.taken_by.is_(None)))


def waiting(db: Connection, address: str) -> list[tuple[str, str]]:
    """The case and the open step of each that waits at this address, longest first."""
    query = select(awaited_events.c.case_id, awaited_events.c.open_step).filter_by(address=address)
    rows = db.execute(query.order_by(awaited_events.c.since).limit(MAX_WAITING))
    return [(row.case_id, row.open_step) for row in rows]


def save_awaited(db: Connection, case: CaseState) -> None:
    db.execute(awaited_events.delete().filter_by(case_id=case.id))
    for key, address in awaited(case).items():
        row = {"case_id": case.id, "open_step": key, "address": address}
        db.execute(awaited_events.insert(), row | {"since": case.position.open[key].opened_at})


def rename(db: Connection, process: str, rename: Rename) -> None:
    """Kept events follow their step and its fields. A repeat of a taken one stays a repeat."""
    old, new = (address_of(process, step, "") for step in (rename.step, rename.to))
    of_step = func.substr(events.c.address, 1, len(old)) == old
    if not rename.fields:
        moved = {c: new + func.substr(c, len(old) + 1, type_=c.type) for c in _ADDRESSED}
        db.execute(events.update().where(of_step).values(moved))
        return
    for row in db.execute(select(events).where(of_step, events.c.taken_by.is_(None))).all():
        body = Renaming(rename).answer(rename.step, json.loads(row.body))
        db.execute(events.update().filter_by(id=row.id).values(body=canonical(body)))
