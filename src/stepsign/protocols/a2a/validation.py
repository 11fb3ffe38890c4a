"""Errors for malformed requests. The SDK would give protobuf's, pydantic's or Python's own text."""

import re
from typing import Any

from a2a.compat.v0_3 import conversions
from a2a.compat.v0_3.jsonrpc_adapter import JSONRPC03Adapter
from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from google.protobuf.json_format import ParseDict
from pydantic import ValidationError
from starlette.responses import Response

from stepsign.core.hashing import Json
from stepsign.protocols.a2a.compat import with_doubles

_ENVELOPE = {"jsonrpc", "id", "method", "params"}
_UNREADABLE = re.compile(rb'"parseError"|"message":"(Failed to parse|Invalid request param)')
_BAD_FIELD = re.compile(r"Failed to parse (\w+) field| at \w+Request\.([\w.]+)")


def request_id(body: Any) -> str | int | None:
    given = body.get("id") if isinstance(body, dict) else None
    return given if type(given) in (str, int) else None


def version_of(asked: str | None, method: str = "") -> str:
    """No method has one name in both versions, so a caller need not say which it speaks."""
    if asked and asked.partition(".")[0] not in ("0", "1"):
        raise errors.VersionNotSupportedError("Set A2A-Version to 1.0 or 0.3.")
    return "0.3" if method in JSONRPC03Adapter.METHOD_TO_MODEL else "1.0"


def check_call(body: Any) -> None:
    if not isinstance(body, dict) or body.get("jsonrpc") != "2.0" or body.keys() - _ENVELOPE:
        raise errors.InvalidRequestError(
            'Send one JSON object with "jsonrpc": "2.0", id, method and params.'
        )
    if not isinstance(body.get("method"), str):
        raise errors.InvalidRequestError("method: give its name, such as SendMessage.")
    if body.get("id") != request_id(body):
        raise errors.InvalidRequestError("id: give a string or a whole number.")
    if not isinstance(body.get("params", {}), dict):
        raise errors.InvalidParamsError("params: give an object.")
    if body["method"] in JSONRPC03Adapter.METHOD_TO_MODEL and body["method"] != "message/send":
        _read_old_call(body)


def read_send(body: Json) -> tuple[pb.SendMessageRequest, dict[int, Json]]:
    """The request of a send, in either version, and the answers that were kept out of it."""
    if body["method"] == "message/send":
        request: pb.SendMessageRequest = _read_old_call(body)
        return request, {}
    params, answers = _without_answers(body.get("params", {}))
    try:
        return ParseDict(params, pb.SendMessageRequest(), True), answers
    except Exception as error:  # protobuf lets Python's own errors through
        raise _wrong_type(str(error)) from None


def unreadable(response: Response) -> errors.A2AError | None:
    """The error to give instead, where protobuf could not read the request."""
    body = bytes(getattr(response, "body", b""))
    if not body.startswith(b'{"error":') or not _UNREADABLE.search(body):
        return None
    return _wrong_type(body.decode())


def _without_answers(params: Json) -> tuple[Json, dict[int, Json]]:
    """Protobuf is slow to read data, and has nothing to check in it. Each is given by its part."""
    message = params.get("message")
    if not (isinstance(message, dict) and isinstance(parts := message.get("parts"), list)):
        return params, {}
    answers = {
        place: with_doubles(part["data"])
        for place, part in enumerate(parts)
        if isinstance(part, dict) and isinstance(part.get("data"), dict)
    }
    parts = [part | {"data": {}} if place in answers else part for place, part in enumerate(parts)]
    return params | {"message": message | {"parts": parts}}, answers


def _wrong_type(complaint: str) -> errors.A2AError:
    found = _BAD_FIELD.findall(complaint)
    path = ".".join(filter(None, (field for field, _ in found))) or "".join(at for _, at in found)
    return errors.InvalidParamsError(f"{path.rstrip('.') or 'params'}: has the wrong type.")


def _read_old_call(body: Json) -> Any:
    model: Any = JSONRPC03Adapter.METHOD_TO_MODEL[body["method"]]
    try:
        parsed = model.model_validate(body)
        if body["method"] in ("message/send", "message/stream"):
            return conversions.to_core_send_message_request(parsed)
        if body["method"] == "tasks/get":
            return conversions.to_core_get_task_request(parsed)
        return parsed
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(str(step) for step in first["loc"] if not str(step)[:1].isupper())
        why = "is missing" if first["type"] == "missing" else "has the wrong type"
        raise errors.InvalidParamsError(f"{path}: {why}.") from None
    except ValueError:
        message = "params: a file's bytes are not base64, or a number is out of range."
        raise errors.InvalidParamsError(message) from None
