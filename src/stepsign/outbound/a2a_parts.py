"""What the parts of an A2A message say, without the reasoning and tool calls that led to it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToJson

from stepsign.core.hashing import Json
from stepsign.freetext.model_text import without_reasoning

MAX_TEXT = 6_000

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TOOL_USE = ("function_call", "function_response", "executable_code", "code_execution_result")


@dataclass(frozen=True)
class Content:
    """The parts of a message or an artifact. Files are left out."""

    text: str
    data: list[Json]

    @property
    def words(self) -> str:
        return printable(self.text or "\n".join(json.dumps(each) for each in self.data))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text[:MAX_TEXT]).strip()


def is_marked(part: pb.Part, mark: str) -> bool:
    """Google's ADK puts `adk_` before most of its marks."""
    fields = part.metadata.fields
    return any(fields[name].bool_value for name in (mark, f"adk_{mark}") if name in fields)


def is_tool_use(part: pb.Part) -> bool:
    fields = part.metadata.fields
    return "adk_type" in fields and fields["adk_type"].string_value in _TOOL_USE


def content_of(parts: Iterable[pb.Part], between: str = "\n") -> Content:
    """A call that waits for its caller stays, since it is the question."""
    said = [
        part
        for part in parts
        if not is_marked(part, "thought")
        and (is_marked(part, "is_long_running") or not is_tool_use(part))
    ]
    data = (
        json.loads(MessageToJson(part.data, indent=None), parse_float=_number)
        for part in said
        if part.data.HasField("struct_value")
    )
    text = between.join(part.text for part in said if part.text)
    return Content(without_reasoning(text), list(data))


def _number(text: str) -> int | float:
    """Protobuf has made every number a double."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
