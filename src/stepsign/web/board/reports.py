"""A process's own report across its cases. It is made on request, and is not live."""

from starlette.responses import Response

from stepsign.engine.messages import NotFound
from stepsign.store.query_reader import QueryReader
from stepsign.web.context import Visit


def reporting(visit: Visit) -> list[str]:
    """The processes whose report this reader may see."""
    processes = visit.engine.processes.values()
    return [s.name for s in processes if s.definition._reports and s.sees_all(visit.caller)]


async def report_page(visit: Visit) -> Response:
    name = visit.request.path_params["process"]
    if name not in reporting(visit):
        raise NotFound
    process = visit.process(name)

    def text(template: str, /, **values: object) -> str:
        return process.words.message(template).format(**values)

    charts = await visit.engine.database.read(
        lambda db: [
            chart
            for report in process.definition._reports
            for chart in report(QueryReader(db, name), text, process.timezone)
        ]
    )
    return visit.render("board/report.html", process=process, charts=charts)
