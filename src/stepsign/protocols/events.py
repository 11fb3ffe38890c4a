"""`POST /events/PROCESS/STEP/KEY`: another system says what has happened."""

from dataclasses import asdict

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import bearer
from stepsign.core.definition.steps import MAX_EVENT_KEY
from stepsign.core.errors import BadRequest, Refused
from stepsign.engine.engine import Engine
from stepsign.http.body import check_text, parse_json, read_body

MAX_EVENT = 256 * 1024  # bytes: an early one is kept with no case to account for it


def event_routes(engine: Engine) -> list[Route]:
    async def receive(request: Request) -> Response:
        caller, source = await bearer(request, engine.auth), await read_body(request)
        process, step, key = map(check_text, request.path_params.values())
        if not 0 < len(key) <= MAX_EVENT_KEY:
            raise BadRequest(f"key: give 1 to {MAX_EVENT_KEY} characters.")
        if len(source) > MAX_EVENT or not isinstance(body := parse_json(source), dict):
            raise BadRequest("Send the event as one JSON object of at most 256 kB.")
        id = request.headers.get("idempotency-key") or request.headers.get("webhook-id", "")
        try:
            taken = await engine.events.receive(caller, process, step, key, body, id)
        except Refused as refused:
            status = 403 if refused.problems[0].code == "forbidden" else 400
            return JSONResponse({"errors": [asdict(each) for each in refused.problems]}, status)
        return JSONResponse({"status": "taken" if taken else "kept"}, 200 if taken else 202)

    return [Route("/events/{process}/{step}/{key:path}", receive, methods=["POST"])]
