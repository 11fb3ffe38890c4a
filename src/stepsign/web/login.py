"""Logging in and out."""

import re
from functools import partial

from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.auth.authenticator import TokenKind
from stepsign.auth.login_throttle import Throttle
from stepsign.engine.engine import Engine
from stepsign.web.context import Visit, page

# A browser reads //host and /\host as another site, also with a tab between the slashes.
_OWN_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f]*")


def login_routes(engine: Engine) -> list[Route]:
    throttle = Throttle()
    return [
        page(engine, "/login", partial(_arrive, throttle), public=True),
        page(engine, "/login", partial(_submit, throttle), "POST", public=True),
        page(engine, "/logout", _log_out, "POST"),
    ]


async def _arrive(throttle: Throttle, visit: Visit) -> Response:
    link = visit.request.query_params.get("link")
    if link and visit.request.method == "GET":  # a mail scanner's HEAD must not use it up
        return await _log_in(throttle, visit, link, "link")
    return _page(visit)


async def _submit(throttle: Throttle, visit: Visit) -> Response:
    return await _log_in(throttle, visit, str(visit.form.get("token", "")), "bearer")


async def _log_in(throttle: Throttle, visit: Visit, token: str, kind: TokenKind) -> Response:
    engine, request, token = visit.engine, visit.request, token.strip()
    address = request.client.host if request.client else ""
    caller = await engine.auth.identify(token, kind)
    # A wrong token awaits nothing between this check and its count, so no burst slips through.
    now = engine.clock()
    if wait := throttle.wait(address, now):
        response = _page(visit, 429, "throttled", wait)
        response.headers["Retry-After"] = str(wait)
        return response
    started = await engine.auth.log_in(token, kind) if caller else None
    if not started:
        throttle.failed(address, now)
        is_agent = caller is not None and caller.actor.kind == "agent"
        return _page(visit, 403 if is_agent else 401, "agent" if is_agent else kind)
    await _end_session(visit)
    response = RedirectResponse(_destination(visit), 303)
    sessions.set_cookie(response, request, engine.auth, started)
    return response


async def _log_out(visit: Visit) -> Response:
    await _end_session(visit)
    response = visit.redirect("/login")
    sessions.set_cookie(response, visit.request, visit.engine.auth, "")
    return response


async def _end_session(visit: Visit) -> None:
    if visit.reader:
        await visit.engine.auth.log_out(sessions.session_token(visit.request))


def _destination(visit: Visit) -> str:
    wish = str(visit.form.get("next") or visit.request.query_params.get("next", ""))
    return wish if _OWN_PATH.fullmatch(wish) else visit.url("/ui")


def _page(visit: Visit, status: int = 200, fault: str = "", wait: int = 0) -> Response:
    return visit.render("login.html", status, fault=fault, wait=wait, next=_destination(visit))
