"""The list, the overview and the case. Each has a live part, which its event stream sends anew."""

from datetime import datetime
from functools import partial
from statistics import median
from typing import Any

from markupsafe import Markup
from starlette.responses import Response
from starlette.routing import Route

from stepsign.core import permissions
from stepsign.core.case.state import CaseState
from stepsign.core.case.worklist import waits
from stepsign.engine.engine import Engine
from stepsign.engine.queries import Filter
from stepsign.engine.views import documents
from stepsign.web import sse
from stepsign.web.board import reports, timeline
from stepsign.web.board.cards import Card, cards, trouble
from stepsign.web.context import Visit, page

PAGE_SIZE = 25
RECENT_STEPS = 2_000
TIMELINE_LINES = 200
SHOWN_ROWS = 200

STATES = {
    "input-required": ("In progress", "amber"),
    "working": ("Running", "amber"),
    "auth-required": ("Awaiting signature", "violet"),
    "completed": ("Completed", "green"),
    "rejected": ("Rejected", "red"),
    "canceled": ("Canceled", ""),
    "failed": ("Failed", "red"),
}


def board_routes(engine: Engine) -> list[Route]:
    return [
        page(engine, "/ui", _list_page),
        page(engine, "/ui/events", partial(_events, _list)),
        page(engine, "/ui/overview", _overview_page),
        page(engine, "/ui/overview/events", partial(_events, _overview)),
        page(engine, "/ui/reports/{process}", reports.report_page),
        page(engine, "/ui/cases/{case}", _case_page),
        page(engine, "/ui/cases/{case}/events", partial(_events, _case)),
    ]


async def _events(part: sse.Part, visit: Visit) -> Response:
    return await sse.stream(visit, part, visit.request.path_params.get("case"))


async def _list_page(visit: Visit) -> Response:
    part = await _list(visit)
    return visit.render("board/list.html", part=part, asked=_asked(visit), states=STATES)


async def _overview_page(visit: Visit) -> Response:
    part = await _overview(visit)
    return visit.render("board/overview.html", part=part, reporting=reports.reporting(visit))


async def _case_page(visit: Visit) -> Response:
    seen = await visit.engine.queries.get(visit.caller, visit.request.path_params["case"])
    return visit.render("board/case.html", part=await _case(visit), case=seen.case)


async def _list(visit: Visit) -> str:
    asked = _asked(visit)
    process, _, step = asked["step"].rpartition(":")
    wanted = Filter(process or asked["process"], asked["state"], step, search=asked["q"])
    found = await visit.engine.queries.page(visit.caller, wanted, PAGE_SIZE, asked["after"])
    return _part(visit, "board/rows.html", page=found, asked=asked, waits=waits)


async def _overview(visit: Visit) -> str:
    piles, durations = await visit.engine.queries.overview(visit.caller, RECENT_STEPS)
    active = {process for process, _ in (*piles, *durations)}
    return _part(
        visit,
        "board/piles.html",
        processes=[name for name in visit.engine.processes if name in active],
        piles=piles,
        medians={step: median(seconds) for step, seconds in durations.items()},
        samples={step: len(seconds) for step, seconds in durations.items()},
        recent=RECENT_STEPS,
    )


async def _case(visit: Visit) -> str:
    seen = await visit.engine.queries.get(visit.caller, visit.request.path_params["case"])
    case = seen.case
    hidden = 0 if visit.request.query_params.get("all") else max(case.seq - TIMELINE_LINES, 0)
    events = await visit.engine.queries.ledger(seen, hidden)
    return _part(
        visit,
        "board/wall.html",
        case=case,
        cards=cards(visit.process(case.process), case, events),
        lines=[timeline.line(event) for event in events if timeline.tells(event)],
        hidden=hidden,
        signs=partial(_may_sign, visit, case),
        documents=partial(documents.links, visit.engine.processes[case.process], case),
        trouble=trouble,
        rows=SHOWN_ROWS,
    )


def _state_of(case: CaseState) -> tuple[str, str]:
    troubles = {trouble(open_step) for open_step in case.position.open.values()}
    if "In doubt" in troubles:
        return "In doubt", "red"
    return ("Step failed", "red") if "Failed" in troubles else STATES[case.position.state]


def _may_sign(visit: Visit, case: CaseState, card: Card) -> bool:
    proposal = card.open_step.proposal if card.open_step else None
    return (
        proposal is not None and permissions.why_cannot_sign(visit.caller, case, proposal) is None
    )


def _asked(visit: Visit) -> dict[str, str]:
    names = ("q", "process", "state", "step", "after")
    return {name: visit.request.query_params.get(name, "") for name in names}


def _part(visit: Visit, template: str, **context: Any) -> str:
    def age(moment: datetime) -> str:
        # With seconds in it, a part would differ at every change to anyone's case.
        seconds = (visit.engine.clock() - moment).total_seconds()
        return visit.duration(seconds) if seconds >= 60 else visit.say("< 1 min")

    return Markup(visit.html(template, state_of=_state_of, age=age, **context))
