"""The open steps that wait for one person: longest wait first, a page at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, false, literal, or_, select, tuple_

from stepsign.core.state import CaseState
from stepsign.store.cases import from_row
from stepsign.store.schema import cases, signatures, waiting
from stepsign.store.types import UtcTime

BATCH = 100

Cursor = tuple[datetime, str, str]  # since, case, step


@dataclass(frozen=True)
class Desk:
    """A role in a process, less the steps that are assigned to `others`."""

    process: str
    role: str  # empty for the steps of one's own cases
    others: Collection[str] = ()

    def clause(self, name: str) -> ColumnElement[bool]:
        person = waiting.c.person
        mine = person.is_(None) | person.not_in(self.others) if self.role else person == name
        return and_(waiting.c.role == self.role, waiting.c.process == self.process, mine)


@dataclass(frozen=True)
class Item:
    case: CaseState  # without its entries
    step: str
    since: datetime


def items(
    connection: Connection, name: str, awaits: str, desks: Collection[Desk], after: Cursor | None
) -> Iterator[Item]:
    """Read in batches, so that a caller who stops early pays only for what it took."""
    order = (waiting.c.since, waiting.c.case_id, waiting.c.step)
    query = (
        select(cases, waiting.c.step, waiting.c.since)
        .join_from(waiting, cases)
        .where(waiting.c.awaits == awaits, or_(false(), *(desk.clause(name) for desk in desks)))
        .order_by(*order)
        .limit(BATCH)
    )
    while True:
        batch = query
        if after:
            cursor = tuple_(literal(after[0], UtcTime), literal(after[1]), literal(after[2]))
            batch = query.where(tuple_(*order) > cursor)
        rows = connection.execute(batch).all()
        for row in rows:
            if after != (row.since, row.id, row.step):  # a step has a row for each wanted role
                after = row.since, row.id, row.step
                yield Item(from_row(row), row.step, row.since)
        if len(rows) < BATCH:
            return


def has_signed(connection: Connection, name: str, case_id: str, digest: str) -> bool:
    given = select(signatures.c.seq).filter_by(
        case_id=case_id, digest=digest, signer=name, void=False
    )
    return connection.execute(given).first() is not None
