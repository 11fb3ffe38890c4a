"""The operations as JSON-RPC 2.0 methods of one process."""

import logging
from typing import Any
from urllib.parse import quote, urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from stepsign.auth.bearer import caller_and_body
from stepsign.core.actors import Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest, NotFound, Unauthenticated
from stepsign.core.hashing import Json
from stepsign.engine.engine import Engine
from stepsign.http.base_url import base_url
from stepsign.http.body import Malformed, Unacceptable, parse_json
from stepsign.http.errors import STATUSES
from stepsign.protocols.operations import OPERATIONS

log = logging.getLogger(__name__)

INVALID_REQUEST, NO_SUCH_METHOD, INTERNAL_ERROR = -32600, -32601, -32603
_CODES: dict[type[Exception], int] = {
    Malformed: -32700,
    BadRequest: -32602,
    Unauthenticated: -32000,
    NotFound: -32001,
}
_RETRY = (429, 503)
_FOR_HTTP_TOO = (401, 413, *_RETRY)  # a client's HTTP layer acts on these


async def respond(engine: Engine, process: ConfiguredProcess, request: Request) -> Response:
    call: Json = {"id": None}
    status = 200
    try:
        caller, body = await caller_and_body(request, engine.auth)
        call = _checked(parse_json(body))
        reply = await _run(engine, process, caller, base_url(request, engine.settings), call)
    except tuple(STATUSES) as error:
        meant, reason = STATUSES[type(error)]
        code = _CODES.get(type(error), INTERNAL_ERROR if meant in _RETRY else INVALID_REQUEST)
        reply = _error(code, str(error), reason)
        status = meant if meant in _FOR_HTTP_TOO else 200
    except Exception:
        log.exception("An ANP call to %s failed.", process.name)
        reply = _error(INTERNAL_ERROR, "The server failed. Its log has the cause.", "internal")
    if "id" not in call:  # a notification
        return Response(status_code=204 if status == 200 else status)
    answer = {"jsonrpc": "2.0", "id": call["id"], **reply}
    return JSONResponse(answer, status, _challenge(engine, request) if status == 401 else None)


def _challenge(engine: Engine, request: Request) -> dict[str, str]:
    """ANP's, by which a client learns what to sign. A token does too."""
    realm = quote(urlsplit(base_url(request, engine.settings)).hostname or "")
    error = "invalid_signature" if "signature-input" in request.headers else "invalid_request"
    if request.headers.get("authorization", "").lower().startswith("bearer "):
        error = "invalid_access_token"
    return {
        "WWW-Authenticate": f'DIDWba realm="{realm}", error="{error}", Bearer',
        "Accept-Signature": 'sig1=("@method" "@target-uri" "@authority" "content-digest");'
        "created;expires;nonce;keyid",
    }


def _checked(call: Any) -> Json:
    if not isinstance(call, dict):
        raise Unacceptable("Send one JSON-RPC object, and no batch: one call moves one step.")
    if call.get("jsonrpc") != "2.0" or not isinstance(call.get("method"), str):
        raise Unacceptable('Send {"jsonrpc": "2.0", "id": 1, "method": NAME, "params": {...}}.')
    if isinstance(call.get("id"), bool | dict | list):
        raise Unacceptable("id: give a string or a number.")
    return call


async def _run(
    engine: Engine, process: ConfiguredProcess, caller: Caller, url: str, call: Json
) -> Json:
    operation, given = OPERATIONS.get(call["method"]), call.get("params")
    if operation is None:
        return _error(NO_SUCH_METHOD, f"method: choose from {', '.join(OPERATIONS)}.", "invalid")
    given = {} if given in (None, []) else given
    if not isinstance(given, dict):
        raise BadRequest("params: give the arguments by name, in one object.")
    if "process" in operation.arguments.model_fields:
        if given.get("process") not in (None, "", process.name):
            raise BadRequest(f"process: this address serves {process.name}. Leave it out.")
        given = given | {"process": process.name}
    if "case_id" in operation.arguments.model_fields and isinstance(given.get("case_id"), str):
        other = (await engine.queries.get(caller, given["case_id"])).process.name
        if other != process.name:
            raise BadRequest(f"case_id: this is a case of {other}. Call {url}/agents/{other}/anp.")
    result = (await operation(engine, caller, url, given)).data
    if operation.name == "list_processes":
        result = {
            "processes": [each for each in result["processes"] if each["name"] == process.name]
        }
    return {"result": result}


def _error(code: int, message: str, reason: str) -> Json:
    return {"error": {"code": code, "message": message, "data": {"reason": reason}}}
