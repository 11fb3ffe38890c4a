"""The registers: a list of each one's records, and a page for each record."""

from starlette.responses import Response
from starlette.routing import Route

from stepsign.core.definition.register import STEP
from stepsign.core.errors import NotFound
from stepsign.core.hashing import Json
from stepsign.engine.engine import Engine
from stepsign.http.body import check_text
from stepsign.web.context import PageContext
from stepsign.web.differences import differences
from stepsign.web.inbox.background import background_of
from stepsign.web.inbox.records import may_change
from stepsign.web.localised import LocalisedProcess
from stepsign.web.routing import page_route

PAGE_SIZE = 50
MAX_COLUMNS = 5
MAX_CELL = 120  # characters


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
    rows = [(each, _plain(process, each.values)) for each in found[:PAGE_SIZE]]
    filled = {name for _, values in rows for name in values}
    return page.render(
        "registers/list.html",
        process=process,
        records=rows,
        columns=[n for n in process.step(STEP).result.model_fields if n in filled][:MAX_COLUMNS],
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
    latest = current or proposed[0][1].result
    return page.render(
        "registers/record.html",
        process=process,
        step=STEP,
        key=process.key_in(latest),
        name=_plain(process, latest).get("name"),
        current=current,
        background=await background_of(page, versions[0], STEP, current) if current else None,
        versions=[
            (case, case.standing[-1], differences(process, STEP, before, case.results[STEP]))
            for case, before in zip(versions, [*held[1:], None], strict=False)
        ],
        pending=[
            (case, done, differences(process, STEP, current, done.result))
            for case, done in proposed
        ],
        may_change=may_change(page, process),
    )


def _plain(process: LocalisedProcess, values: Json) -> Json:
    """The values that fit into a cell, as the reader writes them."""
    return {
        name: f"{value[:MAX_CELL]}…" if isinstance(value, str) and value[MAX_CELL:] else value
        for name, value in process.values(STEP, "result", values, {}).items()
        if name not in (*process.key_fields, "version", "retired")
        if isinstance(value, str | int | float) and value != ""
    }


def _asked(page: PageContext, name: str) -> str:
    return check_text(page.request.query_params.get(name, ""))
