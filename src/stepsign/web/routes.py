"""Every page and API route."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from stepsign.engine.engine import Engine
from stepsign.i18n.text import Text
from stepsign.web.account.assistants import assistant_routes, assistants_section
from stepsign.web.account.company import company_routes
from stepsign.web.account.mailed import mailed_routes
from stepsign.web.account.page import account_routes
from stepsign.web.account.passkeys import passkey_routes, passkeys_section
from stepsign.web.admin.pages import admin_routes
from stepsign.web.api import api_routes
from stepsign.web.board.pages import board_routes
from stepsign.web.board.registers import register_routes
from stepsign.web.context import PageContext
from stepsign.web.downloads import download_routes
from stepsign.web.inbox import actions, list_page, step_page, uploads
from stepsign.web.inbox.pictures import picture_route
from stepsign.web.letters.pages import letter_routes
from stepsign.web.login import login_routes
from stepsign.web.people import people_routes
from stepsign.web.routing import page_route


def web_routes(engine: Engine) -> list[BaseRoute]:
    return [
        page_route(engine, "/", _home, public=True),
        *login_routes(engine),
        *account_routes(engine, sections=[passkeys_section, assistants_section]),
        *assistant_routes(engine),
        *passkey_routes(engine),
        *company_routes(engine),
        *mailed_routes(engine),
        *admin_routes(engine),
        *api_routes(engine),
        *download_routes(engine),
        *people_routes(engine),
        *letter_routes(engine),
        page_route(engine, "/inbox", list_page.inbox),
        page_route(engine, "/inbox.csv", list_page.export),
        page_route(engine, "/inbox/new/{process}", step_page.new_case),
        page_route(
            engine, "/inbox/new/{process}", actions.open_case, "POST", again=actions.draw_again
        ),
        page_route(engine, "/inbox/templates/{process}/{step}/{field}", uploads.template),
        page_route(engine, "/inbox/{case}/{step}", step_page.show_step),
        page_route(engine, "/inbox/{case}/{step}", actions.act, "POST", again=actions.draw_again),
        picture_route(engine),
        *board_routes(engine),
        *register_routes(engine),
        Mount("/static", StaticFiles(packages=[("stepsign.web", "static")])),
    ]


async def not_found(engine: Engine, request: Request, error: Exception) -> Response:
    """For an address that has no route. Only a browser gets a page."""
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse("Not Found", 404)
    response: Response = await page_route(engine, "/", _no_page, public=True).endpoint(request)
    return response


async def _no_page(page: PageContext) -> Response:
    return page.fail(404, Text("There is no such page. Check that its address is complete."))


async def _home(page: PageContext) -> Response:
    return page.redirect("/ui")
