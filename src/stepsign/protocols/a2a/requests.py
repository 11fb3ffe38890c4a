"""From an A2A message to the engine's."""

import re
from typing import Any

from a2a.types import a2a_pb2 as pb

from stepsign.core.errors import BadRequest, Problem
from stepsign.core.files import File, file_of
from stepsign.core.hashing import Json
from stepsign.engine.messages import Message
from stepsign.http.body import Malformed, Unacceptable, parse_json
from stepsign.protocols.a2a.compat import as_json

MAX_ID = 256
MAX_FILES = 100

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def read_message(process: str, request: pb.SendMessageRequest) -> Message:
    message = request.message
    # The SDK's check of these walks through every value of every data part.
    given = {"messageId": message.message_id, "role": message.role, "parts": message.parts}
    if lacking := [name for name, value in given.items() if not value]:
        raise BadRequest(f"message.{lacking[0]}: is missing.")
    answers: list[Any] = []
    texts: list[str] = []
    files: dict[File, bytes] = {}
    problems: list[Problem] = []
    for index, part in enumerate(message.parts):
        match part.WhichOneof("content"):
            case "data":
                answers.append(as_json(part.data))
            case "text" if source := _json_in(part.text):
                try:
                    answers.append(parse_json(source))
                except (Malformed, Unacceptable) as error:
                    problems.append(Problem(f"parts.{index}", "invalid", str(error)))
            case "text":
                texts.append(part.text)
            case "raw":
                name = part.filename or f"file-{index + 1}"
                files[file_of(name, part.media_type, part.raw)] = part.raw
            case "url":
                fix = "The server does not follow a file's URL. Attach its bytes."
                problems.append(Problem(f"parts.{index}", "invalid", fix))
            case _:
                raise BadRequest(f"message.parts.{index} is empty. Give it text, data or a file.")
    if len(files) > MAX_FILES:
        raise BadRequest(f"A message takes at most {MAX_FILES} files.")
    if any(answer != answers[0] or not isinstance(answer, dict) for answer in answers):
        problems.append(Problem("parts", "invalid", "Send one JSON object: one message, one step."))
    data: Json | None = answers[0] if answers and not problems else None
    if data is None and files and not problems:
        data = {}
    names = [file.name for file in files]
    if any(names.count(value) > 1 for value in (data or {}).values()):
        problems.append(Problem("parts", "ambiguous", "Two files have one name. Rename one."))
    return Message(
        process,
        _id("messageId", message.message_id) or "",
        _id("taskId", message.task_id),
        data,
        "\n".join(texts),
        files,
        _id("contextId", message.context_id),
        tuple(message.reference_task_ids),
        _opening_key(request),
        tuple(problems),
    )


def _json_in(text: str) -> str | None:
    """Text-only clients send their answer as JSON, and language models put it in a code block."""
    source = text.removeprefix("\ufeff").strip()
    if not source.startswith("{") and (fenced := _FENCED.search(source)):
        source = fenced[1].strip()
    return source if source.startswith("{") else None


def _opening_key(request: pb.SendMessageRequest) -> str | None:
    for metadata in (request.message.metadata, request.metadata):
        if "idempotencyKey" in metadata.fields:
            key = as_json(metadata.fields["idempotencyKey"])
            return _id("idempotencyKey", "" if key is None else str(key))
    return None


def _id(name: str, value: str) -> str | None:
    if len(value) > MAX_ID:
        raise BadRequest(f"{name} is longer than {MAX_ID} characters. Use a UUID.")
    return value or None
