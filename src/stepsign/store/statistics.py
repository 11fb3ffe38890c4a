"""Where cases wait, how long steps take, and what has just happened to a case."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, func, select

from stepsign.core.case.state import step_of
from stepsign.core.case.worklist import NEXT_PREFIX
from stepsign.core.hashing import Json
from stepsign.store.case_search import Scope, waits_at
from stepsign.store.count_cache import CountCache
from stepsign.store.tables.system import cases, entries, ledger, waiting


@dataclass(frozen=True)
class Backlog:
    cases: int
    oldest: datetime


Backlogs = dict[tuple[str, str], Backlog]
Durations = dict[tuple[str, str], list[float]]


def overview(
    connection: Connection, scope: Scope, limit: int, cache: CountCache
) -> tuple[Backlogs, Durations]:
    """Where many cases wait, this may be a few seconds old."""
    return cache.get(
        (scope, limit),
        lambda: (_backlogs(connection, scope), _durations(connection, scope, limit)),
        lambda found: sum(backlog.cases for backlog in found[0].values()),
    )


def _backlogs(connection: Connection, scope: Scope) -> Backlogs:
    """The cases that wait, by process and step."""
    step = (waiting.c.step, waiting.c.process)
    backlog = select(func.count(waiting.c.case_id.distinct()), func.min(waiting.c.since))
    backlog = backlog.where(_seen(waiting, scope))
    rows = connection.execute(backlog.add_columns(*step).group_by(*step)).all()
    rows = [row for row in rows if not row.step.startswith(NEXT_PREFIX)]
    found = {(process, step_of(key)): Backlog(n, oldest) for n, oldest, key, process in rows}
    # A case counts once, however many of its items wait.
    for process, name in {(r.process, step_of(r.step)) for r in rows if step_of(r.step) != r.step}:
        of_items = backlog.where(waiting.c.process == process, waits_at(name))
        count, oldest = connection.execute(of_items).one()
        if count:
            found[process, name] = Backlog(count, oldest)
    return found


def _durations(connection: Connection, scope: Scope, limit: int) -> Durations:
    """The seconds that the latest `limit` finished steps took, by process and step."""
    query = (
        select(entries.c.process, entries.c.step, entries.c.opened_at, entries.c.finished_at)
        .where(_seen(entries, scope), entries.c.submission.is_not(None))
        .order_by(entries.c.finished_at.desc())
        .limit(limit)
    )
    found = defaultdict(list)
    for process, step, opened_at, finished_at in connection.execute(query):
        found[process, step].append((finished_at - opened_at).total_seconds())
    return found


def events_between(connection: Connection, case_id: str, after: int, until: int) -> list[Json]:
    """A stretch of a case's ledger, newest first."""
    query = select(ledger.c.payload).where(
        ledger.c.case_id == case_id, ledger.c.seq > after, ledger.c.seq <= until
    )
    return [json.loads(found) for found in connection.scalars(query.order_by(ledger.c.seq.desc()))]


def _seen(table: Table, scope: Scope) -> ColumnElement[bool]:
    if scope.sees_all:
        return table.c.process.in_(scope.processes)
    if scope.whole:
        own = select(cases.c.id).where(cases.c.id == table.c.case_id, scope.clause()).exists()
        return table.c.process.in_(scope.whole) | own  # the first spares most rows the second
    return table.c.case_id.in_(select(cases.c.id).where(scope.clause()))
