"""The guards around every page."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.core.errors import Unauthenticated
from stepsign.engine.engine import Engine
from stepsign.http.base_url import is_own_host
from stepsign.http.body import read_form
from stepsign.http.errors import STATUSES
from stepsign.i18n.text import Text
from stepsign.web import unsent
from stepsign.web.context import LANGUAGE_COOKIE, PageContext

OUT_OF_DATE = Text("This form is out of date. Go back, reload and try again.")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Handler = Callable[[PageContext], Awaitable[Response]]


def page_route(
    engine: Engine,
    path: str,
    handler: Handler,
    method: str = "GET",
    *,
    public: bool = False,
    again: Handler | None = None,
) -> Route:
    """A guarded route. A POST needs a person's session and our own form, unless it is public.

    `again` draws a form that was filled in under an earlier login. It must change nothing.
    """

    def is_kept(request: Request) -> bool:
        stated = "origin" in request.headers or "sec-fetch-site" in request.headers
        return bool(again) and stated and sessions.is_same_origin(request)

    async def admit(page: PageContext) -> Response:
        request = page.request
        if public or method == "POST":
            page.reader = await sessions.session_holder(request, engine.auth)
        else:
            page.reader = await sessions.reader(request, engine.auth)
        if not public and page.reader is None:
            raise Unauthenticated
        if method == "POST":
            page.form = await read_form(request)
            if not public:  # the session may have ended while the form was on its way
                page.reader = await sessions.session_holder(request, engine.auth)
                if page.reader is None:
                    raise Unauthenticated
            # Before a login there is no session to tie the form to.
            proven = public or sessions.is_own_form(request, page.form.get("csrf"))
            if again and not proven and is_kept(request):
                page.form = unsent.unpacked(page.form)
                await page.load()
                return await again(page)
            if not (proven and sessions.is_same_origin(request)):
                return page.fail(403, OUT_OF_DATE)
        await page.load()
        return await handler(page)

    async def endpoint(request: Request) -> Response:
        if not is_own_host(request, engine.settings):
            fix = "Unknown host. An admin can set --public-url or --trusted-hosts."
            return PlainTextResponse(fix, 421, HEADERS)
        page = PageContext(request, engine)
        try:
            response = await admit(page)
        except Unauthenticated:
            if is_kept(request):  # 307 has the browser send the form along
                response = RedirectResponse(page.url("/login", next=page.here(), unsent=1), 307)
            else:
                response = page.redirect(
                    "/login", next=page.here() if method == "GET" else _sender(page)
                )
        except tuple(STATUSES) as error:
            response = page.fail(STATUSES[type(error)][0], str(error))
        finally:
            await page.form.close()
        if "lang" in request.query_params:
            response.set_cookie(LANGUAGE_COOKIE, page.language, 365 * 86_400, httponly=True)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return Route(path, endpoint, methods=[method])


def _sender(page: PageContext) -> str:
    """The page whose form this is. The login follows it only if it is one of ours."""
    with suppress(ValueError):
        address = urlsplit(page.request.headers.get("referer", ""))
        return address._replace(scheme="", netloc="").geturl()
    return ""
