"""The registers: a list of each one's records, and a page for each record."""

from starlette.responses import Response
from starlette.routing import Route

from stepsign.core.definition.register import STEP
from stepsign.core.errors import NotFound
from stepsign.engine.engine import Engine
from stepsign.http.body import check_text
from stepsign.web.context import PageContext
from stepsign.web.inbox.records import differences, may_change
from stepsign.web.routing import page_route

PAGE_SIZE = 50


def register_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/ui/registers", _index),
        page_route(engine, "/ui/registers/{process}", _list),
        # A key may be any text, such as "a/../b", so it is no part of the path.
        page_route(engine, "/ui/registers/{process}/record", _record),
    ]


async def _index(page: PageContext) -> Response:
    if len(page.registers) == 1:
        return page.redirect(f"/ui/registers/{page.registers[0]}")
    return page.render("registers/index.html")


async def _list(page: PageContext) -> Response:
    name, search, after = (
        page.request.path_params["process"],
        _asked(page, "q"),
        _asked(page, "after"),
    )
    found = await page.engine.queries.records(page.caller, name, after, PAGE_SIZE + 1, search)
    process = page.process(name)
    return page.render(
        "registers/list.html",
        process=process,
        key_field=process.key_field,
        records=found[:PAGE_SIZE],
        search=search,
        after=after,
        next_after=found[PAGE_SIZE - 1].key if len(found) > PAGE_SIZE else "",
        may_change=may_change(page, process),
    )


async def _record(page: PageContext) -> Response:
    name = page.request.path_params["process"]
    versions, pending = await page.engine.queries.history(page.caller, name, _asked(page, "key"))
    if not (versions or pending):
        raise NotFound
    process = page.process(name)
    held = [case.results[STEP] for case in versions]
    proposed = [
        (case, proposal.submission)
        for case in pending
        if (proposal := case.position.open[STEP].proposal)
    ]
    current = held[0] if held else None
    return page.render(
        "registers/record.html",
        process=process,
        step=STEP,
        key=str((current or proposed[0][1].result)[process.key_field]),
        current=current,
        versions=[
            (case, case.standing[-1], differences(before, case.results[STEP]))
            for case, before in zip(versions, [*held[1:], None], strict=False)
        ],
        pending=[(case, done, differences(current, done.result)) for case, done in proposed],
        may_change=may_change(page, process),
    )


def _asked(page: PageContext, name: str) -> str:
    return check_text(page.request.query_params.get(name, ""))
