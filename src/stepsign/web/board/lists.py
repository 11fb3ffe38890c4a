"""The list of cases."""

import asyncio
from functools import partial

from starlette.responses import Response
from starlette.routing import Route

from stepsign.core.case.state import CaseState, step_of
from stepsign.core.case.worklist import waits
from stepsign.engine.engine import Engine
from stepsign.engine.queries import Filter
from stepsign.engine.search.lists import SORTS, Asked
from stepsign.http.body import check_text
from stepsign.i18n.text import Text
from stepsign.web import listings
from stepsign.web.board.live import event_stream, live_part
from stepsign.web.context import PageContext
from stepsign.web.listings import Row
from stepsign.web.localised import STATES, LocalisedProcess
from stepsign.web.routing import page_route

PAGE_SIZE = 25
VIEWS = {
    "": Text("All"),
    "open": Text("Still open"),
    "mine": Text("Mine"),
    "sign": Text("To sign"),
    "overdue": Text("Overdue"),
    "done": Text("Ended"),
}


def list_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/ui", _list_page),
        page_route(engine, "/ui/events", partial(event_stream, _list)),
        page_route(engine, "/ui/cases.csv", _export),
    ]


async def _list_page(page: PageContext) -> Response:
    part, query = await _list(page), _query(page)
    shown = _filters(page, query)
    return page.render("board/list.html", part=part, asked=query, states=STATES, filters=shown)


async def _list(page: PageContext) -> str:
    query, queries = _query(page), page.engine.queries
    asked = _asked(page, query)
    found = await queries.listed(page.caller, asked, PAGE_SIZE, query["after"])
    return live_part(
        page,
        "board/list_part.html",
        rows=[Row(page, *row) for row in found.rows],
        next_token=found.next_token,
        counts=await queries.view_counts(page.caller, asked),
        views=VIEWS,
        asked=query,
        waits=waits,
        awaited=_awaited,
        warned=listings.warned,
    )


async def _export(page: PageContext) -> Response:
    asked = _asked(page, _query(page))
    found = await page.engine.queries.listed(page.caller, asked, listings.MAX_EXPORTED, "")
    if found.next_token:
        raise listings.too_long()
    rows = (_cells(Row(page, *row)) for row in found.rows)
    return await asyncio.to_thread(listings.sheet, page, "cases", rows)


def _cells(row: Row) -> list[object]:
    process, position = row.page.process(row.case.process), row.case.position
    steps = dict.fromkeys(process.texts.step(step_of(key)).title for key in position.open)
    return row.cells(STATES[position.state][0], steps, _awaited(process, row.case))


def _awaited(process: LocalisedProcess, case: CaseState) -> list[str]:
    return list(dict.fromkeys(n for key in case.position.open for n in process.awaited(case, key)))


def _query(page: PageContext) -> dict[str, str]:
    """Less what the page could not show: a step of another process, an unknown view or order."""
    names = ("q", "process", "state", "step", "view", "sort", "after")
    query = {name: check_text(page.request.query_params.get(name, "")).strip() for name in names}
    owner = query["step"].rpartition(":")[0]
    return query | {
        "step": "" if owner and query["process"] not in ("", owner) else query["step"],
        "view": query["view"] if query["view"] in VIEWS else "",
        "sort": query["sort"] if query["sort"] in SORTS else "",
    }


def _asked(page: PageContext, query: dict[str, str]) -> Asked:
    process, _, step = query["step"].rpartition(":")
    wanted = Filter(process or query["process"], query["state"], step, search=query["q"])
    return Asked(wanted, query["view"], query["sort"], page.engine.people.today)


def _filters(page: PageContext, query: dict[str, str]) -> dict[str, str]:
    """Each that narrows the list, in words. One that names nothing known stands as it was given."""
    shown = {name: query[name] for name in ("q", "process", "state", "step") if query[name]}
    if query["process"] in page.engine.processes:
        shown["process"] = page.process(query["process"]).texts.title or query["process"]
    if query["state"] in STATES:
        shown["state"] = page.gettext(STATES[query["state"]][0])
    name, _, step = query["step"].rpartition(":")
    if name in page.engine.processes and step in (process := page.process(name)).steps:
        shown["step"] = f"{process.texts.title or name} › {process.texts.step(step).title}"
    return shown
