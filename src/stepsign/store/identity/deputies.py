"""Who stands in for whom, and when."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, select

from stepsign.store.backends.prepared import Statement
from stepsign.store.identity import ledger
from stepsign.store.tables.system import deputies, tokens


@dataclass(frozen=True)
class Deputyship:
    person: str
    deputy: str
    starts_at: datetime
    ends_at: datetime


def add(db: Connection, named: Deputyship, now: datetime, by: str | None = None) -> None:
    """It replaces the person's earlier ones, so that they have one deputy at a time."""
    end(db, named.person, now, by)
    db.execute(deputies.delete().filter_by(person=named.person, named_at=now))
    db.execute(deputies.insert(), vars(named) | {"named_at": now})
    data = {"deputy": named.deputy, "starts_at": named.starts_at, "ends_at": named.ends_at}
    ledger.append(db, "deputy_named", named.person, by or named.person, data, now)


def end(db: Connection, person: str, now: datetime, by: str | None = None) -> None:
    current = deputies.update().where(deputies.c.person == person, deputies.c.ends_at > now)
    if db.execute(current.values(ends_at=now)).rowcount:
        ledger.append(db, "deputy_ended", person, by or person, {}, now)


def of(db: Connection, name: str, now: datetime) -> list[Deputyship]:
    """Those that have not ended, in which this is the person or the deputy."""
    columns = (deputies.c[each] for each in Deputyship.__dataclass_fields__)
    theirs = (deputies.c.person == name) | (deputies.c.deputy == name)
    query = select(*columns).where(theirs, *_unended(now)).order_by(deputies.c.person)
    return [Deputyship(*row) for row in db.execute(query)]


def stood_in_for(db: Connection, deputy: str, now: datetime) -> frozenset[str]:
    return frozenset(row.person for row in _stood_in_for.read(db, {"deputy": deputy, "now": now}))


def on_duty(db: Connection, now: datetime) -> dict[str, str]:
    """Each person's deputy."""
    query = select(deputies.c.person, deputies.c.deputy)
    rows = db.execute(query.where(deputies.c.starts_at <= now, *_unended(now)))
    return {row.person: row.deputy for row in rows}


def _unended(now: datetime | ColumnElement[datetime]) -> tuple[ColumnElement[bool], ...]:
    """Someone who is revoked has nothing to lend."""
    admitted = select(tokens.c.caller).filter_by(caller=deputies.c.person, kind="bearer")
    return deputies.c.ends_at > now, admitted.exists()


_now = bindparam("now", type_=deputies.c.ends_at.type)
_stood_in_for = Statement(
    select(deputies.c.person).where(
        deputies.c.deputy == bindparam("deputy"), deputies.c.starts_at <= _now, *_unended(_now)
    )
)
