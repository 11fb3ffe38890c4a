"""The page of one open step: its form, or the proposal that waits for signatures."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from stepsign.core import permissions
from stepsign.core.case.final_steps import final_step
from stepsign.core.case.signatures import missing_roles
from stepsign.core.case.state import CaseState, StepRecord, step_of
from stepsign.core.commands.addressing import effective_step
from stepsign.core.commands.base import begin
from stepsign.core.commands.send_back import targets_of
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import NotFound, Problem
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import open_parts
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.forms.parse import FormAnswer
from stepsign.web.forms.widgets import choices, control, written
from stepsign.web.inbox.records import current_version, differences, prefilled
from stepsign.web.items import Titles
from stepsign.web.links import child_of, relatives

_KEY = re.compile(r"(?P<name>[^.]+)(\.(?P<round>[1-9][0-9]{0,8}))?")
_SENTENCE_END = re.compile(r"(?<=[。\n])|(?<=\. )")


async def show_step(page: PageContext) -> Response:
    path = page.request.path_params
    seen = await page.engine.queries.get(page.caller, path["case"])
    return await step_page(page, seen, path["step"])


async def new_case(page: PageContext) -> Response:
    outcome = unopened(page)
    record = await prefilled(page, outcome.process.name)
    return await step_page(page, outcome, outcome.process.first.name, answer=record)


def unopened(page: PageContext) -> Outcome:
    """A case as it would stand if the reader opened it now. It has no id, and is not stored."""
    process, now = (
        page.engine.processes.get(page.request.path_params["process"]),
        page.engine.clock(),
    )
    if process is None:
        raise NotFound
    case = CaseState("", process.name, process.version, "", page.caller.actor, now, now)
    return Outcome(process, begin(process, case, page.caller, now).case)


def spec_of(process: ConfiguredProcess, key: str) -> StepSpec:
    """The step or the item that an address names."""
    found = _KEY.fullmatch(key)
    spec = process.steps.get(found["name"]) if found else None
    if not (found and spec) or (found["round"] and not spec.each):
        raise NotFound
    return process.step(key)


def part_of(page: PageContext, outcome: Outcome, key: str) -> Json | None:
    if not (open_step := outcome.case.position.open.get(key)):
        return None
    shown = replace(outcome, process=page.process(outcome.case.process), problems=())
    return next(
        part
        for part in open_parts(shown, "")
        if (part["step"]["name"], part["step"]["round"]) == (step_of(key), open_step.round)
    )


def may_answer(page: PageContext, outcome: Outcome, step: str) -> bool:
    process, case = outcome.process, outcome.case
    spec = effective_step(process, case, step)
    return not permissions.why_cannot_answer(process, page.caller, case, spec)


def may_cancel(page: PageContext, outcome: Outcome) -> bool:
    case = outcome.case
    return not (
        permissions.why_cannot_cancel(page.caller, case) or final_step(outcome.process, case)
    )


async def step_page(
    page: PageContext,
    outcome: Outcome,
    key: str,
    problems: Sequence[Problem] = (),
    answer: FormAnswer | None = None,
) -> Response:
    """`answer` fills the form. With `problems`, it is the answer that they turned down."""
    case, process = outcome.case, page.process(outcome.case.process)
    spec, part = spec_of(process, key), part_of(page, outcome, key)
    open_step = case.position.open.get(key)
    stale = any(problem.code in ("stale", "wrong_step") for problem in problems)
    forbidden = any(problem.code == "forbidden" for problem in problems)
    sources = case.texts
    # A signer of one item has no say in the proposals of the others.
    targets = [each for each in targets_of(process, case) if each in (key, step_of(each))]
    own_targets = [
        target
        for target in targets
        if _is_answered(process.step(target)) and may_answer(page, outcome, target)
    ]
    context: dict[str, Any] = {
        "case": case,
        "process": process,
        "sources": sources,
        "step": spec.name,
        "key": key,
        "spec": spec,
        "open_step": open_step,
        "titles": Titles(process, case),
        "consulted": _consulted(process, case, spec) if part else [],
        "child": child_of(spec, open_step, None),
        "relatives": await relatives(page, process, case) if spec.child else {},
        "part": part,
        "problems": problems,
        "placed": (),
        "stale": stale,
        "untaken": answer.values if answer and problems else None,
        "targets": targets,
        "own_targets": own_targets,
        "may_cancel": bool(part and case.id) and may_cancel(page, outcome),
        "message_id": (not stale and page.form.get("_message")) or uuid.uuid4().hex,
    }
    template = "closed"
    if part and open_step and (proposal := open_step.proposal):
        template = "sign"
        current = await current_version(page, process.name, proposal.submission.result)
        earlier = current and await page.engine.queries.get(page.caller, current.case_id)
        context |= {
            "proposal": proposal,
            "needed": process.needed(case, missing_roles(proposal)),
            "current": current,
            "earlier": earlier and earlier.case,
            "differences": differences(
                current.values if current else None, proposal.submission.result
            ),
            "entered": _beyond(part["answer"], part["proposal"]),
            "past_final": bool(final_step(outcome.process, case)),
            "cannot_sign": permissions.why_cannot_sign(page.caller, case, proposal),
        }
    elif part and open_step and "form" in part and may_answer(page, outcome, key):
        template = "form"
        run = open_step.run
        if run or isinstance(part["instructions"], Text):  # else made for this reader
            part["instructions"] = process.recorded(part["instructions"], sources)
        context |= _form(part, None if stale else answer)
        context |= {"run": run, "attempted": run and _beyond(run.plan.result, {})}
    status = 409 if stale else 403 if forbidden else 422 if problems else 200
    return page.render(f"inbox/{template}.html", status, **context)


def _is_answered(spec: StepSpec) -> bool:
    return spec.gate and not spec.event


def _consulted(process: ConfiguredProcess, case: CaseState, spec: StepSpec) -> list[StepRecord]:
    """The results that a step shows: of a for_each, its own item's, or else those of all."""
    found: list[StepRecord] = []
    for shown in filter(None, (process.steps.get(step.name) for step in spec.show)):
        entries = [entry for entry in case.standing if entry.step == shown.name]
        if not shown.each:
            entries = entries[-1:]
        elif shown.each is spec.each:
            entries = [entry for entry in entries if entry.round == spec.round]
        found += [entry for entry in entries if entry.submission]
    return found


def _beyond(values: Json, shown: Json) -> Json:
    """The values that say more than `shown` does."""
    known = {"proceed": True} | shown
    return {name: value for name, value in values.items() if value not in (None, known.get(name))}


def _offered(preview: Json, name: str) -> list[str]:
    """A field that is named like a column of the step's preview picks one of its rows."""
    rows = (row for value in preview.values() if isinstance(value, list) for row in value)
    return [written(row[name]) for row in rows if isinstance(row, dict) and name in row]


def _form(part: Json, answer: FormAnswer | None) -> dict[str, Any]:
    form = control(part["form"], answer.values if answer else part["form_data"])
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
    named = {name for each in form.walk() for name in each.files}
    carried = answer.carried() if answer else {}
    held = [*kept, *(file.name for file in answer.files)] if answer and carried else kept
    return {
        "form": form,
        "unnamed": {name: not answer or name in answer.keep for name in held if name not in named},
        "hidden": fixed | carried | ({"_kept": written(kept)} if kept else {}),
        "placed": {each.path for each in form.walk()} - {""},
        "instructions": "".join(sentences).strip(),
        "offered": {c.path: _offered(part.get("preview", {}), c.path) for c in form.children},
        "choices": choices,
        "written": written,
    } | ({"untaken": None} if answer else {})
