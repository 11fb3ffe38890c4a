"""The JSON API: cases, and the signatures on them."""

from dataclasses import asdict

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import bearer
from stepsign.auth.sessions import reader
from stepsign.core.commands.sign import PASSKEY, Sign
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.queries import Filter
from stepsign.engine.views import case_json
from stepsign.http.base_url import base_url, with_host_name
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
        record = await engine.queries.record(outcome, base_url(request, engine.settings))
        return Response(record, headers=PRIVATE, media_type=JSONResponse.media_type)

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

    async def case(request: Request) -> Response:
        caller = await reader(request, engine.auth)
        seen = await engine.queries.get(caller, check_text(request.path_params["case"]))
        return await described(request, seen)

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
        if first.field == PASSKEY:
            return _to_the_page(base_url(request, engine.settings), outcome, verdict)
        mendable = first.field in ("acknowledge", "to", "comment")
        status = 403 if first.code == "forbidden" else 400 if mendable else 409
        return JSONResponse({"errors": [asdict(problem) for problem in outcome.problems]}, status)

    return [
        Route("/api/cases", cases),
        Route("/api/cases/{case}", case),
        Route("/api/cases/{case}/signatures", sign, methods=["POST"]),
    ]


def _to_the_page(base: str, outcome: Outcome, verdict: Sign) -> Response:
    steps, problem = outcome.case.position.open.items(), outcome.problems[0]
    held = (key for key, step in steps if step.proposal and step.proposal.digest == verdict.digest)
    url = f"{with_host_name(base)}/inbox/{outcome.case.id}/{next(held, verdict.step)}"
    error = asdict(problem) | {"message": f"{problem.message} {url}", "url": url}
    return JSONResponse({"errors": [error]}, 403)


def _invalid(error: ValidationError) -> Response:
    errors = [
        {"field": ".".join(map(str, e["loc"])), "code": "invalid", "message": e["msg"]}
        for e in error.errors()
    ]
    return JSONResponse({"errors": errors}, 400)
