"""The DIDs that agents go by, their last good documents, and the nonces that they have used."""

import hashlib
from datetime import datetime

from sqlalchemy import Connection, or_, select

from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.identity import ledger
from stepsign.store.tables.system import dids, nonces


def assign(connection: Connection, name: str, did: str, by: str, now: datetime) -> None:
    """Lets the agent in by this DID alone."""
    its = dids.c.caller == name
    connection.execute(dids.delete().where(its, dids.c.did != did))
    if not connection.execute(dids.update().where(its), {"active": True}).rowcount:
        connection.execute(dids.insert(), {"did": did, "caller": name, "active": True})
    ledger.append(connection, "did_assigned", name, by, {"did": did}, now)


def by_name(connection: Connection) -> dict[str, str]:
    """Those of revoked agents too."""
    return {row.caller: row.did for row in connection.execute(select(dids.c.caller, dids.c.did))}


def document(connection: Connection, did: str) -> tuple[bytes, datetime] | None:
    query = select(dids.c.document, dids.c.fetched_at).where(dids.c.did == did)
    row = connection.execute(query).first()
    return (row.document, row.fetched_at) if row and row.document else None


def keep(connection: Connection, did: str, document: bytes | None, at: datetime | None) -> None:
    values = {"document": document, "fetched_at": at}
    connection.execute(dids.update().where(dids.c.did == did), values)


def fetched_before(connection: Connection, time: datetime) -> list[str]:
    """Or never."""
    stale = or_(dids.c.fetched_at.is_(None), dids.c.fetched_at < time)
    return list(connection.scalars(select(dids.c.did).where(dids.c.active, stale)))


def spend(connection: Connection, did: str, nonce: str, keep_until: datetime) -> bool:
    """False if it had been spent."""
    row = {
        "sha256": hashlib.sha256(f"{did} {nonce}".encode()).hexdigest(),
        "keep_until": keep_until,
    }
    insert = insert_if_absent(connection, nonces).returning(nonces.c.sha256)
    return connection.execute(insert, row).first() is not None


def has_old_nonces(connection: Connection, now: datetime) -> bool:
    return bool(
        connection.scalar(select(nonces.c.sha256).where(nonces.c.keep_until < now).limit(1))
    )


def drop_old_nonces(connection: Connection, now: datetime) -> None:
    connection.execute(nonces.delete().where(nonces.c.keep_until < now))
