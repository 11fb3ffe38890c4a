"""The page of one open step: its form, or the proposal that waits for signatures."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from stepsign.core import permissions
from stepsign.core.case.change import final_step
from stepsign.core.case.state import CaseState
from stepsign.core.commands.addressing import effective_step
from stepsign.core.commands.base import begin
from stepsign.core.commands.send_back import targets_of
from stepsign.core.errors import NotFound, Problem
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import open_parts
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.forms.parse import FormAnswer
from stepsign.web.forms.widgets import choices, control, written

_SENTENCE_END = re.compile(r"(?<=[。\n])|(?<=\. )")


async def show_step(page: PageContext) -> Response:
    path = page.request.path_params
    return step_page(page, await page.engine.queries.get(page.caller, path["case"]), path["step"])


async def new_case(page: PageContext) -> Response:
    outcome = unopened(page)
    return step_page(page, outcome, outcome.process.first.name)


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


def part_of(page: PageContext, outcome: Outcome, step: str) -> Json | None:
    shown = replace(outcome, process=page.process(outcome.case.process), problems=())
    return next((part for part in open_parts(shown, "") if part["step"]["name"] == step), None)


def may_answer(page: PageContext, outcome: Outcome, step: str) -> bool:
    process, case = outcome.process, outcome.case
    spec = effective_step(process, case, step)
    return not permissions.why_cannot_answer(process, page.caller, case, spec)


def may_cancel(page: PageContext, outcome: Outcome) -> bool:
    case = outcome.case
    return not (
        permissions.why_cannot_cancel(page.caller, case) or final_step(outcome.process, case)
    )


def step_page(
    page: PageContext,
    outcome: Outcome,
    step: str,
    problems: Sequence[Problem] = (),
    answer: FormAnswer | None = None,
) -> Response:
    """`answer` is the answer that `problems` turned down."""
    case, process = outcome.case, page.process(outcome.case.process)
    if step not in process.steps:
        raise NotFound
    part = part_of(page, outcome, step)
    stale = any(problem.code in ("stale", "wrong_step") for problem in problems)
    forbidden = any(problem.code == "forbidden" for problem in problems)
    targets, sources = targets_of(process, case), case.texts
    context: dict[str, Any] = {
        "case": case,
        "process": process,
        "sources": sources,
        "step": step,
        "part": part,
        "problems": problems,
        "placed": (),
        "stale": stale,
        "untaken": answer.values if answer else None,
        "targets": targets,
        "own_targets": [target for target in targets if may_answer(page, outcome, target)],
        "may_cancel": bool(part and case.id) and may_cancel(page, outcome),
        "message_id": (not stale and page.form.get("_message")) or uuid.uuid4().hex,
    }
    template = "closed"
    if part and (proposal := case.position.open[step].proposal):
        template = "sign"
        context |= {
            "proposal": proposal,
            "entered": _beyond(part["answer"], part["proposal"]),
            "past_final": bool(final_step(outcome.process, case)),
            "cannot_sign": permissions.why_cannot_sign(page.caller, case, proposal),
        }
    elif part and "form" in part and may_answer(page, outcome, step):
        template = "form"
        run = case.position.open[step].run
        if run or isinstance(part["instructions"], Text):  # else made for this reader
            part["instructions"] = process.recorded(part["instructions"], sources)
        context |= _form(part, None if stale else answer)
        context |= {"run": run, "attempted": run and _beyond(run.plan.result, {})}
    status = 409 if stale else 403 if forbidden else 422 if problems else 200
    return page.render(f"inbox/{template}.html", status, **context)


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
