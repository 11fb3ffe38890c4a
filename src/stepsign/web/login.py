"""Logging in and out."""

import re
from functools import partial

from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.auth.authenticator import TokenKind
from stepsign.auth.login_throttle import Throttle
from stepsign.engine.engine import Engine
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route

# A browser reads //host and /\host as another site, also with a tab between the slashes.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f]*")


def login_routes(engine: Engine) -> list[Route]:
    throttle = Throttle()
    return [
        page_route(engine, "/login", partial(_arrive, throttle), public=True),
        page_route(engine, "/login", partial(_submit, throttle), "POST", public=True),
        page_route(engine, "/logout", _log_out, "POST"),
    ]


async def _arrive(throttle: Throttle, page: PageContext) -> Response:
    link = page.request.query_params.get("link")
    if link and page.request.method == "GET":  # a mail scanner's HEAD must not use it up
        return await _log_in(throttle, page, link, "link")
    return _page(page)


async def _submit(throttle: Throttle, page: PageContext) -> Response:
    return await _log_in(throttle, page, str(page.form.get("token", "")), "bearer")


async def _log_in(throttle: Throttle, page: PageContext, token: str, kind: TokenKind) -> Response:
    engine, request, token = page.engine, page.request, token.strip()
    address = request.client.host if request.client else ""
    caller = await engine.auth.identify(token, kind)
    # A wrong token awaits nothing between this check and its count, so no burst slips through.
    now = engine.clock()
    if wait := throttle.wait(address, now):
        response = _page(page, 429, "throttled", wait)
        response.headers["Retry-After"] = str(wait)
        return response
    started = await engine.auth.log_in(token, kind) if caller else None
    if not started:
        throttle.failed(address, now)
        is_agent = caller is not None and caller.actor.kind == "agent"
        return _page(page, 403 if is_agent else 401, "agent" if is_agent else kind)
    await _end_session(page)
    response = RedirectResponse(_destination(page), 303)
    sessions.set_cookie(response, request, engine.auth, started)
    return response


async def _log_out(page: PageContext) -> Response:
    await _end_session(page)
    response = page.redirect("/login")
    sessions.set_cookie(response, page.request, page.engine.auth, "")
    return response


async def _end_session(page: PageContext) -> None:
    if page.reader:
        await page.engine.auth.log_out(sessions.session_token(page.request))


def _destination(page: PageContext) -> str:
    wish = str(page.form.get("next") or page.request.query_params.get("next", ""))
    return wish if _OWN_PATH.fullmatch(wish) else page.url("/ui")


def _page(page: PageContext, status: int = 200, error: str = "", wait: int = 0) -> Response:
    return page.render("login.html", status, error=error, wait=wait, next=_destination(page))
