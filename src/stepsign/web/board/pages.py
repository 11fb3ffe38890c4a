"""The overview and the case. Each has a live part, which its event stream sends anew."""

from collections.abc import Callable
from functools import partial
from statistics import median

from starlette.responses import Response
from starlette.routing import Route

from stepsign.core import permissions
from stepsign.core.case.state import CaseState
from stepsign.core.definition.register import STEP
from stepsign.core.definition.summaries import Summary
from stepsign.core.hashing import Json
from stepsign.engine import size
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.views import documents
from stepsign.web.board import reports, timeline
from stepsign.web.board.cards import Card, cards, steps_passed
from stepsign.web.board.lists import list_routes
from stepsign.web.board.live import event_stream, live_part
from stepsign.web.board.rounds import under_todays_names
from stepsign.web.context import PageContext
from stepsign.web.inbox.step_page import may_answer, may_cancel, next_pass
from stepsign.web.items import Titles
from stepsign.web.links import relatives
from stepsign.web.routing import page_route
from stepsign.web.summaries import case_summary, step_summary

RECENT_STEPS = 2_000
TIMELINE_LINES = 200

Drawn = dict[object, str]


def board_routes(engine: Engine) -> list[Route]:
    return [
        *list_routes(engine),
        page_route(engine, "/ui/overview", _overview_page),
        page_route(engine, "/ui/overview/events", partial(event_stream, _overview)),
        *reports.report_routes(engine),
        page_route(engine, "/ui/cases/{case}", _case_page),
        page_route(engine, "/ui/cases/{case}/events", _case_events),
    ]


async def _overview_page(page: PageContext) -> Response:
    return page.render("board/overview.html", part=await _overview(page))


async def _case_page(page: PageContext) -> Response:
    seen = await page.engine.queries.get(page.caller, page.request.path_params["case"])
    return page.render("board/case.html", part=await _case({}, page), case=seen.case)


async def _case_events(page: PageContext) -> Response:
    return await event_stream(partial(_case, {}), page)


async def _overview(page: PageContext) -> str:
    backlogs, durations = await page.engine.queries.overview(page.caller, RECENT_STEPS)
    active = {process for process, _ in (*backlogs, *durations)}
    return live_part(
        page,
        "board/overview_part.html",
        processes=[name for name in page.engine.processes if name in active],
        backlogs=backlogs,
        medians={step: median(seconds) for step, seconds in durations.items()},
        samples={step: len(seconds) for step, seconds in durations.items()},
        recent=RECENT_STEPS,
    )


async def _case(drawn: Drawn, page: PageContext) -> str:
    seen = await page.engine.queries.get(page.caller, page.request.path_params["case"])
    ledger = under_todays_names(await page.engine.queries.ledger(seen, 0))
    related = await relatives(page, page.process(seen.case.process), seen.case)
    top = partial(case_summary, page.process(seen.case.process), seen.case)
    summary = await page.engine.queries.for_case(seen, top)
    draw = partial(_case_part, page, seen, ledger, related, summary, drawn)
    return await size.compute(draw) if size.is_large(ledger) else draw()


def _case_part(
    page: PageContext,
    seen: Outcome,
    ledger: list[Json],
    related: dict[str, CaseState],
    summary: Summary,
    drawn: Drawn,
) -> str:
    case, process = seen.case, page.process(seen.case.process)
    older = 0 if page.request.query_params.get("all") else max(case.seq - TIMELINE_LINES, 0)
    shown = cards(process, case, ledger)

    def once(*what: object, caller: Callable[[], str]) -> str:
        """A round that is over does not change, so a stream draws its rows once."""
        if (key := (case.sight, *what)) not in drawn:
            drawn[key] = caller()
        return drawn[key]

    return live_part(
        page,
        "board/case_part.html",
        case=case,
        cards=shown,
        passed=steps_passed(shown),
        titles=Titles(process, case),
        latest={entry.step: entry for entry in case.standing},
        relatives=related,
        summary=summary,
        summary_of=partial(step_summary, process, case),
        record_key=_record_key(page, case),
        lines=[timeline.line(e) for e in reversed(ledger[older:]) if timeline.tells(e)],
        older=older,
        once=once,
        ending=next((timeline.line(e) for e in ledger if e["kind"] == case.position.ending), None),
        sources=timeline.sources(ledger) | case.texts,
        acts=partial(_may_act, page, seen),
        next_pass=list(next_pass(page, seen)),
        may_cancel=may_cancel(page, seen),
        documents=partial(documents.links, page.engine.processes[case.process], case),
    )


def _record_key(page: PageContext, case: CaseState) -> object:
    """Of the record that a case of a register has changed, or proposes to."""
    if case.process not in page.registers:
        return None
    proposal = (step := case.position.open.get(STEP)) and step.proposal
    values = proposal.submission.result if proposal else case.results.get(STEP, {})
    return page.process(case.process).key_in(values) if values else None


def _may_act(page: PageContext, seen: Outcome, card: Card) -> bool:
    if proposal := card.open_step and card.open_step.proposal:
        return permissions.why_cannot_sign(page.caller, seen.case, proposal) is None
    return may_answer(page, seen, card.spec.key)
