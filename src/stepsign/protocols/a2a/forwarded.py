"""Which parts of a message are the request. Frameworks forward the talk that led to it too."""

import ast
import re
from collections.abc import Sequence

from a2a.types import a2a_pb2 as pb

from stepsign.outbound.a2a_parts import is_marked, is_tool_use

MAX_CALL = 20_000  # characters

_PREAMBLE = "For context:"
_BEGIN, _END = "<<<BEGIN_QUOTED_AGENT_CONTENT>>>", "<<<END_QUOTED_AGENT_CONTENT>>>"
# How Google's ADK quotes another agent. Its earlier versions have no markers.
_QUOTED = re.compile(
    rf"({_PREAMBLE}\s*)?\[[^\]\n]{{1,200}}\] (said:|thought:|called tool|`\S+` tool returned)"
    rf"|Tool \S+ returned: |{_PREAMBLE}\s*\Z"
)
_CALL = re.compile(rf"\[\w+\] called tool `\w+` with parameters:\n{_BEGIN}\n(.*)\n{_END}")


def request_in(parts: Sequence[pb.Part]) -> list[tuple[int, pb.Part]]:
    """The user's last turn, with each part's place. An earlier one may be about another matter."""
    marks = any("is_user_input" in part.metadata for part in parts)
    turn: list[tuple[int, pb.Part]] = []
    after_context = False
    for index, part in enumerate(parts):
        if is_marked(part, "thought"):
            continue
        unclaimed = after_context and not part.HasField("text")  # another agent's file or code
        foreign = not is_marked(part, "is_user_input") if marks else unclaimed
        if foreign or is_tool_use(part) or _is_quoted(part.text, alone=len(parts) == 1):
            after_context = True
        else:
            turn, after_context = [] if after_context else turn, False
            turn.append((index, part))
    if not turn and (task := _task_in(parts[-1].text)):
        return [(len(parts) - 1, pb.Part(text=task))]
    return turn


def _is_quoted(text: str, *, alone: bool) -> bool:
    """A person may begin their only words with "For context:" too."""
    return bool(_QUOTED.match(text)) or _BEGIN in text or (not alone and text.startswith(_PREAMBLE))


def _task_in(text: str) -> str | None:
    """In ADK's task mode the coordinator's call is all that comes, and it holds the request."""
    if len(text) > MAX_CALL or not (call := _CALL.fullmatch(text)):
        return None
    try:
        given = ast.literal_eval(call[1])
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    request = given.get("request") if isinstance(given, dict) else None
    return request.encode(errors="replace").decode() if isinstance(request, str) else None
