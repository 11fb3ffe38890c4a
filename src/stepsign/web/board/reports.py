"""A process's own report across its cases. It is made on request, and is not live."""

from starlette.responses import Response

from stepsign.core import permissions
from stepsign.core.errors import NotFound
from stepsign.web.context import Visit


def reporting(visit: Visit) -> list[str]:
    """The processes whose report this reader may see."""
    processes = visit.engine.processes.values()
    return [
        s.name for s in processes if s.definition._reports and permissions.sees_all(s, visit.caller)
    ]


async def report_page(visit: Visit) -> Response:
    name = visit.request.path_params["process"]
    if name not in reporting(visit):
        raise NotFound
    process = visit.process(name)

    charts = await visit.engine.queries.report(visit.caller, process)
    return visit.render("board/report.html", process=process, charts=charts)
