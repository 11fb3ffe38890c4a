"""The inbox's addresses."""

from starlette.routing import Route

from stepsign.engine.engine import Engine
from stepsign.web.inbox import acting, listing, showing
from stepsign.web.visit import page


def inbox_routes(engine: Engine) -> list[Route]:
    return [
        page(engine, "/inbox", listing.inbox),
        page(engine, "/inbox/new/{process}", showing.new_case),
        page(engine, "/inbox/new/{process}", acting.open_case, "POST"),
        page(engine, "/inbox/{case}/{step}", showing.open_step),
        page(engine, "/inbox/{case}/{step}", acting.act, "POST"),
    ]
