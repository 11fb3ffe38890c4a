"""Finding cases: newest change first, a page at a time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, func, literal, or_, select, tuple_

from stepsign.core.state import CaseState
from stepsign.store.cases import from_row
from stepsign.store.schema import cases, waiting
from stepsign.store.types import UtcTime

Cursor = tuple[datetime, str]


@dataclass(frozen=True)
class Scope:
    """What a caller sees: its own cases of `processes`, and every case of those in `whole`."""

    name: str
    processes: Collection[str]
    whole: Collection[str]

    def clause(self) -> ColumnElement[bool]:
        if set(self.processes) <= set(self.whole):
            return cases.c.process.in_(self.processes)
        own = or_(cases.c.opener == self.name, cases.c.opener_acts_for == self.name)
        if self.whole:
            own |= cases.c.process.in_(self.whole)
        return cases.c.process.in_(self.processes) & own


@dataclass(frozen=True)
class Filter:
    process: str | None = None
    state: str | None = None
    step: str | None = None
    context_id: str | None = None
    opener: str | None = None
    ids: Collection[str] | None = None
    search: str | None = None
    since: datetime | None = None


def find(
    connection: Connection,
    scope: Scope | None,
    wanted: Filter,
    limit: int,
    after: Cursor | None = None,
) -> list[CaseState]:
    """Cases without their entries. With no scope, all cases are searched."""
    query = select(cases).where(*_clauses(scope, wanted))
    if after:
        cursor = tuple_(literal(after[0], UtcTime), literal(after[1]))
        query = query.where(tuple_(cases.c.updated_at, cases.c.id) < cursor)
    query = query.order_by(cases.c.updated_at.desc(), cases.c.id.desc()).limit(limit)
    return [from_row(row) for row in connection.execute(query)]


def count(connection: Connection, scope: Scope | None, wanted: Filter) -> int:
    query = select(func.count()).select_from(cases).where(*_clauses(scope, wanted))
    return connection.scalar(query) or 0


def _clauses(scope: Scope | None, wanted: Filter) -> list[ColumnElement[bool]]:
    clauses = [scope.clause()] if scope else []
    for name in ("process", "state", "context_id", "opener"):
        if value := getattr(wanted, name):
            clauses.append(cases.c[name] == value)
    if wanted.ids is not None:
        clauses.append(cases.c.id.in_(wanted.ids))
    if wanted.step:
        clauses.append(
            exists().where(waiting.c.case_id == cases.c.id, waiting.c.step == wanted.step)
        )
    if wanted.since:
        clauses.append(cases.c.updated_at >= wanted.since)
    for word in (wanted.search or "").split()[:10]:
        texts = (cases.c.headline, cases.c.opener, cases.c.id)
        clauses.append(or_(*(text.icontains(word, autoescape=True) for text in texts)))
    return clauses
