"""The route that shows a case's photo or PDF in a page."""

from starlette.responses import Response
from starlette.routing import Route

from stepsign.engine.engine import Engine
from stepsign.engine.isolation.pool import Isolation
from stepsign.engine.views.pictures import MEDIA_TYPE, picture
from stepsign.http.body import check_text
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route


def picture_route(engine: Engine) -> Route:
    isolation = Isolation()  # its own, so that readers never hold up an answer

    async def show(page: PageContext) -> Response:
        path = page.request.path_params
        seen = await engine.queries.get(page.caller, check_text(path["case"]))
        _, content = await engine.queries.file(seen, check_text(path["sha256"]))
        if drawn := await picture(isolation, page.caller.actor.name, seen.case.id, content):
            return Response(drawn, media_type=MEDIA_TYPE)
        return page.fail(422, Text("This file cannot be shown here. Download it."))

    return page_route(engine, "/ui/cases/{case}/pictures/{sha256}", show)
