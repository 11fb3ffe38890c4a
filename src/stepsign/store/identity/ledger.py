"""The one hash chain of all accounts. Whatever changes an account enters that here."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from stepsign.core.hashing import Json, canonical
from stepsign.store.backends.dialect import lock
from stepsign.store.ledger import FORMAT, GENESIS, link
from stepsign.store.tables.people import account_ledger
from stepsign.store.tables.types import in_utc

COMMAND_LINE = "(command line)"  # no account can have this name

_newest_first = account_ledger.c.seq.desc()


def append(
    db: Connection, kind: str, account: str, by: str, data: Json, now: datetime | None = None
) -> None:
    """`account` and `by` are names. A transaction that locks "callers" does so before this."""
    lock(db, "account ledger")
    seq, last = head(db)
    at, shared = now or datetime.now(UTC), {"seq": seq + 1, "kind": kind, "account": account}
    payload = canonical(shared | written({"format": FORMAT, "at": at, "by": by, "data": data}))
    stored = {"at": at, "actor": by, "payload": payload, "hash": link(last, payload)}
    db.execute(account_ledger.insert(), shared | stored)


def head(db: Connection) -> tuple[int, str]:
    """The last entry's number and hash."""
    query = select(account_ledger.c.seq, account_ledger.c.hash).order_by(_newest_first).limit(1)
    seq, last = db.execute(query).first() or (0, GENESIS)
    return seq, last


def last_of_kind(db: Connection, kind: str) -> int:
    return db.scalar(select(func.max(account_ledger.c.seq)).filter_by(kind=kind)) or 0


def written(data: Json) -> Json:
    """As an entry has it, with times as text."""
    return {name: _written(value) for name, value in data.items()}


def links(db: Connection) -> Iterator[tuple[str, str]]:
    """Each payload and its hash, oldest first."""
    query = select(account_ledger.c.payload, account_ledger.c.hash).order_by(account_ledger.c.seq)
    return ((row.payload, row.hash) for row in db.execute(query))


def latest(db: Connection, account: str, limit: int) -> list[Json]:
    query = select(account_ledger.c.payload).filter_by(account=account).order_by(_newest_first)
    return [json.loads(payload) for payload in db.scalars(query.limit(limit))]


def _written(value: object) -> object:
    if isinstance(value, dict):
        return written(value)
    return in_utc(value).isoformat() if isinstance(value, datetime) else value
