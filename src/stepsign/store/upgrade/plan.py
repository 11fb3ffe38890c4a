"""What a start would do to a database, found by reading alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, inspect, select

from stepsign.core.case.events import Moved, Voided
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.progress import with_progress
from stepsign.store import cases, definitions
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables
from stepsign.store.upgrade.diff import Plan, compare, outline_of, still_declared
from stepsign.store.upgrade.open_cases import Stranded, carry


def plan_for(connection: Connection, process: ConfiguredProcess, now: datetime) -> Plan | None:
    """None if the process is installed as it is."""
    was, wanted = definitions.outline(connection, process.name), outline_of(process)
    if errors := still_declared(process, definitions.outlines(connection, process.name)):
        return Plan(process, {}, {}, wanted, errors=errors)
    if was == wanted:
        return None
    installed = definitions.installed(connection).get(process.name, {})
    if was and next(cases_of(connection, process.name), None):
        plan = compare(process, installed, was)
        if not plan.errors:
            _try_cases(connection, plan, now)
    else:
        plan = Plan(process, installed, process.layouts, wanted, unused=True)
        plan.changes.append("make its tables anew: it has no cases" if was else "make its tables")
    if not plan.errors:
        before, after = (
            StepTables(process.name, t).metadata.tables for t in (installed, plan.tables)
        )
        taken = (after.keys() - before.keys()) & set(inspect(connection).get_table_names())
        plan.errors += [
            f"The table {name} exists. Rename the process or step." for name in sorted(taken)
        ]
    plan.changes = plan.changes or ["record its new definition"]
    return plan


def cases_of(connection: Connection, process: str, doing: str = "") -> Iterator[CaseState]:
    """With `doing`, a terminal shows the progress."""
    ids = connection.scalars(select(system.cases.c.id).filter_by(process=process)).all()
    shown = with_progress(ids, len(ids), f"{doing} {process}") if doing else ids
    return filter(None, (cases.load(connection, case_id) for case_id in shown))


def counted(changes: Counter[str]) -> list[str]:
    return [f"{what} ({_cases(count)})" for what, count in changes.items()]


def _try_cases(connection: Connection, plan: Plan, now: datetime) -> None:
    stranded = defaultdict(list)
    events: Counter[str] = Counter()
    for case in cases_of(connection, plan.process.name, "Checking"):
        try:
            change = carry(plan, case, now)
        except Stranded as reason:
            stranded[str(reason)].append(case.id)
            continue
        for event in (entry.event for entry in change.ledger):
            if isinstance(event, Moved) and event.step == event.to:
                events[f"open {event.step} anew"] += 1
            elif isinstance(event, Moved):
                events[f"move from {event.step} to {event.to}"] += 1
            elif isinstance(event, Voided):
                events[f"void the proposal at {event.step}"] += 1
    plan.changes += counted(events)
    plan.errors += [
        f"{reason} ({_cases(len(ids))}: {', '.join(each[:8] for each in ids[:3])}"
        f"{', ...' if len(ids) > 3 else ''})"
        for reason, ids in stranded.items()
    ]


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"
