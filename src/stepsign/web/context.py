"""What every page shares: who is reading, in which language, and the guards around it."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from stepsign.auth import sessions
from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Chart
from stepsign.core.files import File
from stepsign.engine.engine import Engine
from stepsign.http.base_url import MOUNT_PATH, is_own_host
from stepsign.http.body import read_form
from stepsign.http.errors import STATUSES, Unauthenticated
from stepsign.i18n.catalogue import Language, catalogue
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Text
from stepsign.web import charts, retelling, words

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:\d\d)(?:\.\d+)?(?:Z|([-+]\d\d:\d\d))")


def _readable(value: object) -> object:
    """A recorded moment keeps its own offset: a flight leaves at the airport's time."""
    if not (parts := _MOMENT.fullmatch(str(value))):
        return value
    day, minute, seconds, offset = parts.groups("")
    return f"{day} {minute}{seconds.removeprefix(':00')} UTC{offset}"


templates = Environment(
    loader=PackageLoader("stepsign.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters["bars"] = charts.bars_of
templates.filters["readable"] = _readable
templates.tests["file"] = lambda v: isinstance(v, dict) and v.keys() == File.model_fields.keys()
templates.tests["web_address"] = lambda value: bool(_WEB_ADDRESS.fullmatch(str(value)))


@dataclass
class PageContext:
    """One request for a page. Templates have it as `page`, and its `say` as `_`."""

    request: Request
    engine: Engine
    reader: Caller | None = None
    form: FormData = field(default_factory=FormData)

    @property
    def caller(self) -> Caller:
        if self.reader is None:
            raise Unauthenticated
        return self.reader

    @cached_property
    def language(self) -> Language:
        settings = self.engine.settings
        configured = settings.language if "language" in settings.model_fields_set else None
        return words.language_of(self.request, configured)

    @property
    def csrf(self) -> str:
        return sessions.csrf_token(self.request)

    def say(self, phrase: str, /, **values: object) -> str:
        own = catalogue(self.language)
        return own.show(Text(phrase, **values) if values else phrase)

    def process(self, process: str) -> ConfiguredProcess:
        """A process, with its titles and labels in the reader's language."""
        return self.engine.processes[process].in_language(self.language)

    def label(self, process: str, name: str) -> str:
        return self.process(process).texts.label(name) or humanised(name)

    def role(self, role: str) -> str:
        return self.say(humanised(role))

    def retell(self, process: str, text: str) -> str:
        """For the server's own sentences, never for what someone typed."""
        return retelling.retold(self.process(process), text)

    def choice(self, process: str, name: str, value: str) -> str:
        return retelling.choice(self.process(process), name, value)

    def charts(self, case: CaseState, step: str) -> Sequence[Chart]:
        return charts.charts_of(self.process(case.process), case, step)

    def url(self, path: str, /, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{self.request.scope[MOUNT_PATH]}{path}{'?' if given else ''}{given}"

    def here(self, **query: object) -> str:
        """This page's address, with some of its query changed."""
        path = self.request.url.path.removeprefix(self.request.scope[MOUNT_PATH])
        return self.url(path, **{**self.request.query_params, **query})

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.engine.settings.timezone):%Y-%m-%d %H:%M}"

    def duration(self, seconds: float) -> str:
        for size, phrase in ((86_400, "{n} d"), (3_600, "{n} h"), (60, "{n} min")):
            if seconds >= size:
                return self.say(phrase, n=int(seconds // size))
        return self.say("{n} s", n=max(int(seconds), 0))

    def since(self, moment: datetime) -> str:
        return self.duration((self.engine.clock() - moment).total_seconds())

    def html(self, template: str, /, **context: Any) -> str:
        shared = {"page": self, "_": self.say, "languages": words.LANGUAGES}
        return templates.get_template(template).render(shared | context)

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        return HTMLResponse(self.html(template, **context), status)

    def redirect(self, path: str, /, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def fail(self, status: int, message: str) -> Response:
        return self.render("error.html", status, code=status, message=self.say(message))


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
            # Before a login there is no session to tie the form to.
            proven = public or sessions.is_own_form(request, page.form.get("csrf"))
            if not (proven and sessions.is_same_origin(request)):
                return page.fail(403, "This form is out of date. Go back, reload and try again.")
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
            response.set_cookie(words.COOKIE, page.language, 365 * 86_400, httponly=True)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return Route(path, endpoint, methods=[method])
