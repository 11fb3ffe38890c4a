"""The open steps that wait for one person."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ADMIN, Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest
from stepsign.i18n.text import Text
from stepsign.store import accounts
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
    colleagues = [c for c in accounts.active(connection) if me.actor.name not in c.actor.parties]
    queues: dict[str, list[WorkQueue]] = {"resolution": [], "signature": [], "answer": []}
    for name, process in processes.items():
        signing = process.signing_roles | process.escalation_roles | {ADMIN}
        queues["signature"] += [WorkQueue(name, role) for role in signing if me.holds(role, name)]
        queues["resolution"] += [WorkQueue(name, ADMIN)] if me.holds(ADMIN, name) else []
        queues["answer"].append(WorkQueue(name, ""))
        # A step whose assignee has left, or lost the role, falls to all who hold it.
        queues["answer"] += [
            WorkQueue(name, role, [c.actor.name for c in colleagues if c.holds(role, name)])
            for role in process.working_roles | process.escalation_roles
            if me.holds(role, name)
        ]
    found_by_kind = {}
    for awaits, mine in queues.items():
        after = _cursor(tokens.get(awaits))
        waiting = items(connection, me.actor.name, awaits, mine, after)
        found = list(islice((item for item in waiting if _can(me, item)), PAGE_SIZE + 1))
        more = _token(found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else ""
        found_by_kind[awaits] = Section(found[:PAGE_SIZE], more)
    return found_by_kind


def _can(me: Caller, item: Item) -> bool:
    proposal = item.case.position.open[item.step].proposal
    return not (proposal and permissions.why_cannot_sign(me, item.case, proposal))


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
