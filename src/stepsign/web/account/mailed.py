"""Asking for a login link by mail, and using it. A mail scanner's GET leaves it whole."""

from functools import partial

from starlette.background import BackgroundTask
from starlette.responses import Response
from starlette.routing import Route

from stepsign.auth.login_throttle import Throttle
from stepsign.auth.mailed_links import PATH
from stepsign.core.errors import NotFound
from stepsign.engine.engine import Engine
from stepsign.web.context import PageContext
from stepsign.web.login import destination, log_in, login_page
from stepsign.web.routing import page_route


def mailed_routes(engine: Engine) -> list[Route]:
    return [
        page_route(engine, "/login/mail", partial(_ask, Throttle()), "POST", public=True),
        page_route(engine, PATH, _offer, public=True),
        page_route(engine, PATH, partial(_use, Throttle()), "POST", public=True),
    ]


async def _ask(throttle: Throttle, page: PageContext) -> Response:
    engine, client = page.engine, page.request.client
    if not engine.settings.smtp:
        raise NotFound
    sender, now = client.host if client else "", engine.clock()
    if wait := throttle.wait(sender, now):
        return login_page(page, 429, "throttled", wait)
    throttle.failed(sender, now)
    response = page.render("account/mailed.html", token=None)
    # After the reply, whose time would tell whether the address is known.
    response.background = BackgroundTask(
        engine.auth.mailed.send, str(page.form.get("email", "")), destination(page), page.language
    )
    return response


async def _offer(page: PageContext) -> Response:
    token = page.request.query_params.get("token", "")
    if (person := await page.engine.auth.identify(token, "mailed")) is None:
        return login_page(page, 401, "link")
    return page.render("account/mailed.html", token=token, person=person, next=destination(page))


async def _use(throttle: Throttle, page: PageContext) -> Response:
    return await log_in(throttle, page, str(page.form.get("token", "")), "mailed")
