"""What stands before the SDK's routes: the token, the limits, and errors fit for a client."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.jsonrpc_models import JSONParseError
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes.common import ServerCallContextBuilder
from a2a.utils import errors
from a2a.utils.constants import A2A_JSON_MEDIA_TYPE
from a2a.utils.error_handlers import build_rest_error_payload
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from stepsign.auth.bearer import bearer, caller_and_body
from stepsign.auth.oauth.addresses import challenge
from stepsign.core import pieces
from stepsign.core.actors import Caller
from stepsign.core.hashing import Json
from stepsign.engine.engine import Engine
from stepsign.engine.size import LARGE_BODY, compute_if
from stepsign.http.base_url import MOUNT_PATH, base_url
from stepsign.http.body import Malformed, Unacceptable, parse_json, read_body, replayed
from stepsign.http.errors import STATUSES
from stepsign.protocols.a2a import agent_framework, validation
from stepsign.protocols.a2a.compat import as_old
from stepsign.protocols.a2a.handler import Call, Handler

Endpoint = Callable[[Request], Awaitable[Response]]

LAST_EVENTS_SECONDS = 1  # at shutdown, for the reply to a streamed message

_CALL = "stepsign.call"
_SENDS = ("SendMessage", "message/send")
_REFUSALS: tuple[type[Exception], ...] = (errors.A2AError, *STATUSES)
_STATUS_NAMES = {401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class CallBuilder(ServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        call = request.scope[_CALL]
        return ServerCallContext(state={"call": call, "headers": {"a2a-version": call.version}})


def jsonrpc(engine: Engine, handler: Handler, endpoint: Endpoint) -> Endpoint:
    async def guarded(request: Request) -> Response:
        body = call = None
        try:
            caller, source = await bearer(request, engine.auth), await read_body(request)
            large = len(source) > LARGE_BODY
            validation.check_call(body := await compute_if(large, parse_json, source))
            call = _call(engine, request, caller, large, body["method"])
            if body["method"] in _SENDS:
                params, call.answers = await compute_if(large, validation.read_send, body)
                reply = await handler.send(params, call, partial(_result, body, call))
                return Response(reply, media_type="application/json")
            call.caller = await call.identify()  # a send is checked again in its transaction
            response = await _begun(await endpoint(replayed(request, source)), call)
        except Malformed as error:
            return JSONResponse(build_error_response(None, JSONParseError(message=str(error))))
        except _REFUSALS as error:
            refusal, status = _as_a2a_error((call and call.http_error) or error)
            payload = build_error_response(validation.request_id(body), refusal)
            return _refusal(engine, request, payload, status or 200)
        if body["method"] == "message/stream" and isinstance(response, EventSourceResponse):
            response.body_iterator = _marked_final(response.body_iterator)
        return response

    return guarded


def rest(engine: Engine, endpoint: Endpoint) -> Endpoint:
    async def guarded(request: Request) -> Response:
        try:
            caller, source = await caller_and_body(request, engine.auth)
            call = _call(engine, request, caller, large := len(source) > LARGE_BODY)
            needs_json = source or (request.method == "POST" and "id" not in request.path_params)
            if needs_json and not isinstance(await compute_if(large, parse_json, source), dict):
                raise Unacceptable("Send one JSON object.")
            response = await _begun(await endpoint(replayed(request, source)), call)
        except _REFUSALS as error:
            refusal, status = _as_a2a_error(error)
            payload = build_rest_error_payload(refusal)
            if status:
                named = _STATUS_NAMES.get(status, payload["error"]["status"])
                payload["error"] |= {"code": status, "status": named}
            return _refusal(engine, request, payload, payload["error"]["code"], A2A_JSON_MEDIA_TYPE)
        return response

    return guarded


def _result(body: Json, call: Call, reply: Json) -> bytes:
    result = as_old(reply) if call.version == "0.3" else reply
    whole = {"jsonrpc": "2.0", "id": body.get("id"), "result": result}
    return pieces.dumps(whole, small=call.small_reply)


def _call(engine: Engine, request: Request, caller: Caller, large: bool, method: str = "") -> Call:
    """Notes who is calling, where the SDK's routes find it."""
    asked = request.headers.get("a2a-version") or request.query_params.get("A2A-Version")
    call = request.scope[_CALL] = Call(
        caller,
        base_url(request, engine.settings),
        partial(bearer, request, engine.auth),
        validation.version_of(asked, method),
        large=large,
        agent_framework=agent_framework.USER_AGENT in request.headers.get("user-agent", ""),
    )
    return call


async def _begun(response: Response, call: Call) -> Response:
    """Waits for a stream's first event, so that a lost database or token is an HTTP status."""
    if unreadable := validation.unreadable(response):
        raise unreadable
    first: Any = None
    if isinstance(response, EventSourceResponse):
        later = aiter(response.body_iterator)
        first = await anext(later, None)
    if call.http_error:
        raise call.http_error
    if not isinstance(response, EventSourceResponse):
        return response

    async def events() -> AsyncIterator[Any]:
        if first is not None:
            yield first
        async for event in later:
            yield event

    return EventSourceResponse(events(), shutdown_grace_period=LAST_EVENTS_SECONDS)


def _as_a2a_error(error: Exception) -> tuple[errors.A2AError, int | None]:
    """With the HTTP status, where it says more than A2A's error can."""
    if isinstance(error, errors.A2AError):
        return error, 503 if (error.data or {}).get("retryable") else None
    status, _ = STATUSES[type(error)]
    if status in (429, 503):
        return errors.InternalError(str(error), {"retryable": "true"}), status
    return errors.InvalidRequestError(str(error)), None if status == 400 else status


def _refusal(
    engine: Engine, request: Request, payload: Json, status: int, media_type: str | None = None
) -> Response:
    response = JSONResponse(payload, status, media_type=media_type)
    if status == 401:
        path = request.url.path.removeprefix(request.scope[MOUNT_PATH])
        response.headers["WWW-Authenticate"] = challenge(base_url(request, engine.settings), path)
    return response


async def _marked_final(events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """In 0.3 a stream's last event says so. The SDK marks only those of an ended task."""
    async for event in events:
        reply = json.loads(event["data"])
        result = reply.get("result", {})
        if result.get("kind") == "status-update" and result["status"]["state"] != "working":
            result["final"] = True
            event = {"data": json.dumps(reply, ensure_ascii=False)}
        yield event
