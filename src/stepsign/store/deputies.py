"""Who stands in for whom, and when."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from stepsign.store.tables.system import deputies


@dataclass(frozen=True)
class Deputyship:
    person: str
    deputy: str
    starts_at: datetime
    ends_at: datetime


def add(db: Connection, named: Deputyship, now: datetime) -> None:
    """It replaces the person's earlier ones, so that they have one deputy at a time."""
    end(db, named.person, now)
    db.execute(deputies.delete().filter_by(person=named.person, named_at=now))
    db.execute(deputies.insert(), vars(named) | {"named_at": now})


def end(db: Connection, person: str, now: datetime) -> None:
    current = deputies.update().where(deputies.c.person == person, deputies.c.ends_at > now)
    db.execute(current.values(ends_at=now))


def unended(db: Connection, now: datetime) -> list[Deputyship]:
    columns = (deputies.c[name] for name in Deputyship.__dataclass_fields__)
    query = select(*columns).where(deputies.c.ends_at > now).order_by(deputies.c.person)
    return [Deputyship(*row) for row in db.execute(query)]


def stood_in_for(db: Connection, deputy: str, now: datetime) -> frozenset[str]:
    query = select(deputies.c.person).filter_by(deputy=deputy)
    return frozenset(db.scalars(query.where(deputies.c.starts_at <= now, deputies.c.ends_at > now)))
