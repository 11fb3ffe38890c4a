"""A brief reply as text, for a client that shows its model nothing else."""

import json
from collections.abc import Iterator

from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.brief import errors_of, finished, pruned
from stepsign.engine.views.text import MAX_QUOTED, ending_of

_QUOTED = ("item", "sent_back", "form_data", "files", "preview", "search", "approvals", "errors")
_PLAIN = ("instructions", "progress", "notice")


def narrate_briefly(outcome: Outcome, parts: list[Json]) -> str:
    lines = ["Refused."] if outcome.problems else []
    for error in errors_of(outcome):
        fields = ", ".join([error["field"] or "message", *error.get("also", ())])
        lines.append(f"- {fields} ({error['code']}): {error['message']}")
    for entry in finished(outcome):
        assert entry.submission
        done = entry.submission
        # The rows that the caller wrote are no news to it.
        rows = {name for name, value in done.answer.items() if value and isinstance(value, list)}
        news = pruned({name: value for name, value in done.result.items() if name not in rows})
        lines.append(f"Done: {entry.step} {_quoted(news) if news else ''}".strip())
        lines += [f"Warning: {warning.text}" for warning in done.warnings]
        lines += [f"{s.by} signed, and wrote: {s.comment}" for s in entry.signatures if s.comment]
    for part in parts:
        told = {k: v for k, v in part.items() if k != "errors" or not outcome.problems}
        lines += _part(told)
    return "\n".join([*lines, *ending_of(outcome.case)])


def _part(part: Json) -> Iterator[str]:
    step = part["step"]
    round = f", round {step['round']}" if "item" in part or step["round"] > 1 else ""
    yield f"Open: {step['name']}{round} ({part.get('trigger', part['type'])})"
    if part.get("hidden"):
        yield "Its contents are hidden from you."
    if "person" in part or "people_only" in part:
        yield f"This step is for {part.get('person', 'a person, in the inbox')}."
    if part["type"] == "signoff":
        signers = ", ".join(part.get("roles", ()))
        yield f"A person must sign ({signers}). You cannot. Pass this link on: {part['url']}"
    if "proposal" in part:
        yield f"Proposed: {_quoted(part['proposal'])}"
    yield from (part[name] for name in _PLAIN if name in part)
    if part.keys() & {"until", "event", "child"}:
        yield "Send nothing to this step. It may take days."
    yield from (f"{name}: {_quoted(part[name])}" for name in _QUOTED if name in part)
    yield from (f"Warning: {warning['text']}" for warning in part.get("warnings", ()))
    for gap in part.get("missing", ()):
        why = "" if gap["code"] == "missing" else f". {gap['message']}"
        yield f"Still needed: {gap.get('field', '')}{why}"
    if "form" in part:
        yield f"Fields: {_sketch(part['form'])}"
    if early := part.get("next_round"):
        yield f"The next round of {early} can be answered already."
    if more := part.get("more"):
        yield f"{more} more of its items are open."


def _sketch(schema: Json) -> str:
    """Such as {title (A short name.), lines [{item, spec?}]}, where ? marks an optional field."""
    notes = [schema.get(key, "") for key in ("type", "format")]
    notes += ["|".join(map(str, schema.get("enum", ()))), schema.get("description", "")]
    notes += [_quoted(schema[key]) for key in ("const",) if key in schema]
    said = f"({note})" if (note := " ".join(filter(None, notes))) else ""
    if "items" in schema:
        return f"{said}[{_sketch(schema['items'])}]"
    if "properties" not in schema:
        return said
    fields = (
        f"{name}{'' if name in schema.get('required', ()) else '?'}{_sketch(each)}"
        for name, each in schema["properties"].items()
    )
    return f"{said}{{{', '.join(fields)}}}"


def _quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if len(text) <= MAX_QUOTED else f"{text[:MAX_QUOTED]}... (cut short)"
