"""Conversions among A2A 1.0's JSON, the SDK's classes and 0.3's JSON."""

from typing import Any, TypeVar

from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import ParseDict
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Value

from stepsign.core.definition.forms import MAX_INTEGER
from stepsign.core.hashing import Json

M = TypeVar("M", bound=Message)

_CONTENT = ("status", "message", "artifact", "artifacts", "parts")


def as_proto(source: Json, target: M) -> M:
    """`ParseDict`, except for the parts' data, on which it is many times slower."""
    ParseDict({name: value for name, value in source.items() if name not in _CONTENT}, target)
    for name in source.keys() & _CONTENT:
        field, value = getattr(target, name), source[name]
        if name == "parts":
            for part in value:
                _fill_part(field.add(), part)
        elif name == "artifacts":
            for artifact in value:
                as_proto(artifact, field.add())
        else:
            as_proto(value, field)
    return target


def as_json(value: Value) -> Any:
    """As JSON values. Protobuf has made every number a double; whole ones become ints again."""
    match value.WhichOneof("kind"):
        case "struct_value":
            return {key: as_json(item) for key, item in value.struct_value.fields.items()}
        case "list_value":
            return [as_json(item) for item in value.list_value.values]
        case "number_value":
            return _number(value.number_value)
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
    return None


def with_doubles(value: Any) -> Any:
    """As JSON would come out of protobuf, so that a message is the same on every route."""
    if type(value) is dict:
        return {key: with_doubles(member) for key, member in value.items()}
    if type(value) is list:
        return [with_doubles(member) for member in value]
    return _number(float(value)) if type(value) in (int, float) else value


def as_old(reply: Json) -> Json:
    """The result of a send: a task, or else a message."""
    if "message" in reply:
        return _old_message(reply["message"])
    task, status = reply["task"], reply["task"]["status"]
    state = status["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
    old: Json = {"kind": "task", "status": status | {"state": state}}
    old["status"]["message"] = _old_message(status["message"])
    if "history" in task:
        old["history"] = [_old_message(each) for each in task["history"]]
    if "artifacts" in task:
        old["artifacts"] = [each | {"parts": _old_parts(each)} for each in task["artifacts"]]
    return {**task, **old}


def _number(double: float) -> float:
    return int(double) if double.is_integer() and abs(double) <= MAX_INTEGER else double


def _fill_part(target: pb.Part, part: Json) -> None:
    if "data" in part:
        target.data.struct_value.SetInParent()
        target.data.struct_value.update(part["data"])
    else:
        ParseDict(part, target)


def _old_message(message: Json) -> Json:
    return message | {"kind": "message", "role": "agent", "parts": _old_parts(message)}


def _old_parts(holder: Json) -> list[Json]:
    return [
        {
            "kind": "file",
            "file": {"uri": p["url"], "name": p["filename"], "mimeType": p["mediaType"]},
        }
        if "url" in p
        else {"kind": "data" if "data" in p else "text", **p}
        for p in holder["parts"]
    ]
