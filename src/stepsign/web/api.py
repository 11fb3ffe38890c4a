"""The JSON API: cases, and the signatures on them."""

from dataclasses import asdict

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.core.decide import Verdict
from stepsign.edge.address import base_url
from stepsign.edge.bearer import bearer
from stepsign.edge.limits import parse_json, read_body
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.records import summary
from stepsign.engine.replies import open_parts


def api_routes(engine: Engine) -> list[Route]:
    def described(request: Request, outcome: Outcome) -> Response:
        parts = open_parts(outcome, base_url(request, engine.settings))
        return JSONResponse(
            summary(outcome.case) | {"open": parts, "results": outcome.case.results}
        )

    async def case(request: Request) -> Response:
        caller = await bearer(request, engine)
        return described(request, await engine.get(caller, request.path_params["case"]))

    async def sign(request: Request) -> Response:
        caller = await bearer(request, engine)
        try:
            verdict = Verdict.model_validate(parse_json(await read_body(request)))
        except ValidationError as error:
            errors = [
                {"field": ".".join(map(str, e["loc"])), "code": "invalid", "message": e["msg"]}
                for e in error.errors()
            ]
            return JSONResponse({"errors": errors}, 400)
        outcome = await engine.sign(caller, request.path_params["case"], verdict)
        if not outcome.problems:
            return described(request, outcome)
        first = outcome.problems[0]
        mendable = first.field in ("acknowledge", "to")
        status = 403 if first.code == "forbidden" else 400 if mendable else 409
        return JSONResponse({"errors": [asdict(problem) for problem in outcome.problems]}, status)

    return [
        Route("/api/cases/{case}", case),
        Route("/api/cases/{case}/signatures", sign, methods=["POST"]),
    ]
