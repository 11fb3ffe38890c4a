"""A process's own report across its cases. It is made on request, and is not live."""

from starlette.responses import Response

from stepsign.core import permissions
from stepsign.core.errors import NotFound
from stepsign.web.context import PageContext


def reporting(page: PageContext) -> list[str]:
    """The processes whose report this reader may see."""
    processes = page.engine.processes.values()
    return [
        s.name
        for s in processes
        if s.definition._reports and permissions.sees_reports(s, page.caller)
    ]


async def report_page(page: PageContext) -> Response:
    name = page.request.path_params["process"]
    if name not in reporting(page):
        raise NotFound
    process = page.process(name)

    charts = await page.engine.queries.report(page.caller, process)
    return page.render("board/report.html", process=process, charts=charts)
