"""The JSON API: cases, their files and the signatures on them."""

import asyncio
from dataclasses import asdict
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import bearer
from stepsign.auth.sessions import reader
from stepsign.core.commands.sign import Sign
from stepsign.core.errors import Failed, NotFound
from stepsign.core.hashing import Json
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.queries import Filter
from stepsign.engine.size import build_reply
from stepsign.engine.views import case_json, documents
from stepsign.http.base_url import base_url
from stepsign.http.body import check_text, parse_json, read_body

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class CaseQuery(BaseModel):
    # A misspelt filter must not quietly list everything.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    process: str | None = None
    state: str | None = None
    step: str | None = None
    q: str | None = None
    limit: int = Field(case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE)
    page: str = ""


def api_routes(engine: Engine) -> list[Route]:
    async def described(request: Request, outcome: Outcome) -> Response:
        record = await engine.queries.record(outcome)
        return await build_reply(_described, outcome, record, base_url(request, engine.settings))

    async def cases(request: Request) -> Response:
        caller = await reader(request, engine.auth)
        given = {name: check_text(value) for name, value in request.query_params.items() if value}
        try:
            query = CaseQuery.model_validate(given)
        except ValidationError as error:
            return _invalid(error)
        wanted = Filter(query.process, query.state, query.step, search=query.q)
        found = await engine.queries.summaries(caller, wanted, query.limit, query.page)
        return JSONResponse(found, headers=PRIVATE)

    async def visible(request: Request) -> Outcome:
        caller = await reader(request, engine.auth)
        return await engine.queries.get(caller, check_text(request.path_params["case"]))

    async def case(request: Request) -> Response:
        return await described(request, await visible(request))

    async def file(request: Request) -> Response:
        seen, sha256 = await visible(request), check_text(request.path_params["sha256"])
        kept, content = await engine.queries.file(seen, sha256)
        return _download(kept.name, content)

    async def document(request: Request) -> Response:
        seen, path = await visible(request), request.path_params
        for offer in documents.offered(seen.process, seen.case, path["step"]):
            if offer.name == path["name"]:
                try:
                    content = await asyncio.to_thread(offer.render)
                except Failed as failure:
                    errors = [{"field": "", "code": "unavailable", "message": str(failure)}]
                    return JSONResponse({"errors": errors}, 503, PRIVATE)
                return _download(offer.name, content, offer.media_type)
        raise NotFound

    async def sign(request: Request) -> Response:
        caller = await bearer(request, engine.auth)
        try:
            verdict = Sign.model_validate(parse_json(await read_body(request)))
        except ValidationError as error:
            return _invalid(error)
        outcome = await engine.commands.sign(caller, request.path_params["case"], verdict)
        if not outcome.problems:
            return await described(request, outcome)
        first = outcome.problems[0]
        mendable = first.field in ("acknowledge", "to")
        status = 403 if first.code == "forbidden" else 400 if mendable else 409
        return JSONResponse({"errors": [asdict(problem) for problem in outcome.problems]}, status)

    return [
        Route("/api/cases", cases),
        Route("/api/cases/{case}", case),
        Route("/api/cases/{case}/files/{sha256}", file),
        Route("/api/cases/{case}/documents/{step}/{name:path}", document),
        Route("/api/cases/{case}/signatures", sign, methods=["POST"]),
    ]


def _described(outcome: Outcome, record: Json, base_url: str) -> Response:
    """Encoding holds the interpreter's lock, so a long ledger is encoded an entry at a time."""
    ledger = b",".join(map(to_json, record.pop("ledger")))
    rest = to_json(record | case_json.offered(outcome, base_url))
    content = b'%b,"ledger":[%b]}' % (rest.removesuffix(b"}"), ledger)
    return Response(content, headers=PRIVATE, media_type=JSONResponse.media_type)


def _invalid(error: ValidationError) -> Response:
    errors = [
        {"field": ".".join(map(str, e["loc"])), "code": "invalid", "message": e["msg"]}
        for e in error.errors()
    ]
    return JSONResponse({"errors": errors}, 400)


def _download(name: str, content: bytes, media_type: str = "application/octet-stream") -> Response:
    """Callers have a say in the name and the bytes, so a browser must never run them."""
    name = quote("".join(c if c.isprintable() else "_" for c in name), safe="")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(content, headers=PRIVATE | headers, media_type=media_type)
