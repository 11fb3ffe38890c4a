"""Every page and API route."""

from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from stepsign.engine.engine import Engine
from stepsign.web.api import api_routes
from stepsign.web.board.pages import board_routes
from stepsign.web.board.registers import register_routes
from stepsign.web.context import PageContext
from stepsign.web.inbox import actions, list_page, step_page
from stepsign.web.login import login_routes
from stepsign.web.people import people_routes
from stepsign.web.routing import page_route


def web_routes(engine: Engine) -> list[BaseRoute]:
    return [
        page_route(engine, "/", _home, public=True),
        *login_routes(engine),
        *api_routes(engine),
        *people_routes(engine),
        page_route(engine, "/inbox", list_page.inbox),
        page_route(engine, "/inbox/new/{process}", step_page.new_case),
        page_route(engine, "/inbox/new/{process}", actions.open_case, "POST"),
        page_route(engine, "/inbox/{case}/{step}", step_page.show_step),
        page_route(engine, "/inbox/{case}/{step}", actions.act, "POST"),
        *board_routes(engine),
        *register_routes(engine),
        Mount("/static", StaticFiles(packages=[("stepsign.web", "static")])),
    ]


async def _home(page: PageContext) -> Response:
    return page.redirect("/ui")
