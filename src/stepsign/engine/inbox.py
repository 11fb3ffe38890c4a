"""The open steps that wait for one person."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection

from stepsign.core import permissions, visibility
from stepsign.core.actors import ADMIN, Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest
from stepsign.i18n.text import Text
from stepsign.store.identity import accounts
from stepsign.store.inbox import Cursor, Item, WorkQueue, items

PAGE_SIZE = 25


@dataclass(frozen=True)
class Section:
    items: list[Item]
    next_token: str


def sections(
    connection: Connection,
    processes: Mapping[str, ConfiguredProcess],
    me: Caller,
    tokens: Mapping[str, str],
) -> dict[str, Section]:
    """By what each awaits. `tokens` names the page of each."""
    found_by_kind = {}
    for awaits, mine in _queues(connection, processes, me).items():
        after = _cursor(tokens.get(awaits))
        waiting = items(connection, me.actor.name, awaits, mine, after)
        able = (i for i in waiting if awaits == "resolution" or _can(processes, me, i))
        found = list(islice(able, PAGE_SIZE + 1))
        more = _token(found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else ""
        shown = [
            replace(item, case=visibility.seen_by(processes[item.case.process], me, item.case))
            for item in found[:PAGE_SIZE]
        ]
        found_by_kind[awaits] = Section(shown, more)
    return found_by_kind


def _queues(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller
) -> dict[str, list[WorkQueue]]:
    """Other people's steps are left out by the database, so that their cases are never loaded."""

    def others(callers: list[Caller]) -> list[Caller]:
        mine = {me.actor.name, me.actor.acts_for, *me.deputy_for}
        return [caller for caller in callers if not mine & caller.actor.parties]

    colleagues = others(accounts.active(connection))
    everyone = [caller.actor.name for caller in others(accounts.everyone(connection))]
    queues: dict[str, list[WorkQueue]] = {"resolution": [], "signature": [], "answer": []}
    for name, process in processes.items():
        extra = process.escalation_roles | {ADMIN}
        queues["resolution"] += [WorkQueue(name, ADMIN)] if me.holds(ADMIN, name) else []
        queues["signature"] += [
            WorkQueue(name, role, everyone)
            for role in process.signing_roles | extra
            if me.holds(role, name)
        ]
        queues["answer"].append(WorkQueue(name, ""))
        assigned = {spec.role for spec in process.steps.values() if spec.assignee}
        for role in (role for role in process.working_roles | extra if me.holds(role, name)):
            # A step whose assignee has left, or lost the role, falls to all who hold it.
            holders = [c.actor.name for c in colleagues if c.holds(role, name)]
            queues["answer"].append(
                WorkQueue(name, role, holders if role in assigned else everyone)
            )
    return queues


def _can(processes: Mapping[str, ConfiguredProcess], me: Caller, item: Item) -> bool:
    process, case = processes[item.case.process], item.case
    if proposal := case.position.open[item.step].proposal:
        return not permissions.why_cannot_sign(me, case, proposal)
    return not permissions.why_cannot_answer(process, me, case, process.step(item.step))


def _token(item: Item) -> str:
    return f"{item.since:%Y%m%dT%H%M%S.%f}Z~{item.case.id}~{item.step}"


def _cursor(token: str | None) -> Cursor | None:
    if not token:
        return None
    try:
        since, case_id, step = token.split("~")
        return datetime.strptime(since, "%Y%m%dT%H%M%S.%f%z"), case_id, step
    except ValueError:
        raise BadRequest(
            Text("The page token is not one that this server gave. Start anew.")
        ) from None
