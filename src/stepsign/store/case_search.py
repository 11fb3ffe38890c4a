"""Finding cases: newest change first, a page at a time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from stepsign.core.case.state import CaseState
from stepsign.core.errors import BadRequest
from stepsign.i18n.text import Text
from stepsign.store.cases import from_row
from stepsign.store.count_cache import CountCache
from stepsign.store.tables.system import cases, waiting
from stepsign.store.tables.types import UtcTime

RECENT = 200  # cases, among which a page is looked for first
MAX_FILTER = 1_000  # characters

Cursor = tuple[datetime, str]


@dataclass(frozen=True)
class Scope:
    """What a caller sees: its own cases of `processes`, and every case of those in `whole`."""

    name: str
    processes: Collection[str]
    whole: Collection[str]

    @property
    def sees_all(self) -> bool:
        return set(self.processes) <= set(self.whole)

    def clause(self, rows: FromClause = cases) -> ColumnElement[bool]:
        if self.sees_all:
            return rows.c.process.in_(self.processes)
        own = or_(
            rows.c.opener == self.name,
            rows.c.opener_acts_for == self.name,
            rows.c.successor == self.name,
        )
        if self.whole:
            own |= rows.c.process.in_(self.whole)
        return rows.c.process.in_(self.processes) & own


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

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, str) and len(value) > MAX_FILTER:
                message = Text(
                    "The filter '{field}' has at most {limit} characters. Shorten it.",
                    field=name,
                    limit=MAX_FILTER,
                )
                raise BadRequest(message, "q" if name == "search" else name)  # as in a URL


def find(
    connection: Connection,
    scope: Scope | None,
    wanted: Filter,
    limit: int,
    after: Cursor | None = None,
) -> list[CaseState]:
    """Cases without their entries. With no scope, all cases are searched."""
    earlier = []
    if after:
        cursor = tuple_(literal(after[0], UtcTime), literal(after[1]))
        earlier.append(tuple_(cases.c.updated_at, cases.c.id) < cursor)
    # By the index of openers or of steps, all matches are read and sorted. Where they are many,
    # the latest cases fill the page sooner.
    if scope and (wanted.step or not scope.whole):
        latest = _newest(cases, earlier, max(RECENT, 2 * limit)).subquery()
        rows = connection.execute(_newest(latest, _clauses(latest, scope, wanted), limit)).all()
        if len(rows) == limit:
            return [from_row(row) for row in rows]
    query = _newest(cases, [*_clauses(cases, scope, wanted), *earlier], limit)
    return [from_row(row) for row in connection.execute(query)]


def count(connection: Connection, scope: Scope | None, wanted: Filter, cache: CountCache) -> int:
    """A large count may be a few seconds old."""
    query = select(func.count()).select_from(cases).where(*_clauses(cases, scope, wanted))
    return cache.get((scope, wanted), lambda: connection.scalar(query) or 0, int)


def waits_at(step: str) -> ColumnElement[bool]:
    """Also its items, whose keys are `step.1` and so on. The range is for the index."""
    key = waiting.c.step
    near = key.between(f"{step}.0", f"{step}.999999999")
    return (key == step) | (near & key.startswith(f"{step}.", autoescape=True))


def _newest(
    rows: FromClause, clauses: list[ColumnElement[bool]], limit: int
) -> Select[*tuple[Any, ...]]:
    order = (rows.c.updated_at.desc(), rows.c.id.desc())
    return select(rows).where(*clauses).order_by(*order).limit(limit)


def _clauses(rows: FromClause, scope: Scope | None, wanted: Filter) -> list[ColumnElement[bool]]:
    clauses = [scope.clause(rows)] if scope else []
    for name in ("process", "state", "context_id", "opener"):
        if value := getattr(wanted, name):
            clauses.append(rows.c[name] == value)
    if wanted.ids is not None:
        clauses.append(rows.c.id.in_(wanted.ids))
    if wanted.step:
        at_step = select(waiting.c.case_id).where(waits_at(wanted.step))
        few = at_step.where(waiting.c.case_id == rows.c.id).exists()
        clauses.append(rows.c.id.in_(at_step) if rows is cases else few)
    if wanted.since:
        clauses.append(rows.c.updated_at >= wanted.since)
    for word in (wanted.search or "").split()[:10]:
        texts = (rows.c.headline, rows.c.opener, rows.c.id)
        clauses.append(or_(*(text.icontains(word, autoescape=True) for text in texts)))
    return clauses
