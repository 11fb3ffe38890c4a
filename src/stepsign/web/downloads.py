"""A case's files, documents and bundle. A failure is JSON for a program, a page for a browser."""

from collections.abc import Awaitable, Callable
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.sessions import reader
from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.errors import Failed, NotFound
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.views import documents
from stepsign.http.body import check_text
from stepsign.i18n.text import Text
from stepsign.web.api import PRIVATE
from stepsign.web.context import PageContext
from stepsign.web.routing import page_route

Download = Callable[[Engine, Caller, Outcome, dict[str, str]], Awaitable[Response]]


class _Withheld(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.status, self.code, self.message = status, code, message


def download_routes(engine: Engine) -> list[Route]:
    return [
        _route(engine, "/api/cases/{case}/files/{sha256}", _file),
        _route(engine, "/api/cases/{case}/documents/{step}/{name:path}", _document),
        _route(engine, "/api/cases/{case}/bundle", _bundle),
    ]


def _route(engine: Engine, path: str, download: Download) -> Route:
    async def fetch(request: Request, caller: Caller) -> Response:
        given = {name: check_text(value) for name, value in request.path_params.items()}
        seen = await engine.queries.get(caller, given["case"])
        return await download(engine, caller, seen, given)

    async def for_a_browser(page: PageContext) -> Response:
        try:
            return await fetch(page.request, page.caller)
        except _Withheld as withheld:
            return page.render(
                "error.html",
                withheld.status,
                code=withheld.status,
                heading=page.gettext("This cannot be downloaded"),
                message=page.gettext(withheld.message),
                case_id=page.request.path_params["case"],
            )

    as_page = page_route(engine, path, for_a_browser).endpoint

    async def endpoint(request: Request) -> Response:
        headers = request.headers
        if "text/html" in headers.get("accept", "") and "authorization" not in headers:
            shown: Response = await as_page(request)
            return shown
        try:
            return await fetch(request, await reader(request, engine.auth))
        except _Withheld as withheld:
            errors = [{"field": "", "code": withheld.code, "message": withheld.message}]
            return JSONResponse({"errors": errors}, withheld.status, PRIVATE)

    return Route(path, endpoint)


async def _file(engine: Engine, _: Caller, seen: Outcome, path: dict[str, str]) -> Response:
    kept, content = await engine.queries.file(seen, path["sha256"])
    return _attachment(kept.name, content)


async def _document(engine: Engine, _: Caller, seen: Outcome, path: dict[str, str]) -> Response:
    for offer in documents.offered(seen.process, seen.case, path["step"]):
        if offer.document.name == path["name"]:
            try:
                content = await engine.documents.content(seen.case.id, offer)
            except Failed as failure:
                raise _Withheld(503, "unavailable", str(failure)) from None
            return _attachment(offer.document.name, content, offer.document.media_type)
    raise NotFound(Text("The case has no such document."))


async def _bundle(engine: Engine, caller: Caller, seen: Outcome, _: dict[str, str]) -> Response:
    if not permissions.may_export(caller, seen.case):
        raise _Withheld(403, "forbidden", Text("Only an auditor can download the bundle."))
    content = await engine.queries.bundle(seen, engine.clock())
    if content is None:
        faults = Text(
            "The case's record has faults. See them: stepsign audit verify {id}", id=seen.case.id
        )
        raise _Withheld(409, "invalid", faults)
    return _attachment(f"{seen.case.id}.json", content, JSONResponse.media_type)


def _attachment(
    name: str, content: bytes, media_type: str = "application/octet-stream"
) -> Response:
    """Callers have a say in the name and the bytes, so a browser must never run them."""
    name = quote("".join(c if c.isprintable() else "_" for c in name), safe="")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(content, headers=PRIVATE | headers, media_type=media_type)
