"""The list, the overview and the case. Each has a live part, which its event stream sends anew."""

from datetime import datetime
from functools import partial
from statistics import median
from typing import Any

from markupsafe import Markup
from starlette.responses import Response
from starlette.routing import Route

from stepsign.core import permissions
from stepsign.core.case.state import CaseState, OpenStep
from stepsign.core.case.worklist import waits
from stepsign.core.definition.register import STEP
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.queries import Filter
from stepsign.engine.views import documents
from stepsign.i18n.text import Text
from stepsign.web import sse
from stepsign.web.board import reports, timeline
from stepsign.web.board.cards import Card, cards, steps_passed, stop_label
from stepsign.web.context import PageContext
from stepsign.web.inbox.step_page import may_answer, may_cancel
from stepsign.web.items import Titles
from stepsign.web.links import relatives
from stepsign.web.localised import STATES, LocalisedProcess
from stepsign.web.routing import page_route

PAGE_SIZE = 25
RECENT_STEPS = 2_000
TIMELINE_LINES = 200
SHOWN_ROWS = 200


def board_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/ui", _list_page),
        page_route(engine, "/ui/events", partial(_events, _list)),
        page_route(engine, "/ui/overview", _overview_page),
        page_route(engine, "/ui/overview/events", partial(_events, _overview)),
        page_route(engine, "/ui/reports/{process}", reports.report_page),
        page_route(engine, "/ui/cases/{case}", _case_page),
        page_route(engine, "/ui/cases/{case}/events", partial(_events, _case)),
    ]


async def _events(part: sse.Part, page: PageContext) -> Response:
    return await sse.stream(page, part, page.request.path_params.get("case"))


async def _list_page(page: PageContext) -> Response:
    part = await _list(page)
    return page.render("board/list.html", part=part, asked=_asked(page), states=STATES)


async def _overview_page(page: PageContext) -> Response:
    part = await _overview(page)
    return page.render("board/overview.html", part=part, reporting=reports.reporting(page))


async def _case_page(page: PageContext) -> Response:
    seen = await page.engine.queries.get(page.caller, page.request.path_params["case"])
    return page.render("board/case.html", part=await _case(page), case=seen.case)


async def _list(page: PageContext) -> str:
    asked = _asked(page)
    process, _, step = asked["step"].rpartition(":")
    wanted = Filter(process or asked["process"], asked["state"], step, search=asked["q"])
    found = await page.engine.queries.page(page.caller, wanted, PAGE_SIZE, asked["after"])
    return _part(
        page, "board/list_part.html", found=found, asked=asked, waits=waits, awaited=_awaited
    )


async def _overview(page: PageContext) -> str:
    backlogs, durations = await page.engine.queries.overview(page.caller, RECENT_STEPS)
    active = {process for process, _ in (*backlogs, *durations)}
    return _part(
        page,
        "board/overview_part.html",
        processes=[name for name in page.engine.processes if name in active],
        backlogs=backlogs,
        medians={step: median(seconds) for step, seconds in durations.items()},
        samples={step: len(seconds) for step, seconds in durations.items()},
        recent=RECENT_STEPS,
    )


async def _case(page: PageContext) -> str:
    seen = await page.engine.queries.get(page.caller, page.request.path_params["case"])
    case, process = seen.case, page.process(seen.case.process)
    older = 0 if page.request.query_params.get("all") else max(case.seq - TIMELINE_LINES, 0)
    # Only the ledger says which items were rejected.
    events = await page.engine.queries.ledger(seen, 0 if case.position.items else older)
    shown = cards(process, case, events)
    return _part(
        page,
        "board/case_part.html",
        case=case,
        cards=shown,
        passed=steps_passed(shown),
        titles=Titles(process, case),
        latest={entry.step: entry for entry in case.standing},
        relatives=await relatives(page, process, case),
        record_key=_record_key(page, case),
        lines=[timeline.line(e) for e in events if e["seq"] > older and timeline.tells(e)],
        older=older,
        sources=timeline.sources(events) | case.texts,
        acts=partial(_may_act, page, seen),
        may_cancel=may_cancel(page, seen),
        documents=partial(documents.links, page.engine.processes[case.process], case),
        stop_label=stop_label,
        rows=SHOWN_ROWS,
    )


def _state_of(case: CaseState) -> tuple[str, str]:
    statuses = {step.run.status for step in case.position.open.values() if step.run}
    if "in_doubt" in statuses:
        return Text("In doubt"), "red"
    if "failed" in statuses:
        return Text("Step failed"), "red"
    working = [step for step in case.position.open.values() if step.working]
    if working and all(map(_is_paused, working)):
        return Text("Waiting"), "amber"
    return STATES[case.position.state]


def _is_paused(step: OpenStep) -> bool:
    """For a moment, an event or a child case."""
    later = step.due is not None and step.due > step.opened_at
    return later or step.event_key is not None or bool(step.run and step.run.child)


def _awaited(process: LocalisedProcess, case: CaseState) -> list[str]:
    return list(dict.fromkeys(n for key in case.position.open for n in process.awaited(case, key)))


def _record_key(page: PageContext, case: CaseState) -> object:
    """Of the record that a case of a register has changed, or proposes to."""
    if case.process not in page.registers:
        return None
    proposal = (step := case.position.open.get(STEP)) and step.proposal
    values = proposal.submission.result if proposal else case.results.get(STEP, {})
    return values.get(page.process(case.process).key_field)


def _may_act(page: PageContext, seen: Outcome, card: Card) -> bool:
    if proposal := card.open_step and card.open_step.proposal:
        return permissions.why_cannot_sign(page.caller, seen.case, proposal) is None
    return may_answer(page, seen, card.spec.key)


def _asked(page: PageContext) -> dict[str, str]:
    names = ("q", "process", "state", "step", "after")
    return {name: page.request.query_params.get(name, "") for name in names}


def _part(page: PageContext, template: str, **context: Any) -> str:
    def age(moment: datetime) -> str:
        # With seconds in it, a part would differ at every change to anyone's case.
        seconds = (page.engine.clock() - moment).total_seconds()
        return page.duration(seconds) if seconds >= 60 else page.gettext("< 1 min")

    return Markup(page.html(template, state_of=_state_of, age=age, **context))
