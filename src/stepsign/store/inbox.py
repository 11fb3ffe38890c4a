"""The open steps that wait for one person: longest wait first, a page at a time."""

import heapq
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, get_args

from sqlalchemy import Connection, Row, bindparam, func, select, tuple_

from stepsign.core.case.listing import Listing
from stepsign.core.case.state import CaseState, Ending
from stepsign.store.cases import from_row
from stepsign.store.tables.system import FOR_A_ROLE, FOR_THE_OPENER, cases, waiting
from stepsign.store.tables.types import UtcTime

BATCH = 30

Cursor = tuple[datetime, str, str]  # since, case, step

_START = (datetime(1970, 1, 1, tzinfo=UTC), "", "")
_order = (waiting.c.since, waiting.c.case_id, waiting.c.step)
_cursor = tuple_(bindparam("since", type_=UtcTime), bindparam("case"), bindparam("step"))
_batch = (
    select(cases, waiting.c.step, waiting.c.since)
    .join_from(waiting, cases)
    .where(waiting.c.awaits == bindparam("awaits"), waiting.c.process == bindparam("process"))
    .where(tuple_(*_order) > _cursor)
    .order_by(*_order)
    .limit(BATCH)
)
_of_opener = _batch.where(FOR_THE_OPENER, waiting.c.person == bindparam("name"))
_of_role = _batch.where(
    FOR_A_ROLE,
    waiting.c.role == bindparam("role"),
    waiting.c.person.is_(None) | waiting.c.person.not_in(bindparam("others", expanding=True)),
)


@dataclass(frozen=True)
class WorkQueue:
    """A role in a process, less the steps that are assigned to `others`."""

    process: str
    role: str  # empty for the steps of one's own cases
    others: Collection[str] = ()
    absent: str = ""  # with no role: the person whose steps these are, if one is their deputy


@dataclass(frozen=True)
class Item:
    case: CaseState  # without its entries
    step: str
    since: datetime
    listing: Listing = field(default_factory=Listing)  # once it is to be shown


def items(
    connection: Connection,
    name: str,
    awaits: str,
    queues: Collection[WorkQueue],
    after: Cursor | None,
) -> Iterator[Item]:
    """Each queue is read in the order of its index, so a caller pays only for what it takes."""
    last = None
    rows = (_rows(connection, name, awaits, queue, after) for queue in queues)
    for row in heapq.merge(*rows, key=_place):
        if last != _place(row):  # a step has a row for each wanted role
            last = _place(row)
            yield Item(from_row(row), row.step, row.since)


def open_cases_mentioning(connection: Connection, name: str) -> Iterator[CaseState]:
    """Without their entries. It looks through all cases, so it is for an admin's rare commands."""
    written = json.dumps(name, ensure_ascii=False)[1:-1]
    theirs = (cases.c.opener == name) | (cases.c.opener_acts_for == name)
    query = select(cases).where(
        cases.c.state.not_in(get_args(Ending)),
        theirs | cases.c.position.icontains(written, autoescape=True),
    )
    return map(from_row, connection.execute(query.order_by(cases.c.opened_at, cases.c.id)).all())


def waited_for(connection: Connection, processes: Collection[str]) -> set[str]:
    """The names of all who have an open case, or are in charge of an open step."""
    named = select(waiting.c.person).where(waiting.c.process.in_(processes))
    owner = func.coalesce(cases.c.successor, cases.c.opener_acts_for, cases.c.opener)
    owners = select(owner).where(
        cases.c.process.in_(processes), cases.c.state.not_in(get_args(Ending))
    )
    return set(filter(None, connection.scalars(named.union(owners))))


def _rows(
    connection: Connection, name: str, awaits: str, queue: WorkQueue, after: Cursor | None
) -> Iterator[Row[*tuple[Any, ...]]]:
    whose = {"name": queue.absent or name, "awaits": awaits, **vars(queue)}
    while True:
        cursor = dict(zip(("since", "case", "step"), after or _START, strict=True))
        rows = connection.execute(_of_role if queue.role else _of_opener, whose | cursor).all()
        yield from rows
        if len(rows) < BATCH:
            return
        after = _place(rows[-1])


def _place(row: Row[*tuple[Any, ...]]) -> Cursor:
    return row.since, row.id, row.step
