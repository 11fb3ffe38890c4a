"""Logging in and out."""

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote, unquote

from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.auth.authenticator import TokenKind
from stepsign.auth.login_throttle import Throttle
from stepsign.engine.engine import Engine
from stepsign.web import unsent
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route

# A browser reads //host and /\host as another site, also with a tab between the slashes.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f]*")
# A login link says nothing of where its owner was going, so the browser remembers that.
_GOING_TO = "stepsign_next"
_GOING_SECONDS = 3_600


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
        return await log_in(throttle, page, link, "link")
    going = "next" in page.request.query_params and not page.reader
    if going and await page.engine.auth.company.of_host(page.request):
        return page.redirect("/login/company", next=destination(page))
    return login_page(page)


async def _submit(throttle: Throttle, page: PageContext) -> Response:
    if "unsent" in page.request.query_params:
        return login_page(page, 401, typed=await unsent.packed(page.form))
    return await log_in(throttle, page, str(page.form.get("token", "")), "bearer")


async def log_in(throttle: Throttle, page: PageContext, token: str, kind: TokenKind) -> Response:
    engine, request, token = page.engine, page.request, token.strip()
    address = request.client.host if request.client else ""
    caller = await engine.auth.identify(token, kind)
    # A wrong token awaits nothing between this check and its count, so no burst slips through.
    now = engine.clock()
    if wait := throttle.wait(address, now):
        response = login_page(page, 429, "throttled", wait)
        response.headers["Retry-After"] = str(wait)
        return response
    started = await engine.auth.log_in(token, kind) if caller else None
    if not started:
        throttle.failed(address, now)
        is_agent = caller is not None and caller.actor.kind == "agent"
        return login_page(page, 403 if is_agent else 401, "agent" if is_agent else kind)
    return await logged_in(page, started, destination(page))


async def logged_in(page: PageContext, session: str, next: str) -> Response:
    await _end_session(page)
    # A form that waited goes back to its page, which draws it again.
    response = RedirectResponse(next, 307 if unsent.carried(page.form) else 303)
    if _GOING_TO in page.request.cookies:
        response.delete_cookie(_GOING_TO, page.url("/login"))
    sessions.set_cookie(response, page.request, page.engine.auth, session)
    return response


async def _log_out(page: PageContext) -> Response:
    await _end_session(page)
    response = page.redirect("/login")
    sessions.set_cookie(response, page.request, page.engine.auth, "")
    return response


async def _end_session(page: PageContext) -> None:
    if page.reader:
        await page.engine.auth.log_out(sessions.session_token(page.request))


def destination(page: PageContext) -> str:
    wish = str(page.form.get("next") or page.request.query_params.get("next", ""))
    if not wish and "link" in page.request.query_params:
        wish = unquote(page.request.cookies.get(_GOING_TO, ""))
    return wish if _OWN_PATH.fullmatch(wish) else page.url("/ui")


def login_page(
    page: PageContext,
    status: int = 200,
    error: str = "",
    wait: int = 0,
    typed: Sequence[tuple[str, str]] = (),
    message: str = "",
    next: str = "",
) -> Response:
    next, typed = next or destination(page), typed or unsent.carried(page.form)
    response = page.render(
        "login.html", status, error=error, message=message, wait=wait, next=next, typed=typed
    )
    in_browser = "text/html" in page.request.headers.get("accept", "")  # a program gets the board
    if "next" in page.request.query_params and in_browser and not page.reader:
        path = page.url("/login")
        response.set_cookie(
            _GOING_TO, quote(next, safe=""), _GOING_SECONDS, path=path, httponly=True
        )
    return response
