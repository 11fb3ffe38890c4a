"""The inbox's addresses."""

from starlette.routing import Route

from stepsign.engine.engine import Engine
from stepsign.web.inbox import actions, list_page, step_page
from stepsign.web.routing import page_route


def inbox_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/inbox", list_page.inbox),
        page_route(engine, "/inbox/new/{process}", step_page.new_case),
        page_route(engine, "/inbox/new/{process}", actions.open_case, "POST"),
        page_route(engine, "/inbox/{case}/{step}", step_page.show_step),
        page_route(engine, "/inbox/{case}/{step}", actions.act, "POST"),
    ]
