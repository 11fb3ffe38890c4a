"""What the page of an open step shows to whoever answers it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from stepsign.core import permissions
from stepsign.core.case.state import Submission
from stepsign.core.case.view import Case, StepContext
from stepsign.core.commands.addressing import effective_step, lacks_preview
from stepsign.core.errors import Problem
from stepsign.core.files import by_name
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.i18n.text import Source, Text
from stepsign.web.context import PageContext
from stepsign.web.forms.builder import Builder
from stepsign.web.forms.earlier import earlier_answer
from stepsign.web.forms.grids import grid_of
from stepsign.web.forms.parse import EARLIER, FormAnswer
from stepsign.web.forms.widgets import Control, written
from stepsign.web.inbox.records import beyond, suggested
from stepsign.web.inbox.uploads import take_pickers
from stepsign.web.localised import LocalisedProcess

_SENTENCE_END = re.compile(r"(?<=[。\n])|(?<=\. )")


async def form_context(
    page: PageContext,
    outcome: Outcome,
    part: Json,
    key: str,
    answer: FormAnswer | None,
    problems: Sequence[Problem],
) -> dict[str, Any]:
    case, process = outcome.case, page.process(outcome.case.process)
    spec, open_step = effective_step(process, case, key), case.position.open[key]
    context = StepContext(spec=spec)
    context.by_role, context.by_invitation = permissions.grounds(process, page.caller, case, spec)
    run, view = open_step.run, Case(process, case, case.updated_at, context)
    if run or isinstance(part["instructions"], Text):  # else made for this reader
        part["instructions"] = process.recorded(part["instructions"], case.texts)
    asks_anew = not (run or open_step.hidden or lacks_preview(spec, open_step))
    earlier = await earlier_answer(page, outcome, spec, open_step) if asks_anew else None
    builder = Builder(spec.prefill(view) if spec.prefill and asks_anew else {}, page.form)
    values = answer.values if answer else by_name(earlier.answer) if earlier else part["form_data"]
    fresh = not (answer or earlier or open_step.returned)
    form = builder.form(_with_defaults(part["form"], spec.form), values, fresh)
    has_rows = any(child.offered for child in form.children)
    if spec.hint and (form.pick or has_rows):  # they say it all
        part["instructions"] = part["instructions"].replace(spec.hint(view), "")
    asked = _form(part, form, answer, earlier)
    return (
        controls_context(view, process, case.texts, form, builder, problems)
        | asked
        | {
            "suggestions": await _suggestions(page, form, part.get("preview", {})),
            "run": run,
            "has_rows": has_rows,
            "attempted": run and beyond(run.plan.result, {}),
            "refilled": bool(earlier and not answer and form.is_filled),
            "pickers": take_pickers(process, spec.name, form, problems),
        }
    )


def controls_context(
    view: Case,
    process: LocalisedProcess,
    sources: dict[str, Source],
    form: Control,
    builder: Builder,
    problems: Sequence[Problem],
) -> dict[str, Any]:
    """What controls.html needs to draw any form."""
    show = partial(_show, view, process, sources)
    helpers = {
        "show": show,
        "unit": partial(_unit, process),
        "example": partial(_example, process),
        "grid_of": grid_of,
        "written": written,
    }
    placed = _problems(process, form, builder.moved, problems, show)
    return placed | helpers | {"suggestions": {}, "pickers": {}}


def _show(view: Case, process: LocalisedProcess, sources: dict[str, Source], value: object) -> str:
    if not isinstance(value, str):
        return view.written(value)
    return process.catalogue.show(value, sources[value]) if value in sources else value


def _unit(process: LocalisedProcess, unit: str) -> str:
    name = re.split("[/ ]", unit)[-1]
    before = unit.removesuffix(name)
    return before + process.catalogue.unit(name, Decimal(1 if before.endswith("/") else 2))


def _example(process: LocalisedProcess, schema: Json) -> str:
    """As the reader writes it."""
    kind = schema.get("format", "").replace("-", "_")
    examples = schema.get("examples") or ["2027-01-31 14:30" if kind == "date_time" else ""]
    return process.catalogue.value(kind, written(examples[0]))


def _with_defaults(schema: Json, model: type[BaseModel]) -> Json:
    """A JSON Schema leaves out what a `default_factory` gives."""
    fields = dict(schema["properties"])
    for name, field in model.model_fields.items():
        inner = field.annotation
        if name not in fields or field.default_factory_takes_validated_data:
            continue
        if field.default_factory and fields[name].get("type") == "array":
            default = field.get_default(call_default_factory=True)
            fields[name] = fields[name] | {"default": to_jsonable_python(default, fallback=str)}
        elif "properties" in fields[name] and isinstance(inner, type):
            fields[name] = _with_defaults(fields[name], inner)
    return schema | {"properties": fields}


async def _suggestions(page: PageContext, form: Control, preview: Json) -> dict[str, list[str]]:
    """By a register's name, or by the path of a field that is named like a preview's column."""
    rows = [row for value in preview.values() if isinstance(value, list) for row in value]
    found = {
        name: [written(row[name]) for row in rows if isinstance(row, dict) and name in row]
        for name in (child.path for child in form.children)
    }
    new_rows = [each.new_row for each in form.walk() if each.new_row]
    registers = {each.given.register for part in (form, *new_rows) for each in part.walk()}
    for name in sorted(registers - {""}):
        found[f"register:{name}"] = await suggested(page, name)
    return {name: values for name, values in found.items() if values}


def _problems(
    process: LocalisedProcess,
    form: Control,
    moved: dict[str, str],
    problems: Sequence[Problem],
    show: Callable[[object], str],
) -> dict[str, Any]:
    """Each at its control, which an offered row's fixed fields name better than its number."""
    controls = {each.path: each for each in form.walk() if each.path}
    found = dict.fromkeys(replace(each, field=_on_page(each.field, moved)) for each in problems)
    by_path, places, faulty = defaultdict(list), {}, set()
    for problem in found:
        names = problem.field.split(".")
        by_path[problem.field].append(problem)
        above = [".".join(names[: n + 1]) for n in range(len(names))]
        faulty.update(above)
        if heads := [head for path in above if path in controls for head in controls[path].heads]:
            labels = [show(head.label) for head in heads]
            places[problem.field] = " › ".join([*labels, process.path(names[-1])])
    return {
        "problems": list(found),
        "problems_at": dict(by_path),
        "faulty": faulty,
        "placed": controls.keys(),
        "places": places,
    }


def _on_page(path: str, moved: dict[str, str]) -> str:
    names = path.split(".")
    for n in range(len(names), 0, -1):
        if found := moved.get(".".join(names[:n])):
            return ".".join([found, *names[n:]])
    return path


def _form(
    part: Json, form: Control, answer: FormAnswer | None, earlier: Submission | None
) -> dict[str, Any]:
    # The round keeps a page that was left open from answering a later one.
    fixed = {"step": part["step"]["name"], "round": part["step"]["round"]}
    if answer and answer.base:
        fixed["_base"] = answer.base
    if part["trigger"] == "auto":
        fixed["proceed"] = "true"
    form.children = [child for child in form.children if child.path not in fixed]
    # A sentence that spells out JSON is meant for agents.
    sentences = [s for s in _SENTENCE_END.split(part["instructions"]) if '{"' not in s]
    kept = {file["name"]: file["sha256"] for file in part.get("files", ())}
    if earlier and earlier.files:
        kept, fixed[EARLIER] = {file.name: file.sha256 for file in earlier.files}, "kept"
    named = {name for each in form.walk() for name in each.files}
    carried = answer.carried() if answer else {}
    held = [*kept, *(file.name for file in answer.files)] if answer else kept
    return {
        "form": form,
        "unnamed": {name: not answer or name in answer.keep for name in held if name not in named},
        "hidden": fixed | carried | ({"_kept": written(kept)} if kept else {}),
        "instructions": "".join(sentences).strip(),
    } | ({"untaken": None} if answer else {})
