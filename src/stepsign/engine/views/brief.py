"""Brief replies: only what a call made new. Their size does not grow with a case's history."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from stepsign.core.actors import SERVER
from stepsign.core.case.state import StepRecord, step_of
from stepsign.core.files import is_file
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import open_parts

MAX_ITEMS = 3  # of one step

_ALWAYS = (
    *("trigger", "person", "people_only", "hidden", "roles", "people", "url", "notice"),
    *("progress", "until", "event", "child", "missing", "next_round"),
)
_OF_AN_ITEM = ("instructions", "search", "preview", "sent_back", "form_data", "files")
_WHEN_NEW = (*_OF_AN_ITEM, "free_text", "proposal", "warnings", "approvals", "errors")


def finished(outcome: Outcome) -> list[StepRecord]:
    """The last step that a caller answered, and those that the server ran after it."""
    latest: dict[str, StepRecord] = {}
    for entry in reversed(outcome.case.standing if not outcome.problems else []):
        if entry.seq <= outcome.since:
            break
        if done := entry.submission:
            if not done.hidden:
                latest.setdefault(entry.step, entry)
            if done.by.name != SERVER.actor.name:
                break
    return list(reversed(latest.values()))


def brief_parts(outcome: Outcome, base_url: str) -> list[Json]:
    """A form comes once, as it opens. Of many items the first few come, and `more` counts on."""
    new = {
        (step_of(key), step.round)
        for key, step in outcome.case.position.open.items()
        if not outcome.since or (step.stamp > outcome.since and not outcome.problems)
    }

    def is_new(part: Json) -> bool:
        return (part["step"]["name"], part["step"]["round"]) in new

    shown: dict[tuple[str, str], list[Json]] = {}
    counts = Counter[tuple[str, str]]()
    for part in sorted(open_parts(outcome, base_url), key=lambda p: "item" in p and not is_new(p)):
        kind = part["step"]["name"], part["type"]
        counts[kind] += 1
        if len(alike := shown.setdefault(kind, [])) < MAX_ITEMS:
            alike.append(_part(part, is_new(part), not alike, bool(outcome.problems)))
    for kind, alike in shown.items():
        if more := counts[kind] - len(alike):
            alike[-1]["more"] = more
    parts = [part for alike in shown.values() for part in alike]
    if parts and outcome.problems:
        parts[0]["errors"] = errors_of(outcome)
    return parts


def errors_of(outcome: Outcome) -> list[Json]:
    """What is wrong with a field in row after row is said once. `also` names the rest."""
    errors: dict[tuple[str, ...], Json] = {}
    for problem in outcome.problems:
        column = (name for name in problem.field.split(".") if not name.isdecimal())
        if (key := (problem.code, problem.message, *column)) in errors:
            errors[key].setdefault("also", []).append(problem.field)
        else:
            errors[key] = asdict(problem)
    return list(errors.values())


def _part(part: Json, is_new: bool, is_first: bool, refused: bool) -> Json:
    names = [*_ALWAYS, *(_WHEN_NEW if is_new else ())]
    if not refused:
        names += _OF_AN_ITEM if "item" in part else ("form_data",) if "missing" in part else ()
    kept = {name: part[name] for name in names if name in part}
    values = kept.pop("form_data", {})
    kept["form_data"] = {k: v for k, v in values.items() if k not in ("step", "round")}
    step = {"name": part["step"]["name"], "round": part["step"]["round"]}
    brief: Json = {"type": part["type"], "step": step} | pruned(kept)
    if "item" in part:
        brief["item"] = part["item"]
    if is_new and is_first and "form" in part:
        brief["form"] = short_form(part["form"], part["instructions"])
    return brief


def pruned(value: Any) -> Any:
    """Without what is empty. A stored file is just its name."""
    if isinstance(value, (list, tuple)):
        return [pruned(each) for each in value]
    if not isinstance(value, dict):
        return value
    if is_file(value):
        return value["name"]
    members = ((name, pruned(each)) for name, each in value.items())
    return {name: each for name, each in members if each not in (None, "", [], {})}


def short_form(form: Json, instructions: str) -> Json:
    """JSON Schema without titles, limits, examples, `step` and `round`. No type means text.

    An optional field is not described if the instructions name it, if its group is optional
    too, or if it only goes with a file.
    """
    groups: list[tuple[Json, str]] = []

    def short(schema: Json, name: str, in_optional: bool, optional: bool) -> Json:
        kept: Json = {key: schema[key] for key in ("enum", "const") if key in schema}
        if schema.get("type") not in (None, "string") and not {"items", "properties"} & {*schema}:
            kept["type"] = schema["type"]
        plain = optional and (in_optional or f"'{name}'" in instructions or "onlyWith" in schema)
        for key in ("description", "default") if not plain else ():
            kept |= {key: schema[key]} if schema.get(key) else {}
        if schema.get("format") in ("file", "date-time") or (
            "format" in schema and "description" not in schema
        ):
            kept["format"] = schema["format"]
        if "items" in schema:
            kept["items"] = short(schema["items"], name, in_optional or optional, optional)
        elif fields := schema.get("properties"):
            if twin := next((first for each, first in groups if each == fields), None):
                return kept | {"description": f"{kept.get('description', '')} As {twin}.".strip()}
            groups.append((fields, name))
            required = [each for each in schema.get("required", ()) if name or each != "step"]
            kept["properties"] = {
                field: short(each, field, in_optional or optional, field not in required)
                for field, each in fields.items()
                if name or field not in ("step", "round")
            }
            kept |= {"required": required} if required else {}
        return kept

    return short(form, "", False, False)
