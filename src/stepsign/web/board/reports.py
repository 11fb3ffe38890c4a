"""A process's own report across its cases. It is made on request, and is not live."""

from starlette.responses import Response

from stepsign.engine.messages import NotFound
from stepsign.store.query_reader import QueryReader
from stepsign.web.context import Visit


def reporting(visit: Visit) -> list[str]:
    """The processes whose report this reader may see."""
    setups = visit.engine.setups.values()
    return [s.name for s in setups if s.process._reports and s.sees_all(visit.caller)]


async def report_page(visit: Visit) -> Response:
    name = visit.request.path_params["process"]
    if name not in reporting(visit):
        raise NotFound
    setup = visit.setup(name)

    def text(template: str, /, **values: object) -> str:
        return setup.words.message(template).format(**values)

    charts = await visit.engine.database.read(
        lambda db: [
            chart
            for report in setup.process._reports
            for chart in report(QueryReader(db, name), text, setup.timezone)
        ]
    )
    return visit.render("board/report.html", setup=setup, charts=charts)
