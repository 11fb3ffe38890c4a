"""From an A2A message to the engine's."""

from typing import Any

from a2a.types import a2a_pb2 as pb

from stepsign.core.errors import BadRequest, Problem
from stepsign.core.files import File, file_of
from stepsign.core.hashing import Json
from stepsign.engine.messages import Link, Message, twin_files
from stepsign.freetext.model_text import objects_in, without_reasoning
from stepsign.http.body import Malformed, Unacceptable, parse_json
from stepsign.protocols.a2a.compat import as_json
from stepsign.protocols.a2a.forwarded import request_in

MAX_ID = 256
MAX_FILES = 100


def read_message(process: str, request: pb.SendMessageRequest, read: dict[int, Json]) -> Message:
    """`read` has the data of the parts that did not go through protobuf."""
    message = request.message
    # The SDK's check of these walks through every value of every data part.
    given = {"messageId": message.message_id, "role": message.role, "parts": message.parts}
    if lacking := [name for name, value in given.items() if not value]:
        raise BadRequest(f"message.{lacking[0]}: is missing.")
    answers: list[Any] = []
    texts: list[str] = []
    files: dict[File, bytes] = {}
    links: list[Link] = []
    problems: list[Problem] = []
    for index, part in request_in(message.parts):
        text = part.text and without_reasoning(part.text)
        match part.WhichOneof("content"):
            case "data":
                answers.append(read[index] if index in read else as_json(part.data))
            case "text" if sources := objects_in(text):
                try:
                    answers.append(parse_json(sources[0]))
                except (Malformed, Unacceptable) as error:
                    problems.append(Problem(f"parts.{index}", "invalid", str(error)))
            case "text":
                texts.append(text)
            case "raw":
                name = part.filename or f"file-{index + 1}"
                files[file_of(name, part.media_type, part.raw)] = part.raw
            case "url":
                links.append(Link(f"parts.{index}", part.url, part.filename, part.media_type))
            case _:
                raise BadRequest(f"message.parts.{index} is empty. Give it text, data or a file.")
    if len(files) + len(links) > MAX_FILES:
        raise BadRequest(f"A message takes at most {MAX_FILES} files.")
    if any(answer != answers[0] or not isinstance(answer, dict) for answer in answers):
        problems.append(Problem("parts", "invalid", "Send one JSON object: one message, one step."))
    data: Json | None = answers[0] if answers and not problems else None
    if data is None and (files or links) and not problems:
        data = {}
    problems += twin_files(data, files)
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
        links=tuple(links),
    )


def wants_brief(request: pb.SendMessageRequest) -> bool:
    """Any other `detail` may be a client's own metadata, and is ignored."""
    given = (each.fields.get("detail") for each in (request.message.metadata, request.metadata))
    return any(value is not None and value.string_value == "brief" for value in given)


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
