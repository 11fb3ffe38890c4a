"""What waits for me."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection
from starlette.responses import Response

from stepsign.core.actors import ADMIN, Caller
from stepsign.core.case import signatures
from stepsign.engine.messages import BadRequest
from stepsign.store import accounts
from stepsign.store.inbox import Cursor, Item, WorkQueue, items
from stepsign.web.context import Visit
from stepsign.web.inbox.step_page import may_answer

PAGE_SIZE = 25


@dataclass(frozen=True)
class Tray:
    items: list[Item]
    next_token: str


async def inbox(visit: Visit) -> Response:
    query = visit.request.query_params
    trays = await visit.engine.database.read(lambda db: _trays(db, visit))
    case, following = None, []
    if case_id := query.get("case"):  # the one that was just acted on
        outcome = await visit.engine.get(visit.caller, case_id)
        case = outcome.case
        following = [
            step
            for step, open_step in case.position.open.items()
            if not (open_step.proposal or open_step.working)
            and open_step.assignee in (None, visit.caller.actor.name)
            and may_answer(visit, outcome, step)
        ]
    return visit.render(
        "inbox/list.html", trays=trays, done=query.get("done"), case=case, following=following
    )


def _trays(connection: Connection, visit: Visit) -> dict[str, Tray]:
    me, processes = visit.caller, visit.engine.processes
    colleagues = [c for c in accounts.able(connection) if me.actor.name not in c.actor.parties]
    desks: dict[str, list[WorkQueue]] = {"resolution": [], "signature": [], "answer": []}
    for name, process in processes.items():
        signing = process.signing_roles | process.escalation_roles
        desks["signature"] += [WorkQueue(name, role) for role in signing if me.holds(role, name)]
        desks["resolution"] += [WorkQueue(name, ADMIN)] if me.holds(ADMIN, name) else []
        desks["answer"].append(WorkQueue(name, ""))
        # A step whose assignee has left, or lost the role, falls to all who hold it.
        desks["answer"] += [
            WorkQueue(name, role, [c.actor.name for c in colleagues if c.holds(role, name)])
            for role in process.working_roles | process.escalation_roles
            if me.holds(role, name)
        ]
    trays = {}
    for awaits, mine in desks.items():
        after = _cursor(visit.request.query_params.get(awaits))
        waiting = items(connection, me.actor.name, awaits, mine, after)
        found = list(islice((item for item in waiting if _can(me, item)), PAGE_SIZE + 1))
        more = _token(found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else ""
        trays[awaits] = Tray(found[:PAGE_SIZE], more)
    return trays


def _can(me: Caller, item: Item) -> bool:
    proposal = item.case.position.open[item.step].proposal
    return not (proposal and signatures.obstacle(me, item.case, proposal))


def _token(item: Item) -> str:
    return f"{item.since:%Y%m%dT%H%M%S.%f}Z~{item.case.id}~{item.step}"


def _cursor(token: str | None) -> Cursor | None:
    if not token:
        return None
    try:
        since, case_id, step = token.split("~")
        return datetime.strptime(since, "%Y%m%dT%H%M%S.%f%z"), case_id, step
    except ValueError:
        raise BadRequest("The page token is not one that this server gave. Start anew.") from None
