"""What stands before the SDK's routes: the token, the limits, and errors fit for a client."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from a2a.compat.v0_3 import conversions
from a2a.compat.v0_3.jsonrpc_adapter import JSONRPC03Adapter
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.common import ServerCallContextBuilder
from a2a.utils import errors
from a2a.utils.error_handlers import build_rest_error_payload
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from stepsign.core.errors import StepsignError
from stepsign.edge.address import base_url
from stepsign.edge.bearer import CHALLENGE, Unauthenticated, bearer
from stepsign.edge.limits import Malformed, TooLarge, Unacceptable, parse_json, read_body
from stepsign.engine.engine import Engine
from stepsign.protocols.a2a.handler import Call
from stepsign.store.database import Unavailable

Endpoint = Callable[[Request], Awaitable[Response]]

_CALL = "stepsign.call"
# For each fault: A2A's error, and the HTTP status where JSON-RPC does not answer 200.
_FAULTS: dict[type[StepsignError], tuple[type[errors.A2AError], int | None]] = {
    Unauthenticated: (errors.InvalidRequestError, 401),
    TooLarge: (errors.InvalidRequestError, 413),
    Unavailable: (errors.InternalError, 503),
    Malformed: (errors.JSONParseError, None),
    Unacceptable: (errors.InvalidRequestError, None),
}
_BAD_FIELD = re.compile(r"Failed to parse (\w+) field")


class CallBuilder(ServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        version = request.headers.get("a2a-version") or request.query_params.get("A2A-Version")
        state = {"call": request.scope[_CALL], "headers": {"a2a-version": version}}
        return ServerCallContext(state=state)


def jsonrpc(engine: Engine, endpoint: Endpoint) -> Endpoint:
    async def guarded(request: Request) -> Response:
        try:
            admitted, body = await _admit(engine, request)
            if not isinstance(body, dict):
                raise Unacceptable("Send one JSON-RPC request, as a JSON object.")
        except tuple(_FAULTS) as fault:
            kind, status = _FAULTS[type(fault)]
            return _refusal(build_error_response(None, kind(str(fault))), status or 200)
        request_id = body.get("id") if isinstance(body.get("id"), str | int) else None
        if not (problem := _bad_params(body)):
            response = await endpoint(admitted)
            if body.get("method") == "message/stream" and isinstance(response, EventSourceResponse):
                response.body_iterator = _marked_final(response.body_iterator)
            if not (problem := _parse_failure(response, b'"code":-32602')):
                return response
        return JSONResponse(build_error_response(request_id, errors.InvalidParamsError(problem)))

    return guarded


def rest(engine: Engine, endpoint: Endpoint) -> Endpoint:
    async def guarded(request: Request) -> Response:
        try:
            admitted, _ = await _admit(engine, request)
        except tuple(_FAULTS) as fault:
            kind, status = _FAULTS[type(fault)]
            return _rest_refusal(kind if status else errors.InvalidRequestError, str(fault), status)
        response = await endpoint(admitted)
        if problem := _parse_failure(response, b'"code":400'):
            return _rest_refusal(errors.InvalidParamsError, problem, None)
        return response

    return guarded


async def _admit(engine: Engine, request: Request) -> tuple[Request, Any]:
    """The request, with its caller and ready to be read again, and its JSON."""
    identify = partial(bearer, request, engine)
    call = Call(await identify(), base_url(request, engine.settings), identify)
    body = await read_body(request)
    needs_json = body or (not request.path_params.get("id") and request.method == "POST")
    parsed = parse_json(body) if needs_json else None

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    return Request({**request.scope, _CALL: call}, receive), parsed


def _refusal(payload: dict[str, Any], status: int) -> Response:
    return JSONResponse(payload, status, CHALLENGE if status == 401 else None)


def _rest_refusal(kind: type[errors.A2AError], message: str, status: int | None) -> Response:
    payload = build_rest_error_payload(kind(message))
    payload["error"]["code"] = status or 400
    if status in (401, 503):
        payload["error"]["status"] = "UNAUTHENTICATED" if status == 401 else "UNAVAILABLE"
    return _refusal(payload, status or 400)


def _bad_params(body: dict[str, Any]) -> str | None:
    """The SDK reports these as pydantic's or Python's own text, some as faults of the server."""
    method = body.get("method")
    model: Any = JSONRPC03Adapter.METHOD_TO_MODEL.get(method) if isinstance(method, str) else None
    if model is None:
        return None if isinstance(body.get("params", {}), dict) else "params must be an object."
    try:
        parsed = model.model_validate(body)
        if method in ("message/send", "message/stream"):
            conversions.to_core_send_message_request(parsed)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(str(step) for step in first["loc"] if not str(step)[0].isupper())
        return f"{path}: {'is missing' if first['type'] == 'missing' else 'has the wrong type'}."
    except ValueError:
        return "params: a file's bytes are not base64, or a number is out of range."
    return None


def _parse_failure(response: Response, code: bytes) -> str | None:
    """Where protobuf could not read a request: the field, without its exception's text."""
    body = bytes(getattr(response, "body", b""))
    if not body.startswith(b'{"error":') or code not in body:
        return None
    if path := ".".join(_BAD_FIELD.findall(body.decode())):
        return f"{path}: has the wrong type."
    return None


async def _marked_final(events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """In 0.3 a stream's last event says so. The SDK marks only those of an ended task."""
    async for event in events:
        reply = json.loads(event["data"])
        result = reply.get("result", {})
        if result.get("kind") == "status-update" and result["status"]["state"] != "working":
            result["final"] = True
            event = {"data": json.dumps(reply, ensure_ascii=False)}
        yield event
