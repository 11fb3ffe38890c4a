"""A reply as text, complete enough for a client that sees nothing else."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

from stepsign.core import pieces
from stepsign.core.case.state import CaseState
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import approvals_in
from stepsign.engine.views.letters import letter_lines

MAX_QUOTED = 4_000  # characters of a result
MAX_APPROVALS = 10

_encoder = json.JSONEncoder(ensure_ascii=False)

TRIGGERS = {
    "search": "Look this up in real sources. Do not guess.",
    "human": "Ask the person in charge. Do not make it up.",
    "agent": "Decide this yourself, from what the case shows.",
    "auto": "The server does this step once you release it.",
}


def narrate(outcome: Outcome, parts: list[Json]) -> str:
    case, lines = outcome.case, []
    if outcome.problems:
        lines.append("Refused. The case has not moved.")
        lines += [f"- {p.field or 'message'} ({p.code}): {p.message}" for p in outcome.problems]
    elif done := [
        (e.step, e.submission) for e in case.standing if e.submission and not e.submission.hidden
    ]:
        name, last = done[-1]
        lines.append(f"Done: {name} {_quoted(last.result)}")
        lines += [f"Warning: {warning.text}" for warning in last.warnings]
    for said in approvals_in(case)[-MAX_APPROVALS:] if not outcome.problems else ():
        lines.append(f"{said['by']} signed {said['step']}, and wrote: {said['comment']}")
    lines += letter_lines(case) if not outcome.problems else ()
    for part in parts:
        step = part["step"]
        lines.append(f"Step {step['number']} of {step['of']}, {step['name']}: {step['title']}")
        if item := part.get("item"):
            which = f": {_quoted(item['value'])}" if "value" in item else ""
            lines.append(f"Item {item['number']}, in round {step['round']}{which}")
        if not outcome.problems:
            lines += [f"Not done ({e['code']}): {e['message']}" for e in part.get("errors", ())]
        lines += {"form": _form, "signoff": _signoff, "working": _working}[part["type"]](part)
        lines += [part["notice"]] if "notice" in part else []
    for step in (part["next_round"] for part in parts if "next_round" in part):
        lines.append(f'The next round of {step} need not wait: answer with "step": "{step}".')
    return "\n".join([*lines, *ending_of(case)])


def ending_of(case: CaseState) -> Iterator[str]:
    for undo in case.position.undoing:
        yield f"Being undone: {undo.step}. {undo.error}".strip()
    if ending := case.position.ending:
        yield f"The case is {ending}. {case.position.reason}".strip()
    if standing := case.position.standing:
        yield f"This still stands, as it has no undo: {', '.join(standing)}."


def _form(part: Json) -> Iterator[str]:
    yield f"Trigger: {part['trigger']}. Action: {part['action']}. {TRIGGERS[part['trigger']]}"
    if part.get("hidden"):
        yield "This step is someone else's, and its contents are hidden from you."
    elif person := part.get("person"):
        yield f"This step is for {person}."
    if part.get("people_only"):
        yield "Only a person may answer this step, in the inbox."
    if back := part.get("sent_back"):
        how = "Rejected" if back.get("rejected") else "Sent back"
        yield f"{how} by {back['by']}: {back['comment']}"
    if "missing" not in part and (kept := [file["name"] for file in part.get("files", ())]):
        yield f"Kept files: {_quoted({'names': kept})}. Name each one that is to stay."
    yield part["instructions"]
    if "missing" in part:
        known = {k: v for k, v in part["form_data"].items() if k not in ("step", "round")}
        if known:
            yield f"Known so far: {_quoted(known)}"
        for gap in part["missing"]:
            why = "" if gap["code"] == "missing" else f" ({gap['code']}). {gap['message']}"
            yield f"Still needed: {gap['field']}{why}"
        yield "Send the rest in plain words, or as JSON with just those fields."
    if "preview" in part:
        yield f"Preview: {_quoted(part['preview'])}"
    yield from (f"Warning: {warning['text']}" for warning in part.get("warnings", ()))
    if search := part.get("search"):
        yield f"Search for: {search['query']}"
        if search["targets"]:
            yield f"Look in: {'; '.join(search['targets'])}"
    yield _how_to_answer(to_json(part["form"]), part["step"]["round"] if "item" in part else None)


@lru_cache(256)
def _how_to_answer(schema: bytes, round: int | None) -> str:
    form = json.loads(schema)
    sketch = _sketch(form) | ({"round": round} if round else {})
    return "\n".join(
        [f"Answer with one JSON object: {_encoder.encode(sketch)}", *_fields(form, "")]
    )


def _working(part: Json) -> Iterator[str]:
    yield part["progress"] or "The server is working on it."
    if part.keys() & {"until", "event", "child"}:
        yield "Send nothing to this step. It may take days, and then the case goes on by itself."


def _signoff(part: Json) -> Iterator[str]:
    yield f"Waiting for a person to sign ({', '.join(part['roles'])}) at {part['url']}"
    yield "An agent cannot sign. Pass the link on, then get the task again or subscribe to it."
    yield f"Proposed: {'hidden from you.' if part.get('hidden') else _quoted(part['proposal'])}"
    yield from (f"Warning: {warning['text']}" for warning in part["warnings"])


def _sketch(schema: Json, name: str = "") -> Any:
    """The required fields, with blanks for values: an example would only be copied."""
    if "const" in schema:
        return schema["const"]
    if "properties" in schema:
        return {key: _sketch(schema["properties"][key], key) for key in schema.get("required", ())}
    if "items" in schema:
        return [_sketch(schema["items"])]
    return True if name == "proceed" else "..."


def _fields(schema: Json, path: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        if not path and name in ("step", "proceed"):
            continue
        kind = " | ".join(map(str, field.get("enum", ()))) or field.get("format", field.get("type"))
        if examples := field.get("examples"):
            kind = f"{kind}, written like {examples[0]}"
        optional = "" if name in schema.get("required", ()) else ", optional"
        yield f"- {path}{name} ({kind}{optional}): {field.get('description', field['title'])}"
        if "items" in field:
            yield from _fields(field["items"], f"{path}{name}[].")
        else:
            yield from _fields(field, f"{path}{name}.")


def _quoted(result: Json) -> str:
    """A large result is encoded no further than it is quoted."""
    text = ""
    for piece in (
        _encoder.iterencode(result) if pieces.is_long(result) else [_encoder.encode(result)]
    ):
        if len(text := text + piece) > MAX_QUOTED:
            return f"{text[:MAX_QUOTED]}... (cut short)"
    return text
