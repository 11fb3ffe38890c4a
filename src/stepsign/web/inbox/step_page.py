"""The page of one open step: its form, or the proposal that waits for signatures."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from stepsign.core import permissions
from stepsign.core.case import passes
from stepsign.core.case.final_steps import final_step
from stepsign.core.case.state import CaseState, StepRecord, step_of
from stepsign.core.commands.addressing import effective_step
from stepsign.core.commands.base import begin
from stepsign.core.commands.next_pass import with_next_pass
from stepsign.core.commands.send_back import targets_of
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import NotFound, Problem
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import open_parts
from stepsign.web.context import PageContext
from stepsign.web.forms.parse import FormAnswer
from stepsign.web.inbox.form_page import form_context
from stepsign.web.inbox.history import acts_at
from stepsign.web.inbox.records import prefilled
from stepsign.web.inbox.sign_page import last_seen, sign_context
from stepsign.web.items import Titles
from stepsign.web.links import child_of, relatives

_KEY = re.compile(r"(?P<name>[^.]+)(\.(?P<round>[1-9][0-9]{0,8}))?")


async def show_step(page: PageContext) -> Response:
    path = page.request.path_params
    seen = await page.engine.queries.get(page.caller, path["case"])
    return await step_page(page, seen, path["step"])


async def new_case(page: PageContext) -> Response:
    outcome = unopened(page)
    if problem := permissions.why_cannot_open(outcome.process, page.caller):
        return page.fail(403, problem.message)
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


def next_pass(page: PageContext, outcome: Outcome) -> dict[str, Outcome]:
    """The step by which the reader can begin a next pass, with the case as if it were open."""
    if not (following := with_next_pass(outcome.process, outcome.case)):
        return {}
    step, begun = following[0], replace(outcome, case=following[1])
    return {step: begun} if may_answer(page, begun, step) else {}


def part_of(page: PageContext, outcome: Outcome, key: str) -> Json | None:
    if key not in outcome.case.position.open:
        outcome = next_pass(page, outcome).get(key, outcome)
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
    is_open = key in outcome.case.position.open
    outcome = outcome if is_open else next_pass(page, outcome).get(key, outcome)
    case, process = outcome.case, page.process(outcome.case.process)
    spec, part = spec_of(process, key), part_of(page, outcome, key)
    open_step = case.position.open.get(key)
    stale = any(problem.code in ("stale", "wrong_step") for problem in problems)
    proposal = open_step.proposal if open_step else None
    # Whatever else was wrong with a form, its sender must learn that the proposal is another.
    stale |= last_seen(page) not in ("", proposal.digest if proposal else "")
    forbidden = any(problem.code == "forbidden" for problem in problems)
    sources = case.texts
    # A signer of one item has no say in the proposals of the others.
    targets = [each for each in targets_of(process, case) if each in (key, step_of(each))]
    own_targets = [
        target
        for target in targets
        if is_open and _is_answered(process.step(target)) and may_answer(page, outcome, target)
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
    if part and proposal:
        template = "sign"
        context |= await sign_context(page, outcome, key, part, context["consulted"])
    elif part and open_step and "form" in part and may_answer(page, outcome, key):
        template = "form"
        context |= await form_context(page, outcome, part, key, None if stale else answer, problems)
    if template == "closed":
        context["acts"] = await acts_at(page, outcome, key)
    status = 409 if stale else 403 if forbidden else 422 if problems else 200
    return page.render(f"inbox/{template}.html", status, **context)


def _is_answered(spec: StepSpec) -> bool:
    return spec.gate and not spec.event


def _consulted(process: ConfiguredProcess, case: CaseState, spec: StepSpec) -> list[StepRecord]:
    """The results that a step shows: of a for_each, its own item's, or else those of all."""
    found: list[StepRecord] = []
    for shown in filter(None, (process.steps.get(step.name) for step in spec.show)):
        entries = [e for e in passes.seen_from(process, case, spec) if e.step == shown.name]
        if not shown.each:
            entries = entries[-1:]
        elif shown.each is spec.each:
            entries = [entry for entry in entries if entry.round == spec.round]
        found += [entry for entry in entries if entry.submission]
    return found
