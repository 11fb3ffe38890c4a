"""`POST /events/PROCESS/STEP/KEY`: another system says what has happened."""

from dataclasses import asdict

from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import caller_and_body
from stepsign.core.definition.steps import MAX_EVENT_KEY
from stepsign.core.errors import NotFound, Problem, Refused
from stepsign.engine.engine import Engine
from stepsign.http.body import check_text, parse_json

MAX_EVENT = 256 * 1024  # bytes: an early one is kept with no case to account for it


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # `path` stops at a line break


register_url_convertor("any_text", _AnyText())


def event_routes(engine: Engine) -> list[Route]:
    async def receive(request: Request) -> Response:
        caller, source = await caller_and_body(request, engine.auth)
        process, step, key = map(check_text, request.path_params.values())
        if not 0 < len(key) <= MAX_EVENT_KEY:
            fix = f"End the URL with the event's key, of 1 to {MAX_EVENT_KEY} characters."
            return _refusal(400, Problem("key", "invalid", fix))
        if len(source) > MAX_EVENT:
            fix = "The event is over 256 kB. Send only the fields of the step's form."
            return _refusal(413, Problem("", "invalid", fix))
        if not isinstance(body := parse_json(source), dict):
            return _refusal(400, Problem("", "invalid", "Send the event as one JSON object."))
        id = request.headers.get("idempotency-key") or request.headers.get("webhook-id", "")
        try:
            taken = await engine.events.receive(caller, process, step, key, body, id)
        except NotFound:
            fix = "No such step takes events. Post to /events/PROCESS/STEP/KEY."
            return _refusal(404, Problem("step", "not_found", fix))
        except Refused as refused:
            status = 403 if refused.problems[0].code == "forbidden" else 400
            return _refusal(status, *refused.problems)
        return JSONResponse({"status": "taken" if taken else "kept"}, 200 if taken else 202)

    return [Route("/events/{process}/{step}/{key:any_text}", receive, methods=["POST"])]


def _refusal(status: int, *problems: Problem) -> Response:
    return JSONResponse({"errors": [asdict(problem) for problem in problems]}, status)
