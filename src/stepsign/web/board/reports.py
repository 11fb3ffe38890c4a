"""A process's reports across its cases. They are made on request, and are not live."""

from collections.abc import Iterator
from typing import IO, Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from stepsign.auth.sessions import reader
from stepsign.core.definition.summaries import Table
from stepsign.core.errors import BadRequest, NotFound
from stepsign.engine.engine import Engine
from stepsign.engine.views import reports
from stepsign.engine.views.reports import MEDIA_TYPES, Asked
from stepsign.http.body import check_text
from stepsign.web.api import PRIVATE
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route

PAGE_SIZE = 200  # rows


def report_routes(engine: Engine) -> list[Route]:
    async def listed(request: Request) -> Response:
        caller = await reader(request, engine.auth)
        return JSONResponse(reports.listed(engine.processes.values(), caller), headers=PRIVATE)

    async def whole(request: Request) -> Response:
        caller = await reader(request, engine.auth)
        process, report = reports.named(engine.processes, caller, *_names(request))
        # A misspelt day must not pass for today.
        if unknown := request.query_params.keys() - {"as_of", "since", "format"}:
            raise BadRequest("The parameters are: as_of, since, format.", check_text(min(unknown)))
        asked = Asked.of(process, report, engine.clock(), *_days(request))
        return await _download(engine, asked, request.query_params.get("format") or "json")

    return [
        Route("/api/reports", listed),
        Route("/api/reports/{process}/{report}", whole),
        page_route(engine, "/ui/reports/{process}", _index),
        page_route(engine, "/ui/reports/{process}/{report}", _rows),
    ]


async def _index(page: PageContext) -> Response:
    name = page.request.path_params["process"]
    if name not in page.reporting:
        raise NotFound
    process = page.process(name)
    charts = await page.engine.queries.charts(page.caller, process)
    offered = reports.offered(process, page.caller)
    return page.render("board/report.html", process=process, charts=charts, reports=offered)


async def _rows(page: PageContext) -> Response:
    request, engine = page.request, page.engine
    process, report = reports.named(engine.processes, page.caller, *_names(request))
    process = page.process(process.name)
    shown: dict[str, Any] = {"process": process, "report": report}
    shown["reports"] = reports.offered(process, page.caller)
    try:
        asked = Asked.of(process, report, engine.clock(), *_days(request))
    except BadRequest as error:
        problem = page.gettext(str(error))
        return page.render("board/report_rows.html", 400, **shown, asked=None, problem=problem)
    if format := request.query_params.get("format"):
        return await _download(engine, asked, format)
    after = request.query_params.get("after", "")
    skip = int(after) if after.isdecimal() and len(after) < 10 else 0
    rows, tally = await engine.queries.report_page(asked, skip, PAGE_SIZE)
    headings = [process.texts.label(each.name) for each in report._layout]
    values = [asked.values(row) for row in rows]
    # On a phone the last column stands beside the first, so it must not be an empty one.
    while values and len(headings) > 1 and all(row[-1] in (None, "") for row in values):
        headings, values = headings[:-1], [row[:-1] for row in values]
    table = Table(asked.title, headings, values)
    shown |= {"asked": asked, "rows": table, "tally": tally, "skip": skip}
    return page.render("board/report_rows.html", **shown)


async def _download(engine: Engine, asked: Asked, format: str) -> Response:
    file = await engine.queries.report_file(asked, format)
    headers = PRIVATE | {"Content-Length": str(file.tell())}
    if format != "json":
        headers["Content-Disposition"] = f'attachment; filename="{asked.file_name(format)}"'
    return StreamingResponse(_chunks(file), 200, headers, MEDIA_TYPES.get(format, "text/plain"))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 16):
            yield chunk


def _names(request: Request) -> tuple[str, str]:
    return request.path_params["process"], request.path_params["report"]


def _days(request: Request) -> tuple[str, str]:
    given = request.query_params
    return check_text(given.get("as_of", "")), check_text(given.get("since", ""))
