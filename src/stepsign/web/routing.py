"""The guards around every page."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.core.errors import Unauthenticated
from stepsign.engine.engine import Engine
from stepsign.http.base_url import is_own_host
from stepsign.http.body import read_form
from stepsign.http.errors import STATUSES
from stepsign.i18n.text import Text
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
    engine: Engine, path: str, handler: Handler, method: str = "GET", *, public: bool = False
) -> Route:
    """A guarded route. A POST needs a person's session and our own form, unless it is public."""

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
            if not (proven and sessions.is_same_origin(request)):
                return page.fail(403, OUT_OF_DATE)
        return await handler(page)

    async def endpoint(request: Request) -> Response:
        if not is_own_host(request, engine.settings):
            fix = "Unknown host. An admin can set --public-url or --trusted-hosts."
            return PlainTextResponse(fix, 421, HEADERS)
        page = PageContext(request, engine)
        try:
            response = await admit(page)
        except Unauthenticated:
            response = page.redirect("/login", next=page.here() if method == "GET" else None)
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
