"""Every page and API route."""

from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from stepsign.engine.engine import Engine
from stepsign.web.api import api_routes
from stepsign.web.board.pages import board_routes
from stepsign.web.context import PageContext
from stepsign.web.inbox.routes import inbox_routes
from stepsign.web.login import login_routes
from stepsign.web.routing import page_route


def web_routes(engine: Engine) -> list[BaseRoute]:
    return [
        page_route(engine, "/", _home, public=True),
        *login_routes(engine),
        *api_routes(engine),
        *inbox_routes(engine),
        *board_routes(engine),
        Mount("/static", StaticFiles(packages=[("stepsign.web", "static")])),
    ]


async def _home(page: PageContext) -> Response:
    return page.redirect("/ui")
